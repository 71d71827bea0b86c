"""A corpus made ready to search, in one view. It is built once, and cached on disk."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cache import Arrays, code_version, digest, kept
from ..corpus.collection import Corpus
from ..corpus.reading import reader_version
from ..storage import progress
from .alignment import Profiles, profiles
from .chains import SCORED, Targets
from .idiom import Idiom
from .lines import EVENT, Lines, checked_view, line_of
from .thesis import Steps, steps_of

_WORTH_CACHING = 50


_LARGE = 1_000_000


class Index:
    def __init__(self, corpus: Corpus, view: str) -> None:
        self.corpus = corpus
        self.view = view

    @classmethod
    def of(cls, corpus: Corpus, view: str) -> "Index":
        return corpus.derived(("index", checked_view(view)), lambda: cls(corpus, view))

    def kept(self, part: str, build: Callable[[], Iterable[Any]]) -> Arrays:
        """The arrays that ``build`` returns, from the cache if they are there."""
        corpus = self.corpus
        if len(corpus) < _WORTH_CACHING:
            return list(build())
        stamp = digest(reader_version(), code_version("similarity/*.py"), corpus.checksum, corpus.grid)
        return kept(f"indexes/{corpus.shelf_mark or stamp}-{self.view}-{part}", stamp, build)

    @cached_property
    def lines(self) -> Lines:
        def build() -> Lines:
            return Lines.joining(
                [line_of(piece, self.view) for piece in progress(self.corpus, "Indexing", unit="piece")]
            )

        events, starts = self.kept("lines", build)
        return Lines(events.view(EVENT), starts)

    @property
    def is_large(self) -> bool:
        """Whether a search must keep from doing anything for every piece."""
        return len(self.lines.events) > _LARGE

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.lines.starts)

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(
            self.lines.starts, *self.kept("profiles", lambda: self.lines.by_batch(lambda some: profiles(some)[1:]))
        )

    @cached_property
    def steps(self) -> Steps:
        """For the thesis's measures, which alone depend on the grid."""
        return Steps(*self.kept("steps", lambda: steps_of(self.corpus)))

    @cached_property
    def idiom(self) -> Idiom:
        return Idiom(*self.kept("idiom", lambda: Idiom.learn(self.lines)))

    @cached_property
    def bits(self) -> NDArray[np.float32]:
        """Each event's surprise, given the other pieces."""
        return self.kept(
            "bits", lambda: self.lines.by_batch(lambda some: [self.idiom.bits(some, among_teachers=True)])
        )[0]

    @cached_property
    def targets(self) -> Targets:
        # Longer seeds keep the number of chance hits in hand.
        length = 6 if self.is_large else 4
        events, keys, order = self.kept("targets", lambda: Targets.of(self.lines, self.bits, length)[1:4])
        return Targets(self.lines.starts, events.view(SCORED), keys, order, length)

    def prepare(self) -> None:
        """Build now what threads would otherwise race to build."""
        _ = self.targets, self.bits, self.idiom

    @property
    def chance(self) -> float:
        """The bits that it takes to point at a passage of the corpus: what chance alone can be expected to reach."""
        return float(np.log2(max(len(self.lines.events), 1000))) + 6
