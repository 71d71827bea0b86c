"""Pieces with a known history, for testing the verdict: copies, quotations, patchworks and noise."""

from dataclasses import replace

import numpy as np

from m21compose import Piece
from m21compose.core.notes import EPSILON, addressed, exact, plain_bars


def excerpt(piece: Piece, first_bar: int, bars: int) -> Piece:
    """Whole performed bars, with any note that crosses an edge cut there."""
    rows = piece.bars[first_bar : first_bar + bars].copy()
    start, end = rows["onset"][0], rows["onset"][-1] + rows["length"][-1]
    ends = piece.notes["onset"] + piece.notes["duration"]
    inside = (piece.notes["onset"] < end - EPSILON) & (ends > start + EPSILON)
    notes = piece.notes[inside].copy()
    notes["onset"] = np.maximum(notes["onset"], start)
    notes["duration"] = np.minimum(ends[inside], end) - notes["onset"]
    notes["onset"] -= start
    rows["onset"] -= start
    return replace(piece, notes=notes, bars=rows, origin=None)


def joined(parts: list[Piece]) -> tuple[Piece, list[tuple[float, float]]]:
    """The parts one after another, and where each lies."""
    notes, bars, spans, time = [], [], [], 0.0
    for part in parts:
        for tables, table in ((notes, part.notes.copy()), (bars, part.bars.copy())):
            table["onset"] = exact(table["onset"] + time)
            tables.append(table)
        spans.append((time, time := time + part.duration))
    rows = np.concatenate(bars)
    rows["written"], rows["number"], rows["pass"] = np.arange(len(rows)), np.arange(len(rows)) + 1, 1
    return Piece("planted", "Planted", addressed(np.concatenate(notes), rows), rows, parts[0].grid), spans


def with_notes(piece: Piece, notes: np.ndarray) -> Piece:
    return replace(piece, id="planted", notes=addressed(notes, piece.bars), origin=None)


def after(piece: Piece, quarters: float, pitch: int | None = None) -> Piece:
    """The piece after a rest, or after one foreign note."""
    note = piece.notes[:1].copy()
    note["onset"], note["duration"], note["pitch"], note["role"] = 0, quarters, pitch or 0, 0
    return joined([replace(piece, notes=note[: pitch is not None], bars=plain_bars(quarters)), piece])[0]


def changed(piece: Piece, share: float, random: np.random.Generator) -> Piece:
    notes = piece.notes.copy()
    written = np.flatnonzero(notes["role"] == 0)
    rows = random.choice(written, round(share * len(written)), replace=False)
    notes["pitch"][rows] += random.choice([-4, -3, -2, -1, 1, 2, 3, 4], len(rows)).astype(np.int16)
    return with_notes(piece, notes)


def shuffled_steps(piece: Piece, random: np.random.Generator) -> Piece:
    return Piece.from_roll(random.permutation(piece.to_roll()), piece.grid)


def shuffled_pitches(piece: Piece, random: np.random.Generator) -> Piece:
    notes = piece.notes.copy()
    for voice in np.unique(notes["voice"][notes["role"] == 0]):
        rows = notes["voice"] == voice
        notes["pitch"][rows] = random.permutation(notes["pitch"][rows])
    return with_notes(piece, notes)


def random_notes(piece: Piece, random: np.random.Generator) -> Piece:
    notes = piece.notes.copy()
    notes["pitch"] = random.integers(notes["pitch"].min(), notes["pitch"].max() + 1, len(notes))
    return with_notes(piece, notes)


def held_chord(piece: Piece, random: np.random.Generator) -> Piece:
    """Held or restruck."""
    step = int(random.integers(len(piece)))
    roll = np.tile(piece.to_roll()[step : step + 2].max(0), (128, 1))
    roll[:, 39] = 1
    return Piece.from_roll(roll, piece.grid, attacks=roll if random.random() < 0.5 else None)
