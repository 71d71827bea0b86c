"""Notes between the steps of the grid, such as a chorale's sixteenths, added as often as the teachers add them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from ..core.notes import EPSILON, beat_strength
from ..core.pitch import pitch_class
from .cells import REST, Cells, struck
from .forms import Example
from .returns import staff_steps

Ornaments = list[tuple[int, int, float]]
"""A voice's context, the semitones from the step's note to one halfway through the step, and how likely that is."""
_REACH = 5
_SHAPE = (12, 4, 5, 2 * _REACH + 1)
_CONTEXTS = prod(_SHAPE)
_PRIOR = 3
"""Each context counts as seen so many more times without an ornament, so that one instance is no habit."""


def _contexts(cells: Cells, on_beat: NDArray[np.bool_], frame: int) -> NDArray[np.int64]:
    """A number for each cell's voice, degree, beat, attack and moves before and after; -1 unless a new note follows."""
    pitches = cells.astype(np.int64) >> 1
    before = np.diff(pitches, axis=0, prepend=pitches[:1]).clip(-3, 3)
    after = np.diff(pitches, axis=0, append=pitches[-1:])
    follows = np.vstack([struck(cells[1:]), np.zeros_like(cells[:1], bool)])
    parts = ((pitches - frame) % 12, on_beat[:, None] * 2 + (cells & 1), np.sign(before) * ((abs(before) + 1) // 2) + 2)
    number = np.ravel_multi_index((*parts, after + _REACH), _SHAPE, mode="clip")
    number += _CONTEXTS * np.arange(cells.shape[1])
    return np.where((cells >= 0) & follows & (np.abs(after) <= _REACH), number, -1)


def ornament_rate(example: Example) -> float:
    """The share of a teacher's cells that have a note halfway through them."""
    return float(_halfway(example)[0].sum() / example.cells[:, : example.form.ensemble[0]].size)


def _halfway(example: Example) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Which notes fill the second half of a step, and the last step that begins before each note."""
    notes, half = example.piece.notes, example.piece.grid / 2
    steps = np.searchsorted(example.times, notes["onset"]).clip(1) - 1
    halfway = (np.abs(notes["onset"] - example.times[steps] - half) < EPSILON) & (notes["duration"] < half + EPSILON)
    return halfway & (example.columns < example.form.ensemble[0]), steps


def learn_ornaments(examples: Sequence[Example]) -> Ornaments:
    seen: Counter[int] = Counter()
    added: Counter[tuple[int, int]] = Counter()
    for example in examples:
        piece, form, cells, times, columns = example
        on_beat = beat_strength(piece.bars, times) >= 2
        contexts = _contexts(cells[:, : form.ensemble[0]], on_beat, pitch_class(form.key.signature))
        seen.update(contexts.ravel().tolist())
        halfway, steps = _halfway(example)
        where = steps[halfway], columns[halfway]
        moves = piece.notes["pitch"][halfway] - (cells[where] >> 1)
        added.update(zip(contexts[where].tolist(), moves.tolist(), strict=True))
    return _shared_among_voices(seen, added)


def _shared_among_voices(seen: Counter[int], added: Counter[tuple[int, int]]) -> Ornaments:
    """One voice's counts are too few, so all have the same ornaments, each as often in all as the teachers give it."""
    voices = max(0, *seen) // _CONTEXTS + 1
    occasions, counts = np.zeros((voices, _CONTEXTS)), np.zeros((voices, _CONTEXTS, 2 * _REACH + 1))
    for context, count in seen.items():
        if context >= 0:
            occasions[divmod(context, _CONTEXTS)] = count
    for (context, move), count in added.items():
        if context >= 0 and abs(move) <= _REACH:
            counts[*divmod(context, _CONTEXTS), move + _REACH] = count
    pooled = counts.sum(0) / (occasions.sum(0)[:, None] + _PRIOR)
    fondness = counts.sum((1, 2)) / np.maximum(occasions @ pooled.sum(1), 1)
    rates = (fondness[:, None, None] * pooled).reshape(-1, pooled.shape[1]).round(4)
    return [(context, move - _REACH, float(rates[context, move])) for context, move in np.argwhere(rates).tolist()]


def draw_ornaments(
    ornaments: Ornaments, cells: Cells, on_beat: NDArray[np.bool_], frame: int, chances: NDArray[np.float64]
) -> NDArray[np.int64]:
    """For each cell, the pitch to add halfway through it, or ``REST``.

    An ornament is added where the cell's random number in ``chances`` is below its probability.
    """
    table = defaultdict(list)
    for context, move, probability in ornaments:
        table[context].append((move, probability))
    contexts, pitches = _contexts(cells, on_beat, frame), np.full(cells.shape, REST)
    for step, voice in np.argwhere(np.isin(contexts, list(table))).tolist():
        moves, probabilities = zip(*table[contexts[step, voice]], strict=True)
        chosen = np.searchsorted(np.cumsum(probabilities), chances[step, voice])
        # Two at once might move in parallel, and the teachers' counts know nothing of the other voices.
        if chosen < len(moves) and (pitches[step] == REST).all():
            pitches[step, voice] = (cells[step, voice] >> 1) + moves[chosen]
    return pitches


def in_parallel(added: NDArray[np.int64], cells: Cells) -> NDArray[np.bool_]:
    """The added notes that would go on to the next step in fifths or octaves with another voice."""
    pitches = cells.astype(np.int64) >> 1
    following = np.vstack([pitches[1:], np.full_like(pitches[:1], REST)])
    # By step, the ornamented voice and the other voice.
    apart, move = added[:, :, None] - pitches[:, None], (following - added)[:, :, None]
    sounds = (added >= 0)[:, :, None] & ((pitches >= 0) & (following >= 0))[:, None]
    alike = (move == (following - pitches)[:, None]) & (move != 0)
    return (sounds & alike & np.isin(np.abs(apart) % 12, (0, 7))).any(2)


def in_false_relation(added: NDArray[np.int64], cells: Cells, frame: int) -> NDArray[np.bool_]:
    """The added notes that would sound against another form of their degree, as F against F sharp."""
    own, others = added[:, :, None], (cells.astype(np.int64) >> 1)[:, None]
    same_degree = (staff_steps(own, frame) - staff_steps(others, frame)) % 7 == 0
    in_another_voice = ~np.eye(cells.shape[1], dtype=bool) & (own >= 0) & (others >= 0)
    return (in_another_voice & same_degree & ((own - others) % 12 != 0)).any(2)
