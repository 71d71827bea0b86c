"""A Figure as one score that editors open: every panel's parts, one above the other, with the same marks."""

import copy
from typing import Any

from lxml import etree

from ..notation.mending import add, child_of, in_schema_order
from ..notation.musicxml import Element, metre_in
from ..notation.written import Written, written
from .annotation import Placed, placed_marks
from .figure import Figure
from .signatures import MEI
from .toolkit import EngravingError, mei_document


def _merged(figure: Figure) -> list[tuple[Written, list[Placed]]]:
    """A source that lends several passages appears once."""
    marks: dict[Any, list[Any]] = {}
    for place, panel in enumerate(figure.panels):
        marks.setdefault((place > 0, panel.piece), []).extend(panel.marks)
    notations = [written(piece) for _, piece in marks]
    return [(notation, placed_marks(notation, own)) for notation, own in zip(notations, marks.values(), strict=True)]


def combined_musicxml(figure: Figure) -> Element:
    return _combined(figure, _merged(figure))


def _combined(figure: Figure, sides: list[tuple[Written, list[Placed]]]) -> Element:
    score = etree.Element("score-partwise")
    add(add(score, "work"), "work-title", figure.title)
    notes = add(add(score, "identification"), "miscellaneous")
    for name, text in [("summary", figure.summary), *(("region", text) for _, text in figure.legend)]:
        add(notes, "miscellaneous-field", text, name=name)
    listed = add(score, "part-list")
    pickups = [bool(notation.piece.bars["lead"][0]) for notation, _ in sides]
    delays = [any(pickups) and not own for own in pickups]
    length = max(notation.length + delay for (notation, _), delay in zip(sides, delays, strict=True))
    for place, (notation, placed) in enumerate(sides):
        own = copy.deepcopy(notation.score)
        elements = {item.get("id"): item for item in own.xpath("part/measure/*[@id]")}
        for number, one in enumerate(placed):
            _mark(one, elements, "′" * bool(place), number % 16 + 1)
        for item in own.xpath("//*[@id]"):
            item.set("id", f"p{place}-{item.get('id')}")
        parts = own.findall("part")
        _caption(parts[0][0], notation.piece.name)
        group = add(listed, "part-group", type="start", number="1")
        add(group, "group-symbol", "bracket")
        for entry in own.iterfind("part-list/score-part"):
            listed.append(entry)
            name = entry.find("part-name")
            if name is None:
                entry.insert(0, name := etree.Element("part-name"))
            name.text = f"{'AB'[place > 0]}{place if len(sides) > 2 and place else ''} {name.text or ''}".strip()
        add(listed, "part-group", type="stop", number="1")
        for part in parts:
            _pad(part, float(sides[pickups.index(True)][0].piece.bars["length"][0]) if delays[place] else 0, length)
        score.extend(parts)
    return score


def _direction(before: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
    direction = etree.Element("direction", placement="above")
    add(add(direction, "direction-type"), tag, text, **attributes)
    while before.find("chord") is not None:
        before = before.getprevious()
    before.addprevious(direction)
    return direction


def _caption(measure: Element, text: str) -> None:
    if (first := measure.find("note")) is not None:
        _direction(first, "words", text, font_weight="bold")


def _mark(one: Placed, elements: dict[str, Element], prime: str, number: int) -> None:
    """Notes that differ are coloured like the rest, and stand in parentheses."""
    colour = one.marks[0].colour
    for name in one.heads:
        item = elements[name]
        item.set("color", item.get("color", colour))
        if item.tag == "note":
            head = child_of(item, "notehead")
            head.text = head.text or "normal"
            head.set("color", item.get("color"))
            if name in one.differing:
                head.set("parentheses", "yes")
            in_schema_order(item)
    notes = [head for head in one.heads.values() if head.id[0] == "n"]
    top = sorted(
        (head for head in notes if head.staff == min(other.staff for other in notes[:64])),
        key=lambda head: (head.measure, int(head.id[1:])),
    )
    if top:
        first, last = elements[top[0].id], elements[top[-1].id]
        _direction(first, "words", one.label(prime, False), color=colour, font_weight="bold", font_style="italic")
        hook = {"number": str(number), "line_end": "down", "color": colour}
        _direction(first, "bracket", type="start", line_type="solid", **hook)
        closing = _direction(last, "bracket", type="stop", **hook)
        while last.getnext() is not None and last.getnext().find("chord") is not None:
            last = last.getnext()
        last.addnext(closing)


def _pad(part: Element, pickup: float, length: int) -> None:
    """Hidden rests bring a part to the others' downbeat and to their last bar."""

    def rest(quarters: float, number: str) -> Element:
        measure = etree.Element("measure", number=number, implicit="yes")
        note = add(measure, "note", print_object="no")
        add(note, "rest", measure="yes")
        add(note, "duration", f"{quarters * divisions:.10g}")
        return measure

    if pickup:
        divisions = float(part.findtext("measure/attributes/divisions") or 1)
        part.insert(0, rest(pickup, "0"))
        part[0][:0] = part[1].xpath("attributes[not(preceding-sibling::note)]")
    divisions = float(["1", *part.xpath("measure/attributes/divisions/text()")][-1])
    beats, unit = metre_in([None, *part.iterfind("measure/attributes/time")][-1]) or (4, 4)
    full = 4 * beats / unit
    part.extend([rest(full, f"X{place}") for place in range(len(part), length)])


def combined_mei(figure: Figure) -> bytes:
    """Each side of a region is an <annot> that lists its notes."""
    sides = _merged(figure)
    try:
        document = mei_document(_combined(figure, sides))
    except EngravingError as error:
        raise EngravingError(f"{figure.panels[0].piece.id}: {error}") from error
    notes = {note.get("{http://www.w3.org/XML/1998/namespace}id"): note for note in document.iter(f"{MEI}note")}
    texts = {text.partition(":")[0]: text for _, text in figure.legend}
    for place, (_, placed) in enumerate(sides):
        for one in placed:
            heads = sorted(one.heads.values(), key=lambda head: (head.measure, head.onset))
            names = [name for head in heads if (name := f"p{place}-{head.id}") in notes]
            for mark in one.marks if names else ():
                measure = next(notes[names[0]].iterancestors(f"{MEI}measure"))
                listed = " ".join(f"#{name}" for name in names)
                add(
                    measure,
                    f"{MEI}annot",
                    texts.get(mark.letter),
                    type="region",
                    label=mark.letter + "′" * bool(place),
                    plist=listed,
                )
    for stamp in document.iter(f"{MEI}date", f"{MEI}application"):
        stamp.attrib.pop("isodate", None)
    return etree.tostring(document, xml_declaration=True, encoding="UTF-8")
