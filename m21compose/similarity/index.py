"""A corpus made ready to search, in one view. It is built once, and cached on disk."""

import hashlib
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..corpus.collection import Corpus
from ..corpus.reading import reader_version
from ..storage import progress, recall, remember
from .chains import SCORED, Targets
from .idiom import Idiom
from .lines import EVENT, Lines, checked_view, line_of
from .thesis import Steps, steps_of
from .whole import Profiles, profiles

_WORTH_CACHING = 50


@cache
def _version() -> str:
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(code + reader_version().encode()).hexdigest()[:12]


class Index:
    def __init__(self, corpus: Corpus, view: str) -> None:
        self.corpus = corpus
        self.view = view

    @classmethod
    def of(cls, corpus: Corpus, view: str) -> "Index":
        return corpus.derived(("index", checked_view(view)), lambda: cls(corpus, view))

    def kept(self, part: str, build: Any) -> list[NDArray[Any]]:
        """The arrays that ``build`` returns, from the cache if they are there."""
        if len(self.corpus) < _WORTH_CACHING:
            return list(build())
        name = f"indexes/{_version()}/{self.corpus.checksum}-{self.view}-{part}"
        arrays = recall(name)
        if arrays is None:
            arrays = {str(place): array for place, array in enumerate(build())}
            remember(name, arrays)
        return list(arrays.values())

    @cached_property
    def lines(self) -> Lines:
        def build() -> Lines:
            return Lines.joining(
                [line_of(piece, self.view) for piece in progress(self.corpus, "Indexing", unit="piece")]
            )

        # A saved array forgets that its fields are aligned, and Numba would compile every kernel again for it.
        events, starts = self.kept("lines", build)
        return Lines(events.view(EVENT), starts)

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.lines.starts)

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(*self.kept("profiles", lambda: profiles(self.lines)))

    @cached_property
    def steps(self) -> Steps:
        """For the thesis's measures, which alone depend on the grid."""
        return Steps(*self.kept(f"steps-{self.corpus.grid:.6f}", lambda: steps_of(self.corpus)))

    @cached_property
    def idiom(self) -> Idiom:
        return Idiom(*self.kept("idiom", lambda: Idiom.learn(self.lines)))

    @cached_property
    def bits(self) -> NDArray[np.float32]:
        """Each event's surprise, given the other pieces."""
        return self.kept("bits", lambda: [self.idiom.bits(self.lines, among_teachers=True)])[0]

    @cached_property
    def targets(self) -> Targets:
        # Longer seeds keep the number of chance hits in hand as a corpus grows.
        length = 4 if len(self.lines.events) < 1_000_000 else 6
        starts, events, keys, order, _ = self.kept("targets", lambda: Targets.of(self.lines, self.bits, length))
        return Targets(starts, events.view(SCORED), keys, order, length)

    def prepare(self) -> None:
        """Build now what threads would otherwise race to build."""
        _ = self.targets, self.bits, self.idiom

    @property
    def chance(self) -> float:
        """The bits that it takes to point at a passage of the corpus: what chance alone can be expected to reach."""
        return float(np.log2(max(len(self.lines.events), 1000))) + 6
