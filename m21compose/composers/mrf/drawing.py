"""From a Plan and a rhythm to a lattice that is ready to anneal, and the teachers' chords that it is drawn from."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.notes import is_written
from ...core.piece import Piece
from ...core.pitch import counted_from
from ..plan import ANY, GIVEN, HOLD, NO_CHORD, Plan
from ..steps import LEAD_SHEET, pitch_classes, texture_of
from .annealing import Placements, anneal, free_runs
from .lattice import NOTES, Lattice, Strip, empty_strip
from .rhythm import BASS, CHANGE, REST, TOP

_MOST_CHORDS = 160
_RAREST_SYMBOL = 0.015
"""The field likes a chord that shares tones with the last far more than players do, so rare ones are not offered."""


class Vocabulary(NamedTuple):
    """Of one texture in one mode, as bits from the tonic."""

    chords: list[int]
    firsts: list[int]
    """Each teacher's first."""
    symbols: list[int]


def vocabularies(pieces: Sequence[Piece], strips: Sequence[Strip]) -> dict[str, Vocabulary]:
    """By texture and mode, and by texture alone for a mode that no teacher has."""
    seen: dict[str, tuple[Counter[int], list[int], Counter[int]]] = defaultdict(lambda: (Counter(), [], Counter()))
    for piece, strip in zip(pieces, strips, strict=True):
        notes, columns = piece.notes[~is_written(piece.notes)], strip.words & NOTES
        symbols = np.bincount(
            np.unique(notes["onset"], return_inverse=True)[1], 1 << (notes["pitch"] - piece.key.pitch_class) % 12
        )
        for name in (f"{texture_of(piece)}", f"{texture_of(piece)} {piece.key.mode}"):
            seen[name][0].update(columns[columns > 0].tolist())
            seen[name][1].extend(columns[columns > 0][:1].tolist())
            seen[name][2].update(symbols.astype(int).tolist())
    return {
        name: Vocabulary(
            [chord for chord, _ in chords.most_common(_MOST_CHORDS)],
            firsts,
            [chord for chord, count in symbols.most_common() if count > _RAREST_SYMBOL * symbols.total()],
        )
        for name, (chords, firsts, symbols) in seen.items()
    }


def draw_columns(
    placements: Placements,
    known: dict[str, Vocabulary],
    plan: Plan,
    attacks: NDArray[np.int64],
    temperatures: NDArray[np.float64],
    random: np.random.Generator,
) -> NDArray[np.int64]:
    """Each step's pitch classes, as bits from C."""
    words = known.get(f"{plan.texture} {plan.key.mode}") or known[f"{plan.texture}"]

    def drawn(chords: list[int], firsts: list[int], harmony: NDArray[np.int64] | None) -> NDArray[np.int64]:
        lattice, runs, places = frame(plan, attacks, harmony)
        # One opening to a piece is too little for the weights to learn, so the first chord is a teacher's.
        if len(runs) and not runs["first"][0] and runs["permitted"][0] == NOTES:
            firsts = [chord for chord in firsts if chord in chords and not runs["required"][0] & ~chord]
            runs["required"][0], runs["permitted"][0] = (
                [random.choice(firsts)] * 2 if firsts else (runs["required"][0], NOTES)
            )
        columns = anneal(placements, lattice, runs, temperatures, random, np.array(chords or [1], np.int32))
        return counted_from(columns[places], -plan.key.pitch_class)

    if plan.texture != LEAD_SHEET:
        return drawn(words.chords, words.firsts, None)
    # A chord symbol lasts so many steps that it would never change one step at a time, so the symbols are drawn first.
    return drawn(words.chords, [], drawn(words.symbols, words.symbols[:1], None))


def frame(
    plan: Plan, attacks: NDArray[np.int64], harmony: NDArray[np.int64] | None = None
) -> tuple[Lattice, NDArray[Any], NDArray[np.int64]]:
    """A plan's lattice without its repeats; the runs of it that are to be drawn; and each step's column.

    A lead sheet's runs are its chord symbols until their ``harmony`` is known, and then the notes of its tune.
    """
    demands, steps = plan.demands, np.arange(len(plan))
    own, given = demands["same_as"] < 0, demands["orders"] & GIVEN != 0
    tune = pitch_classes(demands["top"][:, None])
    moves, changes = attacks & (CHANGE | REST | BASS) != 0, attacks & CHANGE != 0
    if plan.texture == LEAD_SHEET and harmony is None:
        moves = changes = (attacks & BASS != 0) & (np.roll(demands["orders"], 1) & NO_CHORD == 0)
        tune = tune[np.maximum.accumulate(steps * moves)]
    elif harmony is not None:
        # A new note of the tune may well be one that the chord has already.
        moves, changes, tune = (
            moves | (attacks & TOP != 0),
            changes & (demands["orders"] & NO_CHORD == 0),
            tune | harmony,
        )
    required = np.where(given, pitch_classes(plan.given.pitches), pitch_classes(plan.pins.pitches) | tune)
    for name in ("bass_tones", "needed"):
        required |= np.where(given | (demands[name] == ANY), 0, demands[name])
    permitted = demands["bass_tones"] | demands["inner_tones"] | required
    required, permitted = (counted_from(bits, plan.key.pitch_class)[own] for bits in (required, permitted))
    opens = (moves | given)[own] | (np.diff(required, prepend=-1) != 0) | (np.diff(permitted, prepend=-1) != 0)
    first = np.flatnonzero(opens & (demands["orders"][own] & HOLD == 0) | (steps[own] == 0))
    runs = free_runs(len(first))
    runs["first"], runs["after"] = first, np.append(first[1:], len(opens))
    runs["required"], runs["permitted"] = required[first], permitted[first]
    differs = changes[own][first] & (first > 0)
    runs["differs"] = differs + 2 * np.append(differs[1:], False)
    paused = plan.cadences if plan.fermatas else []
    strip = empty_strip(plan.bars, plan.grid, len(plan), plan.key, plan.texture, paused).rows(own)
    strip.words[:] |= np.repeat(required[first], runs["after"] - first)
    return (
        Lattice.joining([strip]),
        runs[~given[own][first]],
        (np.cumsum(own) - 1)[np.where(own, steps, demands["same_as"])],
    )
