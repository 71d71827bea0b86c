"""The music of both models beside real pieces that they have not seen, and their verdicts at the first try.

python benchmarks/music.py [chorales nottingham] [--count 100] [--pictures DIR]
"""

import argparse
import time
from pathlib import Path

import m21compose as mc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpora", nargs="*", default=["chorales", "nottingham"])
parser.add_argument("--count", type=int, default=100)
parser.add_argument("--pictures", type=Path, help="engrave a dozen of each model's pieces here")
options = parser.parse_args()
for name in options.corpora:
    teachers, real = mc.split_corpus(name)
    for composer in (mc.LSTMComposer, mc.MRFComposer):
        start = time.perf_counter()
        model = composer(random_state=0).fit(teachers)
        print(f"\n{composer.__name__} on {len(teachers)} of {name}, trained in {time.perf_counter() - start:.0f} s")
        pieces = model.sample(options.count, random_state=1)
        print(mc.quality(pieces, real))
        print(
            f"{sum(report.verdict == 'original' for report in mc.trace_all(pieces, teachers))} of {len(pieces)} "
            f"are original",
            flush=True,
        )
        for place, piece in enumerate(pieces[:12] if options.pictures else []):
            mc.write_score(piece, options.pictures / f"{name}-{composer.__name__}-{place}.png", width=300, dpi=150)
