"""Trace one piece through a corpus: its passages, and whether they are more than the corpus's own pieces share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.notes import EPSILON
from ..core.piece import Piece
from ..core.wording import bars_text, counted
from .calibration import FEWEST, Calibration
from .chains import Chain, find_chains
from .evidence import Evidence, Standing, Supplied
from .lines import Lines
from .passages import longest_exact_run
from .regions import Passage, chain_fields
from .search import Match, nearest_quickly

_STOCK = 5
"""A passage that so many pieces have is a commonplace, unless it is strong enough to make a copy by itself."""
_NEAREST = 5


class Run(NamedTuple):
    """The longest stretch of the line that a source has unchanged."""

    notes: int = 0
    quarters: float = 0.0
    source: Piece | None = None


@dataclass(eq=False, repr=False)
class Finding:
    verdict: str
    reason: str
    passages: list[Passage]
    commonplaces: list[Passage]
    teachers: list[Match]
    longest_run: Run
    borrowed_share: float
    standing: Standing
    calibration: Calibration


def judge(piece: Piece, evidence: Evidence, supplied: NDArray[np.bool_] | None = None) -> Finding:
    """``supplied`` flags the notes that the user gave: they are reported, and weigh nothing."""
    calibration = Calibration.of(evidence.index)
    limits, chance = calibration.limits, evidence.index.chance
    given = None if supplied is None else _supplied_events(piece, evidence.line, supplied)
    worth = evidence.worth(evidence.passages, given)
    standing = evidence.standing(worth, given)
    passages: list[Passage] = []
    commonplaces: list[Passage] = []
    for place in np.argsort(-worth[:, 0], kind="stable"):
        passage = _passage(piece, evidence, chain := evidence.passages[place])
        # Many settings share a hymn tune, but not its harmony.
        same_harmony = chain.links["chord_bits"][1:].sum() > chance
        stock = passage.holders >= _STOCK and not same_harmony and chain.bits < chance + limits.borrowed
        (commonplaces if stock else passages).append(passage)
    has_given_line = given is not None and given.line.any()
    excess = [name for name in ("borrowed", "borrowed_line") if getattr(standing, name) > getattr(limits, name)]
    copies = excess or (evidence.whole_copy() is not None and not has_given_line)
    verdict = "copy" if copies else "unrelated" if standing.order < limits.order else "original"
    if copies and not passages:
        passages, commonplaces = commonplaces, []
    share = min(sum(passage.a[1] - passage.a[0] for passage in passages) / piece.duration, 1)
    reason = _reason(verdict, passages, share, standing, excess, calibration, evidence, bool(has_given_line))
    for kind in (passages, commonplaces):
        kind.sort(key=lambda passage: passage.a)
    teachers, run = nearest_quickly(evidence, _NEAREST), _longest_run(evidence)
    return Finding(verdict, reason, passages, commonplaces, teachers, run, share, standing, calibration)


def _supplied_events(piece: Piece, line: Lines, supplied: NDArray[np.bool_]) -> Supplied:
    others = piece.notes[~supplied]
    begun = np.searchsorted(others["onset"], line.events["onset"] + EPSILON)
    ended = np.searchsorted(np.sort(others["onset"] + others["duration"]), line.events["onset"] + EPSILON)
    return Supplied(supplied[line.events["row"]], begun == ended)


def _passage(piece: Piece, evidence: Evidence, chain: Chain) -> Passage:
    index = evidence.index
    source = index.corpus[chain.source]
    span = slice(chain.links["ours"][0], chain.links["ours"][-1] + 1)
    line_bits = chain.bits - float(chain.links["chord_bits"][1:].sum())
    holders = len(evidence.holders(span, len(chain.links), line_bits) | {chain.source})
    fields = chain_fields(piece, source, evidence.line.events, index.lines.line(chain.source), chain, index.view)
    return Passage(**fields, source=source, bits=round(chain.bits, 1), holders=holders, rarity=1 / holders)


def _longest_run(evidence: Evidence) -> Run:
    events, index = evidence.line.events, evidence.index
    # The longest run may be a plain one, too weak to be a passage.
    chains = evidence.chains or find_chains(
        evidence.line, evidence.bits, index.targets, least=4, per_note=2, without=evidence.member
    )
    best = Run()
    for chain in chains:
        if len(chain.links) > best.notes and len((run := longest_exact_run(chain)).links) > best.notes:
            first, last = events[run.links["ours"][[0, -1]]]
            quarters = round(float(last["onset"] + last["span"] - first["onset"]), 4)
            best = Run(len(run.links), quarters, index.corpus[chain.source])
    return best


def _reason(
    verdict: str,
    passages: list[Passage],
    share: float,
    standing: Standing,
    excess: list[str],
    calibration: Calibration,
    evidence: Evidence,
    supplied: bool,
) -> str:
    index, member = evidence.index, evidence.member
    corpus = f"the other pieces of {index.corpus.name}" if member is not None else index.corpus.name
    count, figure = len(calibration), "order" if verdict == "unrelated" else excess[0] if excess else "borrowed"
    as_much = round(count * (1 - calibration.share_below(figure, getattr(standing, figure)))) if count else 0
    peers = f"{f'{as_much:,}' if as_much else 'none'} of {count:,} pieces of that corpus"
    text = f"The piece is in the idiom of {corpus}, and shares with it only what chance or convention explains"
    tail = ""
    if verdict == "unrelated":
        text = f"The piece borrows nothing of weight from {corpus}, and its line is not in that idiom"
        tail = f": {peers} keep closer to it"
    elif passages:
        top = passages[0]
        lead = f"copies from {corpus}" if verdict == "copy" else f"is in the idiom of {corpus} without copying it"
        text = (
            f"The piece {lead}: passages beyond chance make up {share:.0%} of it, the strongest being "
            f"{bars_text(top.bars_a)}, which {'matches' if top.bars_a[0] == top.bars_a[1] else 'match'} "
            f"{bars_text(top.bars_b)} of {top.source.name} "
            f"and {'is' if top.bars_a[0] == top.bars_a[1] else 'are'} found in {counted(top.holders, 'piece')}"
        )
        if verdict == "copy" or not supplied:
            tail = f"; {peers} share as much with the rest, their own variants apart"
    if not len(calibration):
        tail = f"; the corpus is too small to calibrate (fewer than {FEWEST} pieces), so general limits were used"
    return text + tail + "; the notes that were supplied are not held against it" * supplied + "."
