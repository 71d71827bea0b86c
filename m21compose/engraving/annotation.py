"""Draw a panel's regions on one system: shading, a bracket with its letter, coloured notes and rings."""

from dataclasses import dataclass
from typing import Any

from ..notation.musicxml import Element
from ..notation.written import Head, Written
from .excerpts import marked_measures, runs
from .figure import Mark
from .svg import element, text_width
from .systems import Box, System

_LETTER, _LANE, _HOOK, _PAD = 440, 620, 130, 110
_PRIME = "’"
"""Times has no prime in bold italic, where this looks the same."""


@dataclass
class Placed:
    """Marks that lie on the same noteheads, as those of a repeated strain do, and so are drawn as one."""

    marks: list[Mark]
    measures: set[int]
    heads: dict[str, Head]
    differing: set[str]

    def label(self, prime: str, repeated: bool) -> str:
        letters = ", ".join(mark.letter + prime for mark in self.marks)
        times = sorted({mark.time for mark in self.marks})
        if times == [1] and not repeated:
            return letters
        return f"{letters} (pass{'es' * (len(times) > 1)} {', '.join(map(str, times))})"


def placed_marks(written: Written, marks: list[Mark]) -> list[Placed]:
    placed: dict[tuple[str, frozenset[str]], Placed] = {}
    for mark in marks:
        heads = {head.id: head for row in mark.notes for head in written.heads.get(row, ())}
        differing = {head.id for row in mark.differing for head in written.heads.get(row, ())}
        one = placed.setdefault((mark.colour, frozenset(heads)), Placed([], set(), heads, set()))
        one.marks.append(mark)
        one.measures |= marked_measures(written, mark)
        one.differing |= differing
    return list(placed.values())


def _only_one_pass(written: Written, one: Placed) -> bool:
    """Whether the mark lies in a repeated strain, and covers just one of its playings."""
    touched = [bar for mark in one.marks for bar in written.piece.bars_between(*mark.span)]
    repeated = set(written.measures[written.piece.bars["pass"] > 1].tolist()) & set(
        written.measures[written.piece.bars["pass"] == 1].tolist()
    )
    return bool(repeated & one.measures) and len({int(bar["pass"]) for bar in touched}) == 1


def annotate(system: System, written: Written, placed: list[Placed], side: str) -> tuple[Element, float]:
    """The marks, to lie under the system, and the height that their brackets add above it."""
    layer = element("g")
    lanes: list[list[tuple[float, float]]] = []
    shaded: list[Box] = []
    edge = max(box.right for box in system.measures.values())
    for one in placed:
        for run in runs(one.measures & set(system.measures)):
            opens, closes = run.start - 1 not in one.measures, run.stop not in one.measures
            here = [
                (head, *system.heads[name])
                for name, head in one.heads.items()
                if head.measure in run and name in system.heads
            ]
            box = _extent(system, run, here, opens, closes)
            first = run.start == min(one.measures)
            label = one.label(_PRIME * (side == "b"), first and _only_one_pass(written, one))
            label = label if first else f"({label.partition(' (')[0]})"
            colour, letters = one.marks[0].colour, " ".join(mark.letter for mark in one.marks)
            group = element("g", layer, class_="region", data_region=letters, data_side=side)
            tint = (
                0.06
                if any(other.left < box.right - 2 * _PAD and box.left < other.right - 2 * _PAD for other in shaded)
                else 0.13
            )
            shaded.append(box)
            size: dict[str, Any] = {"width": box.right - box.left, "height": box.bottom - box.top}
            element("rect", group, x=box.left, y=box.top, fill=colour, fill_opacity=tint, **size)
            _bracket(group, box, (opens, closes), label, colour, system.box.top, edge, lanes)
            for head, drawing, place in here:
                _mark_head(group, drawing, place, letters, colour, head.id in one.differing)
    return layer, _LANE * len(lanes) + 100 * bool(lanes)


def _extent(system: System, run: range, here: list[tuple[Head, Element, Box]], opens: bool, closes: bool) -> Box:
    frame = Box.around([system.measures[index] for index in run])
    left = frame.left + system.header * (run.start == min(system.measures))
    notes = [box for head, _, box in here if head.id[0] == "n"]
    if not notes:
        return Box(left, frame.top - _PAD, frame.right, frame.bottom + _PAD)
    staves = [system.staves.get(head.staff, frame) for head, _, _ in here]
    ends = Box.around(notes)
    body = Box.around([*staves, *(box for _, _, box in here)])
    return Box(
        ends.left - _PAD if opens else left,
        body.top - _PAD,
        ends.right + 1.6 * _PAD if closes else frame.right,
        body.bottom + _PAD,
    )


def _bracket(
    group: Element, box: Box, hooks: tuple[bool, bool], label: str, colour: str, top: float, edge: float,
    lanes: list[list[tuple[float, float]]],
) -> None:  # fmt: skip
    width = text_width(label, _LETTER, "text/Times-bold-italic")
    start = min(box.left, edge - width)
    taken = (start, max(box.right, start + width + _PAD))
    free = (
        lane
        for lane, spans in enumerate(lanes)
        if all(high <= taken[0] + 1 or taken[1] <= low + 1 for low, high in spans)
    )
    lane = next(free, len(lanes))
    lanes += [[]] * (lane == len(lanes))
    lanes[lane].append(taken)
    y = top - _HOOK - 60 - lane * _LANE
    path = f"M{box.left:.0f} {y + _HOOK * hooks[0]:.0f}V{y:.0f}H{box.right:.0f}v{_HOOK * hooks[1]}"
    element("path", group, d=path, fill="none", stroke=colour, stroke_width=36)
    element(
        "text",
        group,
        label,
        x=start,
        y=y - 110,
        fill=colour,
        font_size=_LETTER,
        font_weight="bold",
        font_style="italic",
    )


def _mark_head(group: Element, drawing: Element, box: Box, letters: str, colour: str, differs: bool) -> None:
    """Notes that agree take the region's colour. Those that differ stay black, in a ring."""
    earlier = drawing.get("data-in", "")
    drawing.set("data-in", f"{earlier} {letters}".strip())
    if differs:
        drawing.set("data-differs", f"{drawing.get('data-differs', '')} {letters}".strip())
        size: dict[str, Any] = {"width": box.right - box.left + 150, "height": box.bottom - box.top + 150}
        element(
            "rect",
            group,
            class_="differs",
            x=box.left - 75,
            y=box.top - 75,
            rx=170,
            fill="white",
            stroke=colour,
            stroke_width=24,
            **size,
        )
    elif not earlier:
        drawing.set("fill", colour)
        drawing.set("color", colour)
        for words in drawing.iterfind("*[@class='verse']"):
            words.attrib.update({"fill": "black", "color": "black"})
