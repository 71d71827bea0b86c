"""The identity of a model's teachers. A verdict means nothing unless it is reached against these very pieces."""

from typing import NamedTuple

from ..core.errors import M21ComposeError
from ..core.wording import counted
from ..corpus.collection import Corpus
from ..corpus.loading import load_corpus
from ..storage import PathLike


class Teachers(NamedTuple):
    name: str
    sources: list[str]
    grid: float
    chord_symbols: bool
    ids: list[str]
    checksums: list[str]

    @classmethod
    def of(cls, corpus: Corpus) -> "Teachers":
        ids = [piece.id for piece in corpus]
        return cls(corpus.name, list(corpus.sources), corpus.grid, corpus.chord_symbols, ids, corpus.checksums)

    def among(self, corpus: Corpus) -> Corpus:
        """The corpus on the teachers' settings, if it holds them all."""
        corpus = load_corpus(corpus, grid=self.grid, chord_symbols=self.chord_symbols)
        present = set(corpus.checksums)
        missing = [id for id, checksum in zip(self.ids, self.checksums, strict=True) if checksum not in present]
        if missing:
            raise M21ComposeError(
                f"{corpus.name} lacks {len(missing):,} of the model's {counted(len(self.ids), 'teacher')}, such as "
                f"{missing[0]}; they were read from {self.name}, and may have changed since"
            )
        return corpus

    def find(self, data_dir: PathLike | None = None) -> Corpus:
        advice = "give them as teachers= (--corpus on the command line)"
        if not self.sources:
            raise M21ComposeError(f"the model's teachers were not read from files, so they cannot be found: {advice}")
        try:
            found = self.among(load_corpus(self.sources, data_dir=data_dir))
        except M21ComposeError as error:
            raise M21ComposeError(f"the model's teachers cannot be found ({error}): {advice}") from error
        wanted = set(self.checksums)
        pieces = [piece for piece in found if piece.checksum in wanted]
        return Corpus(pieces, self.grid, name=self.name, chord_symbols=self.chord_symbols, sources=self.sources)
