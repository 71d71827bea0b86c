"""Compare our reading of ABC collections with abc2midi's (from the abcmidi package).

    python benchmarks/reading_accuracy.py [--list] [nottingham essen ryans oneills airds]

abc2midi is told to leave out chords, grace notes, fermatas, ornaments and hornpipe swing, and is
given Nottingham's Y: line as the P: line that it understands.
"""

import argparse
import re
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import symusic

import m21compose as mc

Melody = list[tuple[float, int]]


def abc2midi(tune: str, folder: Path) -> Melody:
    """Onsets from the first note, and pitches."""
    lines = []
    in_header = True
    for line in tune.splitlines():
        if in_header and line.startswith("K:"):
            lines.append("%%MIDI ratio 3 1")
            in_header = False
        if not re.match(r"[A-Za-z]:|%", line):
            line = re.sub(r'("[^"]*")|!(?:trill|roll)!|[~TRM]', lambda found: found[1] or "", line)
        if not line.startswith("R:"):
            lines.append(re.sub("^Y:", "P:", line))
    source, played = folder / "tune.abc", folder / "tune.mid"
    source.write_text("\n".join(lines) + "\n")
    played.unlink(missing_ok=True)
    subprocess.run(["abc2midi", source, "-NGUI", "-NGRA", "-NFER", "-o", played], capture_output=True, check=False)
    if not played.exists() or not played.stat().st_size:
        return []
    midi = symusic.Score(played)
    # abc2midi spreads the notes of a chord over a few ticks.
    notes = sorted((note.time, note.pitch) for track in midi.tracks for note in track.notes)
    melody: Melody = []
    previous = -100
    for time, pitch in notes:
        onset = melody[-1][0] if time - previous <= 10 else (time - notes[0][0]) / midi.tpq
        melody.append((onset, pitch))
        previous = time
    return sorted(melody)


def agreement(ours: Melody, theirs: Melody) -> tuple[bool, bool]:
    """Whether the pitches are the same, and whether the onsets are too."""
    pitches = [pitch for _, pitch in ours] == [pitch for _, pitch in theirs]
    return pitches, pitches and all(abs(a[0] - b[0]) < 0.02 for a, b in zip(ours, theirs, strict=True))


def agreements(corpus: mc.Corpus) -> Iterator[tuple[mc.Piece, bool, bool]]:
    """Each piece, whether abc2midi has its pitches, and whether its onsets too."""
    tunes = cache(lambda path: re.split(r"(?m)^(?=X:)", Path(path).read_text("latin-1"))[1:])
    with tempfile.TemporaryDirectory() as folder:
        for piece in corpus:
            notes = piece.notes
            ours = list(zip((notes["onset"] - notes["onset"][0]).tolist(), notes["pitch"].tolist(), strict=True))
            yield piece, *agreement(ours, abc2midi(tunes(piece.origin.path)[piece.origin.place], Path(folder)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["nottingham", "essen", "ryans", "oneills", "airds"])
    parser.add_argument("--list", action="store_true", help="name the tunes that differ")
    options = parser.parse_args()
    for name in options.corpora:
        corpus = mc.load_corpus(name, chord_symbols=False)
        same_pitches, same_onsets = [], []
        for piece, pitches, onsets in agreements(corpus):
            same_pitches.append(pitches)
            same_onsets.append(onsets)
            if options.list and not (onsets if name == "nottingham" else pitches):
                print(" ", piece.id, "differs in", "rhythm" if pitches else "pitches")
        total = len(corpus) + len(corpus.skipped)
        print(
            f"{name}: {total} tunes, {len(corpus.skipped)} skipped; same pitches {sum(same_pitches)} "
            f"({sum(same_pitches) / total:.1%}); "
            f"same pitches and onsets {sum(same_onsets)} ({sum(same_onsets) / total:.1%})"
        )


if __name__ == "__main__":
    main()
