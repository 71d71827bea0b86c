"""One HTML file that needs nothing else: scores, plots, and a player."""

import base64
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib import resources
from itertools import count
from typing import Any, NamedTuple

from lxml import etree
from lxml.html import builder as html

from ..notation.musicxml import Element
from .figure import Figure, Options
from .pages import Engraved, engrave
from .plots import plot_bytes

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


class Plot(NamedTuple):
    figure: Any
    caption: str


class View(NamedTuple):
    """One of the figures between which a reader can switch."""

    label: str
    figure: Figure
    plot: Plot | None


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _document(title: str, *body: Element) -> str:
    head = html.HEAD(
        html.META(charset="utf-8"),
        html.META(name="viewport", content="width=device-width, initial-scale=1"),
        html.META({"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        html.TITLE(title),
        html.STYLE(_asset("page.css")),
    )
    page = html.HTML(head, html.BODY(html.E.main(html.H1(title), *body)), lang="en")
    return etree.tostring(page, method="html", encoding="unicode", doctype="<!DOCTYPE html>")


def _plot(plot: Plot | None) -> list[Element]:
    if plot is None:
        return []
    picture = base64.b64encode(plot_bytes(plot.figure, "svg")).decode()
    return [
        html.E.figure(
            html.IMG(src=f"data:image/svg+xml;base64,{picture}", alt=plot.caption), html.E.figcaption(plot.caption)
        )
    ]


def _playable(figure: Figure, engraved: Engraved, prefix: str) -> list[dict[str, Any]]:
    """For each panel, its regions' spans, and rows of a note's onset, duration, pitch, loudness and ids."""
    return [
        {
            "spans": {mark.letter: mark.span for mark in panel.marks} | {"": (0, panel.piece.duration)},
            "notes": [
                [
                    round(onset, 4),
                    round(duration, 4),
                    pitch,
                    0.5 if role else 1,
                    [f"{prefix}{place}-{head.id}" for head in notation.heads.get(row, ())],
                ]
                for row, (onset, duration, pitch, role) in enumerate(
                    panel.piece.notes[["onset", "duration", "pitch", "role"]].tolist()
                )
            ],
        }
        for place, (panel, notation) in enumerate(zip(figure.panels, engraved.notations, strict=True))
    ]


def _play_button(text: str, letter: str, side: str) -> Element:
    return html.BUTTON(text, {"type": "button", "class": "play", "data-region": letter, "data-side": side})


def _prefix(place: int) -> str:
    return f"v{place}p"


def _engraved(place: int, view: View, options: Options) -> Engraved:
    return engrave(replace(view.figure, legend=[]), replace(options, page=None, title=""), prefix=_prefix(place))


def _section(place: int, view: View, engraved: Engraved, plot: list[Element]) -> Element:
    figure = view.figure
    [score] = engraved.pages
    score.set("role", "group")
    rows = []
    for (colour, text), mark in zip(figure.legend, figure.panels[0].marks, strict=True):
        buttons = (
            _play_button(f"▶ {mark.letter}", mark.letter, "a"),
            _play_button(f"▶ {mark.letter}′", mark.letter, "b"),
        )
        rows.append(html.LI(*buttons, html.SPAN(text), style=f"border-color: {colour}"))
    whole = [
        _play_button("▶ Whole piece", "", "a"),
        *[_play_button("▶ Whole of the other", "", "b")] * (len(figure.panels) == 2),
    ]
    return html.E.section(
        {"class": "view", "aria-label": view.label, **({"hidden": "hidden"} if place else {})},
        html.P(figure.summary),
        html.P(*whole, html.BUTTON("■ Stop", {"type": "button", "class": "stop"})),
        html.UL({"class": "regions"}, *rows),
        html.DIV({"class": "score", "tabindex": "0"}, score),
        *plot,
    )


def web_page(title: str, reason: str, views: Sequence[View], standing: Plot | None, options: Options) -> str:
    # The plots are drawn while Verovio's processes work.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        pending = pool.map(partial(_engraved, options=options), count(), views)
        plots, last_plot = [_plot(view.plot) for view in views], _plot(standing)
        scores = list(pending)
    sections = list(map(_section, count(), views, scores, plots))
    panels = [_playable(view.figure, scores[place], _prefix(place)) for place, view in enumerate(views)]
    choices = [html.OPTION(view.label, value=str(place)) for place, view in enumerate(views)]
    return _document(
        options.title or title,
        *([html.P({"class": "reason"}, reason)] if reason else []),
        *([html.P(html.LABEL("Show: ", html.SELECT(*choices, id="views")))] if len(views) > 1 else []),
        *sections,
        *last_plot,
        html.SCRIPT(json.dumps(panels, separators=(",", ":")), type="application/json", id="music"),
        html.SCRIPT(_asset("page.js")),
    )


def index_page(title: str, heading: Sequence[str], rows: Sequence[Sequence[str | tuple[str, str]]]) -> str:
    """A cell is text, or a link's text and address."""

    def cell(content: str | tuple[str, str]) -> Element:
        return html.TD(content if isinstance(content, str) else html.A(content[0], href=content[1]))

    table = html.TABLE(html.TR(*map(html.TH, heading)), *(html.TR(*map(cell, row)) for row in rows))
    return _document(title, html.DIV({"class": "wide"}, table))
