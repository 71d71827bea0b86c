"""Drawing lattices from a field, by Gibbs sampling under a falling temperature.

Each column keeps, for each slot, one bit for every placed feature that it does not contradict from there.
The features that are live around a column are then a few ANDs away.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels import bit_count, kernel, leaf
from .features import turned
from .induction import Term
from .lattice import BOUNDARY, LANES, NOTES, SLOTS, Lattice

SWEEPS = 48
_HOTTEST = 2.5
_PART = 4
"""A column's bits are looked up so many at a time."""
u8 = np.uint64

RUN = np.dtype([
    ("first", "i4"), ("after", "i4"),  # the columns that change together
    ("required", "i4"), ("permitted", "i4"),  # as bits from the tonic
    ("differs", "i4"),  # 1 where it must differ from the column before, and 2 from the one after
])  # fmt: skip


class Placements(NamedTuple):
    """Every feature at every pitch class that it may stand on. Sets of them are rows of bits, one row for each slot."""

    weights: NDArray[np.float32]
    patterns: NDArray[np.uint32]
    """By slot: the notes that must be on and, 16 bits higher, those that must be off."""
    tables: NDArray[np.uint64]
    """Who passes each value of each few bits of a column, and then who passes the boundary and the void."""
    touching: NDArray[np.uint64]
    """Who has a note in the slot."""

    @classmethod
    def of(cls, terms: Sequence[Term]) -> "Placements":
        turns = np.array([12 if term.feature.any_key else 1 for term in terms], int)
        masks, weights = (
            np.zeros((sum(turns) // 64 * 64 + 64, 2, SLOTS), np.int64),
            np.repeat([term.weight for term in terms], turns),
        )
        for term, count, after in zip(terms, turns, np.cumsum(turns), strict=True):
            masks[after - count : after] = turned.py_func(term.feature.masks(), np.arange(count)[:, None, None])  # type: ignore[attr-defined]
        on, off = np.ascontiguousarray(masks.transpose(1, 2, 0), np.int32)
        parts = [
            (((1 << _PART) - 1) << low, value << low) for low in range(0, LANES, _PART) for value in range(1 << _PART)
        ]
        passes = [(on & part & ~value | off & value) == 0 for part, value in parts]
        passes += [(on & ~(1 << BOUNDARY) | off) == 0, (on | off) == 0]
        return cls(
            np.pad(weights, (0, len(masks) - len(weights))).astype(np.float32),
            (on & NOTES | (off & NOTES) << 16).astype(np.uint32),
            _packed(np.array(passes)).reshape(len(passes), -1),
            _packed((on | off) & NOTES != 0),
        )

    def among(self, chords: NDArray[np.int32]) -> "Placements":
        """Without the work for what none of these chords can meet."""
        patterns, which = np.unique(self.patterns, return_inverse=True)
        met = (chords[:, None] & (patterns | patterns >> 16) == patterns & NOTES).any(0)
        return self._replace(touching=self.touching & _packed(met[which].reshape(self.patterns.shape)))


def _packed(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(flags, axis=-1, bitorder="little").view(np.uint64)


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
    _anneal(
        *(placements if chords is None else placements.among(chords)),
        words,
        lattice.near,
        order // SLOTS,
        bounds,
        runs,
        temperatures,
        choices,
        chances,
    )
    return words[: lattice.columns] & NOTES


@leaf
def _look_up(tables: Any, word: int, parts: range, start: Any, passes: Any) -> None:
    for place in range(u8(len(passes))):
        passes[place] = start[place]
    for part in parts:
        table = tables[(part << _PART) + (word >> part * _PART & (1 << _PART) - 1)]
        for place in range(u8(len(passes))):
            passes[place] &= table[place]


@leaf
def _live(
    weights: Any, patterns: Any, touching: Any, passes: Any, near: Any, anchor: int, run: Any, live: Any, inside: Any,
    exact: Any, pulls: Any, asked: Any, count: int,
) -> int:  # fmt: skip
    """Add what the placements at one anchor ask of a run: to ``exact`` if it is a whole chord, and else to the list."""
    size, slots = u8(len(live)), 0
    for word in range(size):
        live[word] = 0
    for slot in range(SLOTS):
        if run.first <= near[anchor, slot] < run.after:
            inside[slots] = slot
            slots += 1
            for word in range(size):
                live[word] |= touching[u8(slot), word]
    for slot in range(SLOTS):
        there, start = u8(near[anchor, slot]), u8(slot) * size
        facts_only = u8(run.first <= near[anchor, slot] < run.after)
        for word in range(size):
            live[word] &= passes[facts_only, there, start + word]
    for word in range(size):
        bits = live[word]
        while bits:
            placement, pattern = u8(64) * word + bit_count((bits & ~bits + u8(1)) - u8(1)), u8(0)
            bits &= bits - u8(1)
            for place in range(u8(slots)):
                pattern |= patterns[inside[place], placement]
            wanted, unwanted = pattern & u8(NOTES), pattern >> u8(16)
            # Without branches, which would be mispredicted half the time.
            whole = wanted ^ unwanted == u8(NOTES)
            exact[wanted] += weights[placement] * np.float32(whole)
            asked[u8(count)], pulls[u8(count)] = pattern, weights[placement]
            count += (not whole) & (wanted & unwanted == 0)
    return count


@kernel
def _anneal(
    weights: Any, patterns: Any, tables: Any, touching: Any, words: Any, near: Any, anchors: Any, bounds: Any,
    runs: Any, temperatures: Any, chords: Any, chances: Any,
) -> None:  # fmt: skip
    # For each column, who passes it whole, and who passes its given facts.
    passes, everyone = np.empty((2, len(words), tables.shape[1]), np.uint64), ~np.zeros(tables.shape[1], np.uint64)
    passes[0, -2:], notes = tables[-2:], range(12 // _PART)
    for column in range(len(near)):
        _look_up(tables, words[column], range(12 // _PART, LANES // _PART), everyone, passes[1, column])
        _look_up(tables, words[column], notes, passes[1, column], passes[0, column])
    room = len(weights) * (2 * SLOTS + 3 * (runs["after"] - runs["first"]).max()) if len(runs) else 0
    pulls, asked, exact = np.empty(room, np.float32), np.empty(room, np.int32), np.zeros(NOTES + 1, np.float32)
    seen, live, inside = np.full(len(near), -1), np.empty(touching.shape[1], np.uint64), np.empty(SLOTS, np.uint64)
    energies = np.empty(len(chords), np.float32)
    for sweep, temperature in enumerate(temperatures):
        for place in range(len(runs)):
            run, count, visit = runs[place], 0, sweep * len(runs) + place
            exact[:] = 0
            for anchor in anchors[bounds[run.first] : bounds[run.after]]:
                if seen[anchor] != visit:
                    seen[anchor] = visit
                    count = _live(
                        weights, patterns, touching, passes, near, anchor, run, live, inside, exact, pulls, asked, count
                    )
            chord, luck = words[run.first] & NOTES, chances[sweep, place]
            if len(chords):
                chord = _whole_chord(
                    chord, run, words, exact, pulls[:count], asked, chords, energies, temperature, luck[0]
                )
            else:
                chord = _site_by_site(chord, run, exact, pulls[:count], asked, temperature, luck)
            for column in range(run.first, run.after):
                if chord != words[column] & NOTES:
                    words[column] = words[column] & ~NOTES | chord
                    _look_up(tables, chord, notes, passes[1, column], passes[0, column])


@leaf
def _site_by_site(chord: int, run: Any, exact: Any, pulls: Any, asked: Any, temperature: float, chances: Any) -> int:
    for tone in range(12):
        bit = 1 << tone
        odds = exact[chord | bit] - exact[chord & ~bit]
        for place in range(len(pulls)):
            wanted, matters = asked[place] & NOTES, (asked[place] | asked[place] >> 16) & NOTES
            odds += pulls[place] * (((chord | bit) & matters == wanted) - (chord & ~bit & matters == wanted))
        is_on = run.required & bit or (
            run.permitted & bit and chances[tone] * (1 + np.exp(np.minimum(-odds / temperature, 50))) < 1
        )
        chord = chord | bit if is_on else chord & ~bit
    return chord


@kernel
def _whole_chord(
    chord: int, run: Any, words: Any, exact: Any, pulls: Any, asked: Any, chords: Any, energies: Any,
    temperature: float, chance: float,
) -> int:  # fmt: skip
    for choice in range(len(chords)):
        energies[choice] = exact[chords[choice]]
    for place in range(len(pulls)):
        wanted, matters, pull = (
            np.int32(asked[place] & NOTES),
            np.int32(asked[place] | asked[place] >> 16),
            pulls[place],
        )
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
