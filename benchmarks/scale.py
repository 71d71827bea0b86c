"""Tracing, calibration and duplicates as a corpus grows, and against all of music21's corpus with Nottingham.

    python benchmarks/scale.py [1000 10000 100000 everything]

The large corpora are SYNTHETIC: melodies of 128 notes, drawn from a Markov chain of order three
over the pitches and lengths of Ryan's tunes. It needs Linux.
"""

import resource
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable

import numpy as np
import planting
from verdict import holds

import m21compose as mc
from m21compose.core.notes import NOTE, addressed, plain_bars
from m21compose.corpus.manifests import music21_corpus

NOTES, TRIALS = 128, 200


def synthetic(count: int) -> list[mc.Piece]:
    tunes = [
        piece.notes[["pitch", "duration"]].tolist()
        for piece in mc.load_corpus("ryans", chord_symbols=False, metre="2/4")
    ]
    events = [event for tune in tunes for event in tune if event[1] % 0.25 == 0]
    followers = defaultdict(list)
    for place in range(3, len(events) + 3):
        followers[tuple(events[back % len(events)] for back in range(place - 3, place))].append(place % len(events))
    choices = [followers[tuple(events[back] for back in range(place - 2, place + 1))] for place in range(len(events))]
    random, pieces = np.random.default_rng(0), []
    for number in range(count):
        places = [int(random.integers(len(events)))]
        for chance in random.random(NOTES - 1).tolist():
            places.append(choices[places[-1]][int(chance * len(choices[places[-1]]))])
        notes = np.zeros(NOTES, NOTE)
        notes["pitch"], notes["duration"] = zip(*(events[place] for place in places), strict=True)
        notes["onset"] = np.cumsum(notes["duration"]) - notes["duration"]
        bars = plain_bars(notes["duration"].sum(), (2, 4))
        pieces.append(mc.Piece(f"synthetic{number}", "Synthetic", addressed(notes, bars), bars, 0.25, ("",)))
    return pieces


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(size: str) -> None:
    if size == "everything":
        pieces, hosts = list(mc.load_corpus([music21_corpus(), "nottingham"])), synthetic(TRIALS)
    else:
        pieces = synthetic(int(size) + TRIALS)
        pieces, hosts = pieces[TRIALS:], pieces[:TRIALS]
    corpus, random = mc.load_corpus(pieces), np.random.default_rng(1)
    building = timed(lambda: mc.trace(hosts[0], corpus))
    corpus = mc.load_corpus(pieces)
    reopening, seconds, found = timed(lambda: mc.trace(hosts[0], corpus)), [], 0
    long_enough = [piece for piece in corpus if len(piece.bars) > 10]
    for host in hosts:
        source = long_enough[random.integers(len(long_enough))]
        quotation = planting.excerpt(source, int(random.integers(1, len(source.bars) - 8)), 8)
        piece = planting.joined([planting.excerpt(host, 0, 4), quotation, planting.excerpt(host, 4, 99)])[0]
        start = time.perf_counter()
        report = mc.trace(piece, corpus)
        seconds.append(time.perf_counter() - start)
        found += any(passage.source.id == source.id or holds(passage.source, quotation) for passage in report.passages)
    printing = timed(lambda: str(report))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{size}: {len(corpus):,} pieces. Index and calibration {building:.1f} s; from disk {reopening:.2f} s; "
        f"trace {np.median(seconds):.3f} s (95th percentile {np.percentile(seconds, 95):.3f}); "
        f"first printed report {printing:.1f} s; "
        f"{found} of {TRIALS} quotations found; peak {peak:.2f} GB",
        flush=True,
    )
    print(f"  duplicates {timed(lambda: mc.duplicates(corpus)):.1f} s", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        run(sys.argv[1])
    else:
        for one in sys.argv[1:] or ["1000", "10000", "100000", "everything"]:
            subprocess.run([sys.executable, __file__, one], check=True)
