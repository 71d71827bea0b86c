"""``MRFComposer``: a Markov random field over pitch classes, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...core.errors import M21ComposeError, number, whole_number
from ...core.notes import bar_at, beat_strength
from ...core.piece import Piece
from ...core.pitch import counted_from
from ...corpus.loading import load_corpus
from ...kernels import on_threads
from ..base import Composer
from ..copying import Ceiling
from ..plan import Plan
from ..steps import FREE, Steps, is_roll, steps_of, texture_of
from .annealing import SWEEPS, Placements, anneal, free_runs, schedule
from .descriptions import Rule, describe
from .drawing import Vocabulary, draw_columns, vocabularies
from .features import Feature, Footprint, log_chances
from .induction import Field, Term, batched_round, induce, published_round
from .lattice import HERE, MINOR, Lattice, Strip, analysed_key, empty_strip, strip_of
from .rhythm import draw_rhythm, learn_rhythm
from .voicing import Habits, voice

_MOST_COLUMNS = 70_000
_FULL_PENALTY = 10_000
"""With fewer columns the penalty is eased, or it would outweigh the music."""
_MOST_VOICED = 600
"""Teachers from which rhythm and voicing are learnt."""


class MRFComposer(Composer):
    """Learns which pitch classes go together and follow one another, and anneals a whole piece at once.

    ``batch_size`` features are added in a round, up to ``max_features`` or until held-out pieces stop gaining.
    ``penalty`` is the weight of the L2 regularisation, and ``sweeps`` the length of the annealing.
    ``features_`` lists the style rules, the most telling first, and ``history_`` the rounds.
    """

    takes_fixed = True

    def __init__(
        self,
        *,
        max_features: int = 600,
        batch_size: int = 70,
        penalty: float = 30.0,
        early_stopping: bool = True,
        sweeps: int = SWEEPS,
        as_published: bool = False,
        random_state: Any = None,
    ) -> None:
        self.max_features = max_features
        self.batch_size = batch_size
        self.penalty = penalty
        self.early_stopping = early_stopping
        self.sweeps = sweeps
        self.as_published = as_published
        self.random_state = random_state

    @classmethod
    def paper(cls, **settings: Any) -> Self:
        """Sumida and Hayashi's system: a field for each mode over events, and one feature a round."""
        published: dict[str, Any] = {
            "as_published": True,
            "max_features": 100,
            "batch_size": 1,
            "penalty": 0.0,
            "early_stopping": False,
            "sweeps": 300,
        }
        return cls(**(published | settings))

    def score(self, pieces: Any, y: None = None) -> float:
        """The mean log-probability of a site given all the others and the piece's key, in nats.

        Sites are the twelve pitch classes at each step. The boundary is not scored.
        """
        return float(log_chances(Field(self.lattice(pieces)).margins(self.terms_)).mean(dtype=np.float64))

    def lattice(self, pieces: Any) -> Lattice:
        """The sites that ``score`` covers. Piano rolls keep their own grid."""
        self._check_trained()
        corpus = load_corpus(pieces)
        corpus = corpus if all(map(is_roll, corpus)) else self._read(corpus)
        return Lattice.joining([self._strip(piece) for piece in corpus])

    @property
    def features_(self) -> list[Rule]:
        self._check_trained()
        rules = [
            Rule(describe(term.feature, term.weight), term.weight, term.gain, count, term.feature, self.occurrences)
            for term, count in zip(self.terms_, self.counts_, strict=True)
        ]
        # A rule whose weight has since passed to later ones no longer tells much.
        return sorted(rules, key=lambda rule: -rule.gain * min(abs(rule.weight), 1))

    def occurrences(self, feature: Feature) -> list[tuple[str, int]]:
        """The teachers and bars in which a feature holds."""
        teachers = self.teachers()
        lattice = teachers.derived(("lattice", self.as_published), lambda: self.lattice(teachers))
        columns = np.unique(Footprint.of(feature, lattice).holding // 12)
        found = []
        for piece, own in zip(teachers, np.split(columns, np.searchsorted(columns, lattice.starts[1:-1])), strict=True):
            if len(own):
                found += [
                    (piece.id, bar)
                    for bar in np.unique(piece.bars["number"][bar_at(piece.bars, lattice.onsets[own])]).tolist()
                ]
        return found

    def _strip(self, piece: Piece) -> Strip:
        return strip_of(piece, analysed_key(piece) if self.as_published else piece.key, events=self.as_published)

    def _held_out(self, count: int) -> int:
        return super()._held_out(count) if self.early_stopping else 0

    def _learn(self, pieces: list[Piece], held_out: list[Piece], random: np.random.Generator) -> None:
        sizes = [whole_number(name, getattr(self, name), 1, 20_000) for name in ("max_features", "batch_size")]
        penalty = number("penalty", self.penalty, 0, 1e6)
        strips = [self._strip(piece) for piece in pieces + held_out]
        lessons = (
            strips[: len(pieces)]
            if self.as_published
            else self._sampled([_once(*pair) for pair in zip(pieces, strips, strict=False)], random)
        )
        judged = Lattice.joining(strips[len(pieces) :]) if held_out else None
        self.terms_: list[Term] = []
        self.history_, self.interrupted_ = [], False
        for minor in (False, True) if self.as_published else (None,):
            own = [
                strip for strip in lessons if len(strip.words) and minor in (None, bool(strip.words[0] >> MINOR & 1))
            ]
            if own and not self.interrupted_:
                grow = published_round if self.as_published else batched_round
                lattice = Lattice.joining(own)
                eased = penalty * min(lattice.columns / _FULL_PENALTY, 1)
                terms, history, self.interrupted_ = induce(lattice, judged, grow, sizes[0], sizes[1], eased)
                mode = set() if minor is None else {(HERE, MINOR, minor)}
                self.terms_ += [
                    term._replace(feature=Feature(term.feature.conditions | mode, term.feature.any_key))
                    for term in terms
                ]
                self.history_ += history
        everything = Lattice.joining(strips)
        self.counts_ = on_threads(lambda term: len(Footprint.of(term.feature, everything).holding), self.terms_)
        self.vocabularies_ = vocabularies(pieces + held_out, strips)
        examples = [
            piece
            for texture in range(FREE + 1)
            for piece in [one for one in pieces + held_out if texture_of(one) == texture][:_MOST_VOICED]
        ]
        steps = [steps_of(piece, pitches_only=is_roll(piece)) for piece in examples]
        self.rhythm_, self.habits_ = learn_rhythm(examples, steps), Habits.learn(examples, steps)
        self.modes_ = sorted(
            {"minor" if strip.words[0] >> MINOR & 1 else "major" for strip in lessons if len(strip.words)}
        )

    def _sampled(self, strips: list[Strip], random: np.random.Generator) -> list[Strip]:
        """More music than this changes the weights too little to be worth the wait."""
        order = random.permutation(len(strips))
        enough = np.searchsorted(np.cumsum([len(strips[place].words) for place in order]), _MOST_COLUMNS) + 1
        return [strips[place].rows(slice(_MOST_COLUMNS)) for place in np.sort(order[:enough])]

    def _write(
        self, plans: list[Plan], temperature: float, ceiling: Ceiling, random: np.random.Generator
    ) -> list[Steps | None]:
        placements, temperatures = (
            Placements.of(self.terms_),
            schedule(temperature, whole_number("sweeps", self.sweeps, 1, 100_000)),
        )

        def write(job: tuple[Plan, np.random.Generator]) -> Steps | None:
            plan, own = job
            if self.as_published:
                return self._events(plan, placements, temperatures, own)
            attacks = draw_rhythm(self.rhythm_, plan, own)
            columns = draw_columns(placements, self.vocabularies_, plan, attacks, temperatures, own)
            return voice(self.habits_, plan, columns, attacks, self.style_.chords, temperature, ceiling, own)

        return on_threads(write, list(zip(plans, random.spawn(len(plans)), strict=True)))

    def _events(
        self, plan: Plan, placements: Placements, temperatures: NDArray[np.float64], random: np.random.Generator
    ) -> Steps:
        """The paper gives no rhythm and no octaves, so each event is a beat in the octave from middle C."""
        if len(plan.supplied):
            raise M21ComposeError("the paper's field takes no opening, melody or fixed notes")
        if plan.key.mode not in self.modes_:
            raise M21ComposeError(f"the paper's field has no teacher in the {plan.key.mode} mode")
        plan.as_bare_chords(plan.key)
        strip = empty_strip(plan.bars, plan.grid, len(plan), plan.key, FREE, [])
        beats = (beat_strength(plan.bars, strip.onsets) >= 2) | (strip.onsets == 0)
        lattice = Lattice.joining([strip.rows(beats)])
        columns = counted_from(
            anneal(placements, lattice, free_runs(lattice.columns), temperatures, random), -plan.key.pitch_class
        )
        roll = np.pad(columns[np.cumsum(beats) - 1, None] >> np.arange(12) & 1, ((0, 0), (39, 37)))
        return steps_of(Piece.from_roll(roll, plan.grid, attacks=roll * beats[:, None]))

    def _state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        terms = [
            [sorted(term.feature.conditions), term.feature.any_key, term.weight, term.gain] for term in self.terms_
        ]
        facts = {name: getattr(self, f"{name}_") for name in _FACTS}
        return {"terms": terms, **facts}, self.habits_._asdict()

    def _restore(self, facts: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        self.terms_ = [
            Term(Feature.of(map(tuple, conditions), any_key), weight, gain)
            for conditions, any_key, weight, gain in facts["terms"]
        ]
        self.habits_ = Habits(**arrays)
        for name in _FACTS:
            setattr(self, f"{name}_", facts[name])
        self.vocabularies_ = {name: Vocabulary(*lists) for name, lists in facts["vocabularies"].items()}


_FACTS = ("counts", "history", "vocabularies", "rhythm", "modes")


def _once(piece: Piece, strip: Strip) -> Strip:
    """A repeat teaches nothing new."""
    return strip.rows(piece.bars["pass"][bar_at(piece.bars, strip.onsets)] == 1)
