"""The chord staff: a piece's steps as Chords that know their shape and height."""

import numpy as np
from music21 import chord, layout, note, stream

from ..core.grid import step_spans
from ..core.notes import EPSILON, exact
from ..core.piece import Piece
from .notate import notate, notate_staff, titled_score


def chord_score(piece: Piece) -> stream.Score:
    score = titled_score(piece)
    score.insert(0, _chord_staff(piece))
    return score


def labelled_score(piece: Piece) -> stream.Score:
    """The piece as performed, over a chord staff with each shape and height written below it."""
    score, staff = notate(piece), _chord_staff(piece)
    for item in staff[chord.Chord]:
        item.addLyric(".".join(map(str, item.editorial.shape)), applyRaw=True)
        item.addLyric(str(item.editorial.height), applyRaw=True)
    score.insert(0, staff)
    score.insert(0, layout.StaffGroup([staff], symbol="line"))
    return score


def _chord_staff(piece: Piece) -> stream.Part:
    """Steps that only hold the one before are merged with it."""
    notes = piece.notes.copy()
    first, after = step_spans(notes, piece.grid)
    notes["onset"] = exact(first * piece.grid)
    notes["duration"] = exact(np.minimum(after * piece.grid, piece.duration) - notes["onset"])
    notes["voice"] = 0
    staff = notate_staff(notes, piece.bars, "Chords")
    for measure, bar in zip(staff.getElementsByClass(stream.Measure), piece.bars, strict=True):
        for item in list(measure.notes):
            if isinstance(item, note.Note):
                single = chord.Chord([item], duration=item.duration)
                single.beams = item.beams
                measure.replace(item, single)
                item = single
            step = int((bar["onset"] + float(item.offset)) / piece.grid + EPSILON)
            item.editorial.shape, item.editorial.height = piece.shapes[step], piece.heights[step]
    return staff
