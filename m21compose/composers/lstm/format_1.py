"""Composing with a format 1 model, which has only the network that scores.

At each step that network proposes some whole chords. A voice then sings what it has in the proposals that best agree
with the voices already chosen.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from ..cells import REST, sounding_pitches, struck
from ..plan import SYMBOLS
from ..sampling import Particles
from ..steps import CHORALE, CHORD, LEAD_SHEET, MELODY, NONE, STRUCK, Steps
from ..voice_features import OPTIONS, REACH, Choices, Integers, PlanTable
from .drawing import described_steps, draw_steps
from .features import HARMONISING, PLANNED
from .network import Network
from .repetition import match_step, new_match_state
from .sequences import CONTEXT, Sequences

FORMAT_1_PARTICLES = Particles(free=2, polyphonic=2, searching=10)
"""Few, since each costs a dozen proposals."""
_PROPOSALS, _WIDTH = 12, 12
_AGREEMENT = 3.0
"""Nats for each chosen voice that a proposal agrees with."""
_OTHER_OCTAVE, _UNPROPOSED = 1e-2, 1e-4


class ProposingWriter:
    def __init__(
        self, network: Network, pitch_range: tuple[int, int], roll: bool, random: np.random.Generator,
        plan_table: PlanTable,
        starts: Integers, particles: int,
    ) -> None:  # fmt: skip
        self.network, self.pitch_range, self.random, self.plan_table = network, pitch_range, random, plan_table
        steps = Steps.silent(len(plan_table.cells), _WIDTH)
        self.sequences = Sequences.of_steps(steps, np.zeros(len(plan_table.cells), CONTEXT), starts)
        self.sequences.context["roll"] = roll
        self.matches = new_match_state(particles)
        self.state = torch.zeros(2, network.lstm.num_layers, particles, network.lstm.hidden_size)
        self.proposals = np.zeros((particles, _PROPOSALS, plan_table.cells.shape[1]), np.int64)
        self.rows, self.steps = np.zeros((2, particles), np.int64)

    def advance(self, particles: Integers, steps: Integers, rows: Integers) -> None:
        self.rows[particles], self.steps[particles] = rows, steps
        shown = self._show_plan(steps, rows)
        for particle, step, row in zip(particles, steps, rows, strict=True):
            if self.plan_table.steps["elapsed"][step]:
                self._record(step - 1, row - 1)
                match_step(*self.sequences[:3], row, self.matches[particle])
        hidden, cell = self.state[:, :, particles]
        past, state = self.network.advance(described_steps(self.sequences, rows, shown), (hidden, cell))
        self.state[:, :, particles] = torch.stack(state)
        each = np.repeat(np.arange(len(rows)), _PROPOSALS)
        drawn = draw_steps(
            self.network, self.sequences, past[each], rows[each], shown[each], self.pitch_range, self.random
        )
        self.proposals[particles] = _in_voices(
            drawn, self.plan_table.slots["role"][steps[each]], self.plan_table.steps["voices"][steps[each]]
        ).reshape(len(rows), _PROPOSALS, -1)

    def scores(self, particles: Integers, voices: Integers, choices: Choices) -> NDArray[np.float64]:
        proposals, cells = self.proposals[particles], self.plan_table.cells[self.rows[particles], None]
        weights = np.exp(_AGREEMENT * ((proposals >> 1 == cells >> 1) & (cells >= 0)).sum(2))
        own, options = proposals[np.arange(len(voices)), :, voices, None], choices.options[:, None]
        in_chord = ((proposals[..., None] >> 1) % 12 == (options[:, :, None] >> 1) % 12).any(2)
        nearness = np.exp(-np.abs(np.append(np.arange(OPTIONS - 1) - REACH, 0)) / 2)
        votes = (own == options) + nearness * (_OTHER_OCTAVE * in_chord + _UNPROPOSED)
        return np.log((weights[..., None] * votes).sum(1))

    def inherit(self, parents: Integers) -> None:
        self.state, self.matches = self.state[:, :, parents], self.matches[parents]
        for table in self.sequences[:3]:
            each = table.reshape(len(parents), -1)
            each[:] = each[parents]

    def preference(self, particles: Integers, steps: Integers, rows: Integers) -> float:
        return 0.0

    def _show_plan(self, steps: Integers, rows: Integers) -> Integers:
        now, slots, context = self.plan_table.steps[steps], self.plan_table.slots[steps], self.sequences.context
        for name in ("place", "bar_steps", "bar", "strength", "frame", "last_phrase", "to_cadence", "in_phrase"):
            context[name][rows] = now[name]
        context["since_start"][rows], context["minor"][rows] = now["elapsed"], now["mode"] > 2
        context["texture"][rows] = np.select(
            [(slots["role"] == SYMBOLS).any(1), now["voices"] == 1], [LEAD_SHEET, MELODY], CHORALE
        )
        top = self.plan_table.cells[rows, 0]
        context["top"][rows], context["top_kind"][rows] = (top >> 1).clip(NONE, self.pitch_range[1]), STRUCK + (top & 1)
        following = self.plan_table.slots["given"][
            (steps[:, None] + np.arange(1, 9)).clip(max=len(self.plan_table.steps) - 1), 0
        ]
        context["next_top"][rows] = (following[np.arange(len(rows)), struck(following).argmax(1)] >> 1).clip(NONE)
        return np.where(top >= 0, HARMONISING, PLANNED)

    def _record(self, step: int, row: int) -> None:
        """Write a finished step to the sequences, as its notes from the bass upwards."""
        voices = self.plan_table.steps["voices"][step]
        cells, has_chords = (
            self.plan_table.cells[row, :voices],
            bool(self.plan_table.slots["role"][step, voices - 1] == SYMBOLS),
        )
        pitches = sounding_pitches(cells, has_chords)
        kinds = np.append(STRUCK + (cells[: voices - has_chords] & 1), [CHORD + (cells[-1] & 1)] * 12 * has_chords)
        order = np.lexsort((kinds, pitches))[(pitches < 0).sum() :][: _WIDTH - 1]
        self.sequences.pitches[row, : len(order)] = pitches[order].clip(*self.pitch_range)
        self.sequences.kinds[row, : len(order)] = kinds[order]


def _in_voices(drawn: Steps, roles: NDArray[np.int8], voices: NDArray[np.int8]) -> Integers:
    """Cells, with the written notes shared among the voices by pitch."""
    pitches, kinds = drawn.pitches.astype(np.int64), drawn.kinds
    written, in_symbol = kinds >= STRUCK, (kinds >= 0) & (kinds < STRUCK)
    sung, count = voices - (roles == SYMBOLS).any(1), written.sum(1, keepdims=True)
    ranks = np.round(np.arange(roles.shape[1]) * (count - 1) / np.maximum(sung[:, None] - 1, 1)).astype(int)
    descending = -np.sort(-np.where(written, 2 * pitches + (kinds & 1), REST))
    shapes = np.bitwise_or.reduce(in_symbol << (pitches - pitches[:, :1]) % 12, 1)
    symbols = np.where(shapes > 0, 2 * (12 * shapes + pitches[:, 0] % 12) + (kinds[:, 0] & 1), REST)
    return np.where(roles == SYMBOLS, symbols[:, None], np.take_along_axis(descending, ranks.clip(0, _WIDTH - 1), 1))
