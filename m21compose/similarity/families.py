"""A corpus against itself: duplicates, variants, leaks between splits, and tune families."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.piece import Piece
from .evidence import VARIANT_SHARE, Evidence
from .index import Index
from .search import for_each

_DUPLICATE_SHARE = 0.97
_EFFORT = 60
"""Variants share many figures, some of which are rare, so a short search finds them."""


class Kinship(NamedTuple):
    """Two pieces, by their places in the corpus, and the share of each that the other has."""

    first: int
    second: int
    shares: tuple[float, float]

    @property
    def kind(self) -> str:
        """A duplicate has the same line from end to end, in any key."""
        return "duplicate" if min(self.shares) >= _DUPLICATE_SHARE else "variant"


class Group(NamedTuple):
    kind: str
    """"duplicates" where all the pieces have one line, else "variants"."""
    pieces: list[Piece]


def kinships(index: Index) -> list[Kinship]:
    """Each piece is searched for through the index, so the work is not quadratic."""

    def kin(place: int) -> list[tuple[float, ...]]:
        evidence = Evidence.of(index, index.lines.line(place), member=place, per_note=4, effort=_EFFORT)
        shares = evidence.shares()
        if (whole := evidence.whole_copy()) and whole.source not in shares:
            shares[whole.source] = (len(whole.links) / len(evidence.bits),) * 2
        return [(place, other, *share) for other, share in shares.items()]

    def build() -> list[NDArray[np.float64]]:
        index.prepare()
        found = for_each(kin, range(len(index.corpus)), "Finding variants")
        return [np.array([row for rows in found for row in rows]).reshape(-1, 4)]

    best: dict[tuple[int, int], NDArray[np.float64]] = defaultdict(lambda: np.zeros(2))
    for ours, theirs, *shares in index.kept("kinships", build)[0].tolist():
        pair = (int(min(ours, theirs)), int(max(ours, theirs)))
        best[pair] = np.maximum(best[pair], shares if ours < theirs else shares[::-1])
    return [
        Kinship(*pair, tuple(shares.round(3).tolist()))
        for pair, shares in sorted(best.items())
        if shares.max() >= VARIANT_SHARE
    ]


def components(count: int, kin: list[Kinship]) -> NDArray[np.int64]:
    """One label for each piece, the same for any two that a line of kinships joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array([pair[:2] for pair in kin], dtype=np.int64).reshape(-1, 2).T
    return connected_components(coo_array((np.ones(len(kin)), tuple(ends)), (count, count)), directed=False)[1].astype(
        np.int64
    )


def groups(index: Index, kin: list[Kinship]) -> list[Group]:
    """The largest first."""
    labels = components(len(index.corpus), kin)
    same_line = components(len(index.corpus), [pair for pair in kin if pair.kind == "duplicate"])
    members = defaultdict(list)
    for place, label in enumerate(labels.tolist()):
        members[label].append(place)
    return [
        Group(
            "duplicates" if len(set(same_line[places])) == 1 else "variants", [index.corpus[place] for place in places]
        )
        for places in sorted(members.values(), key=len, reverse=True)
        if len(places) > 1
    ]
