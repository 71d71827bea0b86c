"""Humdrum kern: lytk reads plain spines quickly, and converter21 reads the rest."""

import html
import re
from itertools import pairwise

import lytk
from lxml import etree

from ..core import limits
from ..core.errors import ReadError
from .musicxml import Element, parse_xml
from .sheet import Sheet


def kern_lines(text: str) -> list[str]:
    """The records from the start of the spines to their end, without comments."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    start = next((index for index, line in enumerate(lines) if line.startswith("**") and "**kern" in line), None)
    if start is None:
        raise ReadError("it has no **kern spine")
    ends = [index for index, line in enumerate(lines) if set(line.split()) == {"*-"}]
    if not ends:
        raise ReadError("it is cut short: the spines do not end with *-")
    limits.refuse_above(len(lines), 2 * limits.NOTES, "lines")
    music = [re.sub(r"\s*\t\s*", "\t", line) for line in lines[start : ends[0] + 1]]
    # Kern is at sounding pitch already, and lytk would transpose an instrument's part once more.
    music = [re.sub(r"\*ITrd\S+", "*", line) if line.startswith("*") else line for line in music]
    return _bar_sections([line for line in music if not line.startswith("!")])


def title(text: str) -> str:
    """The title, after that of the parent work."""
    records = [re.search(rf"(?m)^\s*!!!{code}(?:@+\w*)?:(.*)", text) for code in ("OPR", "OTL")]
    return ": ".join(html.unescape(found[1].strip()) for found in records if found and found[1].strip())


def _bar_sections(lines: list[str]) -> list[str]:
    """Add a barline before any section that starts in the middle of a bar."""
    barred, bar_is_open = [], False
    for line in lines:
        if bar_is_open and _label(line):
            barred.append("\t".join("=-" for _ in line.split("\t")))
        if _label(line) or line[0] != "*":
            bar_is_open = line[0] not in "=*"
        barred.append(line)
    return barred


def _label(line: str) -> str:
    found = re.match(r"\*>([^\[\t]+)(\t|$)", line)
    return found[1] if found else ""


def is_beyond_lytk(lines: list[str]) -> bool:
    """Whether spines split or join, or one of them has chord symbols."""
    return any(line[0] == "*" and {"*^", "*v", "*x", "*+", "**mxhm"} & set(line.split("\t")) for line in lines)


def kern_to_musicxml(lines: list[str]) -> Element:
    # lytk takes a long (00) and a maxima (000) for a breve, but knows them as multiples of a whole note.
    plain = [line if line[0] in "*=" else re.sub(r"(?<![\d%])0{2,3}(?!\d)", _in_wholes, line) for line in lines]
    score = parse_xml(lytk.to_musicxml(lytk.from_humdrum_string("\n".join(plain) + "\n")), "score-partwise")
    for barline in score.xpath("part/measure[1]/barline[@location = 'left'][not(repeat)]"):
        barline.getparent().remove(barline)
    return score


def _in_wholes(zeros: re.Match[str]) -> str:
    return f"1%{2 ** len(zeros[0])}"


def bracket_endings(score: Element, sheet: Sheet) -> None:
    """Kern shows a first and second ending only as sections called A1 and A2 that follow A."""
    for name, bars in sheet.sections():
        if name[-1].isdigit() and (name[:-1], name) in pairwise(sheet.order):
            _hook(score, bars[0], "left", number=name[-1], type="start")
            _hook(score, bars[-1], "right", number=name[-1], type="stop")


def _hook(score: Element, bar: int, side: str, **ending: str) -> None:
    for measure in score.xpath(f"part/measure[{bar + 1}]"):
        if (barline := measure.find(f"barline[@location='{side}']")) is None:
            barline = etree.Element("barline", location=side)
            measure.insert(0 if side == "left" else len(measure), barline)
        etree.SubElement(barline, "ending", ending)


def follow_expansion_list(sheet: Sheet, lines: list[str]) -> None:
    """Label the sheet's sections, and order them by the default ``*>[A,A,B]``."""
    order = next((found[1] for line in lines if (found := re.match(r"\*>\[([^\]]*)\]", line))), None)
    if order is None:
        return
    labels, bar, bar_is_open = {}, 0, False
    for line in lines:
        if label := _label(line):
            labels[bar] = label
        elif line[0] == "=":
            bar, bar_is_open = bar + bar_is_open, False
        elif line[0] != "*":
            bar_is_open |= any(character.isdigit() for character in line)
    if bar + bar_is_open != len(sheet.bars):
        raise ReadError("the sections of its expansion list cannot be matched to its bars")
    for index, label in labels.items():
        if index < len(sheet.bars):
            sheet.bars[index].section = label
    sheet.order = tuple(name.strip() for name in order.split(","))
    sheet.order_includes_repeats = True
