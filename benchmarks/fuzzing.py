"""Feed each reader seeded mutations of the test files, under a cap on time and memory (on Linux and macOS).

    python benchmarks/fuzzing.py [--count 10000] [--engrave-every 200] [abc musicxml mxl mid krn mei]

A mutation must be read, or refused with our own error. Faults are printed with the seed that gives them again.
"""

import argparse
import logging
import multiprocessing
import random
import re
import sys
import tempfile
import time
import traceback
from collections import Counter
from multiprocessing.connection import Connection
from pathlib import Path

import m21compose as mc
from m21compose.notation.readers import read_entries

CASES = Path(__file__).parent.parent / "tests" / "cases"
KINDS = ("abc", "musicxml", "mxl", "mid", "krn", "mei")
SECONDS, MEMORY = 20, 4 << 30
_NUMBERS = [b"0", b"-1", b"1", b"3", b"7", b"64", b"999", b"99999", b"4294967296", b"1e308", b"nan", b"0.5", b""]


def mutation(kind: str, seed: int) -> bytes:
    chance = random.Random(f"{kind} {seed}")
    data = bytearray(
        chance.choice(sorted(path for path in CASES.iterdir() if path.suffix.lower() == f".{kind}")).read_bytes()
    )
    for _ in range(chance.choice([1, 1, 2, 3, 6])):
        at, way = chance.randrange(len(data) + 1), chance.randrange(7)
        span = slice(at, at + chance.choice([1, 2, 5, 40]))
        # Whole numbers and whole elements, so that the damage gets past the parser and reaches our own code.
        pattern = rb"\d+" if way == 4 else rb"<(\w[\w-]*)[^<>]*(/>|>[^<>]*</\1>)|\S+[ \t\n]"
        if way >= 4 and (found := list(re.finditer(pattern, bytes(data)))):
            one = chance.choice(found)
            data[one.start() : one.end()] = (
                chance.choice(_NUMBERS) if way == 4 else b"" if way == 5 else chance.choice(found)[0]
            )
        elif way == 0:
            data[span] = chance.randbytes(len(data[span]))
        elif way == 1:
            data[span] = data[span] * chance.choice([0, 0, 2, 50])
        else:
            data[at : at + way - 2] = data[
                (source := chance.randrange(len(data) + 1)) : source + chance.choice([1, 3, 9])
            ]
    return bytes(data)


def _attempts(kind: str, seeds: range, engrave_every: int, pipe: Connection) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    logging.disable()
    for seed in seeds:
        try:
            data = mutation(kind, seed)
            pieces = [entry.piece for entry in read_entries(data, f".{kind}") if entry.piece]
            for piece in pieces:
                _ = piece.shapes, piece.key, piece.step(0)
            if len(pieces) == 1 and engrave_every and seed % engrave_every == 0 and len(pieces[0].bars) < 500:
                with tempfile.TemporaryDirectory() as folder:
                    (path := Path(folder, f"mutation.{kind}")).write_bytes(data)
                    mc.compare(path, path).write(Path(folder, "figure.svg"))
            pipe.send("read" if pieces else "refused")
        except mc.M21ComposeError:
            pipe.send("refused")
        except BaseException:
            pipe.send(" ".join(traceback.format_exc().splitlines()[-4:]))


def fuzz(kind: str, count: int, engrave_every: int = 0) -> tuple[Counter[str], dict[int, str]]:
    """How many were read and refused, and each fault by its seed."""
    outcomes: list[str] = []
    context = multiprocessing.get_context("spawn")
    while len(outcomes) < count:
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(target=_attempts, args=(kind, range(len(outcomes), count), engrave_every, theirs))
        worker.start()
        theirs.close()
        first = len(outcomes)
        try:
            # The first attempt also pays for imports, and one that engraves perhaps for compiling.
            while len(outcomes) < count:
                slow = len(outcomes) == first or (engrave_every and len(outcomes) % engrave_every == 0)
                outcomes.append(ours.recv() if ours.poll(SECONDS * (10 if slow else 1)) else "hang")
                if outcomes[-1] == "hang":
                    break
        except EOFError:
            outcomes.append("crash")
        worker.kill()
        worker.join()
    faults = {seed: outcome for seed, outcome in enumerate(outcomes) if outcome not in ("read", "refused")}
    return Counter(outcome for outcome in outcomes if outcome in ("read", "refused")), faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--engrave-every", type=int, default=200)
    options = parser.parse_args()
    for name in options.kinds:
        start = time.perf_counter()
        tally, found = fuzz(name, options.count, options.engrave_every)
        print(f"{name}: {dict(tally)}, {len(found)} faults, {time.perf_counter() - start:.0f} s", flush=True)
        for seed, fault in list(found.items())[:10]:
            print(f"  seed {seed}: {fault}")
