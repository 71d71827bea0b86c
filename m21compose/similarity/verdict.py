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
from .index import Index
from .lines import Lines, line_of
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


@dataclass(frozen=True)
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
    evidence: Evidence


def judge(
    piece: Piece, index: Index, *, member: int | None = None, supplied: NDArray[np.bool_] | None = None
) -> Finding:
    """``supplied`` flags the notes that the user gave: they are reported, and weigh nothing."""
    calibration = Calibration.of(index)
    evidence = Evidence.of(index, line_of(piece, index.view), member=member)
    given = None if supplied is None else _supplied_events(piece, evidence.line, supplied)
    chains = evidence.passages()
    worth = evidence.worth(chains, given)
    standing = evidence.standing(worth, given)
    passages: list[tuple[float, Passage]] = []
    commonplaces: list[tuple[float, Passage]] = []
    for chain, bits in zip(chains, worth[:, 0], strict=True):
        passage = _passage(piece, evidence, chain, member)
        # Many settings share a hymn tune, but not its harmony.
        same_harmony = chain.links["chord_bits"][1:].sum() > index.chance
        stock = (
            passage.holders >= _STOCK and not same_harmony and chain.bits < index.chance + calibration.limits.borrowed
        )
        (commonplaces if stock else passages).append((bits, passage))
    by_weight = [passage for _, passage in sorted(passages or commonplaces, key=lambda item: -item[0])]

    whole = evidence.whole_copy() is not None and not (given and given.line.any())
    limits = calibration.limits
    excess = [name for name in ("borrowed", "borrowed_line") if getattr(standing, name) > getattr(limits, name)]
    verdict = "copy" if whole or excess else "unrelated" if standing.order < limits.order else "original"
    if verdict == "copy" and not passages:
        passages, commonplaces = commonplaces, []
    teachers = nearest_quickly(index, evidence.line, _NEAREST, {chain.source for chain in chains}, member)
    share = sum(passage.a[1] - passage.a[0] for _, passage in passages) / piece.duration
    reason = _reason(verdict, by_weight if passages else [], share, standing, excess, calibration, index, member)
    if given and given.line.any():
        reason = reason.removesuffix(".") + "; the notes that were supplied are not held against it."
    in_order = [
        sorted((passage for _, passage in kind), key=lambda passage: passage.a) for kind in (passages, commonplaces)
    ]
    return Finding(
        verdict,
        reason,
        in_order[0],
        in_order[1],
        teachers,
        _longest_run(evidence, member),
        min(share, 1),
        standing,
        calibration,
        evidence,
    )


def _supplied_events(piece: Piece, line: Lines, supplied: NDArray[np.bool_]) -> Supplied:
    others = piece.notes[~supplied]
    begun = np.searchsorted(others["onset"], line.events["onset"] + EPSILON)
    ended = np.searchsorted(np.sort(others["onset"] + others["duration"]), line.events["onset"] + EPSILON)
    return Supplied(supplied[line.events["row"]], begun == ended)


def _passage(piece: Piece, evidence: Evidence, chain: Chain, member: int | None) -> Passage:
    index = evidence.index
    source = index.corpus[chain.source]
    span = slice(chain.links["ours"][0], chain.links["ours"][-1] + 1)
    line_bits = chain.bits - float(chain.links["chord_bits"][1:].sum())
    holders = len(evidence.holders(span, len(chain.links), line_bits, member) | {chain.source})
    fields = chain_fields(piece, source, evidence.line.events, index.lines.line(chain.source), chain, index.view)
    return Passage(**fields, source=source, bits=round(chain.bits, 1), holders=holders, rarity=1 / holders)


def _longest_run(evidence: Evidence, member: int | None) -> Run:
    events, index = evidence.line.events, evidence.index
    # The longest run may be a plain one, too weak to be a passage.
    chains = evidence.chains or find_chains(
        evidence.line,
        evidence.bits,
        index.targets,
        least=4,
        per_note=2,
        without=member,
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
    index: Index,
    member: int | None,
) -> str:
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
            f"(found in {counted(top.holders, 'piece')} of {len(index.corpus) - (member is not None):,})"
        )
        tail = f"; {peers} share as much with the rest, their own variants apart"
    if not len(calibration):
        tail = f"; the corpus is too small to calibrate (fewer than {FEWEST} pieces), so general limits were used"
    return text + tail + "."
