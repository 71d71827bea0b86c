"""Log-linear features of a voice's choice.

A feature joins some facts of the context with one attribute of the next note: "the leading note, in the top voice, and
a rising semitone". A template stands for all the features of its kind, and has a weight for each.
"""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from ..kernels import kernel, subroutine
from .voice_features import ATTRIBUTES, CONTEXT, OPTIONS, Choices, Integers

Weights = NDArray[np.float32]


class Templates:
    """For each attribute of an option, the sets of facts that it is joined with.

    Saved weights are in this order, so a change to a list of templates needs a new model format.
    """

    def __init__(self, joined: Mapping[str, Sequence[str]]) -> None:
        self.names = [(attribute, facts) for attribute, sets in joined.items() for facts in sets]
        self.attributes = np.array([list(ATTRIBUTES).index(attribute) for attribute, _ in self.names])
        self.shapes = [(*(CONTEXT[fact] for fact in facts.split()), ATTRIBUTES[name]) for name, facts in self.names]
        self.starts = np.cumsum([0, *map(prod, self.shapes)])
        self.size = int(self.starts[-1])
        self._strides = np.zeros((len(CONTEXT), len(self.names)))
        for column, ((_, facts), shape) in enumerate(zip(self.names, self.shapes, strict=True)):
            for place, fact in enumerate(facts.split(), 1):
                self._strides[list(CONTEXT).index(fact), column] = prod(shape[place:])

    def table(self, weights: Weights, attribute: str, facts: str) -> Weights:
        """A view of one template's weights, with an axis for each fact and lastly one for the attribute."""
        place = self.names.index((attribute, facts))
        return weights[self.starts[place] : self.starts[place + 1]].reshape(self.shapes[place])

    def rows(self, choices: Choices) -> Integers:
        """For each choice and template, where the weights of its context begin."""
        return (choices.context @ self._strides).astype(np.int64) + self.starts[:-1]

    def scores(self, weights: Weights, choices: Choices) -> Weights:
        return _all_scores(weights, self.rows(choices), self.attributes, choices.attributes)

    def features(self, choices: Choices, taken: Integers) -> Integers:
        """For each choice and template, the feature that holds of the option taken."""
        return self.rows(choices) + choices.attributes[np.arange(len(taken)), :, taken][:, self.attributes]


CORRECTED = Templates({
    "move": (
        "role strength", "role", "role move", "role lasted strength", "part to_cadence phrase", "busy", "leaping",
        "repeating",
    ),
    "degree": ("part to_cadence cadence_top", "part to_cadence cadence_bass", "role mode", "chromatic"),
    "sonority": ("undecided strength", "undecided to_cadence"),
    "clash": ("part strength",),
    # Doubling also says whether the note is held, and has few values, so it serves for rhythm.
    "doubling": ("part strength", "to_rest lasted", "strength lasted older_length"),
    "parallel": ("part",),
    "under_high": ("part unused_above phrase",),
    "over_low": ("part unused_below phrase",),
    "recall": ("part", "part return strength"),
    "return": ("part return",),
    "cadence": ("part",),
    "to_next": ("part to_next_own",),
    "chord": ("undecided mode",),
    "two_moves": ("role",),
    "to_upper": ("role",),
    "to_lower": ("role",),
})  # fmt: skip
"""The features that calibration makes as common in a model's pieces as in its teachers."""


@subroutine
def score_options(
    weights: Weights, rows: Integers, which: Integers, attributes: NDArray[np.uint8], out: Weights
) -> None:
    out[:] = 0
    for template in range(len(rows)):
        first, values = np.uint64(rows[template]), attributes[which[template]]
        for option in range(OPTIONS):
            out[option] += weights[first + values[option]]


@kernel
def _all_scores(weights: Weights, rows: Integers, which: Integers, attributes: NDArray[np.uint8]) -> Weights:
    scores = np.empty((len(rows), OPTIONS), np.float32)
    for choice in range(len(rows)):
        score_options(weights, rows[choice], which, attributes[choice], scores[choice])
    return scores
