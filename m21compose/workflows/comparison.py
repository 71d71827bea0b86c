"""``compare``: two pieces, their measures and their regions."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

from ..core.grid import common_grid
from ..core.piece import Piece
from ..core.wording import letter
from ..corpus.sources import Source, chordify
from ..engraving.figure import Figure
from ..similarity.lines import checked_view
from ..similarity.pair import Similarity, checked_measure, find_regions
from ..similarity.regions import Region
from ..similarity.thesis import BAND, place_in_band
from ..storage import PathLike
from .figures import comparison_figure, region_text
from .writing import Listed, Writable


class Comparison(Writable):
    """Pieces ``a`` and ``b`` on one grid. ``similarity`` maps each measure's name to its value."""

    def __init__(self, a: Piece, b: Piece, *, measure: str = "alignment", view: str = "auto", first_note: bool = False) -> None:
        self.a, self.b = a, b
        self.measure, self.view = checked_measure(measure), checked_view(view)
        self.similarity = Similarity(a, b, view, first_note)

    @cached_property
    def regions(self) -> list[Region]:
        return find_regions(self.a, self.b, self.measure, self.view)

    @cached_property
    def holders(self) -> list[int | None]:
        """For each region, how many pieces of a corpus have it, where the comparison comes from a report."""
        return [None] * len(self.regions)

    @cached_property
    def caveat(self) -> str:
        return "" if self.regions else "No passage is alike beyond chance."

    @property
    def piece(self) -> Piece:
        """The piece that ``a`` is compared with, as in a Match."""
        return self.b

    @property
    def value(self) -> float:
        return self.similarity[self.measure]

    @property
    def band(self) -> str:
        """Whether D is "below", "inside" or "above" the band that the thesis accepts."""
        return place_in_band(self.similarity["D"])

    def __repr__(self) -> str:
        return f"<Comparison {self.a.id} with {self.b.id}: {self.measure} {self.value:.2f}>"

    def __str__(self) -> str:
        return "\n".join([f"A: {self.a.name}", f"B: {self.b.name}", *self.details("A", "B")])

    def details(self, name_a: str, name_b: str) -> list[str]:
        measures = ", ".join(f"{name} {value:.2f}" for name, value in self.similarity.items())
        return [
            f"Similarity: {measures}",
            f"D is {self.band} the thesis's band of {BAND[0]} to {BAND[1]}.",
            f"Aligned regions ({name_a} / {name_b}):" if self.regions else "No aligned region.",
            *(f"  {letter(place)}: {region_text(region)}" for place, region in enumerate(self.regions)),
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "a": {"id": self.a.id, "title": self.a.title},
            "b": {"id": self.b.id, "title": self.b.title},
            "grid": self.a.grid,
            "measure": self.measure,
            "view": self.view,
            "similarity": dict(self.similarity),
            "band": self.band,
            "regions": [{"letter": letter(place), **asdict(region)} for place, region in enumerate(self.regions)],
        }

    def listed(self) -> list[Listed]:
        return [(self.a, self.b, *entry) for entry in zip(self.regions, self.holders, strict=True)]

    def figure(self) -> Figure:
        return comparison_figure(self)


def compare(
    a: Source,
    b: Source,
    *,
    measure: str = "alignment",
    view: str = "auto",
    first_note: bool = False,
    grid: float | None = None,
    chord_symbols: bool = True,
    data_dir: PathLike | None = None,
) -> Comparison:
    """Measure two pieces against each other, and find the regions that correspond.

    ``view`` is "auto" (the melody, with the harmony where both have one), "melody", "bass", "texture"
    or "rhythm". With one of the thesis's measures, regions come from its Smith-Waterman alignment.
    ``first_note`` makes those measures use the first-note rule instead of the best transposition.

    >>> pair = compare("bach/bwv244.54", "bach/bwv244.44")
    >>> pair.regions[0].transposition
    -3
    """
    first, second = (chordify(source, grid=grid, chord_symbols=chord_symbols, data_dir=data_dir) for source in (a, b))
    grid = common_grid(first.grid, second.grid)
    return Comparison(first.on_grid(grid), second.on_grid(grid), measure=measure, view=view, first_note=first_note)
