"""How surprising each event is in a repertoire, in bits.

A scale or a stock cadence costs few bits, so sharing it is weak evidence of borrowing. Pitch, rhythm
and harmony each have a small interpolated n-gram model that falls back on a general prior.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .lines import Lines, figures, intervals, mixed, pace_changes

Keys = NDArray[np.int64]
_CAUTION = 25.0
"""How many observations a context needs to outweigh the shorter one. A few duplicates then change little."""
_BY_INTERVAL = np.array([0.14, 0.1, 0.17, 0.05, 0.035, 0.03, 0.004, 0.015, 0.005, 0.006, 0.003, 0.001, 0.006, 1])


class _Stream(NamedTuple):
    symbols: Keys
    prior: NDArray[np.float64]
    contexts: list[Keys]


def _streams(lines: Lines) -> Iterator[_Stream]:
    events = lines.events
    nothing = np.zeros(len(events), np.int64)
    moves = intervals(lines)
    before = [lines.earlier(moves, back) for back in (1, 2, 3, 4)]
    yield _Stream(moves, _BY_INTERVAL[np.abs(moves)], [mixed(nothing, *before[:order]) for order in range(5)])

    paces = pace_changes(lines)
    strength = lines.earlier(events["strength"].astype(np.int64), 1)
    earlier = [lines.earlier(paces, back) for back in (1, 2, 3)]
    contexts = [mixed(nothing), *(mixed(strength, *earlier[:order]) for order in (0, 1, 3))]
    yield _Stream(paces, np.where(paces == 0, 0.55, np.where(paces % 5 == 0, 0.1, 0.03)), contexts)

    chords = np.where(events["new_chord"], events["chord"].astype(np.int64) * 12 + events["bass"], -1)
    last = lines.earlier(events["chord"].astype(np.int64) * 12 + events["bass"], 1)
    yield _Stream(chords, np.where(chords < 0, 0.4, 0.06), [mixed(nothing), mixed(moves), mixed(moves, last)])


def _grams(lines: Lines) -> Iterator[tuple[int, _Stream, Keys, Keys]]:
    for kind, stream in enumerate(_streams(lines)):
        for order, context in enumerate(stream.contexts):
            context = context + 8 * kind + order
            yield kind, stream, context, mixed(context, stream.symbols, np.ones(len(context), np.int64))


def fresh_events(lines: Lines) -> NDArray[np.bool_]:
    """False where a line only repeats itself, as in a repeat or an ostinato."""
    fresh = np.zeros(len(lines.events), dtype=bool)
    fresh[np.unique(mixed(lines.owners(), figures(lines, 6, rhythm=True)), return_index=True)[1]] = True
    return fresh


class Idiom(NamedTuple):
    """Counts of contexts and of their continuations. With none, only the prior speaks."""

    keys: Keys = np.zeros(1, np.int64)
    counts: Keys = np.zeros(1, np.int64)

    @classmethod
    def learn(cls, lines: Lines) -> "Idiom":
        def tally(some: Lines) -> tuple[Keys, Keys]:
            fresh = fresh_events(some)
            return np.unique([keys[fresh] for _, _, *pair in _grams(some) for keys in pair], return_counts=True)

        keys, counts = lines.by_batch(tally)
        keys, which = np.unique(np.append(keys, 0), return_inverse=True)
        return cls(keys, np.bincount(which, np.append(counts, 0)).astype(np.int64))

    def bits(self, lines: Lines, *, among_teachers: bool = False, kinds: int = 3) -> NDArray[np.float32]:
        """For each event, the bits of its pitch, its timing and its harmony, or the first ``kinds`` of these.

        ``among_teachers`` says that the lines were learnt from, and leaves out each one's own counts.
        """
        owners, fresh = (lines.owners(), fresh_events(lines)) if among_teachers else (None, None)

        def count(keys: Keys) -> NDArray[Any]:
            places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
            total = np.where(self.keys[places] == keys, self.counts[places], 0)
            if owners is None:
                return total
            same = np.unique(mixed(owners, keys), return_inverse=True)[1]
            return total - np.bincount(same, fresh)[same]

        chances: dict[int, NDArray[np.float64]] = {}
        for kind, stream, context, gram in _grams(lines):
            if kind == kinds:
                break
            chances[kind] = (count(gram) + _CAUTION * chances.get(kind, stream.prior)) / (count(context) + _CAUTION)
        bits = -np.log2(np.stack(list(chances.values()), 1)).astype(np.float32)
        bits[:, 2:] *= (lines.events["new_chord"] & (lines.events["chord"] > 0))[:, None]
        return bits
