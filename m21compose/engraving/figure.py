"""What a figure shows, and the choices of how to lay it out. Nothing here is drawn yet."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.errors import M21ComposeError, number
from ..core.piece import Piece
from ..core.wording import printable

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#332288", "#997700")
"""Four of Okabe and Ito's and two of Paul Tol's, all chosen for colour-blind readers."""
PAGES = {"a4": (210, 297), "a3": (297, 420), "a5": (148, 210), "letter": (215.9, 279.4)}
LAYOUTS = ("side-by-side", "stacked")
FIGURES = (".svg", ".png", ".pdf")


class Mark(NamedTuple):
    """One side of a region. Notes are rows of the piece's ``notes``."""

    letter: str
    colour: str
    span: tuple[float, float]
    notes: tuple[int, ...]
    differing: tuple[int, ...]
    time: int
    """The pass on which it starts."""


@dataclass
class Panel:
    """One piece under its caption."""

    piece: Piece
    caption: str
    marks: list[Mark] = field(default_factory=list)
    partners: list[tuple[int, int]] = field(default_factory=list)
    """Pairs of a note of the figure's first piece and a note of this one."""
    excerpt: bool = False
    """Whether to show only the marked bars, whatever the options."""
    to_match: int = 0
    """The semitones that bring it to the first piece's pitch."""


@dataclass
class Figure:
    """The first panel faces all the others."""

    title: str
    summary: str
    panels: list[Panel]
    legend: list[tuple[str | None, str]] = field(default_factory=list)
    """Colours and their texts."""
    gallery: bool = False
    """Whether the panels are rather equals, set two to a row."""
    ringed: str = "differs from the other side"


@dataclass(frozen=True)
class Options:
    """The keywords of ``write``, with lengths in millimetres."""

    layout: str = "side-by-side"
    page: str | None = None
    width: float | None = None
    staff: float = 5.0
    context: int | None = None
    transpose: bool = False
    title: str | None = None
    dpi: float = 200

    def __post_init__(self) -> None:
        if self.title is not None:
            object.__setattr__(self, "title", printable(str(self.title)))
        if self.layout not in LAYOUTS:
            raise M21ComposeError(f"layout must be one of {', '.join(LAYOUTS)}, not {self.layout!r}")
        if self.page is not None and str(self.page).lower().removesuffix("-landscape") not in PAGES:
            raise M21ComposeError(f"page must be one of {', '.join(PAGES)}, or one with -landscape, not {self.page!r}")
        for name, low, high in (("width", 50, 2000), ("staff", 2, 20), ("context", 0, 1000), ("dpi", 30, 1200)):
            if getattr(self, name) is not None or name in ("staff", "dpi"):
                number(name, getattr(self, name), low, high)

    @property
    def paper(self) -> tuple[float, float] | None:
        if self.page is None:
            return None
        name = self.page.lower()
        width, height = PAGES[name.removesuffix("-landscape")]
        return (height, width) if name.endswith("-landscape") else (width, height)
