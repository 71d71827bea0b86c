"""A Piece's notation as MusicXML, with the way from each performed note to its noteheads."""

import contextlib
import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from lxml import etree
from numpy.typing import NDArray

from ..core.errors import M21ComposeError
from ..core.notes import EPSILON, is_written, ticks
from ..core.piece import FileOrigin, Piece
from .export import stream_to_musicxml
from .mending import add, mend
from .musicxml import Element, read_sheet
from .readers import as_read_error, file_bytes, parsers
from .repeats import has_plain_repeats, playing_order

_TOLERANCE = 1000 * EPSILON
"""MusicXML counts whole divisions, which an odd tuplet may not fill."""


class Head(NamedTuple):
    """One playing of a notehead or chord symbol."""

    id: str
    measure: int
    staff: int
    onset: float


@dataclass
class Written:
    piece: Piece
    score: Element
    """Its measures, noteheads and chord symbols have ids that start with m, n and h."""
    measures: NDArray[np.int32]
    """For each performed bar, its measure."""
    heads: dict[int, list[Head]]
    """For each row of the piece's notes."""
    own: bool
    """Whether this is the source's notation, and not ours."""

    @property
    def length(self) -> int:
        return max(len(part) for part in self.score.iterfind("part"))

    def titled(self) -> Element:
        """A copy to write to a file."""
        score = copy.deepcopy(self.score)
        score.insert(0, etree.Element("work"))
        add(score[0], "work-title", self.piece.title)
        return score


def written(piece: Piece, *, own: bool = True) -> Written:
    """The piece's own notation where it has one that still holds its notes, and otherwise ours. Do not change it."""
    # A Stream may have been edited since it was last engraved.
    is_stream = piece.origin is not None and not isinstance(piece.origin, FileOrigin)
    return _written(piece, own) if is_stream else _remembered(piece, own and piece.origin is not None, id(piece))


def playable(piece: Piece) -> Written:
    """As ``written``, unless the source lists its sections' order, which MusicXML cannot."""
    notation = written(piece)
    is_in_order = playing_order(read_sheet(notation.score)) == notation.measures.tolist()
    return notation if is_in_order else written(piece, own=False)


@lru_cache(maxsize=8)
def _remembered(piece: Piece, own: bool, _identity: int) -> Written:
    """A result is written in several formats and views. Equal pieces may be spelt differently, hence the identity."""
    return _written(piece, own)


def _written(piece: Piece, own: bool) -> Written:
    for shown, notate, measures, is_own in _notations(piece, own):
        with contextlib.suppress(M21ComposeError), as_read_error():
            if (score := notate()) is not None:
                mend(score)
                if (heads := _heads(shown, score, measures)) is not None:
                    return Written(piece, score, measures, heads, is_own)
    raise M21ComposeError(f"{piece.id}: its rhythm cannot be notated")


def _notations(piece: Piece, own: bool) -> Iterator[tuple[Piece, Callable[[], Element], NDArray[np.int32], bool]]:
    """From the most faithful way to the least: the notes shown, how to write them, and each bar's measure."""
    if own:
        yield piece, partial(_own_notation, piece), piece.bars["written"], True
    if has_plain_repeats(piece.bars):
        yield piece, partial(_our_notation, piece, True), piece.bars["written"], False
    for shown in (piece, _rounded(piece)):
        yield shown, partial(_our_notation, shown, False), np.arange(len(piece.bars), dtype=np.int32), False


def _our_notation(piece: Piece, repeats: bool) -> Element:
    from .notate import notate

    return stream_to_musicxml(notate(piece, repeats=repeats), finished=True)


def _rounded(piece: Piece) -> Piece:
    """To thirty-second notes, for times that no note value can show. The notes keep their rows."""
    notes, bars = piece.notes.copy(), piece.bars.copy()
    bars["length"], bars["lead"] = np.ceil(bars["length"] * 8 - EPSILON) / 8, np.floor(bars["lead"] * 8 + EPSILON) / 8
    bars["onset"] = np.cumsum(bars["length"]) - bars["length"]
    barlines = [np.append(table["onset"], table["onset"][-1] + table["length"][-1]) for table in (piece.bars, bars)]
    starts, ends = (
        np.round(np.interp(times, barlines[0], barlines[1]) * 8) / 8
        for times in (notes["onset"], notes["onset"] + notes["duration"])
    )
    notes["onset"] = np.minimum(starts, barlines[1][-1] - 1 / 8)
    notes["duration"] = np.maximum(ends - notes["onset"], 1 / 8)
    return replace(piece, notes=notes, bars=bars)


def _own_notation(piece: Piece) -> Element:
    notation = piece.origin
    if isinstance(notation, FileOrigin):
        path = Path(notation.path)
        notation = parsers(file_bytes(path), path.suffix)[notation.place][1]().notation
    return notation if notation is None or etree.iselement(notation) else stream_to_musicxml(notation)


def _heads(piece: Piece, score: Element, measures: NDArray[np.int32]) -> dict[int, list[Head]] | None:
    """None unless the noteheads, played in the piece's order, are the piece's written notes."""
    notes, sheet = piece.notes, read_sheet(score)
    playings = defaultdict(list)
    for onset, measure in zip(piece.bars["onset"].tolist(), measures.tolist(), strict=True):
        playings[measure].append(onset)
    _number(score, piece, measures)
    has_head = is_written(notes)
    by_pitch = {
        pitch: np.flatnonzero(has_head & (notes["pitch"] == pitch)) for pitch in np.unique(notes["pitch"]).tolist()
    }
    played: dict[int, list[tuple[Head, int]]] = defaultdict(list)
    heads: dict[int, list[Head]] = defaultdict(list)
    symbols = defaultdict(list)
    for row in np.flatnonzero(~has_head).tolist():
        symbols[ticks(notes["onset"][row])].append(row)
    count = 0
    for staff, (contents, number) in enumerate(zip(sheet.staves, sheet.voice_numbers(), strict=True)):
        for note in contents.notes:
            note.element.set("id", f"n{(count := count + 1)}")
            played[note.pitch] += [
                (Head(f"n{count}", note.bar, staff, start + note.offset), number[note.voice])
                for start in playings[note.bar]
            ]
        for harmony in contents.harmonies:
            harmony.element.set("id", f"h{(count := count + 1)}")
            for start in playings[harmony.bar]:
                for row in symbols.pop(ticks(start + harmony.offset), []):
                    heads[row].append(Head(f"h{count}", harmony.bar, staff, start + harmony.offset))
    for pitch, found in played.items():
        rows = by_pitch.get(pitch, np.zeros(0, int))
        onsets, own_voices = notes["onset"][rows], notes["voice"][rows].tolist()
        ends = onsets + notes["duration"][rows]
        times = np.array([head.onset for head, _ in found]) + _TOLERANCE
        firsts, afters = np.searchsorted(np.maximum.accumulate(ends), times), np.searchsorted(onsets, times)
        for (head, voice), first, after in zip(found, firsts.tolist(), afters.tolist(), strict=True):
            sounding = [place for place in range(first, after) if ends[place] > head.onset + _TOLERANCE]
            if not sounding:
                return None
            # Two notes in unison may share a notehead.
            own = any(own_voices[place] == voice for place in sounding)
            shared = [place for place in sounding if not own or own_voices[place] == voice]
            for place in shared:
                heads[int(rows[place])].append(head)
        for place, row in enumerate(rows.tolist()):
            if row not in heads:
                heads[row] = [head for head, _ in found if abs(head.onset - onsets[place]) < _TOLERANCE][:1]
    return dict(heads) if all(heads[row] for row in np.flatnonzero(has_head).tolist()) else None


def _number(score: Element, piece: Piece, measures: NDArray[np.int32]) -> None:
    bars = dict(zip(measures.tolist(), piece.bars[["number", "lead"]].tolist(), strict=True))
    for place, part in enumerate(score.iterfind("part")):
        for index, measure in enumerate(part.iterfind("measure")):
            number, lead = bars.get(index, (index + 1, 0))
            measure.set("number", measure.get("number") or str(number))
            if lead:
                measure.set("implicit", "yes")
            if not place:
                measure.set("id", f"m{index}")
