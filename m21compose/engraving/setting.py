"""Set a figure's panels in systems. Verovio runs twice: to measure the bars, and then with our breaks."""

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from ..notation.musicxml import Element
from ..notation.written import Written
from .breaks import facing_rows, system_starts
from .excerpts import excerpt, shown
from .figure import Figure, Options, Panel
from .systems import System, cut_into_systems
from .toolkit import EngravingError, svg_pages

_VEROVIO = {
    "svgBoundingBoxes": True, "svgContentBoundingBoxes": True, "svgFormatRaw": True, "smuflTextFont": "none",
    "pageHeight": 60_000, "pageMarginLeft": 0, "pageMarginRight": 0, "spacingStaff": 8, "condense": "none",
    "minLastJustification": 0.5, "lyricSize": 4.0, "expandNever": True,
}  # fmt: skip
_MEASURING = {"breaks": "auto", "noJustification": True, "pageWidth": 10_000, "pageHeight": 100}
"""Verovio's time for a page grows with the square of what is on it, so both runs have one system to a page."""
_IN_PROPORTION = {"spacingNonLinear": 1.0, "spacingLinear": 0.045}
"""Widths that follow durations put barline above barline."""
INDENT = 300
"""Room for a brace, and for half of a bar number."""
_EXCERPT_CONTEXT = 0
_SPLIT_PICKUP, _WITH_PICKUP, _WITH_PARTNER, _AFTER_REPEAT = 3.0, -0.15, -0.7, -0.15


@dataclass
class Strip:
    """An unbroken run of one panel's measures."""

    panel: int
    measures: range
    score: Element
    options: dict[str, Any]
    widths: list[float] = field(default_factory=list)
    header: float = 0
    height: float = 0
    starts: list[int] = field(default_factory=list)


class Setting:
    def __init__(self, figure: Figure, notations: list[Written], options: Options) -> None:
        panels, self.gallery, self.notations = figure.panels, figure.gallery, notations
        self.strips: list[Strip] = []
        for place, (panel, written) in enumerate(zip(panels, notations, strict=True)):
            settings = _VEROVIO | (_IN_PROPORTION if options.layout == "stacked" else {})
            if options.transpose and panel.to_match:
                settings |= {"transpose": str(panel.to_match)}
            context = _EXCERPT_CONTEXT if panel.excerpt and options.context is None else options.context
            self.strips += [
                Strip(place, run, excerpt(written.score, run), settings) for run in shown(written, panel.marks, context)
            ]
        self.partners = {
            place: _partner_measures(notations[0], notations[place], panels[place]) for place in range(1, len(panels))
        }
        for strip, systems in zip(self.strips, self._engraved(_MEASURING), strict=True):
            boxes = {index: box for system in systems for index, box in system.measures.items()}
            if set(boxes) != set(strip.measures):
                raise EngravingError("Verovio left out some bars")
            strip.header = max(system.header for system in systems)
            strip.height = max(system.box.bottom - system.box.top for system in systems)
            headers = {min(system.measures): system.header for system in systems if system.measures}
            strip.widths = [boxes[index].right - boxes[index].left - headers.get(index, 0) for index in strip.measures]
            strip.widths[0] += boxes[strip.measures[0]].left

    def _engraved(self, settings: dict[str, Any]) -> list[list[System]]:
        jobs = [(strip.score, strip.options | settings) for strip in self.strips]
        first = sum(strip.panel == 0 for strip in self.strips)
        with ThreadPoolExecutor() as pool:
            results = [
                pages for side in pool.map(svg_pages, filter(None, [jobs[:first], jobs[first:]])) for pages in side
            ]
        return [cut_into_systems(pages, strip.score) for pages, strip in zip(results, self.strips, strict=True)]

    @property
    def widest(self) -> float:
        """The least width in which every bar fits."""
        return max(max(strip.widths) + strip.header for strip in self.strips) + 2 * INDENT

    @property
    def tallest(self) -> float:
        return max(strip.height for strip in self.strips)

    def rows(self, width: float) -> list[list[tuple[Strip, System] | None]]:
        """Each row has a system of the first panel and one of another, or a gap."""
        width -= 2 * INDENT
        for strip in self.strips:
            self._break(strip, width)
        engraved = self._engraved({"breaks": "encoded", "pageWidth": min(max(round(width / 10), 100), 100_000)})
        columns: list[list[tuple[Strip, System]]] = [[], []]
        for strip, systems in zip(self.strips, engraved, strict=True):
            columns[strip.panel > 0] += [(strip, system) for system in systems if system.measures]
        if self.gallery:
            cells = columns[0] + columns[1]
            return [list(cells[place : place + 2]) for place in range(0, len(cells), 2)]
        homes = [
            {(strip.panel, index): row for row, (strip, system) in enumerate(column) for index in system.measures}
            for column in columns
        ]
        shared = Counter(
            (homes[0][0, ours], homes[1][panel, theirs])
            for panel, partners in self.partners.items()
            for ours, theirs in partners.items()
            if (0, ours) in homes[0] and (panel, theirs) in homes[1]
        )
        rows = facing_rows(len(columns[0]), len(columns[1]), shared)
        return [
            [None if place is None else column[place] for place, column in zip(row, columns, strict=True)]
            for row in rows
        ]

    def _break(self, strip: Strip, width: float) -> None:
        written, widths = self.notations[strip.panel], list(strip.widths)
        penalties: dict[int, float] = defaultdict(float)
        for index in set(written.measures[written.piece.bars["lead"] > 0].tolist()):
            penalties[index] += _WITH_PICKUP * (index > 0)
            penalties[index + 1] += _SPLIT_PICKUP
        for index, measure in zip(strip.measures, strip.score.find("part"), strict=False):
            penalties[index + 1] += _AFTER_REPEAT * (measure.find("barline/repeat[@direction='backward']") is not None)
        header = strip.header
        for other in self.strips:
            if strip.panel == 0 and other.panel == 1 and len(self.partners) == 1:
                # A bar takes the room that its partner needs, so that the other side can break where this one does.
                header = max(header, other.header)
                for ours, theirs in self.partners[1].items():
                    if ours in strip.measures and theirs in other.measures:
                        place = strip.measures.index(ours)
                        widths[place] = max(widths[place], other.widths[other.measures.index(theirs)])
            elif strip.panel and other.panel == 0:
                for start in set(other.starts) & set(self.partners[strip.panel]):
                    penalties[self.partners[strip.panel][start]] += _WITH_PARTNER
        places = system_starts(widths, width - header, [penalties[index] for index in strip.measures])
        strip.starts = [strip.measures[place] for place in places]
        for part in strip.score.iterfind("part"):
            for place in places:
                if place < len(part):
                    part[place].insert(0, etree.Element("print", {"new-page": "yes"}))


def _partner_measures(ours: Written, theirs: Written, panel: Panel) -> dict[int, int]:
    """For measures of the first piece, the measure of this panel that most of their notes answer to."""
    votes = Counter(
        (ours.heads[i][0].measure, theirs.heads[j][0].measure)
        for i, j in panel.partners
        if ours.heads.get(i) and theirs.heads.get(j)
    )
    return dict(pair for pair, _ in reversed(votes.most_common()))
