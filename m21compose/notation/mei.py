"""MEI for converter21, which skips its shorthands and takes its accidentals at their word."""

import copy
import re
from fractions import Fraction

from lxml import etree
from music21 import chord, key, note, pitch, stream

from ..core import limits
from .musicxml import Element
from .rhythm import dotted

_ID = "{http://www.w3.org/XML/1998/namespace}id"
_MARKS = {"daCapo": "D.C.", "dalSegno": "D.S.", "fine": "Fine", "segno": "Segno", "coda": "Coda"}


def write_out(document: Element) -> None:
    """Replace copies, long rests, repeated bars and beats, and repeat marks by what they stand for."""
    # converter21 refuses other versions, though what it reads is the same from version 3 to 6.
    version = document.get("meiversion", "5")
    document.set("meiversion", "4.0.1" if re.match(r"[1-4]", version) else "5.0")
    named = {element.get(_ID): element for element in document.iter("{*}*") if element.get(_ID)}
    room = _Room()
    for element in document.xpath("//*[@copyof][not(*)]"):
        if (original := named.get(element.get("copyof").lstrip("#"))) is not None:
            element.attrib.update(
                {name: value for name, value in {**original.attrib, **element.attrib}.items() if name != _ID}
            )
            element.extend(room.copies(original))
    for rest in list(document.iter("{*}multiRest")):
        _spread(rest, room)
    earlier: dict[tuple[str, str], list[Element]] = {}
    bar = unit = Fraction(1)
    for element in list(document.iter("{*}scoreDef", "{*}staffDef", "{*}meterSig", "{*}layer")):
        count, own_unit = (element.get(name) or element.get(f"meter.{name}") or "" for name in ("count", "unit"))
        if count.isdigit() and own_unit.isdigit():
            unit = Fraction(1, int(own_unit))
            bar = int(count) * unit
        if etree.QName(element).localname == "layer":
            line = earlier.setdefault((element.getparent().get("n"), element.get("n", "1")), [])
            _repeat_bars(element, line, room)
            _repeat_beats(element, bar, unit, room)
            line.append(element)
    for mark in document.iter("{*}repeatMark"):
        words = " ".join("".join(mark.itertext()).split())
        mark[:], mark.tag = [], mark.tag.replace("repeatMark", "dir")
        mark.text = words if re.search("[A-Za-z]{2}", words) else _MARKS.get(mark.get("func"), words)


class _Room:
    """Copies of copies could make a small file endless."""

    used = 0

    def copies(self, elements: Element) -> list[Element]:
        made = [copy.deepcopy(element) for element in elements]
        for element in made:
            etree.strip_attributes(element, _ID)
            self.used += sum(1 for _ in element.iter())
        limits.refuse_above(self.used, limits.NOTES, "notes when its repeats are written out")
        return made


def _spread(rest: Element, room: _Room) -> None:
    """A rest of several bars, in every staff of its measure, as so many measures."""
    if not rest.tag.endswith("multiRest"):
        return
    measure, count = next(rest.iterancestors("{*}measure")), int(rest.get("num", "1"))
    limits.refuse_above(count, 1000, "bars in one rest")
    for own in list(measure.iter("{*}multiRest")):
        own.tag = own.tag.replace("multiRest", "mRest")
    closing, number = measure.attrib.pop("right", None), measure.get("n", "")
    for place in range(1, count):
        measure.addnext(following := etree.Element(measure.tag))
        following.extend(room.copies(measure.findall("{*}staff")))
        if number.isdigit():
            following.set("n", str(int(number) + place))
        measure = following
    if closing:
        measure.set("right", closing)


def _repeat_bars(layer: Element, earlier: list[Element], room: _Room) -> None:
    """The second bar of a two-bar repeat is left empty."""
    is_empty = not layer.xpath("*[local-name() != 'mSpace']")
    goes_on = is_empty and earlier and earlier[-1].get("type") == "first-of-two"
    back = 2 if goes_on or layer.find("{*}mRpt2") is not None else int(layer.find("{*}mRpt") is not None)
    if 0 < back <= len(earlier):
        layer[:] = room.copies(earlier[-back])
        layer.set("type", "first-of-two" if back == 2 and not goes_on else "repeat")


def _repeat_beats(layer: Element, bar: Fraction, unit: Fraction, room: _Room) -> None:
    for sign in layer.xpath("*[local-name() = 'beatRpt' or local-name() = 'halfmRpt']"):
        wanted = bar / 2 if sign.tag.endswith("halfmRpt") else unit * Fraction(sign.get("beatdef", "1"))
        repeated: list[Element] = []
        for element in sign.itersiblings(preceding=True):
            if sum(map(_length, repeated)) < wanted:
                repeated.insert(0, element)
        layer[layer.index(sign) : layer.index(sign) + 1] = room.copies(repeated)


def _length(element: Element) -> Fraction:
    """In whole notes."""
    if element.get("dur", "").isdigit():
        return dotted(Fraction(1, int(element.get("dur"))), min(int(element.get("dots", "0")), 4))
    return sum(map(_length, element), Fraction()) * Fraction(element.get("numbase", "1")) / int(element.get("num", "1"))


def supply_accidentals(score: stream.Score) -> None:
    """Apply key signatures, and earlier accidentals in the bar or tie, for a file that gives only the printed ones."""
    for part in score.parts:
        signature = key.KeySignature(0)
        tied: dict[tuple[str, int | None], pitch.Accidental | None] = {}
        for measure in part.getElementsByClass(stream.Measure):
            in_bar: dict[tuple[str, int | None], pitch.Accidental] = {}
            for item in measure.flatten():
                signature = item if isinstance(item, key.KeySignature) else signature
                for head in item.notes if isinstance(item, chord.Chord) else [item]:
                    if not isinstance(head, note.Note):
                        continue
                    line = head.step, head.octave
                    held = tied.pop(line, None) if head.tie and head.tie.type != "start" else None
                    if head.pitch.accidental is not None:
                        in_bar[line] = head.pitch.accidental
                    elif implied := held or in_bar.get(line) or signature.accidentalByStep(head.step):
                        head.pitch.accidental = pitch.Accidental(implied.alter)
                        head.pitch.accidental.displayStatus = False
                    tied[line] = head.pitch.accidental
