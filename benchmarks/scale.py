"""Tracing, calibration and duplicates as a corpus grows, and against all of music21's corpus with Nottingham.

    python benchmarks/scale.py [--keep FOLDER] [1000 10000 100000 everything]

The large corpora are SYNTHETIC: melodies of 128 notes, drawn from a Markov chain of order three over the
pitches and lengths of Ryan's tunes, each in a MIDI file of its own. It needs Linux or macOS.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import planting
from speed import measured
from verdict import holds

import m21compose as mc
from m21compose.core.notes import NOTE, addressed, plain_bars
from m21compose.corpus.manifests import music21_corpus
from m21compose.notation.export import midi_bytes

NOTES, TRIALS = 128, 500


def synthetic(count: int, seed: int) -> Iterator[mc.Piece]:
    tunes = [
        piece.notes[["pitch", "duration"]].tolist()
        for piece in mc.load_corpus("ryans", chord_symbols=False, metre="2/4")
    ]
    events = [event for tune in tunes for event in tune if event[1] % 0.25 == 0]
    followers = defaultdict(list)
    for place in range(3, len(events) + 3):
        followers[tuple(events[back % len(events)] for back in range(place - 3, place))].append(place % len(events))
    choices = [followers[tuple(events[back] for back in range(place - 2, place + 1))] for place in range(len(events))]
    random = np.random.default_rng(seed)
    for number in range(count):
        places = [int(random.integers(len(events)))]
        for chance in random.random(NOTES - 1).tolist():
            places.append(choices[places[-1]][int(chance * len(choices[places[-1]]))])
        notes = np.zeros(NOTES, NOTE)
        notes["pitch"], notes["duration"] = zip(*(events[place] for place in places), strict=True)
        notes["onset"] = np.cumsum(notes["duration"]) - notes["duration"]
        bars = plain_bars(notes["duration"].sum(), (2, 4))
        yield mc.Piece(f"synthetic{number}", "Synthetic", addressed(notes, bars), bars, 0.25, ("",))


def write_synthetic(folder: Path, count: int) -> None:
    (folder / "synthetic").mkdir(exist_ok=True)
    for piece in synthetic(count, seed=0):
        (folder / "synthetic" / f"{piece.id}.mid").write_bytes(midi_bytes(piece))


def plant_and_trace(names: list[str], seed: int) -> None:
    """Each quotation is eight bars of a piece of the corpus, transposed, inside a new synthetic melody."""
    corpus, random = mc.load_corpus(names[0] if len(names) == 1 else names), np.random.default_rng(seed)
    seconds, found = [], 0
    for host in synthetic(TRIALS, seed):
        while len((source := corpus[int(random.integers(len(corpus)))]).bars) <= 10:
            pass
        quotation = planting.excerpt(source, int(random.integers(1, len(source.bars) - 8)), 8)
        quotation = quotation.transposed(int(random.integers(-5, 7)))
        piece = planting.joined([planting.excerpt(host, 0, 4), quotation, planting.excerpt(host, 4, 99)])[0]
        start = time.perf_counter()
        report = mc.trace(piece, corpus)
        str(report)
        seconds.append(time.perf_counter() - start)
        found += any(passage.source.id == source.id or holds(passage.source, quotation) for passage in report.passages)
    print(
        f"  trace and print among {len(corpus):,} open pieces: median {np.median(seconds):.3f} s, "
        f"95th percentile {np.percentile(seconds, 95):.3f} s; {found} of {TRIALS} quotations found",
        flush=True,
    )


def apart(work: object, *arguments: object) -> None:
    """In a process of its own, since a child's peak memory starts from its parent's."""
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
    process.start()
    process.join()
    assert not process.exitcode


def run(size: str, folder: Path, seed: int) -> None:
    os.chdir(folder)
    os.environ["M21COMPOSE_CACHE"] = cache = str(folder / "cache")
    names = [str(music21_corpus()), "nottingham"] if size == "everything" else ["synthetic"]
    if size != "everything" and not (folder / "synthetic").exists():
        apart(write_synthetic, folder, int(size))
    trace = ["-m", "m21compose", "trace", "ryans:AcaciaReel", *(f"--corpus={name}" for name in names)]

    def show(job: str, arguments: list[str]) -> None:
        seconds, megabytes, _ = measured(arguments, str(folder), cache)
        print(f"  {job:34}{seconds:8.2f} s{megabytes:7.0f} MB", flush=True)

    print(size)
    show("reading", ["-c", f"import m21compose; m21compose.load_corpus({names[0] if len(names) == 1 else names!r})"])
    show("index, calibration and first trace", trace)
    for _ in range(3):
        show("trace, the whole command", trace)
    apart(plant_and_trace, names, seed)
    show("duplicates", ["-m", "m21compose", "corpus", "duplicates", *names])
    print(f"  cache on disk: {sum(path.stat().st_size for path in Path(cache).rglob('*')) / 2**20:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["1000", "10000", "100000", "everything"])
    parser.add_argument("--keep", type=Path, help="leave the corpora and their caches here")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for one in options.sizes:
            (home := (options.keep or Path(scratch)).absolute() / one).mkdir(parents=True, exist_ok=True)
            run(one, home, options.seed)
