"""Time every feature through the API and the command line, cold and warm, and then beside its peers.

    python benchmarks/speed.py [--no-peers] [WORD ...]

Cold is with an empty cache of pieces, indexes and models; kernels stay compiled. The API is timed on its
second call in one process. Words choose the jobs whose names hold them. It needs Linux or macOS.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import m21compose as mc

MASS, QUARTET = "palestrina/Credo_14", "beethoven/opus18no1/movement1"
JOBS = {
    "start": ("--help", "None"),
    "chordify a tune": ("chordify ryans:AcaciaReel", "mc.chordify('ryans:AcaciaReel').shapes"),
    "chordify a quartet": (f"chordify {QUARTET}", f"mc.chordify('{QUARTET}').shapes"),
    "compare two chorales": (
        "compare bach/bwv244.54 bach/bwv244.44 --out a.svg",
        "mc.compare('bach/bwv244.54', 'bach/bwv244.44').write('a.svg')",
    ),
    "compare two mass movements": (
        f"compare {MASS} palestrina/Gloria_04 --out a.svg",
        f"mc.compare('{MASS}', 'palestrina/Gloria_04').write('a.svg')",
    ),
    "compare two quartets": (
        f"compare {QUARTET} mozart/k458/movement1 --out a.pdf",
        f"mc.compare('{QUARTET}', 'mozart/k458/movement1').write('a.pdf')",
    ),
    "trace in Nottingham": ("trace nottingham:jigs7 --corpus nottingham", "mc.trace(piece, corpus)", "nottingham"),
    "trace in Essen": ("trace ryans:AcaciaReel --corpus essen", "mc.trace(piece, corpus)", "essen"),
    "trace in 1,000 MIDI files": ("trace midi/7.mid --corpus midi", "mc.trace(piece, corpus)", "midi"),
    "trace to a page": (
        "trace bach/bwv244.54 --corpus chorales --out a.html",
        "mc.trace(piece, corpus).write('a.html')",
        "chorales",
    ),
    "duplicates in Essen": ("corpus duplicates essen", "mc.duplicates(corpus)", "essen"),
    "families in Nottingham": ("corpus families nottingham", "mc.tune_families(corpus)", "nottingham"),
    "compose a chorale": (
        "compose --seed 1",
        "mc.write_compositions([mc.compose('lstm', corpus, random_state=1)], 'out')",
        "chorales",
    ),
    "compose with the field": (
        "compose --model mrf --seed 1",
        "mc.write_compositions([mc.compose('mrf', corpus, random_state=1)], 'out')",
        "chorales",
    ),
    "compose a tune": (
        "compose --corpus nottingham --seed 1",
        "mc.write_compositions([mc.compose('lstm', corpus, random_state=1)], 'out')",
        "nottingham",
    ),
    "rules of Nottingham": ("rules nottingham --out a.svg", "mc.style_rules(corpus).write('a.svg')", "nottingham"),
}
API = """
import time, m21compose as mc
corpus = {corpus!r} and mc.load_corpus({corpus!r})
piece = corpus and corpus[7]
for _ in range(2):
    start = time.perf_counter()
    {call}
print(time.perf_counter() - start)
"""


def measured(arguments: list[str], folder: str, cache: str) -> tuple[float, float, str]:
    """Seconds, the peak megabytes of the largest process, and the output."""
    start, environment = time.perf_counter(), os.environ | {"M21COMPOSE_CACHE": cache}
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, f"{arguments} failed"
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak memory starts from its parent's.
        script = f"import pathlib, sys; sys.path.append({str(Path(__file__).parent.resolve())!r}); "
        script += "import peers; peers.midi_folder(pathlib.Path('midi'), 1000)"
        measured(["-c", script], folder, f"{folder}/cache")
        print(
            f"m21compose {mc.__version__}; "
            f"import takes {measured(['-c', 'import m21compose'], folder, folder)[0]:.2f} s"
        )
        print(f"{'':28}{'cold':>9}{'peak':>9}{'warm':>9}{'peak':>9}{'API':>9}")
        for place, (name, (command, call, *corpus)) in enumerate(JOBS.items()):
            if any(word in name for word in options.words or [""]):
                cache = f"{folder}/cache{place}"
                cold, warm = (measured(["-m", "m21compose", *shlex.split(command)], folder, cache) for _ in range(2))
                api = float(measured(["-c", API.format(corpus="".join(corpus), call=call)], folder, cache)[2])
                print(
                    f"{name:28}{cold[0]:7.2f} s{cold[1]:6.0f} MB{warm[0]:7.2f} s{warm[1]:6.0f} MB{api:7.3f} s",
                    flush=True,
                )
    if not options.no_peers:
        subprocess.run([sys.executable, Path(__file__).with_name("peers.py")], check=True)


if __name__ == "__main__":
    main()
