"""From the written score to a Piece: play the repeats, join the ties and sound the chord symbols."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from ..core import limits
from ..core.errors import ReadError
from ..core.grid import default_grid
from ..core.notes import BAR, EPSILON, NOTE, Role, Table, addressed, exact, in_order, ticks
from ..core.piece import Piece
from ..core.wording import printable
from .repeats import playing_order
from .sheet import Notehead, Sheet, Staff


def perform(sheet: Sheet, origin: Any = None) -> Piece:
    """The Piece, on its own default grid, with its title for an id."""
    bars = _performed_bars(sheet)
    notes = _written_notes(sheet, bars)
    accompaniment = _accompaniment(sheet, bars, voice=int(notes["voice"].max(initial=-1)) + 1)
    notes = in_order(np.concatenate([notes, accompaniment]))
    if not len(notes):
        raise ReadError("it holds no notes")
    parts = tuple(printable(staff.name) for staff in sheet.staves)
    title = printable(" ".join(sheet.title.split()))
    return Piece(title, title, notes, bars, default_grid([notes]), parts, origin)


def _performed_bars(sheet: Sheet) -> Table:
    played: Counter[int] = Counter()
    rows: list[tuple[Any, ...]] = []
    for index in playing_order(sheet):
        played[index] += 1
        bar = sheet.bars[index]
        rows.append((0, bar.length, bar.lead, index, bar.number, played[index], *(bar.metre or ()), bar.signature))
    limits.refuse_above(sum(row[1] for row in rows), limits.QUARTERS, "quarter notes when played through")
    heads = (played[note.bar] for staff in sheet.staves for note in staff.notes)
    limits.refuse_above(sum(heads), limits.NOTES, "notes when played through")
    bars = np.array(rows, BAR)
    bars["length"], bars["lead"] = exact(bars["length"]), exact(bars["lead"])
    bars["onset"] = exact(np.cumsum(bars["length"]) - bars["length"])
    return bars


def _in_time(items: list[Any], bars: Table) -> list[tuple[float, Any]]:
    """Each written item once for every time that its bar is played, with its onset."""
    by_bar = defaultdict(list)
    for item in sorted(items, key=lambda item: item.offset):
        by_bar[item.bar].append(item)
    return [(onset + item.offset, item) for onset, bar in bars[["onset", "written"]].tolist() for item in by_bar[bar]]


def _written_notes(sheet: Sheet, bars: Table) -> Table:
    rows: list[tuple[Any, ...]] = []
    for part, (staff, number) in enumerate(zip(sheet.staves, sheet.voice_numbers(), strict=True)):
        rows += [
            (onset, head.duration, head.pitch, head.spelling, number[head.voice], 0, head.fermata, part, 0, 0, 0)
            for onset, head in _join_ties(staff, bars)
        ]
    if any(not (0 <= row[2] < 128 and abs(row[3]) < 40) for row in rows):
        raise ReadError("a note lies outside the range of MIDI pitches")
    notes = np.array(rows, NOTE)
    limits.refuse_above(notes["duration"].max(initial=0), limits.QUARTERS, "quarter notes in one note")
    notes["onset"], notes["duration"] = exact(notes["onset"]), exact(notes["duration"])
    return addressed(notes, bars)


def _join_ties(staff: Staff, bars: Table) -> list[tuple[float, Notehead]]:
    """A tie joins the next note of its pitch in its own voice, or else one marked as continuing a tie."""
    played = _in_time(staff.notes, bars)
    if not any(head.tied for head in staff.notes):
        return played
    waiting = defaultdict(list)
    for index, (onset, head) in enumerate(played):
        waiting[ticks(onset), head.pitch].append(index)
    absorbed = set()
    notes = []
    for index, (onset, head) in enumerate(played):
        if index in absorbed:
            continue
        last = head
        while last.tied:
            candidates = waiting[ticks(onset + head.duration), head.pitch]
            own = [i for i in candidates if played[i][1].voice == last.voice]
            chosen = own or [i for i in candidates if played[i][1].continues]
            if not chosen:
                break
            candidates.remove(chosen[0])
            absorbed.add(chosen[0])
            last = played[chosen[0]][1]
            head = head._replace(duration=head.duration + last.duration, fermata=head.fermata or last.fermata)
        notes.append((onset, head))
    return notes


def _accompaniment(sheet: Sheet, bars: Table, voice: int) -> Table:
    """Each symbol is struck once and held until the next. Of two at one time, the first counts."""
    changes: dict[int, tuple[float, int, Any]] = {}
    end = float(bars["onset"][-1] + bars["length"][-1])
    for part, staff in enumerate(sheet.staves):
        for onset, harmony in _in_time(staff.harmonies, bars):
            if onset < end - EPSILON:
                changes.setdefault(ticks(onset), (onset, part, harmony.symbol))
    timeline = [changes[time] for time in sorted(changes)]
    limits.refuse_above(len(timeline), limits.NOTES // 4, "chord symbols when played through")
    voicings = {symbol: symbol.voicing() for symbol in {change[2] for change in timeline} if symbol}
    ends = [*(change[0] for change in timeline[1:]), end]
    rows = [
        (onset, until - onset, pitch, spelling, voice, Role.CHORD_SYMBOL, False, part, 0, 0, 0)
        for (onset, part, symbol), until in zip(timeline, ends, strict=False)
        for pitch, spelling in voicings.get(symbol, ())
    ]
    notes = np.array(rows, NOTE)
    notes["onset"], notes["duration"] = exact(notes["onset"]), exact(notes["duration"])
    return addressed(notes, bars)
