"""``load_corpus``: any sources, as one Corpus on one grid."""

import logging
import os
from collections import Counter
from dataclasses import replace
from typing import Any

from ..core.errors import ReadError
from ..core.grid import checked_grid, default_grid
from ..core.piece import FileOrigin, Piece
from ..storage import PathLike
from .collection import Corpus
from .sources import Gathering

log = logging.getLogger("m21compose")


def load_corpus(
    what: Any,
    *,
    grid: float | None = None,
    chord_symbols: bool = True,
    data_dir: PathLike | None = None,
    metre: str | None = None,
    mode: str | None = None,
    voices: int | None = None,
    title: str | None = None,
) -> Corpus:
    """Read a named corpus, a composer in music21's corpus, a folder, a file, or an iterable of these and Streams.

    What cannot be read is listed in ``.skipped``. ``data_dir`` is a folder that holds a corpus
    which would otherwise be downloaded. The last four keywords select, as ``Corpus.select`` does.

    >>> load_corpus(["bach/bwv66.6", "bach/bwv244.44"])
    <Corpus bach/bwv66.6 + bach/bwv244.44: 2 pieces, grid 0.5>
    """
    selection: dict[str, Any] = {"metre": metre, "mode": mode, "voices": voices, "title": title}
    selects = any(value is not None for value in selection.values())
    if isinstance(what, Corpus):
        if grid in (None, what.grid) and (chord_symbols or not what.chord_symbols) and not selects:
            return what
        pieces, skipped, sources, name = list(what), what.skipped, list(what.sources), what.name
        grid, chord_symbols = grid or what.grid, chord_symbols and what.chord_symbols
    else:
        gathering = Gathering(data_dir)
        gathering.add(what)
        pieces, skipped = gathering.result()
        sources = gathering.names or sorted(
            {piece.origin.path for piece in pieces if isinstance(piece.origin, FileOrigin)}
        )
        name = os.fspath(what) if isinstance(what, str | os.PathLike) else "the corpus"
        if isinstance(what, list | tuple) and len(what) <= 3 and gathering.names:
            name = " + ".join(map(os.fspath, what))
        if not pieces:
            more = f" (and {len(skipped) - 1} more)" if len(skipped) > 1 else ""
            raise ReadError(f"{skipped[0]}{more}" if skipped else f"{name} holds no such piece")
        if skipped:
            log.warning("Skipped %d that cannot be read, such as %s", len(skipped), skipped[0])
    pieces = _told_apart([piece if chord_symbols else piece.without_chord_symbols() for piece in pieces])
    if selects:
        chosen = Corpus(pieces, pieces[0].grid, name=name).select(**selection)
        kept = {piece.id for piece in chosen}
        pieces, name = [piece for piece in pieces if piece.id in kept], chosen.name
    if grid is None:
        grids = {piece.grid for piece in pieces}
        # Pieces that were handed over on one grid, as by scikit-learn's splitters, or as rolls, keep it.
        given = not isinstance(what, Corpus) and gathering.only_pieces
        grid = grids.pop() if len(grids) == 1 and given else default_grid(piece.notes for piece in pieces)
    return Corpus(pieces, checked_grid(grid), name=name, chord_symbols=chord_symbols, skipped=skipped, sources=sources)


def _told_apart(pieces: list[Piece]) -> list[Piece]:
    """A piece that two of the sources both name is kept once, and other pieces that share an id are numbered."""
    once = {
        piece.origin if isinstance(piece.origin, FileOrigin) else place: piece for place, piece in enumerate(pieces)
    }
    seen: Counter[str] = Counter()
    distinct = []
    for piece in once.values():
        seen[piece.id] += 1
        distinct.append(piece if seen[piece.id] == 1 else replace(piece, id=f"{piece.id} ({seen[piece.id]})"))
    return distinct
