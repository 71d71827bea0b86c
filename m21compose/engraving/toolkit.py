"""Verovio, kept at arm's length: a crash or a hang in it is an error here, and threads share no state."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from lxml import etree

from ..core.errors import M21ComposeError
from ..notation.musicxml import Element
from ..storage import package_folder
from .signatures import restate, uneven_changes

_ALWAYS = {"inputFrom": "musicxml", "xmlIdSeed": 1, "header": "none", "footer": "none"}


class EngravingError(M21ComposeError):
    """Verovio gave up on a score."""


def svg_pages(jobs: list[tuple[Element, dict[str, Any]]]) -> list[list[Element]]:
    """For each MusicXML score and its options."""
    mended = [
        (mei_document(score), options | {"inputFrom": "mei"}) if uneven_changes(score) else (score, options)
        for score, options in jobs
    ]
    return _run(mended, mei=False)


def mei_document(score: Element) -> Element:
    [[document]] = _run([(score, {"breaks": "none", "expandNever": True})], mei=True)
    if changes := uneven_changes(score):
        restate(document, changes)
    return document


def _run(jobs: list[tuple[Element, dict[str, Any]]], mei: bool) -> list[list[Element]]:
    texts = [etree.tostring(score, encoding="unicode") for score, _ in jobs]
    orders = [{"score": text, "options": _ALWAYS | job[1], "mei": mei} for text, job in zip(texts, jobs, strict=True)]
    try:
        finished = subprocess.run(
            [sys.executable, "-P", "-S", str(Path(__file__).with_name("verovio_worker.py"))],
            input=json.dumps(orders).encode(),
            capture_output=True,
            check=True,
            timeout=60 + sum(map(len, texts)) / 20_000,
            env=os.environ | {"PYTHONPATH": str(package_folder("verovio").parent)},
        )
        parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
        return [[etree.fromstring(page.encode(), parser) for page in pages] for pages in json.loads(finished.stdout)]
    except (subprocess.SubprocessError, ValueError, etree.XMLSyntaxError) as error:
        raise EngravingError("Verovio could not engrave it") from error
