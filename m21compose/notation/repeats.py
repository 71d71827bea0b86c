"""The order in which written bars are played: repeats, endings, jumps and listed sections.

A repeat with no opening sign goes back to the end of the previous repeat or, in ABC, to a double
bar since then. After a D.C. or D.S., repeats are not taken and only last endings are played.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core import limits
from ..core.notes import Table
from .sheet import Bar, Sheet, Sign


class _Strain(NamedTuple):
    body: range
    endings: list[tuple[frozenset[int], range]]
    times: int

    def played(self, time: int) -> list[int]:
        return [*self.body, *(bar for passes, bars in self.endings if time in passes for bar in bars)]


def playing_order(sheet: Sheet) -> list[int]:
    """The written bars, by index, as they are performed."""
    bars = sheet.bars
    written = sheet.sections()
    sections = dict(reversed(written))  # Of two with one name, the first counts.
    if sheet.order and any(name in sections for name in sheet.order):
        spans = [range(written[0][1].start), *(sections[name] for name in sheet.order if name in sections)]
    else:
        # Bar numbers that start again mark a new movement, which has its own beginning to go back to.
        numbers = [bar.number or 0 for bar in bars]
        movements = [index for index in range(1, len(bars)) if numbers[index] <= 1 < numbers[index - 1]]
        spans = [range(start, end) for start, end in pairwise([0, *movements, len(bars)])]
    order: list[int] = []
    for span in spans:
        order += span if sheet.order and sheet.order_includes_repeats else _with_jumps(bars, span)
        limits.refuse_above(len(order), limits.BARS, "bars when played through")
    return order


def _strains(bars: list[Bar], span: range) -> Iterator[_Strain]:
    start = index = span.start
    while index < span.stop:
        bar = bars[index]
        if bar.signs & Sign.START_REPEAT and index > start:
            yield _Strain(range(start, index), [], 1)
            start = index
        if bar.endings:
            endings = _endings(bars, index, span.stop)
            yield _Strain(range(start, index), endings, max(2, *(max(passes) for passes, _ in endings)))
            start = index = endings[-1][1].stop
            continue
        index += 1
        if bar.signs & Sign.END_REPEAT:
            yield _Strain(range(start, index), [], bar.times)
            start = index
        elif bar.signs & Sign.END_OF_STRAIN and start > span.start and not bars[start].signs & Sign.START_REPEAT:
            yield _Strain(range(start, index), [], 1)
            start = index
    yield _Strain(range(start, span.stop), [], 1)


def _endings(bars: list[Bar], start: int, stop: int) -> list[tuple[frozenset[int], range]]:
    """One strain's endings. Each runs to its repeat sign or to the next."""
    endings: list[tuple[frozenset[int], range]] = []
    while start < stop and bars[start].endings and not any(bars[start].endings & passes for passes, _ in endings):
        end = start + 1
        while end < stop and not (
            bars[end - 1].signs & Sign.END_REPEAT or bars[end].endings or bars[end].signs & Sign.START_REPEAT
        ):
            end += 1
        taken = bars[start].endings.union(*(passes for passes, _ in endings))
        follows = end < stop and bars[end].endings and not bars[end].endings & taken
        if endings and not follows:
            # The last ending stops at its bracket or, left open, is as long as the first.
            closed = (i + 1 for i in range(start, end) if bars[i].signs & (Sign.END_OF_ENDING | Sign.DOUBLE_BAR))
            end = next(closed, min(end, start + len(endings[0][1])))
        endings.append((bars[start].endings, range(start, end)))
        start = end
    return endings


def _with_jumps(bars: list[Bar], span: range) -> list[int]:
    repeated: list[int] = []
    once: list[int] = []
    for strain in _strains(bars, span):
        limits.refuse_above(
            len(repeated) + strain.times * max(len(strain.body), 1), limits.BARS, "bars when played through"
        )
        repeated += (bar for time in range(1, strain.times + 1) for bar in strain.played(time))
        once += strain.played(strain.times)

    def marked(sign: Sign) -> list[int]:
        return [index for index in span if bars[index].signs & sign]

    last_time = {bar: place for place, bar in enumerate(repeated)}
    segnos, codas = marked(Sign.SEGNO), marked(Sign.CODA)
    order: list[int] = []
    done = 0
    for jump in marked(Sign.DA_CAPO | Sign.DAL_SEGNO):
        if last_time.get(jump, -1) < done:
            continue
        back = [segno for segno in segnos if segno < jump] if bars[jump].signs & Sign.DAL_SEGNO else [span.start]
        if not back:
            continue
        order += repeated[done : last_time[jump] + 1]
        done = last_time[jump] + 1
        # A coda sign ahead of the jump is the place to leave for the coda.
        leave = Sign.FINE | Sign.TO_CODA | (Sign.CODA if codas and codas[-1] > jump else Sign.NONE)
        for bar in (bar for bar in once if back[-1] <= bar <= jump):
            order.append(bar)
            if bars[bar].signs & leave:
                break
        limits.refuse_above(len(order), limits.BARS, "bars when played through")
    return order + repeated[done:]


def has_plain_repeats(bars: Table) -> bool:
    """Whether a Piece's bars are a row of strains, some of them played twice running, and nothing more."""
    moves = np.diff(bars["written"], prepend=-1)
    returns = np.flatnonzero(moves != 1)
    lengths = 1 - moves[returns]
    return bool(
        len(returns)
        and (lengths > 0).all()
        and (bars["pass"][returns] == 2).all()
        and (bars["pass"] == 2).sum() == lengths.sum()
        and bars["pass"].max() == 2
    )
