"""Drawing lattices from a field, by Gibbs sampling under a falling temperature.

Each column keeps, for each slot, one bit for every placed feature that it does not contradict from there.
The features that are live around a column are then a few ANDs away.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels import bit_count, kernel
from .features import turned
from .induction import Term
from .lattice import LANES, NOTES, SLOTS, Lattice

SWEEPS = 60
_HOTTEST = 2.5
_PART = 5
"""A column's bits are looked up so many at a time."""
u8 = np.uint64

RUN = np.dtype([
    ("first", "i4"), ("after", "i4"),  # the columns that change together
    ("required", "i4"), ("permitted", "i4"),  # as bits from the tonic
    ("differs", "i4"),  # 1 where it must differ from the column before, and 2 from the one after
])  # fmt: skip


class Placements(NamedTuple):
    """Every feature at every pitch class that it may stand on."""

    weights: NDArray[np.float32]
    on: NDArray[np.int32]
    off: NDArray[np.int32]
    """Both by slot, then placement."""
    tables: NDArray[np.uint64]
    """For each few bits of a column and each value of them, and then for the boundary and the void: by slot,
    who passes.
    """
    touching: NDArray[np.uint64]
    """By slot, who has a note there."""

    @classmethod
    def of(cls, terms: Sequence[Term]) -> "Placements":
        rows = [
            (term.feature.masks(), turn, term.weight)
            for term in terms
            for turn in range(12 if term.feature.any_key else 1)
        ]
        masks = np.zeros((2, SLOTS, len(rows) // 64 * 64 + 64), np.int32)
        for place, (own, turn, _) in enumerate(rows):
            masks[:, :, place] = turned.py_func(own, turn)  # type: ignore[attr-defined]
        on, off = masks

        def packed(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
            return np.packbits(flags, axis=-1, bitorder="little").view(np.uint64)

        parts = [
            (((1 << _PART) - 1) << low, value << low) for low in range(0, LANES, _PART) for value in range(1 << _PART)
        ]
        passes = [(on & part & ~value | off & value) == 0 for part, value in parts]
        passes += [(on & ~(NOTES + 1) | off) == 0, (on | off) == 0]
        weights = np.zeros(on.shape[1], np.float32)
        weights[: len(rows)] = [weight for _, _, weight in rows]
        return cls(weights, on, off, packed(np.array(passes)).reshape(len(passes), -1), packed((on | off) & NOTES != 0))


def free_runs(columns: int) -> NDArray[Any]:
    runs = np.zeros(columns, RUN)
    runs["first"], runs["after"], runs["permitted"] = np.arange(columns), np.arange(columns) + 1, NOTES
    return runs


def schedule(temperature: float, sweeps: int = SWEEPS) -> NDArray[np.float64]:
    """It stays at the last temperature for a quarter of the time."""
    return np.maximum(
        np.geomspace(max(_HOTTEST, temperature), temperature, sweeps)[
            np.minimum(4 * np.arange(sweeps) // 3, sweeps - 1)
        ],
        temperature,
    )


def anneal(
    placements: Placements,
    lattice: Lattice,
    runs: NDArray[Any],
    temperatures: NDArray[np.float64],
    random: np.random.Generator,
    chords: NDArray[np.int32] | None = None,
) -> NDArray[np.int32]:
    """One piece's columns after a sweep at each temperature. Columns outside the runs stay as they are.

    A run is redrawn whole from among ``chords`` or, without them, one site at a time.
    """
    # For each column and slot, the anchors that have the column in that slot.
    cells = (lattice.near * SLOTS + np.arange(SLOTS)).ravel()
    order = np.argsort(cells, kind="stable")
    bounds = np.searchsorted(cells[order], np.arange(lattice.columns + 1) * SLOTS)
    words = lattice.on.copy()
    chances = random.random((len(temperatures), len(runs), 12 if chords is None else 1))
    choices = np.zeros(0, np.int32) if chords is None else chords
    _anneal(*placements, words, lattice.near, order // SLOTS, bounds, runs, temperatures, choices, chances)
    return words[: lattice.columns] & NOTES


@kernel
def _look_up(tables: Any, word: int, passes: Any) -> None:
    passes[:] = tables[word & (1 << _PART) - 1]
    for part in range(1, (LANES + _PART - 1) // _PART):
        table = tables[(part << _PART) + (word >> part * _PART & (1 << _PART) - 1)]
        for place in range(u8(len(passes))):
            passes[place] &= table[place]


@kernel
def _live(
    weights: Any, on: Any, off: Any, touching: Any, words: Any, passes: Any, near: Any, anchors: Any, first: int,
    after: int, seen: Any, live: Any, pulls: Any, patterns: Any,
) -> int:  # fmt: skip
    """What the rest of the lattice asks of a run: patterns of notes that are on and that matter, each with its pull."""
    size, count = u8(touching.shape[1]), 0
    for anchor in anchors:
        if seen[anchor]:
            continue
        seen[anchor] = True
        inside = 0
        live[:] = 0
        for slot in range(SLOTS):
            if first <= near[anchor, slot] < after:
                inside |= 1 << slot
                for word in range(size):
                    live[word] |= touching[slot, word]
        for slot in range(SLOTS):
            if not inside >> slot & 1:
                row, start = passes[near[anchor, slot]], u8(slot) * size
                for word in range(size):
                    live[word] &= row[start + word]
        for word in range(size):
            bits = live[word]
            while bits:
                placement = u8(64) * word + bit_count((bits & ~bits + u8(1)) - u8(1))
                bits &= bits - u8(1)
                wanted = unwanted = failed = 0
                slots = inside
                while slots:
                    slot = bit_count((slots & -slots) - 1)
                    slots &= slots - 1
                    facts = words[near[anchor, slot]]
                    wanted, unwanted = wanted | on[slot, placement], unwanted | off[slot, placement]
                    failed |= (on[slot, placement] & ~facts | off[slot, placement] & facts) & ~NOTES
                if not failed | wanted & unwanted & NOTES:
                    patterns[0, count], patterns[1, count] = wanted & NOTES, (wanted | unwanted) & NOTES
                    pulls[count] = weights[placement]
                    count += 1
    for anchor in anchors:
        seen[anchor] = False
    return count


@kernel
def _anneal(
    weights: Any, on: Any, off: Any, tables: Any, touching: Any, words: Any, near: Any, anchors: Any, bounds: Any,
    runs: Any, temperatures: Any, chords: Any, chances: Any,
) -> None:  # fmt: skip
    passes = np.empty((len(words), tables.shape[1]), np.uint64)
    passes[-2:] = tables[-2:]
    for column in range(len(near)):
        _look_up(tables, words[column], passes[column])
    room = len(weights) * (2 * SLOTS + 3 * (runs["after"] - runs["first"]).max()) if len(runs) else 0
    pulls, patterns = np.empty(room, np.float32), np.empty((2, room), np.int32)
    seen, live, energies = (
        np.zeros(len(near), np.bool_),
        np.empty(touching.shape[1], np.uint64),
        np.empty(len(chords), np.float32),
    )
    for sweep, temperature in enumerate(temperatures):
        for place in range(len(runs)):
            run = runs[place]
            around = anchors[bounds[run.first] : bounds[run.after]]
            count = _live(
                weights,
                on,
                off,
                touching,
                words,
                passes,
                near,
                around,
                run.first,
                run.after,
                seen,
                live,
                pulls,
                patterns,
            )
            chord = words[run.first] & NOTES
            if len(chords):
                chord = _whole_chord(
                    chord, run, words, pulls[:count], patterns, chords, energies, temperature, chances[sweep, place, 0]
                )
            else:
                chord = _site_by_site(chord, run, pulls[:count], patterns, temperature, chances[sweep, place])
            for column in range(run.first, run.after):
                if chord != words[column] & NOTES:
                    words[column] = words[column] & ~NOTES | chord
                    _look_up(tables, words[column], passes[column])


@kernel
def _site_by_site(chord: int, run: Any, pulls: Any, patterns: Any, temperature: float, chances: Any) -> int:
    for tone in range(12):
        bit, odds = 1 << tone, np.float32(0)
        for place in range(len(pulls)):
            wanted, matters = patterns[0, place], patterns[1, place]
            odds += pulls[place] * (((chord | bit) & matters == wanted) - (chord & ~bit & matters == wanted))
        is_on = run.required & bit or (
            run.permitted & bit and chances[tone] * (1 + np.exp(np.minimum(-odds / temperature, 50))) < 1
        )
        chord = chord | bit if is_on else chord & ~bit
    return chord


@kernel
def _whole_chord(
    chord: int, run: Any, words: Any, pulls: Any, patterns: Any, chords: Any, energies: Any, temperature: float,
    chance: float
) -> int:  # fmt: skip
    energies[:] = 0
    for place in range(len(pulls)):
        wanted, matters, pull = patterns[0, place], patterns[1, place], pulls[place]
        for choice in range(u8(len(chords))):
            energies[choice] += pull if np.int32(chords[choice] & matters) == wanted else np.float32(0)
    before = words[run.first - 1] & NOTES if run.differs & 1 else -1
    after = words[run.after] & NOTES if run.differs & 2 else -1
    best, barred = np.float32(-1e9), np.float32(-1e9)
    for choice in range(len(chords)):
        one = chords[choice]
        if one & run.required != run.required or one & ~run.permitted or one in (before, after):
            energies[choice] = barred
        best = max(best, energies[choice])
    if best == barred:
        return chord
    whole = np.float32(0)
    for choice in range(len(chords)):
        below = (energies[choice] - best) / temperature
        whole += np.exp(np.float32(below)) if below > -16 else np.float32(0)
        energies[choice] = whole
    return chords[min(np.searchsorted(energies, np.float32(chance * 0.999999) * whole, side="right"), len(chords) - 1)]
