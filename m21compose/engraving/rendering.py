"""SVG pages as files: SVG itself, PNG, and vector PDF. The fonts come with packages that pip installs."""

import copy
import re
from functools import cache
from io import BytesIO
from typing import Any

from lxml import etree

from ..notation.musicxml import Element
from ..storage import package_folder
from .svg import FONTS, SVG, WIDE, element, text_width

_MOST_PIXELS = 120_000_000
_JAPANESE = "IPAexGothic"


def svg_text(page: Element) -> str:
    etree.cleanup_namespaces(page)
    return etree.tostring(page, encoding="unicode")


@cache
def _converter() -> Any:
    import vl_convert

    # STIX has the widths of Times, by which Verovio measures, and has flats and sharps. IPAex has Japanese.
    vl_convert.register_font_directory(str(package_folder("matplotlib") / "mpl-data" / "fonts" / "ttf"))
    vl_convert.register_font_directory(str(package_folder("matplotlib_fontja") / "fonts"))
    return vl_convert


def _in_our_fonts(page: Element) -> str:
    """The converter sets a whole line in the font of its rarest letter, so each script is set by itself."""
    page = copy.deepcopy(page)
    for text in list(page.iter(f"{{{SVG}}}text", f"{{{SVG}}}tspan")):
        runs = re.split(f"({WIDE}+)", text.text or "")
        size = text.getparent().get("font-size")
        if len(runs) > 1 and text.tag.endswith("tspan"):
            text.set("font-family", _JAPANESE)
        elif len(runs) > 1 and size:
            x, font = (
                float(text.get("x")),
                "text/Times-bold" if text.getparent().get("font-weight") == "bold" else "text/Times",
            )
            for place, run in enumerate(runs):
                part = element(
                    "text",
                    None,
                    run.replace(" ", "\xa0"),
                    x=x,
                    y=text.get("y"),
                    font_family=_JAPANESE if place % 2 else FONTS,
                )
                text.addprevious(part)
                x += text_width(run, float(size), font)
            text.getparent().remove(text)
    return svg_text(page)


def _inches(page: Element) -> tuple[float, float]:
    width, height = (float(page.get(name).removesuffix("mm")) / 25.4 for name in ("width", "height"))
    return width, height


def png_bytes(page: Element, dpi: float) -> bytes:
    width, height = _inches(page)
    dpi = min(dpi, (_MOST_PIXELS / width / height) ** 0.5)
    # The converter takes 96 pixels to the inch, and then 72 to be the natural resolution.
    return _converter().svg_to_png(_in_our_fonts(page), scale=72 / 96, ppi=dpi)


def pdf_bytes(pages: list[Element], title: str) -> bytes:
    from pypdf import PdfWriter

    document = PdfWriter()
    for page in pages:
        document.append(BytesIO(_converter().svg_to_pdf(_in_our_fonts(page))))
        document.pages[-1].scale_to(*(72 * inches for inches in _inches(page)))
        document.pages[-1].compress_content_streams()
    document.metadata = {"/Title": title}
    document.write(packed := BytesIO())
    return packed.getvalue()
