"""The Corpus: a sequence of Pieces on one grid."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from ..core.errors import M21ComposeError
from ..core.grid import on_grid, written_onsets
from ..core.keys import MODES
from ..core.piece import Piece
from ..core.wording import printable
from .manifests import manifests
from .shelf import Shelf
from .sources import Skipped, Source, chordify

if TYPE_CHECKING:
    from ..similarity.search import Match

T = TypeVar("T")


class Corpus(Sequence[Piece]):
    """Pieces read on the same settings. Index it by place, slice, list of places, or id."""

    def __init__(
        self,
        pieces: Iterable[Piece],
        grid: float,
        *,
        name: str = "the corpus",
        chord_symbols: bool = True,
        skipped: Iterable[Skipped] = (),
        sources: Iterable[str] = (),
        shelf_mark: str | None = None,
    ) -> None:
        self._pieces = pieces if isinstance(pieces, Shelf) else tuple(piece.on_grid(grid) for piece in pieces)
        self.shelf_mark = shelf_mark
        """Its name in the cache, which stays the same when its files change."""
        self.grid = grid
        self.name = printable(name)
        self.chord_symbols = chord_symbols
        self.skipped = list(skipped)
        self.sources = tuple(sources)
        """Names from which ``load_corpus`` gives these pieces again, perhaps among others."""
        self._derived: dict[Any, Any] = {}

    def __repr__(self) -> str:
        return f"<Corpus {self.name}: {len(self)} pieces, grid {self.grid:g}>"

    def __len__(self) -> int:
        return len(self._pieces)

    def __iter__(self) -> Iterator[Piece]:
        return iter(self._pieces)

    @overload
    def __getitem__(self, which: int | str) -> Piece: ...
    @overload
    def __getitem__(self, which: slice | Sequence[int] | np.ndarray) -> Corpus: ...
    def __getitem__(self, which: Any) -> Piece | Corpus:
        if isinstance(which, int | np.integer):
            if not -len(self) <= which < len(self):
                raise IndexError(f"{self.name} has {len(self)} pieces, and none at place {which}")
            return self._pieces[which]
        if isinstance(which, str):
            for piece in self:
                if piece.id == which or piece.id.endswith((f":{which}", f"/{which}")):
                    return piece
            raise M21ComposeError(f"{self.name} has no piece called {which!r}")
        return self._subset(self._pieces[place] for place in np.arange(len(self))[which])

    def _subset(self, pieces: Iterable[Piece]) -> Corpus:
        name = f"a selection from {self.name.removeprefix('a selection from ')}"
        return Corpus(pieces, self.grid, name=name, chord_symbols=self.chord_symbols, sources=self.sources)

    @cached_property
    def checksums(self) -> list[str]:
        """Each piece's."""
        return self._pieces.checksums if isinstance(self._pieces, Shelf) else [piece.checksum for piece in self]

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(" ".join(self.checksums).encode()).hexdigest()[:20]

    def derived(self, key: Any, build: Callable[[], T]) -> T:
        """Something worked out from the pieces, such as an index, kept for as long as the corpus is."""
        if key not in self._derived:
            self._derived[key] = build()
        return self._derived[key]

    def read(self, source: Source) -> Piece:
        """A piece on this corpus's settings."""
        return chordify(source, grid=self.grid, chord_symbols=self.chord_symbols)

    def select(
        self, *, metre: str | None = None, mode: str | None = None, voices: int | None = None, title: str | None = None
    ) -> Corpus:
        """The pieces that meet every condition. ``title`` is any part of the title, in any letter case."""
        if mode is not None and mode.lower() not in MODES:
            raise M21ComposeError(f"mode must be major or minor, not {mode!r}")
        chosen = self._subset(
            piece
            for piece in self
            if (metre is None or piece.metre == str(getattr(metre, "ratioString", metre)).replace(" ", ""))
            and (mode is None or piece.key.mode == mode.lower())
            and (voices is None or piece.voices == voices)
            and (title is None or title.casefold() in piece.title.casefold())
        )
        if not chosen:
            raise M21ComposeError(f"no piece of {self.name} meets those conditions")
        return chosen

    @property
    def splits(self) -> dict[str, Corpus]:
        """The published training, validation and test pieces, where there are any."""
        parts = {
            split: self._subset(piece for piece in self if f"-rolls:{split}" in piece.id)
            for split in ("train", "valid", "test")
        }
        return {split: pieces for split, pieces in parts.items() if pieces}

    def nearest(
        self, source: Source, k: int = 5, *, measure: str = "alignment", view: str = "auto", first_note: bool = False
    ) -> list[Match]:
        """The ``k`` pieces most like the source, best first, each with ``.piece`` and ``.value``."""
        # Looked up when called: similarity lies above this layer, and imports Numba.
        return import_module("m21compose.similarity.search").nearest(
            self, self.read(source), k, measure, view, first_note
        )

    def info(self) -> dict[str, Any]:
        """Credit and terms, counts, and what the grid loses."""
        onsets = written_onsets(piece.notes for piece in self)
        named = [manifests().get(source.partition(":")[0].lower()) for source in self.sources]
        named += [item for item in manifests().values() if set(self.sources) & set(item.collections)]
        return {
            "name": self.name,
            "credits": [{"corpus": item.name, "credit": item.credit, "terms": item.terms} for item in named if item],
            "pieces": len(self),
            "skipped": [item._asdict() for item in self.skipped],
            "notes": len(onsets),
            "metres": dict(Counter(piece.metre for piece in self).most_common()),
            "modes": dict(Counter(piece.key.mode for piece in self).most_common()),
            "grid": self.grid,
            "steps": sum(map(len, self)),
            "notes_off_grid": int((~on_grid(onsets, self.grid)).sum()),
            "shapes": len({shape for piece in self for shape in piece.shapes}),
            "checksum": self.checksum,
        }
