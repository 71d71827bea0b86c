"""From columns of pitch classes to notes: octaves and voices, by a beam search under the teachers' habits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.piece import Piece
from ...kernels import bit_count, kernel, leaf
from ..copying import Ceiling, is_forbidden, is_watched
from ..plan import GIVEN, HOLD, NEW_CHORD, NO_CHORD, STRIKE, Plan
from ..rules import compass, has_needed, may_end, may_sound
from ..steps import (
    CHORALE,
    CHORD,
    FREE,
    HELD,
    HELD_CHORD,
    LEAD_SHEET,
    MELODY,
    NONE,
    STRUCK,
    TEXTURES,
    Steps,
    size_of,
    texture_of,
)
from .rhythm import BASS, INNER, OFF_BEAT, REPOSE, REST, TOP

_BEAM, _MOST_TRIED, _WIDTH = 12, 6000, 8
_MISSING, _FOREIGN, _UNPLANNED = 3.0, 4.0, 2.0
"""Nats for a tone of the column that is left out, for one that is added, and for a move outside the rhythm."""
_LOWEST, _HIGHEST = 28, 96
_LOW, _MIDDLE, _HIGH = range(3)


class Habits(NamedTuple):
    """Costs in nats, by texture."""

    moves: NDArray[np.float32]
    """By voice (low, middle or high), mode, scale degree, the kind of the move before, and the move."""
    registers: NDArray[np.float32]
    """By voice and pitch."""
    inversions: NDArray[np.float32]
    """By the pitch classes above the bass."""

    @classmethod
    def learn(cls, pieces: Sequence[Piece], steps: Sequence[Steps]) -> "Habits":
        count = len(TEXTURES)
        moves, registers, inversions = (
            np.zeros((count, 3, 2, 12, 5, 25)),
            np.zeros((count, 3, 128)),
            np.zeros((count, 4096)),
        )
        for piece, own in zip(pieces, steps, strict=True):
            texture, key = texture_of(piece), piece.key
            _count(
                *own,
                key.pitch_class,
                moves[texture, :, int(key.mode == "minor")],
                registers[texture],
                inversions[texture],
            )

        def shares(counts: NDArray[np.float64], prior: Any, weight: float) -> NDArray[np.float64]:
            return (counts + weight * prior) / (counts.sum(-1, keepdims=True) + weight)

        by_size = shares(moves.sum((2, 3, 4), keepdims=True), 1 / 25, 1)
        moves = shares(moves, shares(moves.sum(4, keepdims=True), by_size, 2), 4)
        registers = shares(registers, 1 / 128, 0.5)
        tables = (
            moves,
            registers / registers.max(-1, keepdims=True),
            (inversions + 0.5) / (inversions.max(-1, keepdims=True) + 0.5),
        )
        return cls(*(-np.log(table).astype(np.float32) for table in tables))


@kernel
def _kind_of_move(move: int) -> int:
    return 2 if move == 0 else (0 if move < -2 else 1) if move < 0 else (4 if move > 2 else 3)


@kernel
def _count(pitches: Any, kinds: Any, tonic: int, moves: Any, registers: Any, inversions: Any) -> None:
    lately = np.full(pitches.shape[1] + 1, 2)
    for step in range(len(pitches)):
        size, old_size = size_of(pitches[step]), size_of(pitches[step - 1]) if step else 0
        above = 0
        for rank in range(size):
            pitch, is_top = pitches[step, rank], rank == size - 1 and kinds[step, rank] >= STRUCK
            above |= 1 << (pitch - pitches[step, 0]) % 12
            voice, old = (_HIGH, old_size - 1) if is_top else (min(rank, _MIDDLE), rank)
            if kinds[step, rank] & 1 == 0:
                registers[voice, pitch] += 1
                move = pitch - pitches[step - 1, old]
                if 0 <= old < old_size and abs(move) <= 12:
                    moves[voice, (pitch - move - tonic) % 12, lately[-1 if is_top else rank], move + 12] += 1
                    lately[-1 if is_top else rank] = _kind_of_move(move)
        inversions[above] += 1


def voice(
    habits: Habits, plan: Plan, columns: NDArray[np.int64], attacks: NDArray[np.int64], chords: list[int],
    temperature: float, ceiling: Ceiling, random: np.random.Generator,
) -> Steps | None:  # fmt: skip
    """``columns`` are bits from C. None where the rules leave no way through."""
    texture, key = plan.texture, plan.key
    given, pins = (Steps.joining([steps], _WIDTH) for steps in (plan.given, plan.pins))
    width = max(given.pitches.shape[1], pins.pitches.shape[1])
    whims = (temperature * random.gumbel(size=(len(plan), 128))).astype(np.float32)
    scale = plan.tones(*key.scale)
    moves = np.ascontiguousarray(habits.moves[texture, :, int(key.mode == "minor")])
    pitches, kinds, reached = _search(
        texture, plan.demands, *Steps.joining([given], width), *Steps.joining([pins], width), columns, attacks,
        np.array(chords), key.pitch_class, scale, moves, habits.registers[texture], habits.inversions[texture], whims,
        *ceiling,
    )  # fmt: skip
    return Steps(pitches, kinds) if reached else None


@leaf
def _kind(
    texture: int, demand: Any, before: Any, kinds_before: Any, rank: int, pitch: int, is_chord: int, attack: int,
    freed: int
) -> int:  # fmt: skip
    """The rhythm decides whether a note that could be held is struck again. ``freed`` ranks must be."""
    if is_chord:
        changes = attack & BASS or demand.orders & NEW_CHORD or not 0 <= kinds_before[0] < STRUCK
        return CHORD if changes else HELD_CHORD
    is_top = rank == 3 or texture != CHORALE
    if is_top and pitch == demand.top:
        return demand.top_kind
    old = rank if texture in (CHORALE, FREE) else size_of(before) - 1
    if before[old] != pitch or kinds_before[old] < STRUCK or freed >> rank & 1 or demand.orders & STRIKE:
        return STRUCK
    again = attack & (TOP if is_top else INNER if rank else BASS) and not (texture == CHORALE and attack & OFF_BEAT)
    return STRUCK if again else HELD


@kernel
def _ways(
    texture: int, demand: Any, before: Any, kinds_before: Any, pins: Any, pin_kinds: Any, freed: int, tones: int,
    free_tones: int, attack: int, chords: Any, notes: Any, kinds: Any, choices: Any, out: Any, count: int,
) -> int:  # fmt: skip
    """Add to ``out`` every step that the rules allow and that keeps to ``tones``.

    A rank's choice is twice a pitch, plus one for a chord symbol's note. Its first is to end the step.
    """
    notes[:], kinds[:], choices[0] = NONE, NONE, NONE
    rank, limit, stride = 0, min(count + _MOST_TRIED // 4, len(out)), 1 if texture == LEAD_SHEET else 2
    while rank >= 0 and count < limit:
        notes[rank] = kinds[rank] = NONE
        low, high = notes[rank - 1] if rank else _LOWEST, notes[rank - 1] + 16 if rank and texture == FREE else _HIGHEST
        lowest, highest = compass(texture, demand, rank)
        low, high = (pins[rank], pins[rank]) if pins[rank] >= 0 else (max(low, lowest), min(high, highest))
        if choices[rank] == NONE:
            planned = texture == CHORALE or (not rank or kinds[rank - 1] < STRUCK) == (attack & REST != 0)
            if (
                pins[rank] < 0
                and planned
                and may_end(texture, demand, before, kinds_before, notes, kinds, rank, chords)
            ):
                for place in range(len(notes)):
                    out[count, 0, place], out[count, 1, place] = notes[place], kinds[place]
                count += 1
            choices[rank] = 2 * low - stride
        full = rank >= (5 if texture == FREE else len(notes) - 2) or (
            rank and texture in (LEAD_SHEET, MELODY) and kinds[rank - 1] >= STRUCK
        )
        for choice in range(choices[rank] + stride, 0 if full else 2 * high + 2, stride):
            pitch, is_chord, kind = choice >> 1, choice & 1, pin_kinds[rank]
            if pins[rank] < 0:
                fits = (tones if is_chord else tones | free_tones) >> pitch % 12 & 1 or pitch == demand.top
                if not (fits or (texture != CHORALE and pitch == before[rank])):
                    continue
                kind = _kind(texture, demand, before, kinds_before, rank, pitch, is_chord, attack, freed)
                doubled = texture == FREE and ((notes[:rank] - pitch) % 12 == 0).any()
                if doubled or not may_sound(
                    texture, demand, before, kinds_before, notes, kinds, rank, pitch, kind, chords
                ):
                    continue
            elif is_chord:
                continue
            notes[rank], kinds[rank], choices[rank], choices[rank + 1] = pitch, kind, choice, NONE
            break
        rank += 1 if notes[rank] >= 0 else -1
    return count


@leaf
def _cost(
    texture: int, notes: Any, kinds: Any, before: Any, lately: Any, column: int, attack: int, tonic: int,
    moves: Any, registers: Any, inversions: Any, whims: Any,
) -> float:  # fmt: skip
    """``lately`` is each voice's last kind of move, with the top's last, and is brought up to date."""
    size, old_size, cost, tones, above = size_of(notes), size_of(before), 0.0, 0, 0
    for rank in range(size):
        pitch, is_top = notes[rank], rank == size - 1 and kinds[rank] >= STRUCK
        # The first, second, fourth, fifth and sixth degrees are doubled freely, and others seldom.
        cost += 1.5 * (texture == CHORALE and tones >> pitch % 12 & 1 and not 0b1010100101 >> (pitch - tonic) % 12 & 1)
        tones, above = tones | 1 << pitch % 12, above | 1 << (pitch - notes[0]) % 12
        voice, old = (_HIGH, old_size - 1) if is_top else (min(rank, _MIDDLE), rank)
        if kinds[rank] & 1 or (kinds[rank] < STRUCK and rank):
            cost += _UNPLANNED * (kinds[rank] == HELD and voice != _MIDDLE and attack & (TOP if is_top else BASS) != 0)
            continue
        weight = 1.5 if is_top else 0.8
        cost += 0.5 * registers[voice, pitch] - (whims[pitch] if is_top else 0)
        cost += 0 if attack & (TOP if is_top else INNER if rank else BASS) else _UNPLANNED * (1 + 2 * is_top)
        if 0 <= old < old_size:
            move = pitch - before[old]
            habit = moves[voice, (before[old] - tonic) % 12, lately[-1 if is_top else rank]]
            cost += weight * (habit[move + 12] if abs(move) <= 12 else 12)
            lately[-1 if is_top else rank] = _kind_of_move(move)
    return (
        cost
        + (5 if attack & REPOSE else 0.8) * inversions[above]
        + _MISSING * bit_count(column & ~tones)
        + _FOREIGN * bit_count(tones & ~column)
    )


@kernel
def _search(
    texture: int, demands: Any, given: Any, given_kinds: Any, pins: Any, pin_kinds: Any, columns: Any, attacks: Any,
    chords: Any, tonic: int, scale: int, moves: Any, registers: Any, inversions: Any, whims: Any, longest: int,
    forbidden: Any,
) -> Any:  # fmt: skip
    length, width = given.shape
    beams, parents = np.full((length + 1, _BEAM, 2, width), NONE, np.int8), np.zeros((length + 1, _BEAM), np.int64)
    costs, lately, kept = np.zeros(_BEAM), np.full((_BEAM, width + 1), 2), 1
    ways, sources = np.empty((_MOST_TRIED, 2, width), np.int8), np.empty(_MOST_TRIED, np.int64)
    notes, kinds = np.empty(width, np.int8), np.empty(width, np.int8)
    choices = np.empty(width, np.int64)
    for step in range(length):
        demand, count, freed = demands[step], 0, 0
        for rank in range(width):
            freed |= (step > 0 and pins[step - 1, rank] >= 0) << rank
        # Where the column cannot be sung, any note of the key may stand in, at a cost.
        for tones in (columns[step], columns[step] | scale):
            for beam in range(kept):
                before, first = beams[step, beam], count
                if demand.orders & GIVEN:
                    ways[count, 0], ways[count, 1] = given[step], given_kinds[step]
                elif demand.same_as >= 0:
                    ways[count] = _path(beams, parents, step, beam, step - demand.same_as)[0]
                elif demand.orders & HOLD:
                    ways[count, 0], ways[count, 1] = before[0], before[1] | 1
                else:
                    free_tones = scale if texture == LEAD_SHEET or demand.orders & NO_CHORD else 0
                    count = _ways(
                        texture, demand, before[0], before[1], pins[step], pin_kinds[step], freed, tones, free_tones,
                        attacks[step], chords, notes, kinds, choices, ways, count,
                    ) - 1  # fmt: skip
                count += 1
                sources[first:count] = beam
            new_costs, new_lately = np.empty(count), lately[sources[:count]]
            for way in range(count):
                new_costs[way] = costs[sources[way]] + (demand.same_as < 0) * _cost(
                    texture, ways[way, 0], ways[way, 1], beams[step, sources[way], 0], new_lately[way],
                    columns[step], attacks[step], tonic, moves, registers, inversions, whims[step],
                )  # fmt: skip
            chosen = _best(ways, sources, new_costs, demands, beams, parents, step, longest, forbidden)
            if len(chosen):
                break
            count = 0
        kept = len(chosen)
        if not kept:
            return given, given_kinds, False
        beams[step + 1, :kept], parents[step + 1, :kept] = ways[chosen], sources[chosen]
        costs[:kept], lately[:kept] = new_costs[chosen], new_lately[chosen]
    path = _path(beams, parents, length, 0, length)
    return path[:, 0].copy(), path[:, 1].copy(), True


@kernel
def _path(beams: Any, parents: Any, step: int, beam: int, length: int) -> Any:
    """The last ``length`` steps that lead to a beam's entry."""
    path = np.empty((length, 2, beams.shape[3]), np.int8)
    for back in range(length):
        path[length - 1 - back], beam = beams[step - back, beam], parents[step - back, beam]
    return path


@kernel
def _best(
    ways: Any, sources: Any, costs: Any, demands: Any, beams: Any, parents: Any, step: int, longest: int, forbidden: Any
) -> Any:
    """The cheapest ways that differ, have the tone that is needed, and stay under the ceiling on copying."""
    chosen, count, demand = np.empty(_BEAM, np.int64), 0, demands[step]
    watched = is_watched(demands, step, longest)
    for way in np.argsort(costs):
        notes = ways[way, 0]
        good = demand.orders & GIVEN != 0 or demand.same_as >= 0 or has_needed(demand, notes)
        for other in chosen[:count]:
            good = good and not np.array_equal(notes, ways[other, 0])
        if good and watched:
            run = np.empty((longest + 1, len(notes)), np.int8)
            run[:-1], run[-1] = _path(beams, parents, step, sources[way], longest)[:, 0], notes
            good = not is_forbidden(run, forbidden)
        if good:
            chosen[count] = way
            count += 1
            if count == _BEAM:
                break
    return chosen[:count]
