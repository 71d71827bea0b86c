"""SVG pages as files: SVG itself, PNG, and vector PDF. The fonts come with packages that pip installs."""

from functools import cache
from io import BytesIO
from typing import Any

from lxml import etree

from ..notation.musicxml import Element
from .toolkit import package_folder

_MOST_PIXELS = 120_000_000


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


def _inches(page: Element) -> tuple[float, float]:
    width, height = (float(page.get(name).removesuffix("mm")) / 25.4 for name in ("width", "height"))
    return width, height


def png_bytes(page: Element, dpi: float) -> bytes:
    width, height = _inches(page)
    dpi = min(dpi, (_MOST_PIXELS / width / height) ** 0.5)
    # The converter takes 96 pixels to the inch, and then 72 to be the natural resolution.
    return _converter().svg_to_png(svg_text(page), scale=72 / 96, ppi=dpi)


def pdf_bytes(pages: list[Element], title: str) -> bytes:
    from pypdf import PdfWriter

    document = PdfWriter()
    for page in pages:
        document.append(BytesIO(_converter().svg_to_pdf(svg_text(page))))
        document.pages[-1].scale_to(*(72 * inches for inches in _inches(page)))
        document.pages[-1].compress_content_streams()
    document.metadata = {"/Title": title}
    document.write(packed := BytesIO())
    return packed.getvalue()
