"""How a corpus's own pieces stand, each against the rest with its variants set aside."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .evidence import Evidence, Standing
from .index import Index
from .search import for_each

SAMPLE = 1000
FEWEST = 20
_TAIL = 2.0
"""The percentage of the corpus's own pieces that each limit lets fall outside."""
_LEAST = Standing(borrowed=42, borrowed_line=24, order=0.2)
"""No limit is below these, which also serve for a corpus too small to calibrate."""
_SHARE_OF_USUAL_ORDER = 0.35
"""In a very uniform corpus, an unusual piece is still far from noise."""


@dataclass(frozen=True)
class Calibration:
    standings: NDArray[np.float64]
    """A row of Standing for each piece in the sample; none where the corpus is too small."""

    @classmethod
    def of(cls, index: Index) -> "Calibration":
        def build() -> Calibration:
            return cls(index.kept("calibration", lambda: [_standings(index)])[0])

        return index.corpus.derived(("calibration", index.view), build)

    def __len__(self) -> int:
        return len(self.standings)

    @cached_property
    def limits(self) -> Standing:
        """The most that a piece may borrow, and the least order that it must show."""
        if not len(self):
            return _LEAST
        high, usual, low = np.percentile(self.standings, [100 - _TAIL, 50, _TAIL], axis=0)
        order = min(low[2], _SHARE_OF_USUAL_ORDER * usual[2])
        return Standing(*np.maximum([high[0], high[1], order], _LEAST).tolist())

    def share_below(self, figure: str, value: float) -> float:
        """The share of the corpus's own pieces that have less of one of Standing's figures."""
        return float(np.mean(self.standings[:, Standing._fields.index(figure)] < value))


def _standings(index: Index) -> NDArray[np.float64]:
    count = len(index.corpus)
    if count < FEWEST:
        return np.empty((0, 3))

    def standing(place: int) -> Standing:
        evidence = Evidence.of(index, index.lines.line(place), member=place, repeats=False)
        evidence = evidence.without(evidence.variants())
        return evidence.standing(evidence.worth(evidence.passages))

    index.prepare()
    return np.array(for_each(standing, np.random.default_rng(0).permutation(count)[:SAMPLE].tolist(), "Calibrating"))
