"""Restore the barlines that ABC transcribers leave out at the ends of lines, as all through Essen."""

from lxml import etree

from .musicxml import Element, metre_in


def restore_barlines(score: Element) -> None:
    """In a single voice, cut a bar that is two or more bars long wherever a note ends on the barline."""
    if len(score.findall("part")) > 1 or score.find("part/measure/backup") is not None:
        return
    full = divisions = 0.0
    for measure in score.findall("part/measure"):
        divisions = float(measure.findtext("attributes/divisions") or divisions)
        if (time := measure.find("attributes/time")) is not None:
            beats, unit = metre_in(time) or (0, 4)
            full = divisions * 4 * beats / (unit or 4)
        length = sum(map(float, measure.xpath("note[not(chord)]/duration/text()")))
        if full and length >= 2 * full:
            _cut(measure, full)


def _cut(measure: Element, full: float) -> None:
    time, current = 0.0, measure
    for child in list(measure):
        if time and time % full == 0 and child.tag != "barline" and child.find("chord") is None:
            current.addnext(current := etree.Element("measure"))
            time = 0
        current.append(child)
        if child.tag == "note" and child.find("chord") is None:
            time += float(child.findtext("duration") or 0)
