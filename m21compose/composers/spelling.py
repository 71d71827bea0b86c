"""Spelling for notes that a model wrote as bare pitches."""

import numpy as np
from numpy.typing import NDArray

from ..core.keys import Key
from ..core.notes import EPSILON, Table, is_written
from ..core.pitch import spell_near

_AT_ONCE = 256


def spelt(notes: Table, key: Key) -> NDArray[np.int8]:
    """Notes of the key are spelt in it. Any other leans to the chord around it, and to where it resolves."""
    spellings = key.spell(notes["pitch"]).astype(np.int64)
    foreign = (spellings < key.signature - 1) | (spellings > key.signature + 5)
    ends, rows = notes["onset"] + notes["duration"], np.flatnonzero(foreign)
    for some in np.split(rows, range(_AT_ONCE, len(rows), _AT_ONCE)):
        own, own_ends = notes[some, None], ends[some, None]
        company = ~foreign & (notes["onset"] < own_ends - EPSILON) & (ends > own["onset"] + EPSILON)
        size, centre = company.sum(1), key.signature + (3.6 if key.mode == "minor" else 2.6)
        centres = np.where(size > 1, 0.4 * centre + 0.6 * (company @ spellings / np.maximum(size, 1) + 1), centre)
        following = (notes["voice"] == own["voice"]) & (np.abs(notes["onset"] - own_ends) < EPSILON)
        rises, falls = ((following & (notes["pitch"] == own["pitch"] + step)).any(1) for step in (1, -1))
        lean = 1.5 * (rises.astype(int) - falls) * is_written(own)[:, 0]
        spellings[some] = spell_near(own["pitch"][:, 0], np.round(centres + lean - 5.5))
    return spellings.astype(np.int8)
