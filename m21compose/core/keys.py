"""Keys: naming them, estimating them, and spelling notes in them."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import M21ComposeError
from .notes import Table
from .pitch import note_name, pitch_class, spell, spell_near

# Krumhansl and Kessler's probe-tone ratings, from the tonic upwards.
_PROFILES = np.array([
    [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88],
    [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17],
])  # fmt: skip
_PROFILES = (_PROFILES - _PROFILES.mean(1, keepdims=True)) / _PROFILES.std(1, keepdims=True)
_ROTATIONS = (np.arange(12)[:, None] + np.arange(12)) % 12
MODES = ("major", "minor")


class Key(NamedTuple):
    """A tonic, as a spelling, and "major" or "minor". A church mode counts by its third."""

    tonic: int
    mode: str

    @property
    def signature(self) -> int:
        return self.tonic - 3 * (self.mode == "minor")

    @property
    def pitch_class(self) -> int:
        return pitch_class(self.tonic)

    @property
    def scale(self) -> tuple[int, ...]:
        """Semitones above the tonic. A minor key has both sevenths."""
        return (0, 2, 3, 5, 7, 8, 10, 11) if self.mode == "minor" else (0, 2, 4, 5, 7, 9, 11)

    def spell(self, pitches: ArrayLike) -> NDArray[np.int8]:
        """Spell from the flat third to the sharp fifth in major, the flat second to the sharp fourth in minor."""
        return spell_near(pitches, self.tonic - (5 if self.mode == "minor" else 3))

    def __str__(self) -> str:
        return f"{note_name(self.tonic)} {self.mode}"


def parse_key(text: str) -> tuple[int, str | None]:
    """The tonic and, where the text names one, the mode.

    >>> parse_key("Bb"), parse_key("F# minor"), parse_key("Em")
    ((-2, None), (6, 'minor'), (4, 'minor'))
    >>> parse_key("E- major"), parse_key("E-major"), parse_key("E-flat")  # music21's flat, and two hyphens
    ((-3, 'major'), (4, 'major'), (-3, None))
    """
    pattern = r"([a-g])(?:[ -]?(#|♯|sharp|b|♭|flat)|(-)(?![a-z]))?[\s-]*(m|min|minor|maj|major)?"
    found = re.fullmatch(pattern, text.strip().lower())
    if not found:
        raise M21ComposeError(f"{text!r} is not a key: write it as G, Bb major or F# minor")
    letter, accidental, mode = found[1], found[2] or found[3], found[4]
    alter = 0 if not accidental else 1 if accidental in ("#", "♯", "sharp") else -1
    return spell(letter.upper(), alter), mode and ("major" if mode.startswith("maj") else "minor")


def estimate_key(notes: Table, signature: int | None) -> Key:
    """The key that best fits the notes' durations, the last bass note and the signature."""
    if not len(notes):
        return Key(signature or 0, "major")
    weight = np.bincount(notes["pitch"] % 12, notes["duration"], 12)
    weight = (weight - weight.mean()) / (weight.std() or 1)
    fit = _PROFILES @ weight[_ROTATIONS].T / 12
    last = notes[notes["onset"] + notes["duration"] > notes["onset"][-1]]
    fit[:, last["pitch"].min() % 12] += 0.2
    centre = signature or 0
    tonics = np.stack([spell_near(np.arange(12), centre - 5 + shift) for shift in (0, 2)])
    if signature is not None:
        # Dorian and mixolydian signatures are one step from the modern one.
        fit -= 0.12 * np.minimum(np.abs(tonics - np.array([[0], [3]]) - signature), 3)
    mode, tonic = np.unravel_index(fit.argmax(), fit.shape)
    return Key(int(tonics[mode, tonic]), MODES[mode])
