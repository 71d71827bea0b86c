"""The bars of a panel that are shown, cut from its MusicXML."""

import copy

import numpy as np
from lxml import etree

from ..core.notes import EPSILON, bar_at
from ..notation.mending import in_schema_order, opening_attributes
from ..notation.musicxml import Element
from ..notation.written import Written
from .figure import Mark

_UNNAMED_STAVES = 4
"""Up to so many parts, their clefs say enough, and their names would only take room."""


def marked_measures(written: Written, mark: Mark) -> set[int]:
    first, last = bar_at(written.piece.bars, [mark.span[0], max(mark.span[0], mark.span[1] - 3 * EPSILON)])
    # A note may be tied over beyond the region's end.
    tied = {head.measure for row in mark.notes for head in written.heads.get(row, ())}
    return set(written.measures[first : last + 1].tolist()) | tied


def runs(measures: set[int]) -> list[range]:
    """
    >>> runs({1, 2, 3, 7})
    [range(1, 4), range(7, 8)]
    """
    ordered = np.array(sorted(measures))
    return [
        range(run[0], run[-1] + 1) for run in np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1) if len(run)
    ]


def shown(written: Written, marks: list[Mark], context: int | None) -> list[range]:
    """The marked measures and ``context`` more on each side; everything if there is no mark or no context."""
    marked = set().union(*(marked_measures(written, mark) for mark in marks))
    if context is None or not marked:
        return [range(written.length)]
    near = {index + step for index in marked for step in range(-int(context), int(context) + 1)}
    return runs(near & set(range(written.length)))


def excerpt(score: Element, measures: range) -> Element:
    """It opens with the clefs, key and metre that are in force."""
    cut = etree.Element("score-partwise")
    cut.extend(copy.deepcopy(item) for item in score.iterfind("part-list"))
    parts = score.findall("part")
    if len(parts) <= _UNNAMED_STAVES:
        names = [f"{kind}-{name}" for kind in ("part", "group") for name in ("name", "abbreviation")]
        etree.strip_elements(cut, *names, *(f"{name}-display" for name in names))
    for part in parts:
        bars = part.findall("measure")
        kept = [copy.deepcopy(measure) for measure in bars[measures.start : measures.stop]]
        etree.SubElement(cut, "part", part.attrib).extend(kept)
        if kept and measures.start:
            attributes = opening_attributes(kept[0])
            earlier = [item for measure in bars[: measures.start] for item in measure.iterfind("attributes/*")]
            in_force = {(item.tag, item.get("number", "1")): item for item in [*earlier, *attributes]}
            attributes[:] = [copy.deepcopy(item) for item in in_force.values()]
            in_schema_order(attributes)
        _close_endings(kept)
    etree.strip_elements(cut, "frame", "image", "link")
    # Verovio would print a chord symbol's hidden degrees.
    for degree in cut.xpath("part/measure/harmony/degree[@print-object = 'no']"):
        degree.getparent().remove(degree)
    # Words at the end of a bar, such as Fine, belong before its barline.
    for words in cut.xpath("part/measure/direction[preceding-sibling::note][not(following-sibling::note)]//words"):
        words.set("halign", "right")
    # A metronome mark is seldom the composer's, and Verovio sets it into the ornaments of the first bar.
    for direction in cut.xpath("part/measure/direction[.//metronome][not(.//words)]"):
        direction.getparent().remove(direction)
    etree.strip_attributes(cut, "tempo")
    # A system that opens with a pickup still needs a bar number.
    etree.strip_attributes(cut, "implicit")
    return cut


def _close_endings(measures: list[Element]) -> None:
    """Verovio loses the bars of an ending that is never closed, and stumbles on one that was never opened."""
    opened = None
    for measure in measures:
        for ending in measure.findall("barline/ending"):
            if ending.get("type") == "start" and opened is not None:
                _close(measure.getprevious(), opened)
            elif ending.get("type") != "start" and opened is None:
                ending.getparent().remove(ending)
            opened = ending if ending.get("type") == "start" else None
    if opened is not None:
        _close(measures[-1], opened)


def _close(measure: Element, opened: Element) -> None:
    if measure is not None:
        barlines = measure.xpath("barline[not(@location) or @location = 'right']")
        barline = barlines[0] if barlines else etree.SubElement(measure, "barline", location="right")
        etree.SubElement(barline, "ending", number=opened.get("number", "1"), type="discontinue")
        in_schema_order(barline)
