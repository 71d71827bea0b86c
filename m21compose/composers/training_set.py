"""The teachers as tasks: each is set freely to its own plan, under its given tune, and with other notes given."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.notes import is_written
from .cells import REST, Cells
from .forms import Example
from .plan import SETTLED, SLOT, Plan, without_outline
from .style import Style
from .voice_features import Choices, Integers, PlanTable

FREE, HARMONISED, PARTLY_GIVEN = range(3)
SHARES = np.array([0.55, 0.33, 0.12])
"""How much of the training each kind of task has."""
_KEPT_CADENCES = 0.5
"""A model learns both to reach a planned cadence and to choose one."""
_ENOUGH_STEPS, _MOST_VERSIONS = 160_000, 4
"""Tasks are drawn at random, and a model could learn a small corpus's by heart if it had only one of each."""


class TrainingSet(NamedTuple):
    plan_table: PlanTable
    starts: Integers
    """The first step of each task, and lastly the number of steps."""
    kinds: Integers
    versions: int = 1
    """How often each teacher is set as each kind of task."""

    @classmethod
    def of(cls, examples: Sequence[Example], style: Style, random: np.random.Generator) -> TrainingSet:
        steps = sum(example.form.length for example in examples)
        versions = min(max(_ENOUGH_STEPS // steps, 1), _MOST_VERSIONS)
        examples = [*examples] * versions
        plans = [task_plan(example, kind, style, random) for example in examples for kind in range(len(SHARES))]
        plan_table = plan_table_of(plans, [example.cells for example in examples for _ in SHARES], style.symbols)
        return cls(
            plan_table, np.cumsum([0, *map(len, plans)]), np.tile(np.arange(len(SHARES)), len(examples)), versions
        )

    @property
    def teacher_steps(self) -> int:
        return len(self.plan_table.steps) // (len(SHARES) * self.versions)

    @property
    def weights(self) -> NDArray[np.float64]:
        """For each step, how often to train on it."""
        shares = SHARES[self.kinds] / self.versions
        return np.repeat(shares, np.diff(self.starts)) * (self.plan_table.slots["turn"] != SETTLED).any(1)

    def stretch_starts(self, length: int) -> Callable[[int, np.random.Generator], Integers]:
        """A function that draws first steps of stretches. A task's ends are seen as often as its middle."""
        bounds, steps = np.cumsum(self.weights), self.plan_table.steps

        def draw(count: int, random: np.random.Generator) -> Integers:
            inside = np.searchsorted(bounds, random.random(count) * bounds[-1])
            elapsed, remaining = steps["elapsed"][inside], steps["remaining"][inside]
            back = np.maximum(random.integers(length, size=count), length - 1 - remaining)
            return inside - np.minimum(back, elapsed)

        return draw

    def choices(self, steps: Integers) -> tuple[Choices, Integers, Integers]:
        """The choices made at these steps, each with its place in ``steps`` and the option that the teacher took.

        A leap or a chord symbol that is not among the options teaches nothing.
        """
        places, voices = np.nonzero(self.plan_table.slots["turn"][steps] != SETTLED)
        choices = Choices.of(self.plan_table, steps[places], steps[places], np.ascontiguousarray(voices))
        taken = choices.options == self.plan_table.cells[steps[places], voices][:, None]
        kept = taken.any(1)
        return Choices(*(table[kept] for table in choices)), places[kept], taken[kept].argmax(1)


def plan_table_of(plans: Sequence[Plan], cells: Sequence[Cells], symbols: Sequence[int]) -> PlanTable:
    """Smaller ensembles are padded with silent voices."""
    width, length = max(plan.slots.shape[1] for plan in plans), sum(map(len, plans))
    steps, slots = np.zeros(length, plans[0].steps.dtype), np.zeros((length, width), SLOT)
    slots["given"], slots["turn"] = REST, SETTLED
    for plan, end in zip(plans, np.cumsum([len(plan) for plan in plans]), strict=True):
        steps[end - len(plan) : end], slots[end - len(plan) : end, : plan.slots.shape[1]] = plan.steps, plan.slots
    padded = [np.pad(table, ((0, 0), (0, width - table.shape[1])), constant_values=REST) for table in cells]
    return PlanTable(steps, slots, np.vstack(padded), np.array(symbols, np.int64))


def task_plan(example: Example, kind: int, style: Style, random: np.random.Generator) -> Plan:
    piece, form, cells, times, columns = example
    given = np.zeros(cells.shape, bool)
    if kind == HARMONISED:
        given[:, 0] = True
        # A tune alone may suggest another key than its setting does.
        tune = replace(piece, notes=piece.notes[(columns == 0) & is_written(piece.notes)])
        form = form if style.modal or not len(tune.notes) else form._replace(key=tune.key)
    elif kind == PARTLY_GIVEN and random.random() < 0.6:
        given[:, random.choice([0, -1, -1, int(random.integers(cells.shape[1]))], random.integers(1, 3))] = True
    elif kind == PARTLY_GIVEN:
        bars = np.arange(len(cells)) // (form.bar_steps(piece.grid) * random.integers(1, 3))
        given[random.random(bars[-1] + 1)[bars] < 0.5] = True
    if kind == FREE:
        form = style.loosened(form, _KEPT_CADENCES, random)
    else:
        form = without_outline(form)._replace(voices=style.usual_voices(form))
    plan = Plan.of(form, piece.bars, times, piece.grid)
    plan.slots["given"][given] = cells[given]
    return plan.settle()
