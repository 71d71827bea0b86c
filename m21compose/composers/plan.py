"""A Plan: the bars, key and cadences of one piece to be written, and whatever the user has fixed in it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.chord_symbols import LOWEST_BASS
from ..core.grid import step_spans
from ..core.keys import Key
from ..core.notes import EPSILON, NOTE, Table, addressed, bar_at, beat_length, is_written
from ..core.piece import Piece
from ..core.pitch import ALL_TONES
from .spelling import spelt
from .steps import CHORALE, FREE, LEAD_SHEET, MELODY, STRUCK, Steps, notes_of, steps_of

ANY = ALL_TONES
OPEN = -2
"""A top line that is not given. A given rest is ``NONE``."""
STRIKE, HOLD, NO_CHORD, NEW_CHORD, GIVEN, TRIAD = (1 << bit for bit in range(6))

DEMAND = np.dtype([
    ("orders", "i4"),
    ("same_as", "i4"),  # the earlier step that this one repeats, or -1
    ("unlike", "i4"),  # how many steps back lies a note of the top line that this step must not repeat, or 0
    ("top", "i4"), ("top_kind", "i4"),
    # The pitch classes that each voice may take, and those of which one must sound, as bits from C.
    ("bass_tones", "i4"), ("inner_tones", "i4"), ("top_tones", "i4"), ("needed", "i4"),
])  # fmt: skip
_TONES = ("bass_tones", "inner_tones", "top_tones", "needed")
_TOP_OF_A_BASS = 57
_PARTS = {CHORALE: ("Soprano", "Alto", "Tenor", "Bass")}


def no_demands(steps: int) -> Table:
    demands = np.zeros(steps, DEMAND)
    demands["same_as"], demands["top"] = -1, OPEN
    for name in _TONES:
        demands[name] = ANY
    return demands


@dataclass
class Plan:
    texture: int
    key: Key
    grid: float
    bars: Table
    cadences: list[tuple[int, int]]
    """The steps of each phrase's last note."""
    fermatas: bool = False
    supplied: Table = field(default_factory=lambda: np.zeros(0, NOTE))
    """The user's notes, which the piece will have exactly, on the grid or off it."""
    lift: int = 0
    """Semitones by which a low melody is raised while its chord symbols are chosen."""

    def __len__(self) -> int:
        return len(self.outline)

    @cached_property
    def outline(self) -> Piece:
        """The bars, with the supplied notes alone."""
        return Piece("plan", "", self.supplied.copy(), self.bars, self.grid, ("",))

    @cached_property
    def given(self) -> Steps:
        return steps_of(self.outline)

    @cached_property
    def pins(self) -> Steps:
        """Supplied notes that are neither a whole step nor the top line, each at its rank from the bass."""
        return Steps.silent(len(self), 6)

    @cached_property
    def demands(self) -> Table:
        return no_demands(len(self))

    def tones(self, *degrees: int) -> int:
        """Semitones above the tonic, as bits from C."""
        return sum(1 << (self.key.pitch_class + degree) % 12 for degree in degrees)

    def pause(self, onset: int, end: int) -> None:
        """Hold a phrase's last note."""
        orders = self.demands["orders"]
        orders[onset] |= STRIKE | TRIAD
        orders[onset + 1 : end] |= HOLD
        orders[end : end + 1] |= STRIKE

    def open(self) -> None:
        """A chorale begins on the tonic chord."""
        first = self.demands[0]
        first["orders"] |= TRIAD
        first["bass_tones"] = self.tones(0)
        first["inner_tones"] = first["top_tones"] = self.tones(0, 3 if self.key.mode == "minor" else 4, 7)

    def close(self, onset: int, *, melody_is_free: bool = True) -> None:
        """Demand the tonic at a step and, in a chorale, the dominant before it."""
        minor = self.key.mode == "minor"
        # Bach ends a minor chorale on a major chord nine times in ten.
        third = 3 if minor and self.texture != CHORALE else 4
        final, before = self.demands[onset], self.demands[onset - 1]
        if (
            self.texture == CHORALE
            and minor
            and not melody_is_free
            and final["top"] % 12 == (self.key.pitch_class + 3) % 12
        ):
            third = 3
        final["bass_tones"], final["inner_tones"] = self.tones(0), self.tones(0, third, 7)
        final["top_tones"] = self.tones(0)
        if self.texture != MELODY:
            final["needed"] = self.tones(third)
        if self.texture == CHORALE and onset and melody_is_free:
            before["bass_tones"], before["inner_tones"] = self.tones(7), self.tones(7, 11, 2, 5)
            before["top_tones"], before["needed"] = self.tones(11, 2), self.tones(11)
            # The bass arrives a whole beat early, and may bear a suspension or a six-four.
            beat = round(float(beat_length(*self.bars[-1][["beats", "unit"]].tolist())) / self.grid)
            for step in self.demands[max(onset - beat, 1) : onset - 1]:
                step["bass_tones"] = self.tones(7)
                step["inner_tones"] = step["top_tones"] = self.tones(7, 11, 2, 5, 0, 3 if minor else 4)

    def approach(self, onset: int, beat: int) -> None:
        """Demand a lead sheet's dominant chord in the beat before a step."""
        for step in self.demands[max(onset - beat, 0) : onset]:
            step["bass_tones"], step["inner_tones"] = self.tones(7), self.tones(7, 11, 2, 5)

    def realise(self, steps: Steps, id: str, title: str) -> Piece:
        """The finished Piece, with the user's own notes in place of their copies on the grid."""
        notes = notes_of(steps, self.grid, self.texture)
        end = self.outline.duration
        first, after = step_spans(notes, self.grid)
        notes["duration"] = np.minimum(notes["duration"], end - notes["onset"])
        top = steps.tops()[0]
        melody = (self.demands["top"][first] >= 0) & is_written(notes)
        melody &= (notes["voice"] == 0) & (notes["pitch"] == top[first])
        keep = ~melody & (self.demands["orders"][first] & GIVEN == 0)
        if self.texture == CHORALE:
            keep &= self.pins.pitches[first, 3 - notes["voice"]] < 0
        else:
            keep &= is_written(notes) | (self.pins.pitches[first, 0] < 0)
        if self.fermatas:
            notes["fermata"] = np.isin(after, [end for _, end in self.cadences]) & np.isin(notes["part"], (0, 3))
        notes = notes[keep]
        notes = notes[~_restated(notes, self.bars)]
        notes["spelling"] = spelt(notes, self.key)
        notes = np.concatenate([notes, self.supplied])
        if self.texture == LEAD_SHEET:
            _hold_chords(notes, end)
        notes = addressed(notes, self.bars)
        return Piece(id, title, notes, self.bars, self.grid, _PARTS.get(self.texture, ("",)))

    def as_bare_chords(self, key: Key) -> None:
        """For the papers' systems, which know no texture, phrase or repeat."""
        self.texture, self.fermatas, self.key, self.bars = FREE, False, key, written_out(self.bars)
        self.bars["signature"] = key.signature

    def with_fixed(self, notes: Table) -> None:
        """Keep these notes, wherever they are, and demand nothing more of the steps that have any."""
        self.supplied = notes
        del self.outline
        given, demands = self.given, self.demands
        touched = given.counts > 0
        for name in _TONES:
            demands[name][touched] = ANY
        demands["orders"][touched | np.roll(touched, 1)] &= ~(HOLD | NO_CHORD)
        demands["orders"][touched] = 0
        self.pins = Steps.silent(len(self), given.pitches.shape[1] + 5)
        whole: Any = touched
        if self.texture == CHORALE:
            for voice in range(4):
                pitches, kinds = steps_of(replace(self.outline, notes=notes[notes["voice"] == voice])).tops()
                self.pins.pitches[:, 3 - voice], self.pins.kinds[:, 3 - voice] = pitches, kinds
            whole, top = (self.pins.pitches[:, :4] >= 0).all(1), (self.pins.pitches[:, 3], self.pins.kinds[:, 3])
        elif self.texture == LEAD_SHEET:
            chords = steps_of(replace(self.outline, notes=notes[~is_written(notes)]))
            self.pins, top = chords, given.tops()
            whole = (chords.counts > 0) & (top[0] >= 0)
        if self.texture in (CHORALE, LEAD_SHEET):
            demands["top"], demands["top_kind"] = np.where(top[0] >= 0, top[0], OPEN), top[1]
        demands["orders"][whole] = GIVEN
        demands["orders"][1:][whole[:-1] & ~whole[1:]] |= STRIKE | NEW_CHORD

    def with_line(self, notes: Table) -> None:
        """Fix the top line, for as long as these notes last, to the one that sounds as each step begins."""
        line = notes[is_written(notes)]
        times = np.arange(len(self)) * self.grid
        row = np.maximum(np.searchsorted(line["onset"], times + EPSILON) - 1, 0)
        sounds = (line["onset"][row] < times + self.grid - EPSILON) & (
            line["onset"][row] + line["duration"][row] > times + EPSILON
        )
        within = times < line["onset"][-1] + line["duration"][-1] - EPSILON
        self.demands["top"][within] = np.where(sounds, line["pitch"][row] + self.lift, -1)[within]
        self.demands["top_kind"] = STRUCK + ((np.diff(row, prepend=-1) == 0) & np.roll(sounds, 1))


def written_out(bars: Table) -> Table:
    """Each playing of a repeated bar as a bar of its own."""
    bars = bars.copy()
    bars["written"], bars["pass"] = np.arange(len(bars)), 1
    bars["number"] = np.cumsum(bars["lead"] == 0)
    return bars


def _restated(notes: Table, bars: Table) -> NDArray[np.bool_]:
    """The notes of a chord symbol that only repeats the one before it in its bar."""
    rows = np.flatnonzero(~is_written(notes))
    onsets, which = np.unique(notes["onset"][rows], return_inverse=True)
    chords = np.bincount(which, 2.0 ** (notes["pitch"][rows] - LOWEST_BASS))
    restated = np.zeros(len(notes), dtype=bool)
    restated[rows] = ((np.diff(chords, prepend=-1) == 0) & (np.diff(bar_at(bars, onsets), prepend=-1) == 0))[which]
    return restated


def _hold_chords(notes: Table, end: float) -> None:
    chords = ~is_written(notes)
    changes = np.append(np.unique(notes["onset"][chords]), end)
    notes["duration"][chords] = (
        changes[np.searchsorted(changes, notes["onset"][chords], side="right")] - notes["onset"][chords]
    )


def is_supplied(piece: Piece, supplied: Table) -> NDArray[np.bool_]:
    """Which of a piece's notes are the user's."""
    names = ["onset", "pitch", "voice", "role"]
    given = set(supplied[names].tolist())
    return np.array([note in given for note in piece.notes[names].tolist()], dtype=bool)


def in_texture(piece: Piece, texture: int, *, top_only: bool = False) -> Table:
    """A piece's notes, shared among a texture's voices."""
    notes = (replace(piece, notes=piece.notes[highest_line(piece)]) if top_only else piece).notes.copy()
    if texture != LEAD_SHEET or top_only:
        notes = notes[is_written(notes)]
    voices, rank = np.unique(notes["voice"], return_inverse=True)
    if top_only or texture != CHORALE:
        notes["voice"], notes["part"] = notes["role"], 0
    elif len(piece.parts) == 4:
        notes["voice"] = notes["part"]
    elif len(voices) == 4:
        notes["voice"] = notes["part"] = rank
    elif piece.voices == 1 and len(notes) and np.median(notes["pitch"]) < _TOP_OF_A_BASS:
        notes["voice"] = notes["part"] = 3
    else:
        sounding = (notes["onset"] <= notes["onset"][:, None] + EPSILON) & (
            notes["onset"] + notes["duration"] > notes["onset"][:, None] + EPSILON
        )
        above, below = (
            (sounding & compare(notes["pitch"], notes["pitch"][:, None])).sum(1) for compare in (np.greater, np.less)
        )
        notes["voice"] = notes["part"] = np.where((below == 0) & (above > 0), 3, np.minimum(above, 2))
    return notes


def highest_line(piece: Piece) -> NDArray[np.int64]:
    """The rows of the first voice's notes, with only the top of any chord."""
    rows = np.flatnonzero(is_written(piece.notes))
    rows = rows[piece.notes["voice"][rows] == piece.notes["voice"][rows].min(initial=2**14)]
    return rows[np.diff(piece.notes["onset"][rows], append=np.inf) > 0]
