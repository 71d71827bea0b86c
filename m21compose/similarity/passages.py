"""Choosing among chains: each event of the piece is explained by one source at most."""

import heapq
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from .chains import Chain

_FIRM = 3
"""So many exact links in a row make an edge that chance is unlikely to have drawn."""


def _runs(flags: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Rows of start and end for each run of true flags."""
    return np.flatnonzero(np.diff(np.concatenate([[False], flags, [False]]))).reshape(-1, 2)


def with_firm_edges(chain: Chain) -> Chain:
    """Without the ragged ends, where a few notes agree beyond a changed one."""
    runs = _runs(chain.links["exact"][1:])
    if not len(runs):
        return chain
    lengths = runs[:, 1] - runs[:, 0]
    firm = runs[lengths >= min(_FIRM, lengths.max())]
    return chain._replace(links=chain.links[firm[0, 0] : firm[-1, 1] + 1])


def longest_exact_run(chain: Chain) -> Chain:
    """The longest part of a chain in which nothing changes."""
    runs = _runs(chain.links["exact"][1:])
    start, end = runs[np.diff(runs).argmax()] if len(runs) else (0, -1)
    return chain._replace(links=chain.links[start : end + 1])


def tile(
    chains: Iterable[Chain],
    events: int,
    least: float,
    *,
    firm: bool,
    finish: Callable[[Chain], Chain] = lambda chain: chain,
) -> list[Chain]:
    """The strongest chain, then the strongest of what is left of the others, and so on.

    ``finish`` may shorten a chain once it has been chosen.
    """
    # Of chains that are as strong, the one that keeps closest to our own place comes first.
    queue = [(_rank(chain), place, chain, False) for place, chain in enumerate(chains)]
    heapq.heapify(queue)
    taken = np.zeros(events, dtype=bool)
    chosen = []
    count = len(queue)
    while queue:
        _, _, chain, trimmed = heapq.heappop(queue)
        ours = chain.links["ours"]
        span = taken[ours[0] : ours[-1] + 1]
        if not span.any() and (trimmed or not firm):
            chosen.append(chain := finish(chain))
            taken[chain.links["ours"][0] : chain.links["ours"][-1] + 1] = True
        elif not span.all():
            for start, end in _runs(~span) + ours[0]:
                part = chain._replace(links=chain.links[slice(*np.searchsorted(ours, [start, end]))])
                if len(part.links) > 1 and (part := _best_stretch(part, firm)).bits >= least:
                    heapq.heappush(queue, (_rank(part), count := count + 1, part, True))
    return chosen


def _rank(chain: Chain) -> tuple[float, int]:
    return -round(chain.bits, 2), abs(int(chain.links["ours"][0] - chain.links["theirs"][0]))


def _best_stretch(chain: Chain, firm: bool) -> Chain:
    total = np.cumsum(chain.links["bits"])
    end = int((total - np.minimum.accumulate(total)).argmax())
    chain = chain._replace(links=chain.links[int(total[: end + 1].argmin()) : end + 1])
    return with_firm_edges(chain) if firm else chain
