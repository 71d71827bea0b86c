"""Filling plans with notes, by sequential Monte Carlo (Doucet and Johansen, 2011).

Several versions of each piece, called particles, are written side by side, from left to right and voice by voice.
A particle's weight falls by the probability that the constraints have taken from it, and the lighter ones give way
to copies of the heavier. So a constraint at a phrase's end also chooses how the phrase gets there, and nothing is
ever taken back: the time is the same at any temperature.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .cells import REST, UNKNOWN, Cells, sounding_pitches
from .copying import CopyLimit
from .entries import usually_rest
from .plan import HOLD, SETTLED, SYMBOLS, Plan
from .returns import EXACT
from .style import Style
from .templates import CORRECTED, Weights
from .training_set import plan_table_of
from .voice_features import Choices, Integers, PlanTable

Floats = NDArray[np.floating]
_REFERENCES, _REFERENCE_PARTICLES = 1.5, 2
"""A given line is first set so many times for each particle of its search, with so many particles each time."""
_PARALLELS_COST, _VIOLATION_COST = 12.0, 30.0
"""Nats against parallels, and against a note that the plan forbids. Being finite, they always leave a way on."""
_TAIL = 5.0
"""A note so many nats behind the likeliest is never drawn: that is where a model's wrong notes lie."""
_CONSENSUS, _AT_CADENCE = 3.0, 2.0
"""In a harmonisation, the power to which a chord's share in those settings is raised, at temperature 1; and how many
times that counts at a cadence."""
_LONGEST_CHORD, _STALLING_COST = 1.5, 2.0
"""In polyphony, nats for each step that one chord lasts beyond so many bars. A repeated chord is the easiest thing to
predict, so the weights would otherwise favour it."""
_REFERENCE_TEMPERATURE = 0.8
_COLDEST, _COOL = 0.05, 0.6
"""Temperatures. Below the second, the normaliser of the tempered pitches counts less and less,
or one particle would always take all."""


class Writer(Protocol):
    """A model at work on one batch of particles."""

    def advance(self, particles: Integers, steps: Integers, rows: Integers) -> None:
        """These particles are about to write these steps of the table's plans, in these rows of its cells."""

    def scores(self, particles: Integers, voices: Integers, choices: Choices) -> Floats:
        """Log-probabilities of the options, up to a constant for each row."""

    def inherit(self, parents: Integers) -> None:
        """Each particle becomes a copy of its parent."""

    def preference(self, particles: Integers, steps: Integers, rows: Integers) -> Floats | float:
        """Nats to add to each particle's weight, once its step is written."""


WriterMaker = Callable[[PlanTable, Integers, int], Writer]
"""From a PlanTable, the first step of each of its plans, and the number of particles."""


class Particles(NamedTuple):
    """How many versions of a piece are written side by side."""

    free: int
    polyphonic: int
    """Where several voices come and go. An entry or an imitation often finds no consonance in a version."""
    searching: int
    """Among given notes, or under a limit on copying."""


class Sampler(NamedTuple):
    writer: WriterMaker
    style: Style
    counts: Particles
    corrections: Weights
    temperature: float
    copy_limit: CopyLimit | None
    random: np.random.Generator

    def particles(self, plan: Plan) -> int:
        """More where there is more to satisfy."""
        if self.copy_limit or plan.sources:
            return self.counts.searching
        return self.counts.polyphonic if self.is_polyphonic(plan) else self.counts.free

    def is_polyphonic(self, plan: Plan) -> bool:
        return plan.form.ensemble[0] > 1 and usually_rest(self.style.forms)

    def write(self, plans: Sequence[Plan]) -> list[Cells | None]:
        """The cells of each plan, or None where they could not be kept within the limit on copying.

        Harmonisations must all have the same plan. It is first set many times, and the search then favours the
        chords on which those reference settings agree. That approximates minimum Bayes risk decoding.
        """
        sampler, references, count = self, None, self.particles(plans[0])
        if plans[0].is_harmonisation:
            # The corrections make pieces typical, and here the likeliest is wanted.
            sampler = self._replace(corrections=0 * self.corrections)
            settings = _Run(
                sampler._replace(temperature=_REFERENCE_TEMPERATURE, copy_limit=None),
                [plans[0]] * round(_REFERENCES * count),
                _REFERENCE_PARTICLES,
            ).finish()[0]
            references = _chords(settings, plans[0].form.has_chords)
        cells, weights = _Run(sampler, plans, count, references).finish()
        chosen = (weights + self.random.gumbel(size=weights.shape)).argmax(1) + count * np.arange(len(plans))
        return [
            cells[particle, : len(plan), : plan.slots.shape[1]] if np.isfinite(weights.flat[particle]) else None
            for plan, particle in zip(plans, chosen, strict=True)
        ]


class _Run:
    """One pass through a batch of plans, with ``count`` particles for each."""

    def __init__(self, sampler: Sampler, plans: Sequence[Plan], count: int, references: Integers | None = None) -> None:
        self.sampler, self.plans, self.count, self.references = sampler, plans, count, references
        lengths = np.array([len(plan) for plan in plans])
        plan_table = plan_table_of(plans, [np.zeros((0, 0), np.int32)], sampler.style.symbols)
        self.cells = np.full((len(plans) * count, lengths.max(), plan_table.slots.shape[1]), REST, np.int32)
        self.plan_table = plan_table._replace(cells=self.cells.reshape(-1, self.cells.shape[2]))
        self.lengths, self.starts = np.repeat(lengths, count), np.repeat(np.cumsum(lengths) - lengths, count)
        self.weights = np.zeros(len(self.cells))
        self.is_polyphonic = sampler.is_polyphonic(plans[0])
        self.longest_chords = np.repeat([_LONGEST_CHORD * plan.steps["bar_steps"][0] for plan in plans], count)
        self.writer = sampler.writer(self.plan_table, np.append(0, np.cumsum(lengths)), len(self.cells))

    def finish(self) -> tuple[Cells, Floats]:
        for time in range(self.cells.shape[1]):
            particles = np.flatnonzero(self.lengths > time)
            steps, rows = self.starts[particles] + time, particles * self.cells.shape[1] + time
            slots = self.plan_table.slots[steps]
            self._fill_settled(slots, rows)
            self.writer.advance(particles, steps, rows)
            for turn in range(slots["turn"].max() + 1):
                which, voices = (np.ascontiguousarray(axis) for axis in np.nonzero(slots["turn"] == turn))
                self._draw(particles[which], steps[which], rows[which], voices)
            self.weights[particles] += self.writer.preference(particles, steps, rows)
            self._weigh(time)
            if self.is_polyphonic:
                self._discourage_stalling(time)
            self._resample(time)
        return self.cells, self.weights.reshape(-1, self.count)

    def _fill_settled(self, slots: NDArray[np.void], rows: Integers) -> None:
        cells, voices = self.plan_table.cells, np.arange(slots.shape[1])
        copied = slots["kind"] == EXACT
        last, old = cells[rows - 1], cells[rows[:, None] - slots["lag"] * copied, voices]
        # What is copied may begin in the middle of a note.
        old = np.where((old >= 0) & (old >> 1 != last >> 1), old & ~1, old)
        known = np.select([slots["given"] != UNKNOWN, copied, slots["order"] == HOLD], [slots["given"], old, last | 1])
        cells[rows] = np.where(slots["turn"] == SETTLED, known, UNKNOWN)

    def _draw(self, particles: Integers, steps: Integers, rows: Integers, voices: Integers) -> None:
        choices, slots = Choices.of(self.plan_table, steps, rows, voices), self.plan_table.slots[steps, voices][:, None]
        values = choices.options >> 1
        scores = np.where(choices.options < 0, -np.inf, self.writer.scores(particles, voices, choices))
        outside = (slots["role"] != SYMBOLS) & ((values < slots["low"]) | (values > slots["high"]))
        costs = _VIOLATION_COST * (outside + 2.0 * (slots["tones"] >> values % 12 & 1 == 0))
        costs += _PARALLELS_COST * self.sampler.style.avoids_parallels * choices.parallels
        scores, normaliser = _tempered(scores, self.sampler.temperature)
        scores += CORRECTED.scores(self.sampler.corrections, choices) - costs
        self.weights[particles] += _log_sum(scores) + normaliser
        scores[scores < scores.max(1, keepdims=True) - _TAIL] = -np.inf
        chosen = (scores + self.sampler.random.gumbel(size=scores.shape)).argmax(1)
        self.plan_table.cells[rows, voices] = choices.options[np.arange(len(rows)), chosen]

    def _weigh(self, time: int) -> None:
        copy_limit, first = self.sampler.copy_limit, self.plans[0]
        if self.references is not None and (first.steps["strength"][time] >= 2 or not first.steps["to_cadence"][time]):
            own = _chords(self.cells[:, time], first.form.has_chords)[:, None]
            votes = ((own == self.references[:, time]) + 1.0 * (own // 12 == self.references[:, time] // 12)).sum(1)
            power = _CONSENSUS * (1 if first.steps["to_cadence"][time] else _AT_CADENCE)
            self.weights += np.log(votes + 1) * power / max(self.sampler.temperature, 0.5) ** 2
        for place, plan in enumerate(self.plans if copy_limit and time >= copy_limit.longest else []):
            assert copy_limit
            run, own_particles = (
                slice(time - copy_limit.longest, time + 1),
                slice(place * self.count, (place + 1) * self.count),
            )
            if time < len(plan) and not plan.wholly_given[run].any():
                pitches = sounding_pitches(self.cells[own_particles, run, : plan.slots.shape[1]], plan.form.has_chords)
                self.weights[own_particles][copy_limit.forbids(pitches)] = -np.inf

    def _discourage_stalling(self, time: int) -> None:
        recent = self.cells[:, max(time - int(self.longest_chords.max()), 0) : time + 1]
        tones = _chords(recent, self.plans[0].form.has_chords)[:, ::-1] // 12
        lasted = np.cumprod(tones == tones[:, :1], 1).sum(1)
        self.weights -= _STALLING_COST * ((lasted > self.longest_chords) & (self.lengths > time))

    def _resample(self, time: int) -> None:
        """Systematic resampling, for the plans whose effective number of particles has fallen below half."""
        weights = self.weights.reshape(-1, self.count)
        alive = np.isfinite(weights).any(1) & (self.lengths[:: self.count] > time + 1)
        shares = np.exp(weights[alive] - _log_sum(weights[alive])[:, None])
        uneven = (shares**2).sum(1) * self.count > 1.9
        if uneven.any():
            plans, bounds = np.flatnonzero(alive)[uneven], np.cumsum(shares[uneven], 1)
            marks = (np.arange(self.count) + self.sampler.random.random((len(plans), 1))) / self.count * bounds[:, -1:]
            parents = np.arange(len(self.cells)).reshape(-1, self.count)
            parents[plans] = parents[plans, :1] + (marks[:, :, None] >= bounds[:, None, :]).sum(2)
            moved = np.flatnonzero(parents.ravel() != np.arange(parents.size))
            self.cells[moved, : time + 1], weights[plans] = self.cells[parents.flat[moved], : time + 1], 0
            self.writer.inherit(parents.ravel())


def _tempered(scores: Floats, temperature: float) -> tuple[Floats, Floats]:
    """Log-probabilities, and what each row adds to its particle's weight.

    The temperature acts on pitches alone: on rhythm it would make cold pieces stand still. Below 1, a particle also
    loses weight where its next pitch is uncertain, so that whole passages are made likelier, and not single notes.
    """
    scores = scores - _log_sum(scores)[:, None]
    striking = _log_sum(scores[:, :-1])[:, None]
    pitches = (scores[:, :-1] - striking) / max(temperature, _COLDEST)
    total = _log_sum(pitches)[:, None]
    normaliser = total * min(temperature / _COOL, 1) * (temperature < 1)
    scores[:, :-1] = pitches - total + striking
    return scores, (normaliser * np.exp(striking))[:, 0]


def _log_sum(scores: Floats) -> Floats:
    highest = np.nan_to_num(scores.max(1, initial=-np.inf))
    with np.errstate(divide="ignore"):
        return np.log(np.exp(scores - highest[:, None]).sum(1)) + highest


def _chords(cells: Cells, has_chords: bool) -> Integers:
    """Twelve times each step's pitch classes, as bits, plus that of its bass."""
    pitches = sounding_pitches(cells, has_chords)
    tones = np.bitwise_or.reduce(np.where(pitches < 0, 0, 1 << pitches % 12), -1)
    return 12 * tones + np.where(pitches < 0, 127, pitches).min(-1) % 12
