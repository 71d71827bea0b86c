"""Spelling for notes that a model wrote as bare pitches."""

import numpy as np
from numpy.typing import NDArray

from ..core.keys import Key
from ..core.notes import EPSILON, Table
from ..core.pitch import spell_near


def spelt(notes: Table, key: Key) -> NDArray[np.int8]:
    """Notes of the key are spelt in it. Any other leans to the chord around it, and to where it resolves."""
    spellings = key.spell(notes["pitch"]).astype(np.int64)
    foreign = (spellings < key.signature - 1) | (spellings > key.signature + 5)
    ends = notes["onset"] + notes["duration"]
    for row in np.flatnonzero(foreign):
        onset, pitch = notes["onset"][row], notes["pitch"][row]
        company = spellings[~foreign & (notes["onset"] < ends[row] - EPSILON) & (ends > onset + EPSILON)]
        centre = key.signature + (3.6 if key.mode == "minor" else 2.6)
        following = notes["pitch"][
            (notes["voice"] == notes["voice"][row]) & (np.abs(notes["onset"] - ends[row]) < EPSILON)
        ]
        lean = 1.5 * (int(pitch + 1 in following) - int(pitch - 1 in following)) if not notes["role"][row] else 0
        if len(company) > 1:
            centre = 0.4 * centre + 0.6 * (company.mean() + 1)
        spellings[row] = spell_near(pitch, round(centre + lean - 5.5))
    return spellings.astype(np.int8)
