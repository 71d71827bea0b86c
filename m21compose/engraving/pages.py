"""A Figure as SVG pages: heading, captions, rows of annotated systems, and the legend."""

import math
from typing import NamedTuple

from ..notation.musicxml import Element
from ..notation.written import Written, written
from .annotation import annotate, placed_marks
from .figure import Figure, Options
from .setting import INDENT, Setting, Strip
from .svg import FONTS, STAFF, element, wrapped
from .systems import System, glyph_definitions, tidy
from .toolkit import EngravingError

_TITLE, _CAPTION, _TEXT = 620, 520, 440
_GUTTER, _ROW_GAP = 700, 520
_MARGINS = {False: 3.0, True: 15.0}
"""Millimetres around a figure, and around a page."""
_WIDTHS = {"side-by-side": 260.0, "stacked": 180.0}


class Block(NamedTuple):
    """Something that no page break may cut, drawn from its top left corner."""

    drawing: Element
    height: float
    baseline: float = 0
    """From its top to its first staff."""


class Engraved(NamedTuple):
    pages: list[Element]
    notations: list[Written]
    """For each panel. Its ids appear in the pages after the prefix, the panel's place and a hyphen."""


def engrave(figure: Figure, options: Options, *, prefix: str = "p", tallest: float = math.inf) -> Engraved:
    """Without a page size there is one page, unless it would be taller than ``tallest`` millimetres."""
    try:
        return _engraved(figure, options, prefix, tallest, own=True)
    except EngravingError:
        # What a file holds besides its notes may be beyond Verovio; our own notation of the notes is plainer.
        try:
            return _engraved(figure, options, prefix, tallest, own=False)
        except EngravingError as error:
            raise EngravingError(f"{' and '.join(panel.piece.id for panel in figure.panels[:2])}: {error}") from error


def _engraved(figure: Figure, options: Options, prefix: str, tallest: float, own: bool) -> Engraved:
    known = {piece: written(piece, own=own) for piece in dict.fromkeys(panel.piece for panel in figure.panels)}
    notations = [known[panel.piece] for panel in figure.panels]
    setting = Setting(figure, notations, options)
    columns = 2 if options.layout == "side-by-side" and len(figure.panels) > 1 else 1
    paper, margin = options.paper, _MARGINS[options.paper is not None]
    width = paper[0] if paper else options.width or _WIDTHS["stacked" if columns == 1 else options.layout]
    inner = min(options.width or width, width - 2 * margin)
    # The staves shrink where the widest bar or the tallest system demands it.
    per_mm = max(STAFF / options.staff, (columns * setting.widest + _GUTTER * (columns - 1)) / inner)
    if paper:
        per_mm = max(per_mm, (3 - columns) * (setting.tallest + 3000) / (paper[1] - 2 * margin))
    sheet = _Sheet(figure, options, notations, prefix, inner * per_mm, columns, per_mm * options.staff / STAFF)
    blocks = [*sheet.heading(), *map(sheet.row, setting.rows(sheet.column)), *sheet.legend()]
    room = ((paper[1] if paper else tallest) - 2 * margin) * per_mm
    pages = []
    for place, chosen in enumerate(_paginated(blocks, room)):
        body = _stacked(chosen)
        height = paper[1] if paper else body.height / per_mm + 2 * margin
        page = element(
            "svg", width=f"{width:g}mm", height=f"{height:.2f}mm", role="img", font_family=FONTS, color="black",
            viewBox=f"0 0 {width * per_mm:.0f} {height * per_mm:.0f}",
        )  # fmt: skip
        element("title", page, options.title or figure.title)
        page.append(glyph_definitions(body.drawing, f"{prefix}{place}-"))
        element("rect", page, width=width * per_mm, height=height * per_mm, fill="white")
        _moved(page, body, (width - inner) / 2 * per_mm, margin * per_mm)
        pages.append(page)
    return Engraved(pages, notations)


def _moved(parent: Element, block: Block, x: float, y: float) -> None:
    element("g", parent, transform=f"translate({x:.0f}, {y:.0f})").append(block.drawing)


def _stacked(blocks: list[Block]) -> Block:
    """Its baseline is that of the last."""
    group, y = element("g"), 0.0
    for block in blocks:
        _moved(group, block, 0, y)
        y += block.height
    return Block(group, y, y - blocks[-1].height + blocks[-1].baseline if blocks else 0)


def _paginated(blocks: list[Block], room: float) -> list[list[Block]]:
    pages: list[list[Block]] = [[]]
    filled = 0.0
    for block in blocks:
        if pages[-1] and filled + block.height > room:
            pages.append([])
            filled = 0
        pages[-1].append(block)
        filled += block.height
    return pages


class _Sheet:
    def __init__(
        self, figure: Figure, options: Options, notations: list[Written], prefix: str, width: float, columns: int,
        enlarged: float
    ) -> None:  # fmt: skip
        self.figure, self.options, self.notations, self.prefix = figure, options, notations, prefix
        self.width, self.columns, self.column = width, columns, (width - _GUTTER * (columns - 1)) / columns
        self.enlarged = enlarged
        """Text keeps its size on paper when the staves shrink."""
        self.placed = [
            placed_marks(notation, panel.marks) for notation, panel in zip(notations, figure.panels, strict=True)
        ]
        self.captioned: set[int] = set()

    def _text(self, text: str, size: float, width: float, kind: str, colour: str | None = None) -> Block:
        size *= self.enlarged
        bold, indent = kind == "title", 1.1 * size * (kind == "legend")
        group = element("g", class_=kind, font_size=size, font_weight="bold" if bold else "normal")
        if colour:
            element("rect", group, y=0.3 * size, width=0.72 * size, height=0.72 * size, fill=colour)
        elif kind == "legend":
            element(
                "rect",
                group,
                y=0.3 * size,
                width=0.72 * size,
                height=0.72 * size,
                rx=size,
                fill="none",
                stroke="black",
                stroke_width=24,
            )
        lines = wrapped(text, size, width - indent, "text/Times-bold" if bold else "text/Times")
        for place, line in enumerate(lines):
            element("text", group, line, x=indent, y=size * (1 + 1.2 * place))
        return Block(group, size * (1.2 * len(lines) + 0.35))

    def heading(self) -> list[Block]:
        title = self.figure.title if self.options.title is None else self.options.title
        texts = [(title, _TITLE, "title"), (self.figure.summary if title else "", _TEXT, "summary")]
        blocks = [self._text(text, size, self.width, kind) for text, size, kind in texts if text]
        return [_stacked([*blocks, Block(element("g"), _ROW_GAP / 2)])] if blocks else []

    def legend(self) -> list[Block]:
        entries = [self._text(text, _TEXT, self.width, "legend", colour) for colour, text in self.figure.legend]
        if any(mark.differing for panel in self.figure.panels for mark in panel.marks):
            entries.append(self._text(f"Ringed: {self.figure.ringed}", _TEXT, self.width, "legend"))
        return entries

    def _caption(self, strip: Strip, system: System) -> Block:
        panel, text = self.figure.panels[strip.panel], ""
        if strip.panel not in self.captioned:
            moved = self.options.transpose and panel.to_match
            text = panel.caption + (f", transposed by {panel.to_match:+} semitones".replace("-", "−") if moved else "")
        elif min(system.measures) == strip.measures[0]:
            text = "[…]"
        self.captioned.add(strip.panel)
        return (
            self._text(text, _TEXT if self.figure.gallery else _CAPTION, self.column, "caption")
            if text
            else Block(element("g"), 0)
        )

    def _system(self, strip: Strip, system: System) -> Block:
        side = "b" if strip.panel and not self.figure.gallery else "a"
        marks, above = annotate(system, self.notations[strip.panel], self.placed[strip.panel], side)
        tidy(system, f"{self.prefix}{strip.panel}-")
        box = system.box
        left = min(box.left, -INDENT)
        # Words may overhang the last barline.
        fit = min(self.column / (box.right - left), 1)
        group = element(
            "g", class_=f"side-{side}", transform=f"scale({fit:.4f}) translate({-left:.0f}, {above - box.top:.0f})"
        )
        group.extend([marks, system.drawing])
        staff = min(frame.top for frame in system.measures.values())
        return Block(group, fit * (above + box.bottom - box.top) + _ROW_GAP, fit * (above + staff - box.top))

    def row(self, cells: list[tuple[Strip, System] | None]) -> Block:
        sides = [(place, self._caption(*cell), self._system(*cell)) for place, cell in enumerate(cells) if cell]
        if self.columns == 1:
            return _stacked(
                [*(block for _, *blocks in sides for block in blocks), Block(element("g"), _ROW_GAP * (len(sides) - 1))]
            )
        group = element("g")
        baseline = max(caption.height + system.baseline for _, caption, system in sides)
        for place, caption, system in sides:
            _moved(group, caption, place * (self.column + _GUTTER), 0)
            _moved(group, system, place * (self.column + _GUTTER), baseline - system.baseline)
        return Block(group, max(baseline - system.baseline + system.height for _, _, system in sides))
