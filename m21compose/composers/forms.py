"""What the teachers show of form: textures, metres, keys, pickups, phrases and chord types."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..core.grid import step_spans
from ..core.notes import EPSILON, is_written
from ..core.piece import Piece
from .steps import STRUCK, Steps, is_roll, steps_of, texture_of

STRAIN = 8
"""Bars between the cadences of a piece that has no fermatas."""
_MOST_FORMS = 600
_COMMON_CHORDS = [0b10010001, 0b10001001, 0b10010010001]


class Form(NamedTuple):
    """One teacher's outline, in steps."""

    texture: int
    beats: int
    unit: int
    tonic: int
    mode: str
    pickup: int
    repeats: bool
    phrases: list[tuple[int, int]]
    """Where fermatas mark them: each phrase's length, and that of its last note."""
    last_place: int
    """Where in its bar the last note falls."""


class Style(NamedTuple):
    grid: float
    forms: list[Form]
    chords: list[int]
    """The lead sheets' chord types: one bit for each semitone above the bass."""

    @classmethod
    def learn(cls, pieces: Sequence[Piece], grid: float) -> "Style":
        sample = [pieces[int(place)] for place in np.unique(np.linspace(0, len(pieces) - 1, _MOST_FORMS).round())]
        chords: Counter[int] = Counter()
        for piece in sample:
            notes = piece.notes[~is_written(piece.notes)]
            _, firsts, which = np.unique(notes["onset"], return_index=True, return_inverse=True)
            above = (notes["pitch"] - notes["pitch"][firsts][which]).astype(np.int64) % 12
            chords.update(np.bincount(which, 1 << above).astype(int).tolist())
        return cls(grid, [_form(piece) for piece in sample], sorted({*chords, *_COMMON_CHORDS}))

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Style":
        return cls(float(fields[0]), [Form(*form) for form in fields[1]], [int(chord) for chord in fields[2]])


def _form(piece: Piece) -> Form:
    beats, unit = map(int, piece.metre.split("/"))
    bar = max(round(4 * beats / unit / piece.grid), 1)
    ends = cadences(piece, steps_of(piece, pitches_only=is_roll(piece)))
    pickup = round(piece.bars["length"][0] / piece.grid) % bar if piece.bars["lead"][0] else 0
    marked = len(np.unique(piece.notes["onset"][piece.notes["fermata"]])) > 1
    phrases = [(end - start, end - onset) for (_, start), (onset, end) in pairwise([(0, 0), *ends])] if marked else []
    last = (ends[-1][0] - pickup) % bar if ends else 0
    return Form(texture_of(piece), beats, unit, *piece.key, pickup, bool(piece.bars["pass"].max() > 1), phrases, last)


def cadences(piece: Piece, steps: Steps, *, strains: bool = True) -> list[tuple[int, int]]:
    """The first step of each phrase's last note, and the step after it.

    Phrases end at the top line's fermatas or, where it has none, on the longest note of every eighth bar.
    """
    pitch, kind = steps.tops()
    onsets = np.flatnonzero((pitch >= 0) & ((kind == STRUCK) | (np.diff(pitch, prepend=-1) != 0)))
    if not len(onsets):
        return []
    stops = np.append(np.union1d(onsets, np.flatnonzero(pitch < 0)), len(pitch))
    ends = stops[np.searchsorted(stops, onsets, side="right")]
    paused = piece.notes[piece.notes["fermata"]]
    first = step_spans(paused, piece.grid)[0]
    chosen = set(np.flatnonzero(np.isin(onsets, first[paused["pitch"] == pitch[first]])).tolist())
    if strains and len(chosen) < 2:
        for bar in piece.bars[piece.bars["lead"] == 0][STRAIN - 1 :: STRAIN]:
            low, high = np.searchsorted(onsets * piece.grid + EPSILON, [bar["onset"], bar["onset"] + bar["length"]])
            if low < high < len(onsets):
                chosen.add(high - 1 - int((ends - onsets)[low:high][::-1].argmax()))
    return [(int(onsets[place]), int(ends[place])) for place in sorted(chosen | {len(onsets) - 1})]
