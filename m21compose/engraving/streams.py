"""A panel as a music21 Score, with its marks as colours, spanners and editorial data."""

from lxml import etree
from music21 import chord, expressions, note, spanner, stream
from music21.musicxml.xmlToM21 import MusicXMLImporter

from ..notation.written import written
from .annotation import placed_marks
from .figure import Panel


def annotated_stream(panel: Panel, prime: str) -> stream.Score:
    from xml.etree import ElementTree

    notation = written(panel.piece)
    score = MusicXMLImporter().xmlRootToScore(ElementTree.fromstring(etree.tostring(notation.titled())))
    holders = {
        head.id: (head, item)
        for item in score[note.NotRest]
        for head in (item.notes if isinstance(item, chord.Chord) else [item])
    }
    for one in placed_marks(notation, panel.marks):
        colour = one.marks[0].colour
        found = [holders[head.id] for head in sorted(one.heads.values(), key=lambda head: (head.measure, head.onset)) if head.id in holders]
        for head, _ in found:
            head.style.color = head.style.color or colour
            head.editorial.regions = [*head.editorial.get("regions", []), *(mark.letter for mark in one.marks)]
            head.noteheadParenthesis = head.editorial.differs = head.editorial.get("differs", False) or head.id in one.differing
        if found:
            top = min(one.heads[head.id].staff for head, _ in found)
            line = spanner.Line(list(dict.fromkeys(item for head, item in found if one.heads[head.id].staff == top)))
            line.style.color, line.editorial.regions = colour, [mark.letter for mark in one.marks]
            score.parts[top].insert(0, line)
            label, first = expressions.TextExpression(one.label(prime, False)), line.getFirst()
            label.style.color, label.placement = colour, "above"
            first.activeSite.insert(first.offset, label)
    return score
