"""Rebuild the gallery: python scores/rebuild.py"""

from pathlib import Path

import m21compose as mc

HERE = Path(__file__).parent
chorales = mc.load_corpus("chorales")

passion = "bach/bwv244.54", "bach/bwv244.44"
mc.compare(*passion).write(HERE / "passion.svg", title="Two settings of the Passion chorale")
mc.trace("bach/bwv66.6", chorales).write(HERE / "sources.svg")
variants = next(group for group in mc.duplicates("ryans").groups if group.kind == "variants" and len(group.pieces) == 2)
mc.compare(*variants.pieces).write(HERE / "variants.svg", layout="stacked", transpose=True)
for kind in ("lstm", "mrf"):
    result = mc.compose(kind, chorales, metre="4/4", random_state=1)
    result.report.write(HERE / f"{kind}.svg")
    mc.write_score(result.piece, HERE / f"{kind}.mid")
mc.style_rules(chorales).write(HERE / "rules.svg")
