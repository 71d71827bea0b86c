"""Rhythm for a field's pieces: what is struck at each step, as a Markov chain over the places in a bar."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.notes import Table, bar_at, beat_strength, place_in_bar
from ...core.piece import Piece
from ..plan import ANY, HOLD, NEW_CHORD, STRIKE, Plan
from ..steps import CHORALE, HELD, LEAD_SHEET, NONE, STRUCK, Steps, pitch_classes, texture_of

TOP, BASS, INNER, CHANGE, REST = (1 << bit for bit in range(5))
"""The top line is struck, the bass or a chord symbol is, an inner voice is; the pitch classes change; the top rests."""
OFF_BEAT, REPOSE = 32, 64
"""Not learnt: the step is off the beat; it is a piece's first, or a phrase's last."""
_RETURN = 4
"""A bar's rhythm often returns so many bars later."""
_ENOUGH = 8


def attacks_of(steps: Steps) -> NDArray[np.int64]:
    top, top_kind = steps.tops()
    struck = (steps.pitches >= 0) & (steps.kinds & 1 == 0)
    classes, symbols = pitch_classes(steps.pitches), pitch_classes(steps.pitches, steps.kinds < STRUCK)
    # A symbol that is written again changes nothing.
    struck[:, 0] &= (symbols == 0) | (np.diff(symbols, prepend=0) != 0)
    inner = struck[:, 1:].sum(1) > (top_kind == STRUCK)
    flags = [top_kind == STRUCK, struck[:, 0], inner, np.diff(classes, prepend=-1) != 0, top == NONE]
    return sum(flag.astype(np.int64) << bit for bit, flag in enumerate(flags))  # type: ignore[return-value]


def _contexts(bars: Table, grid: float, length: int) -> list[tuple[str, str, int]]:
    """For each step: its metre and place, its strength, and the steps in its bar."""
    times = np.arange(length) * grid
    place, home = place_in_bar(bars, times)
    rows = zip(
        home["beats"].tolist(),
        home["unit"].tolist(),
        np.round(place / grid).tolist(),
        beat_strength(bars, times).tolist(),
        strict=True,
    )
    return [
        (f"{beats}/{unit}:{step:g}", f"{strength}", max(round(4 * beats / unit / grid), 1))
        for beats, unit, step, strength in rows
    ]


def learn_rhythm(pieces: Sequence[Piece], steps: Sequence[Steps]) -> dict[str, Any]:
    """Plain data: counts of attacks by context, and how often a bar's top line has the rhythm of one before it."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    returns: dict[str, list[bool]] = defaultdict(list)
    for piece, own in zip(pieces, steps, strict=True):
        texture, attacks = texture_of(piece), attacks_of(own)
        # A held last note is the plan's business, and would teach the chain to stand still.
        paused = piece.notes[piece.notes["fermata"]]
        held = np.zeros(len(attacks), dtype=bool)
        for onset, duration in paused[["onset", "duration"]].tolist():
            held[round(onset / piece.grid) + 1 : round((onset + duration) / piece.grid)] = True
        held[np.flatnonzero(attacks & TOP).max(initial=0) + 1 :] = True
        contexts = _contexts(piece.bars, piece.grid, len(attacks))
        for (place, strength, _), before, now, skip in zip(
            contexts, [0, *attacks.tolist()], attacks.tolist(), held, strict=False
        ):
            for key in () if skip else _keys(texture, place, strength, before):
                counts[key][now] += 1
        bars = np.split(
            attacks & TOP, np.flatnonzero(np.diff(bar_at(piece.bars, np.arange(len(attacks)) * piece.grid))) + 1
        )
        returns[str(texture)] += [
            np.array_equal(early, late) for early, late in zip(bars, bars[_RETURN:], strict=False)
        ]
    return {
        "counts": {key: sorted(seen.items()) for key, seen in counts.items()},
        "returns": {texture: float(np.mean(flags or [False])) for texture, flags in returns.items()},
    }


def _keys(texture: int, place: str, strength: str, before: int) -> list[str]:
    """From the most particular context to the most general."""
    return [
        f"{texture} {place} {before}",
        f"{texture} {strength} {before & (TOP | REST)}",
        f"{texture} {strength}",
        f"{texture}",
    ]


def draw_rhythm(rhythm: dict[str, Any], plan: Plan, random: np.random.Generator) -> NDArray[np.int64]:
    attacks, before, again = np.zeros(len(plan), np.int64), 0, False
    demands, bars = plan.demands, bar_at(plan.bars, np.arange(len(plan)) * plan.grid)
    for step, (place, strength, bar) in enumerate(_contexts(plan.bars, plan.grid, len(plan))):
        if not step or bars[step] != bars[step - 1]:
            again = plan.texture != CHORALE and random.random() < rhythm["returns"][str(plan.texture)]
        tables = [
            rhythm["counts"][key] for key in _keys(plan.texture, place, strength, before) if key in rhythm["counts"]
        ]
        seen = np.array(next((table for table in tables if sum(count for _, count in table) >= _ENOUGH), tables[-1]))
        now = seen[np.searchsorted(np.cumsum(seen[:, 1]), random.random() * seen[:, 1].sum()), 0]
        earlier = step - _RETURN * bar
        now = attacks[earlier] if again and earlier >= 0 and not demands["orders"][earlier] & HOLD else now
        orders, top = demands["orders"][step], demands["top"][step]
        if plan.texture in (CHORALE, LEAD_SHEET):
            now &= ~REST
        if orders & (STRIKE | NEW_CHORD) or not step:
            now = now & ~REST | TOP | BASS | INNER * (plan.texture != LEAD_SHEET)
        if (
            plan.texture == LEAD_SHEET
            and step
            and demands["bass_tones"][step] not in (ANY, demands["bass_tones"][step - 1])
        ):
            now |= BASS
        elif plan.texture == LEAD_SHEET and step and demands["bass_tones"][step] != ANY and not orders & NEW_CHORD:
            now &= ~BASS
        if top >= NONE:
            now = now & ~(TOP | REST) | (REST if top == NONE else TOP * (demands["top_kind"][step] != HELD))
            now |= (BASS | INNER | CHANGE) * bool(plan.texture == CHORALE and now & TOP and int(strength) >= 2)
        if before & REST and not now & REST:
            now |= TOP
        before = attacks[step] = 0 if orders & HOLD else now
    attacks[[0, *(onset for onset, _ in plan.cadences)]] |= REPOSE
    return attacks | OFF_BEAT * (beat_strength(plan.bars, np.arange(len(plan)) * plan.grid) < 2)
