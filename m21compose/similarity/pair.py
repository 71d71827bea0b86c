"""The regions of two pieces, found without a corpus."""

import statistics
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.grid import step_spans
from ..core.notes import EPSILON, Table
from ..core.piece import Piece
from . import thesis
from .chains import LINK, Chain, Targets, find_chains
from .idiom import Idiom
from .lines import Lines, line_of
from .passages import tile, with_firm_edges
from .regions import Region, chain_fields, region_fields
from .smith_waterman import traceback
from .unmeasured import whole_alignment

_LENIENCE = 0.75
"""Two pieces that someone chose to compare are likelier to be related than a piece and a whole corpus."""
_LOOSE_END = 6
_WEAKEST = 6.0
_TELLING = 30.0
"""Bits beyond pointing at a place, which about one in twenty random pairs of chorales or dance tunes reach."""
_LEAST_STEP_SCORE = 24


class Found(NamedTuple):
    regions: list[Region]
    beyond_chance: bool


def find_regions(a: Piece, b: Piece, measure: str = "alignment", view: str = "auto") -> Found:
    """In the order of a. The thesis's measures take theirs from its Smith-Waterman alignment."""
    found = _aligned_lines(a, b, view)
    regions = found.regions if measure == "alignment" else _aligned_steps(a, b)
    return found._replace(regions=sorted(regions, key=lambda region: region.a))


def best_region(a: Piece, b: Piece, view: str = "auto") -> list[Region]:
    """The strongest likeness, however weak: one region, unless the two have nothing at all in common."""
    return _aligned_lines(a, b, view, least=_WEAKEST).regions[:1] or _aligned_steps(a, b)[:1]


def _aligned_lines(a: Piece, b: Piece, view: str, least: float = np.inf) -> Found:
    ours, theirs = (Lines.joining([line_of(piece, view)]) for piece in (a, b))
    n, m = len(ours.events), len(theirs.events)
    if min(n, m) < 2:
        return Found([], False)
    if view in ("auto", "melody") and (whole := whole_alignment(ours.events, theirs.events)):
        return Found([Region(**chain_fields(a, b, ours.events, theirs.events, whole, view))], True)
    bits = Idiom().bits(ours)
    targets = Targets.of(theirs, Idiom().bits(theirs), seed_length=2 if n * m < 1_000_000 else 4)
    chance = float(np.log2(n * m))
    per_event = 0.8 if view == "rhythm" else 2
    floor = min(chance + 2, per_event * (min(n, m) - 1), least)
    chains = find_chains(ours, bits, targets, least=floor, seed_share=0.3, strictness=_LENIENCE)
    chains = tile((_finished(chain, ours.events, theirs.events) for chain in chains), n, floor, firm=False)
    # The strongest likeness is shown as soon as it passes chance; the others must be well beyond it.
    chains = [chain for chain in chains if chain is chains[0] or chain.bits >= chance + 10]
    if not chains and view == "auto" and ours.events["chord"].any() and theirs.events["chord"].any():
        return _aligned_lines(a, b, "texture", least)
    # A piece may be too short to hold so many bits, and still be the other's whole.
    telling = any(chain.bits >= chance + _TELLING or chain.links["exact"].sum() >= 0.9 * max(n, m) for chain in chains)
    return Found([Region(**chain_fields(a, b, ours.events, theirs.events, chain, view)) for chain in chains], telling)


def _finished(chain: Chain, ours: Table, theirs: Table) -> Chain:
    """Ragged ends are cut, unless they lie at the ends of both pieces, which are then one tune from end to end."""
    links, firm = chain.links, with_firm_edges(chain).links
    first, last = links[["ours", "theirs"]][[0, -1]].tolist()
    before, after = np.array(first), np.array([len(ours), len(theirs)]) - 1 - last
    whole = len(links) > 2 * _LOOSE_END
    opens, closes = whole and before.max() <= _LOOSE_END, whole and after.max() <= _LOOSE_END
    links = links[(opens | (links["ours"] >= firm["ours"][0])) & (closes | (links["ours"] <= firm["ours"][-1]))]

    def onward(start: tuple[int, int], room: NDArray[np.int64], way: int) -> Table:
        """The notes beyond a pair that are struck at corresponding times or, if none are, all of them in order."""
        i, j = (start[side] + way * np.arange(1, room[side] + 1) for side in (0, 1))
        times = (
            (ours["onset"][i] - ours["onset"][start[0]]) * chain.scale,
            theirs["onset"][j] - theirs["onset"][start[1]],
        )
        pairs = [(i[row], j[column]) for row, column in np.argwhere(np.abs(times[0][:, None] - times[1]) < EPSILON)]
        return np.array([(*pair, 0, 0, False) for pair in pairs or zip(i, j, strict=False)][::way], LINK)

    head, tail = onward(first, before * opens, -1), onward(last, after * closes, 1)
    return chain._replace(links=np.concatenate([head, links, tail]).astype(LINK))


def _aligned_steps(a: Piece, b: Piece) -> list[Region]:
    """The best alignment, then the best in each part of a that it leaves, and so on."""
    ours, theirs = thesis.steps_of([a]), thesis.steps_of([b])
    spans = [step_spans(piece.notes, piece.grid) for piece in (a, b)]
    regions: list[Region] = []
    left = [range(len(a))]
    while left:
        free = left.pop()
        part = slice(free.start, free.stop)
        score, shift, pairs = traceback(
            ours._replace(starts=np.array([0, len(free)]), shapes=ours.shapes[part], heights=ours.heights[part]), theirs
        )
        if not pairs or (regions and score < _LEAST_STEP_SCORE):
            continue
        steps = np.array([*pairs, np.add(pairs[-1], 1)]) + np.array([free.start, 0])
        rows = [
            np.flatnonzero((first < side[-1]) & (after > side[0]))
            for (first, after), side in zip(spans, steps.T, strict=True)
        ]
        heights = [(a.heights[i], b.heights[j]) for i, j in steps[:-1].tolist()]
        moves = [
            high - low for low, high in heights if low is not None and high is not None and (high - low) % 12 == shift
        ]
        transposition = statistics.mode(moves or [shift])
        regions.append(Region(**region_fields(a, b, steps * a.grid, (rows[0], rows[1]), transposition)))
        left += [
            gap
            for gap in (range(free.start, steps[0, 0]), range(steps[-1, 0], free.stop))
            if 3 * len(gap) >= _LEAST_STEP_SCORE
        ]
    return regions
