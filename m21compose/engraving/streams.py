"""A panel as a music21 Score, with its marks as colours, spanners and editorial data."""

from xml.etree import ElementTree

from lxml import etree
from music21 import chord, expressions, note, spanner, stream
from music21.musicxml.xmlToM21 import MusicXMLImporter

from ..notation.written import written
from .annotation import placed_marks
from .figure import Panel


def annotated_stream(panel: Panel, prime: str) -> stream.Score:
    notation = written(panel.piece)
    tree = notation.titled()
    # music21 drops a note's id but keeps its colour, so the id travels as one.
    for element in tree.xpath("part/measure/note[@id]"):
        element.set("color", element.get("id"))
    score = MusicXMLImporter().xmlRootToScore(ElementTree.fromstring(etree.tostring(tree)))
    holders = {}
    for item in score[note.NotRest]:
        for head in item.notes if isinstance(item, chord.Chord) else [item]:
            name, head.style.color = head.style.color, None
            holders[name] = head, item
            head.editorial.regions, head.editorial.differs = [], False
        item.style.color = None
    for one in placed_marks(notation, panel.marks):
        colour = one.marks[0].colour
        heads = sorted(
            (head for head in one.heads.values() if head.id in holders), key=lambda head: (head.measure, head.onset)
        )
        for name, *_ in heads:
            head = holders[name][0]
            head.style.color = head.style.color or colour
            head.editorial.regions += [mark.letter for mark in one.marks]
            head.noteheadParenthesis = head.editorial.differs = head.editorial.differs or name in one.differing
        if heads:
            top = min(head.staff for head in heads)
            line = spanner.Line([holders[head.id][1] for head in heads if head.staff == top])
            line.style.color, line.editorial.regions = colour, [mark.letter for mark in one.marks]
            score.parts[top].insert(0, line)
            label, first = expressions.TextExpression(one.label(prime, False)), line.getFirst()
            label.style.color, label.placement = colour, "above"
            first.activeSite.insert(first.offset, label)
    return score
