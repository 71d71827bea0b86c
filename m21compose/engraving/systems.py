"""Verovio's SVG cut into systems, each of which can then be placed anywhere.

Styles become attributes and accidentals become Unicode, since drawing programs and PDF converters
apply neither Verovio's style sheet nor its embedded font.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from lxml import etree

from ..notation.musicxml import Element
from ..storage import package_folder
from .svg import HREF, SVG, element, text_width

_G = f"{{{SVG}}}g"
_DESCENDER = 110
_SHAPES = [f"{{{SVG}}}{tag}" for tag in ("path", "rect", "polygon", "polyline", "ellipse")]
_STYLES = {
    **dict.fromkeys(["ending", "fing", "reh", "tempo"], ("font-weight", "bold")),
    **dict.fromkeys(["dir", "dynam", "mNum"], ("font-style", "italic")),
}
_SIGNS = {
    **dict.fromkeys("\ue260\uea64\ued60", "♭"),
    **dict.fromkeys("\ue261\uea65\ued61", "♮"),
    **dict.fromkeys("\ue262\uea66\ued62", "♯"),
    **dict.fromkeys("\ue263\uea67\ued63", "♯♯"),
    **dict.fromkeys("\ue264\uea63\ued64", "♭♭"),
}


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, boxes: list["Box"]) -> "Box":
        left, top, right, bottom = zip(*boxes, strict=True)
        return cls(min(left), min(top), max(right), max(bottom))


@dataclass
class System:
    drawing: Element
    box: Box
    measures: dict[int, Box] = field(default_factory=dict)
    """From barline to barline, and from the top staff to the bottom one."""
    staves: dict[int, Box] = field(default_factory=dict)
    heads: dict[str, tuple[Element, Box]] = field(default_factory=dict)
    """Noteheads and chord symbols, by their ids in the MusicXML."""
    header: float = 0
    """The width of its clef and key signature."""


def _box(group: Element, content: bool = False) -> Box | None:
    for child in group[:2]:
        if child.get("id", "").startswith("cbbox-" if content else "bbox-") and len(child):
            x, y, width, height = (float(child[0].get(name)) for name in ("x", "y", "width", "height"))
            return Box(x, y, x + width, y + height)
    return None


def _kind(group: Element) -> str:
    return group.get("class", "").partition(" ")[0]


def cut_into_systems(pages: list[Element], score: Element) -> list[System]:
    ours = set(score.xpath("part/measure/@id | part/measure/note/@id"))
    symbols: dict[str, list[str]] = defaultdict(list)
    for part in score.iterfind("part"):
        for measure, counted in zip(part, score.find("part"), strict=False):
            symbols[counted.get("id")] += [harmony.get("id") for harmony in measure.iterfind("harmony")]
    groups = [group for page in pages for group in page.iter(_G) if group.get("class") == "system"]
    return [_measured(group, ours, symbols) for group in groups]


def _measured(drawing: Element, ours: set[str], symbols: dict[str, list[str]]) -> System:
    system = System(drawing, Box(0, 0, 0, 0))
    # The system's own box would count Verovio's hidden placeholders.
    extents = [
        box for child in drawing if "placeholder" not in child.get("class", "") and (box := _box(child, content=True))
    ]
    for measure in drawing.iter(_G):
        if _kind(measure) != "measure" or measure.get("id") not in ours:
            continue
        staves = [box for child in measure if child.get("class") == "staff" and (box := _box(child))]
        if not staves:
            continue
        system.measures[int(measure.get("id")[1:])] = frame = Box.around(staves)
        system.staves = system.staves or dict(enumerate(staves))
        harmonies = []
        for group in measure.iter(_G):
            kind = group.get("class")
            if kind == "note" and group.get("id") in ours and (box := _box(group)):
                system.heads[group.get("id")] = group, box
            elif kind == "harm":
                harmonies.append(group)
            elif kind in ("clef", "keySig") and len(system.measures) == 1 and not system.heads and (box := _box(group)):
                system.header = max(system.header, box.right - frame.left)
        # Verovio keeps the order of chord symbols, but not their ids.
        for group, name in zip(harmonies, symbols[measure.get("id")], strict=False):
            boxes = [box for text in group.iter(f"{{{SVG}}}tspan") if (box := _box(text))]
            if name and boxes and len(harmonies) == len(symbols[measure.get("id")]):
                system.heads[name] = group, Box.around(boxes)
    for group in drawing.iter(_G):
        if group.get("class", "").endswith(("text bounding-box", "voltaBracket bounding-box", "ending bounding-box")):
            extents += filter(None, [_box(group.getparent())])
    # Lyrics have no box.
    for text in drawing.iterfind(f".//{_G}[@class='syl']/{{{SVG}}}text"):
        x, y = float(text.get("x", 0)), float(text.get("y", 0))
        extents.append(Box(x, y, x, y + _DESCENDER))
    system.box = Box.around([*extents, *system.measures.values()] or [system.box])
    return system


def tidy(system: System, prefix: str) -> None:
    """Leave a drawing that stands alone, in which only the measures, notes and chord symbols have ids."""
    named = {group: name for name, (group, _) in system.heads.items()}
    for group in list(system.drawing.iter(_G)):
        kind = group.get("class", "")
        if kind.endswith("bounding-box") or "placeholder" in kind or group.get("visibility") == "hidden":
            group.getparent().remove(group)
        elif _kind(group) in _STYLES:
            group.set(*_STYLES[_kind(group)])
        elif kind == "measure":
            named[group] = group.get("id")
    etree.strip_attributes(system.drawing, "id")
    etree.strip_elements(system.drawing, f"{{{SVG}}}title", f"{{{SVG}}}image", f"{{{SVG}}}script")
    etree.strip_tags(system.drawing, f"{{{SVG}}}a")
    for group, name in named.items():
        group.set("id", f"{prefix}{name}")
    for shape in system.drawing.iter(*_SHAPES):
        shape.set("stroke", shape.get("stroke", "currentColor"))
    for use in system.drawing.iter(f"{{{SVG}}}use"):
        use.set(HREF, f"#glyph-{use.get(HREF)[1:5]}")
    for text in list(system.drawing.iter(f"{{{SVG}}}text")):
        _without_music_font(text)


def _without_music_font(text: Element) -> None:
    runs = [run for run in text.iter(f"{{{SVG}}}tspan") if run.text]
    x, gap, usual = float(text.get("x", 0)), 0.0, "405px"
    for run in runs:
        size = float(run.get("font-size", usual).removesuffix("px"))
        signs = "".join(_SIGNS.get(character, character) for character in run.text)
        if "\ue000" <= signs[0] <= "\uf8ff":
            for character in signs:
                if _outline(f"{ord(character):04X}"):
                    use = element("use", transform=f"translate({x:.0f}, {text.get('y', 0)}) scale({size / 1000:g})")
                    use.set(HREF, f"#glyph-{ord(character):04X}")
                    text.addprevious(use)
                    x, gap = (value + text_width(character, size, "Leipzig") for value in (x, gap))
            run.text = ""
            continue
        if signs != run.text:
            run.attrib.pop("font-family", None)
            run.set("font-size", usual)
        if gap:
            run.set("dx", f"{gap:.0f}")
        run.text, usual = signs, run.get("font-size", usual)
        x, gap = x + text_width(signs, float(usual.removesuffix("px"))), 0
    # A PDF converter sets nothing under a text of size 0.
    text.set("font-size", usual)


@cache
def _outline(code: str) -> str:
    """Verovio takes from Bravura what Leipzig lacks. Some glyphs, such as an invisible notehead, are empty."""
    for font in ("Leipzig", "Bravura"):
        if (file := package_folder("verovio") / "data" / font / f"{code}.xml").exists():
            return " ".join(etree.parse(file).xpath("//@d"))
    return ""


def glyph_definitions(page: Element, prefix: str) -> Element:
    """The outlines that a page uses."""
    definitions = element("defs")
    uses = list(page.iter(f"{{{SVG}}}use"))
    for code in sorted({use.get(HREF)[-4:] for use in uses}):
        element("path", definitions, id=f"{prefix}glyph-{code}", transform="scale(1,-1)", d=_outline(code) or "M0 0")
    for use in uses:
        use.set(HREF, f"#{prefix}glyph-{use.get(HREF)[-4:]}")
    return definitions
