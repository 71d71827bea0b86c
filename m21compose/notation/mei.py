"""What converter21 leaves to an MEI file's encoder."""

from music21 import chord, key, note, pitch, stream


def supply_accidentals(score: stream.Score) -> None:
    """Apply key signatures, and earlier accidentals in the bar or tie, for a file that gives only the printed ones."""
    for part in score.parts:
        signature = key.KeySignature(0)
        tied: dict[tuple[str, int | None], pitch.Accidental | None] = {}
        for measure in part.getElementsByClass(stream.Measure):
            in_bar: dict[tuple[str, int | None], pitch.Accidental] = {}
            for item in measure.flatten():
                signature = item if isinstance(item, key.KeySignature) else signature
                for head in item.notes if isinstance(item, chord.Chord) else [item]:
                    if not isinstance(head, note.Note):
                        continue
                    line = head.step, head.octave
                    held = tied.pop(line, None) if head.tie and head.tie.type != "start" else None
                    if head.pitch.accidental is not None:
                        in_bar[line] = head.pitch.accidental
                    elif implied := held or in_bar.get(line) or signature.accidentalByStep(head.step):
                        head.pitch.accidental = pitch.Accidental(implied.alter)
                        head.pitch.accidental.displayStatus = False
                    tied[line] = head.pitch.accidental
