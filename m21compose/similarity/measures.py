"""The five measures by name: one piece against a whole corpus, or against one other."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..core.errors import M21ComposeError
from ..core.piece import Piece
from ..corpus.collection import Corpus
from . import thesis
from .alignment import likeness, profiles
from .index import Index
from .lines import Lines, line_of
from .smith_waterman import smith_waterman

MEASURES = ("alignment", "R", "D", "smith_waterman", "accuracy")


def checked_measure(measure: str) -> str:
    known = {name.lower(): name for name in MEASURES}
    if str(measure).lower() not in known:
        raise M21ComposeError(f"measure must be one of {', '.join(MEASURES)}, not {measure!r}")
    return known[measure.lower()]


def values(corpus: Corpus, piece: Piece, measure: str, view: str, *, first_note: bool = False) -> NDArray[np.float64]:
    """A measure between the piece and every piece of the corpus."""
    if (measure := checked_measure(measure)) == "alignment":
        query = profiles(Lines.joining([line_of(piece, view)]))
        return likeness(query, 0, Index.of(corpus, view).profiles, np.arange(len(corpus)), view)
    if measure == "accuracy":
        return np.array([thesis.accuracy(piece, other) for other in corpus])
    steps = thesis.steps_of([piece]), Index.of(corpus, "auto").steps
    if measure == "smith_waterman":
        return smith_waterman(*steps, first_note=first_note)
    return thesis.r_and_d(*steps, first_note=first_note)[:, "RD".index(measure)]


class Similarity(Mapping[str, float]):
    """Each measure between two pieces on one grid, worked out when first asked for."""

    def __init__(self, a: Piece, b: Piece, view: str = "auto", first_note: bool = False) -> None:
        self._measure = partial(values, Corpus([b], a.grid), a, view=view, first_note=first_note)
        self._values: dict[str, float] = {}

    def __getitem__(self, measure: str) -> float:
        if measure not in MEASURES:
            raise KeyError(measure)
        if measure not in self._values:
            self._values[measure] = float(self._measure(measure)[0])
        return self._values[measure]

    def __iter__(self) -> Iterator[str]:
        return iter(MEASURES)

    def __len__(self) -> int:
        return len(MEASURES)

    def __repr__(self) -> str:
        return repr(dict(self))
