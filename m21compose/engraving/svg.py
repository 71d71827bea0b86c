"""SVG elements, and text set in Times. Lengths are in Verovio's units: 180 from one staff line to the next."""

import re
from functools import cache
from typing import Any

from lxml import etree

from ..notation.musicxml import Element
from ..storage import package_folder

SVG = "http://www.w3.org/2000/svg"
XLINK = "http://www.w3.org/1999/xlink"
HREF = f"{{{XLINK}}}href"
FONTS = "Times, 'Times New Roman', STIXGeneral, 'Liberation Serif', serif"
STAFF = 720
WIDE = r"[\u2e80-\uffef]"
_WORDS = re.compile(r"[^\s\u2e80-\uffff]{1,20}\s*|\S\s*")


def element(tag: str, parent: Element = None, text: str | None = None, **attributes: Any) -> Element:
    """``class_`` and ``font_size`` stand for class and font-size."""
    named = {
        name.rstrip("_").replace("_", "-"): f"{value:.6g}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    made = etree.Element(f"{{{SVG}}}{tag}", named, nsmap={None: SVG, "xlink": XLINK})
    made.text = text
    if parent is not None:
        parent.append(made)
    return made


@cache
def _advances(font: str) -> dict[str, float]:
    metrics = etree.parse(package_folder("verovio") / "data" / f"{font}.xml").getroot()
    em = float(metrics.get("units-per-em"))
    return {
        chr(int(glyph.get("c"), 16)): float(glyph.get("h-a-x") or glyph.get("w")) / em for glyph in metrics.iter("g")
    }


def text_width(text: str, size: float, font: str = "text/Times") -> float:
    advances = _advances(font)
    return size * sum(advances.get(character, 1.0 if character > "\u2e80" else 0.62) for character in text)


def wrapped(text: str, size: float, width: float, font: str = "text/Times") -> list[str]:
    """Japanese and Chinese break between any two characters, and so does a very long word."""
    lines = [""]
    for word in _WORDS.findall(text):
        if lines[-1] and text_width(lines[-1] + word.rstrip(), size, font) > 0.97 * width:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]
