"""A Form: one teacher's outline without its notes. It has an ensemble, repeats, cadences, rests and returns."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.keys import CHURCH_MODES, Key
from ..core.notes import EPSILON, Table, bar_at, exact, is_written, place_in_bar, plain_bars
from ..core.piece import Piece
from ..core.pitch import pitch_class
from .cells import (
    CHORDS,
    MOST_VOICES,
    REST,
    Cells,
    Member,
    Times,
    sounding_pitches,
    step_times,
    struck,
    struck_anew,
    voicing_of,
)
from .returns import Return, find_returns
from .steps import texture_of

ANY_DEGREE = 12
PHRASE_BARS = 4
"""Where no fermatas mark the phrases, the longest note of every fourth bar stands for a cadence."""


class Cadence(NamedTuple):
    """The steps of a phrase's last note, and the semitones above the tonic of the top voice and the bass."""

    start: int
    end: int
    top: int = ANY_DEGREE
    bass: int = ANY_DEGREE


class Manner(NamedTuple):
    """How one voice moves in one piece, each from 1 (seldom) to 7 (often), or 0 where that is not known."""

    attacks: int = 0
    repeats: int = 0
    leaps: int = 0
    accidentals: int = 0


_MANNER_LEVELS = (
    (0.2, 0.35, 0.48, 0.58, 0.7, 0.85),
    (0.02, 0.06, 0.11, 0.17, 0.24, 0.33),
    (0.1, 0.17, 0.25, 0.35, 0.47, 0.6),
    (0.001, 0.015, 0.035, 0.06, 0.1, 0.16),
)
"""The bounds between levels: of attacks as a share of the steps, and of the others as shares of the notes."""


class Form(NamedTuple):
    """Times are steps, with each repeated section counted once."""

    texture: int
    metre: tuple[int, int]
    key: Key
    voices: list[Member]
    pickup: int
    length: int
    fermatas: bool
    cadences: list[Cadence]
    repeats: list[tuple[int, int]]
    rests: list[tuple[int, int, int]]
    """A voice, its first silent step, and the step at which it enters."""
    returns: list[Return]
    manners: tuple[Manner, ...] = ()
    """One for each voice, or none."""
    ornamentation: float = 1.0
    """How often it has notes between the steps, as a multiple of how often the teachers have them."""

    @property
    def has_chords(self) -> bool:
        return self.voices[-1].name == CHORDS

    @property
    def ensemble(self) -> tuple[int, bool]:
        """How many voices it has beside chord symbols, and whether it has those."""
        return len(self.voices) - self.has_chords, self.has_chords

    def bar_steps(self, grid: float) -> int:
        return max(round(4 * self.metre[0] / self.metre[1] / grid), 1)

    def bar_count(self, grid: float) -> int:
        return max(round(self.length / self.bar_steps(grid)), 1)

    def bar_table(self, grid: float, signature: int) -> Table:
        """As performed. A bar is divided where a repeat begins or ends inside it."""
        step = 4 * self.metre[0] / self.metre[1] / self.bar_steps(grid)
        edges = sorted({0, self.length, *(edge for span in self.repeats for edge in span)})
        tables, written, number = [], 0, 0
        for start, end in pairwise(edges):
            upbeat = (self.pickup - start) % self.bar_steps(grid)
            bars = plain_bars((end - start) * step, self.metre, upbeat * step, signature)
            bars["written"] += written
            bars["number"] += number
            written, number = bars["written"][-1] + 1, bars["number"][-1]
            tables.append(bars)
            if (start, end) in self.repeats:
                tables.append(bars.copy())
                tables[-1]["pass"] = 2
        return end_to_end(np.concatenate(tables))

    @classmethod
    def from_json(cls, fields: list[Any]) -> Form:
        saved = cls(*fields)
        return saved._replace(
            metre=(saved.metre[0], saved.metre[1]),
            key=Key(*saved.key),
            voices=[Member(*voice) for voice in saved.voices],
            cadences=[Cadence(*cadence) for cadence in saved.cadences],
            repeats=[(start, end) for start, end in saved.repeats],
            returns=[Return(*one) for one in saved.returns],
            manners=tuple(Manner(*manner) for manner in saved.manners),
        )


class Example(NamedTuple):
    """A teacher as the composers learn from it."""

    piece: Piece
    form: Form
    cells: Cells
    times: Times
    """When each step begins in the piece."""
    columns: NDArray[np.int64]
    """The voice of each of the piece's notes."""

    @property
    def is_regular(self) -> bool:
        """Whether one metre runs through it, so that its form can be barred again."""
        form, grid = self.form, self.piece.grid
        places = np.round(place_in_bar(self.piece.bars, self.times)[0] / grid)
        return np.array_equal(places, (np.arange(form.length) - form.pickup) % form.bar_steps(grid))


def end_to_end(bars: Table) -> Table:
    bars["onset"] = exact(np.cumsum(bars["length"]) - bars["length"])
    return bars


def church_mode(piece: Piece) -> Key:
    """By the last bass note and the signature, or ``piece.key`` where those name no mode."""
    notes, signature = piece.notes, int(piece.bars["signature"][-1])
    last = notes[notes["onset"] + notes["duration"] > notes["onset"][-1] + EPSILON]
    modes = (Key.with_signature(signature, mode) for mode in CHURCH_MODES)
    return next((key for key in modes if key.pitch_class == last["pitch"].min() % 12), piece.key)


def is_in_key(piece: Piece, key: Key) -> bool:
    """Whether the key's second and third sound for at least as long as their alterations.

    Key estimation goes wrong in these two ways: a major tune that ends on its third passes for minor, and a minor one
    under a major signature for major.
    """
    time = np.bincount((piece.notes["pitch"] - key.pitch_class) % 12, piece.notes["duration"], 12)
    second, third = key.scale[1:3]
    return bool(time[second] >= time[3 - second] and time[third] >= time[7 - third])


def example_of(piece: Piece, *, modal: bool = False) -> Example | None:
    """None for a piece without written notes, or with more voices than the composers write."""
    if not is_written(piece.notes).any():
        return None
    times = step_times(piece.bars, piece.grid)
    voices, cells, columns = voicing_of(piece, times)
    kept, repeats = _once(piece.bars, bar_at(piece.bars, times))
    cells, times = cells[kept], times[kept]
    if voices[-1].name == CHORDS:
        # A pickup has a chord only the second time, from the bar before the repeat sign.
        cells[: struck(cells[:, -1]).argmax(), -1] = REST
    cells = struck_anew(cells)
    sounds = (cells >= 0).any(1)
    if len(voices) > MOST_VOICES or not (cells >= 0).any(0).all():
        return None
    # Silence at the end belongs to the last note.
    last = np.flatnonzero(sounds)[-1]
    cells[last + 1 :] = cells[last] | 1
    key, (beats, unit) = church_mode(piece) if modal else piece.key, map(int, piece.metre.split("/"))
    form = Form(texture_of(piece), (beats, unit), key, voices, 0, len(cells), False, [], repeats, _rests(cells), [])
    bar, first_place = form.bar_steps(piece.grid), round(float(place_in_bar(piece.bars, times[0])[0]) / piece.grid)
    form = form._replace(pickup=-first_place % bar)
    paused = fermata_steps(piece.notes, times)
    spans = phrase_ends(cells, paused if len(paused) > 1 else every_fourth_bar(cells[:, 0], form.pickup, bar))
    pitches = sounding_pitches(cells, form.has_chords)
    cadences = [
        Cadence(start, end, *((int(pitch) - key.pitch_class) % 12 for pitch in (chord[0], chord.min())))
        for start, end in spans
        for chord in [pitches[start][pitches[start] >= 0]]
    ]
    returns = find_returns(cells, form.ensemble[0], pitch_class(key.signature), bar)
    form = form._replace(fermatas=len(paused) > 1, cadences=cadences, returns=returns)
    form = form._replace(manners=tuple(_manner(line, key.signature) for line in cells.T))
    return Example(piece, form, cells, times, columns)


def fermata_steps(notes: Table, times: Times) -> list[int]:
    """The steps at which the highest voice that has fermatas has one."""
    paused = notes[notes["fermata"]]
    onsets = paused["onset"][paused["voice"] == paused["voice"].min(initial=2**14)]
    return np.flatnonzero(np.isin(times, onsets)).tolist()


def note_ends(line: Cells) -> NDArray[np.int64]:
    """For each step of one voice, the step after the note that sounds in it."""
    stops = np.append(np.flatnonzero((line < 0) | struck(line)), len(line))
    return stops[np.searchsorted(stops, np.arange(len(line)), side="right")]


def every_fourth_bar(line: Cells, pickup: int, bar: int) -> list[int]:
    """The step of the longest note in each such bar."""
    lengths = (note_ends(line) - np.arange(len(line))) * struck(line)
    starts = range(pickup + (PHRASE_BARS - 1) * bar, len(line) - 2 * bar, PHRASE_BARS * bar)
    return [
        start + int(lengths[start : start + bar].argmax()) for start in starts if lengths[start : start + bar].any()
    ]


def phrase_ends(cells: Cells, starts: Sequence[int]) -> list[tuple[int, int]]:
    """The steps of the top voice's notes at ``starts``, and lastly those of the final chord."""
    ends, final = note_ends(cells[:, 0]), int(np.flatnonzero(struck(cells).any(1)).max(initial=0))
    inner = [(start, int(ends[start])) for start in starts if cells[start, 0] >= 0 and ends[start] <= final]
    return [*inner, (final, len(cells))]


def _manner(line: Cells, signature: int) -> Manner:
    """A chord symbol's value moves by twelves when only its shape changes, which counts as a leap."""
    pitches = line[struck(line)] >> 1
    moves = np.abs(np.diff(pitches, prepend=pitches[:1] - 1))
    foreign = (7 * pitches - signature + 1) % 12 >= 7
    shares = len(pitches) / (line >= 0).sum(), np.mean(moves == 0), np.mean(moves > 2), np.mean(foreign)
    return Manner(*(1 + int(np.searchsorted(*pair)) for pair in zip(_MANNER_LEVELS, shares, strict=True)))


def _rests(cells: Cells) -> list[tuple[int, int, int]]:
    edges = np.argwhere(np.diff(cells.T < 0, prepend=False, append=False)).tolist()
    return [(voice, start, end) for (voice, start), (_, end) in zip(edges[::2], edges[1::2], strict=True)]


def _once(bars: Table, bar_of_step: NDArray[np.int64]) -> tuple[NDArray[np.bool_], list[tuple[int, int]]]:
    """The steps that are left without the first playing of each repeat, and the spans of them that were repeated."""
    written = bars["written"]
    dropped, spans, done = np.zeros(len(bars), bool), [], 0
    for again in (np.flatnonzero(np.diff(written) <= 0) + 1).tolist():
        earlier = np.flatnonzero(written[done:again] == written[again])
        if len(earlier):
            first = done + int(earlier[0])
            done = 2 * again - first
            dropped[first:again] = True
            spans.append((first, again))
    kept = ~dropped[bar_of_step]
    place = np.append(0, np.cumsum(kept))
    repeats = [
        (int(place[start]), int(place[start] + end - start))
        for start, end in np.searchsorted(bar_of_step, np.reshape(spans, (-1, 2)))
    ]
    # A last ending that is shorter than the first would make a repeat overlap the next.
    limits = [*(start for start, _ in repeats[1:]), place[-1]]
    return kept, [(start, end) for (start, end), limit in zip(repeats, limits, strict=False) if start < end <= limit]
