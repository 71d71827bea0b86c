"""What a user may name as music, and the pieces that it stands for.

A name is tried as a path first, then as a named corpus or one of its pieces or collections,
then as a work or composer in music21's corpus.
"""

import difflib
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import M21ComposeError, ReadError
from ..core.piece import FileOrigin, Piece
from ..notation.readers import READERS, piece_from_stream
from ..storage import PathLike
from .manifests import Manifest, downloaded_files, manifests, music21_corpus
from .reading import read_files

Source = Any
"""A Stream, a path, a work in music21's corpus, ``corpus:piece``, ``file#number``, or a Piece."""


class Skipped(NamedTuple):
    source: str
    cause: str

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


class UnknownSource(ReadError):
    """A name that is neither a file nor a corpus."""


class _File(NamedTuple):
    path: str
    name: str
    title: str = ""
    separator: str = "#"
    wanted: Callable[[str], bool] = lambda _: True


@dataclass
class Gathering:
    """Collects the pieces of any number of sources, in order, reading their files together."""

    data_dir: PathLike | None = None
    names: list[str] | None = field(default_factory=list)
    """Names that give the same pieces again from any working folder; None once a source has no such name."""
    _items: list[_File | Piece | Skipped] = field(default_factory=list)
    _read_streams: bool = False

    def add(self, what: Any) -> None:
        if isinstance(what, str | os.PathLike):
            name = self._add_named(os.fspath(what))
            self.names = None if self.names is None else [*self.names, name]
        elif isinstance(what, Piece):
            self._items.append(what)
            self.names = None
        elif "music21" in sys.modules and self._add_music21(what):
            self.names = None
        elif isinstance(what, Iterable) and not isinstance(what, bytes):
            for item in what:
                try:
                    self.add(item)
                except UnknownSource as error:
                    # A file that has gone is one broken file; a misspelt corpus is a mistake to stop for.
                    if Path(str(item).partition("#")[0]).suffix.lower() not in READERS:
                        raise
                    self._items.append(Skipped(str(item), str(error).removeprefix(f"{item}: ")))
        else:
            raise ReadError(f"{type(what).__name__} is not a score: give a Stream, a path, a corpus's name or a Piece")

    @property
    def only_pieces(self) -> bool:
        """Whether every piece came ready made, with a grid that someone chose."""
        return all(isinstance(item, Piece) for item in self._items) and not self._read_streams

    @property
    def paths(self) -> list[str] | None:
        """The files to be read, where the names alone say which."""
        paths = [item.path for item in self._items if isinstance(item, _File)]
        return paths if self.names and len(paths) == len(self._items) else None

    def result(self) -> tuple[list[Piece], list[Skipped]]:
        read = iter(read_files([Path(item.path) for item in self._items if isinstance(item, _File)]))
        found = [
            one for item in self._items for one in (_named(item, next(read)) if isinstance(item, _File) else [item])
        ]
        return [item for item in found if isinstance(item, Piece)], [
            item for item in found if isinstance(item, Skipped)
        ]

    def _add_music21(self, what: Any) -> bool:
        from music21 import stream
        from music21.corpus import corpora
        from music21.metadata import bundles

        from ..notation.streams import scores_in

        if isinstance(what, stream.Stream):
            self._read_streams = True
            for score in scores_in(what):
                try:
                    self._items.append(piece_from_stream(score))
                except ReadError as error:
                    self._items.append(Skipped(f"Stream {len(self._items) + 1}", str(error)))
        elif isinstance(what, corpora.Corpus):
            self.add([Path(path) for path in what.getPaths() if Path(path).suffix.lower() in READERS])
        elif isinstance(what, bundles.MetadataBundle):
            self.add([what[place] for place in range(len(what))])
        elif isinstance(what, bundles.MetadataEntry):
            path = music21_corpus() / what.sourcePath
            self._add_file(str(path), _work_name(str(path)), "" if what.number is None else str(what.number))
        else:
            return False
        return True

    def _add_named(self, text: str) -> str:
        whole = Path(text).expanduser()
        name, _, label = (text, "", "") if _exists(whole) or "#" not in text else text.rpartition("#")
        path = Path(name).expanduser()
        corpus, _, part = text.partition(":")
        manifest = manifests().get(corpus.lower())
        # A folder that happens to be called "chorales" is reached as "./chorales".
        if manifest:
            self._add_corpus(manifest, part)
            return text
        if _exists(path) and name:
            if path.is_dir():
                self._add_folder(path)
            else:
                self._add_file(str(path), path.as_posix(), label)
            return str(path.resolve()) + (f"#{label}" if label else "")
        owners = [manifest for manifest in manifests().values() if text.lower() in manifest.collections]
        if len(owners) == 1:
            self._add_corpus(owners[0], text)
        else:
            self._add_work(name, label)
        return text

    def _add_file(self, path: str, name: str, label: str = "") -> None:
        wanted = f"{name}#{label.lstrip('0') or label}"
        self._items.append(_File(path, name, wanted=lambda id: not label or id == wanted))

    def _add_folder(self, folder: Path) -> None:
        files = _scores_under(folder)
        if not files:
            raise ReadError(f"{folder}: the folder holds no file that ends in {', '.join(sorted(READERS))}")
        self._items += [_File(file, file.replace(os.sep, "/").removeprefix("./")) for file in files]

    def _add_work(self, name: str, label: str) -> None:
        wanted = name.replace("\\", "/").lower().strip("/")
        if wanted and not Path(name).is_absolute():
            everything = {file: _in_corpus(file).lower() for file in _scores_under(music21_corpus())}
            files = _distinct_works(everything)
            matches = [file for file in files if f"/{_work_name(file).lower()}".endswith(f"/{wanted}")]
            matches = matches or [file for file, path in everything.items() if path == wanted]
            if len(matches) == 1:
                return self._add_file(matches[0], _work_name(matches[0]), label)
            composer = (f"{wanted}/", f"{wanted}_")
            if matches := matches or [file for file in files if everything[file].startswith(composer)]:
                self._items += [
                    _File(file, _work_name(file), _work_titles().get(_work_name(file), "")) for file in matches
                ]
                return None
        if Path(name).suffix.lower() in READERS:
            raise UnknownSource(f"{name}: no such file")
        close = difflib.get_close_matches(wanted, manifests(), 1)
        advice = f"did you mean {close[0]}?" if close else f"the named corpora are {', '.join(manifests())}"
        raise UnknownSource(f"{name}: no such file, folder, corpus or work in music21's corpus; {advice}")

    def _add_corpus(self, manifest: Manifest, part: str) -> None:
        prefix = f"{manifest.name}:"
        starts = tuple(prefix + start for start in manifest.collections.get(part.lower(), [])) if part else (prefix,)

        def wanted(id: str) -> bool:
            return id.startswith(starts) or (prefix + part).lower() in (id.lower(), id.lower().partition("#")[0])

        before = len(self._items)
        if manifest.works:
            folder = music21_corpus() / manifest.music21
            for name, title in manifest.works.items():
                work = _work_name(file := f"{folder}{os.sep}{name}")
                if part in ("", work, work.rpartition("/")[2]):
                    self._items.append(_File(file, work, title))
        elif manifest.grid:
            [path] = downloaded_files(manifest, self.data_dir)
            rolls = [(prefix + label, piece) for label, piece, _ in read_files([path], manifest.grid)[0] if piece]
            self._items += [replace(piece, id=id, title=id) for id, piece in rolls if wanted(id)]
        else:
            folder = music21_corpus() / manifest.music21
            paths = (
                [*map(Path, _scores_under(folder))] if manifest.music21 else downloaded_files(manifest, self.data_dir)
            )
            self._items += [
                _File(str(path), prefix + path.stem, "", manifest.separator, wanted)
                for path in paths
                if wanted(prefix + path.stem) or part.lower().startswith(path.stem.lower())
            ]
        if len(self._items) == before:
            known = f"; its collections are {', '.join(manifest.collections)}" if manifest.collections else ""
            raise ReadError(f"{manifest.name} has no piece or collection called {part!r}{known}")


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path.exists raises on a name that is too long)


def _named(file: _File, entries: list[Any]) -> list[Piece | Skipped]:
    found: list[Piece | Skipped] = []
    path, stem = os.path.realpath(file.path), Path(file.path).stem
    for place, (label, piece, cause) in enumerate(entries):
        numbered = f"{file.name}{file.separator}{label}"
        id = numbered if len(entries) > 1 else file.name
        if file.wanted(id) or file.wanted(numbered) or (piece is None and len(entries) == 1):
            title = file.title or _work_titles().get(id) or (piece and piece.title) or stem
            found.append(
                replace(piece, id=id, title=title, origin=FileOrigin(path, place)) if piece else Skipped(id, cause)
            )
    return found


def _scores_under(folder: Path) -> list[str]:
    """Hidden files and folders are left out: macOS keeps a ``._`` twin of every file on a shared disk.

    Paths are plain text, since making 100,000 Paths takes a second.
    """
    files, suffixes = [], tuple(READERS)
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        parent = parent.removesuffix(os.sep) + os.sep
        files += [parent + name for name in names if name[0] != "." and name.lower().endswith(suffixes)]
    return sorted(files)


def _distinct_works(files: Iterable[str]) -> list[str]:
    """music21 has a few works in two formats; the MusicXML is taken."""
    return sorted(
        {_work_name(file): file for file in sorted(files, key=lambda file: not file.endswith(".krn"))}.values()
    )


def _in_corpus(path: str) -> str:
    return path.removeprefix(f"{music21_corpus()}{os.sep}").replace(os.sep, "/")


def _work_name(path: str) -> str:
    return _in_corpus(path).rpartition(".")[0]


@cache
def _work_titles() -> dict[str, str]:
    return {
        f"{manifest.music21}/{Path(name).stem}": title
        for manifest in manifests().values()
        for name, title in manifest.works.items()
    }


def chordify(
    source: Source, *, grid: float | None = None, chord_symbols: bool = True, data_dir: PathLike | None = None
) -> Piece:
    """Read one piece, and split its chords into shapes and heights.

    ``grid`` is in quarter notes; by default, the coarsest on which 95% of the notes begin.
    With ``chord_symbols``, a lead sheet's symbols sound as its accompaniment.

    >>> piece = chordify("bach/bwv66.6")
    >>> piece.grid, piece.shapes[0], piece.heights[0]
    (0.5, (0, 7, 16), 57)
    """
    gathering = Gathering(data_dir)
    gathering.add(source)
    pieces, skipped = gathering.result()
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the source"
    if len(pieces) + len(skipped) > 1:
        listed = ", ".join(piece.name for piece in pieces[:12]) + (", …" if len(pieces) > 12 else "")
        raise M21ComposeError(f"{name} holds {len(pieces) + len(skipped)} pieces, and one is needed: {listed}")
    if not pieces:
        raise ReadError(str(skipped[0]) if skipped else f"{name}: there is no such piece")
    piece = pieces[0] if chord_symbols else pieces[0].without_chord_symbols()
    return piece if grid is None else piece.on_grid(grid)
