import copy
import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from music21 import chord, corpus, harmony, note
from tunes import JIG, JIG_FIELDS, plain

import m21compose as mc

rolls = st.lists(st.sets(st.integers(0, 87), max_size=5), min_size=1, max_size=20).map(
    lambda steps: np.array([[key in step for key in range(88)] for step in steps], np.uint8)
)


@given(rolls)
def test_roll_and_shapes_lose_nothing(roll):
    piece = mc.Piece.from_roll(roll, grid=0.5)
    chords = [np.flatnonzero(step) + 21 for step in roll]
    assert piece.heights == tuple(pitches[0] if len(pitches) else None for pitches in chords)
    assert piece.shapes == tuple(tuple(pitches - pitches[:1].sum()) for pitches in chords)
    assert np.array_equal(mc.Piece.from_shapes(piece.shapes, piece.heights).to_roll(), roll)


def test_attacks_survive_the_roll(abc):
    piece = mc.chordify(abc("C C C2|"))
    again = mc.Piece.from_roll(piece.to_roll(), piece.grid, attacks=piece.to_roll(attacks=True))
    assert plain(again) == [(0, 1, 60), (1, 1, 60), (2, 2, 60)]


def test_steps_agree_with_music21s_chordify():
    score = corpus.parse("bwv66.6")
    piece = mc.chordify(score)
    for item in score.chordify().flatten().notes:
        step = int(item.offset / piece.grid)
        assert {piece.heights[step] + tone for tone in piece.shapes[step]} == {pitch.midi for pitch in item.pitches}


def test_the_callers_stream_is_unchanged():
    score = corpus.parse("bwv244.44")

    def contents(stream):
        return [(repr(item), item.offset) for item in stream.recurse().notesAndRests]

    before = contents(copy.deepcopy(score))
    mc.compare(score, score).to_streams()
    assert contents(score) == before


def test_a_step_leads_back_through_repeats(abc):
    piece = mc.chordify(abc("G|:c2 e|[1 d3:|[2 g3|]", metre="3/4"))
    assert [piece.step(step)[1:4] for step in (0, 3, 9, 10)] == [(0, 3, 1), (1, 3, 1), (1, 3, 2), (3, 1, 1)]
    assert piece.step(9).notes[["pitch", "bar", "offset", "pass"]].tolist() == [(76, 1, 2, 2)]


def test_a_piece_cannot_be_changed():
    piece = mc.chordify("bach/bwv66.6")
    with pytest.raises(ValueError, match="read-only"):
        piece.notes["pitch"][0] = 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        piece.title = "other"


def test_chord_symbols_sound_until_the_next(abc):
    path = abc('"C"e2 g2|e2 "G7/b"d2|')
    assert mc.chordify(path).shapes == ((0, 4, 7, 28), (0, 4, 7, 31), (0, 4, 7, 28), (0, 3, 6, 8, 27))
    assert set(mc.chordify(path, chord_symbols=False).shapes) == {(0,)}


@pytest.mark.parametrize("body", [JIG, "(3CDE F3/2G/ A2-|A/B/ ^c3|", "V:1\nc4|d2 e2|\nV:2\nC E G2-|G4|"])
def test_to_stream_holds_the_same_notes(abc, body):
    piece = mc.chordify(abc(body, **(JIG_FIELDS if body is JIG else {})))
    stream = piece.to_stream()
    assert plain(mc.chordify(stream)) == plain(piece)
    assert len(stream[harmony.ChordSymbol]) > 0 if body is JIG else len(stream[note.Note]) > 0


def test_the_chord_staff_carries_shape_and_height():
    piece = mc.chordify("bach/bwv66.6")
    chords = piece.to_stream(chords=True)[chord.Chord]
    assert (chords[0].editorial.shape, chords[0].editorial.height) == ((0, 7, 16), 57)
    for item in chords:
        assert sorted(pitch.midi for pitch in item.pitches) == [
            item.editorial.height + tone for tone in item.editorial.shape
        ]


@pytest.mark.parametrize(
    ("body", "grid"), [("C D E F|", 1), ("C/4D/4E/4F/4 G3|", 0.25), ("(3C/D/E/ (3F/G/A/ B2|", 1 / 3)]
)
def test_the_default_grid_is_the_coarsest_that_fits(abc, body, grid):
    assert mc.chordify(abc(body)).grid == pytest.approx(grid)


def test_notes_stay_exact_on_a_coarse_grid(abc):
    piece = mc.chordify(abc("C/4D/4E/2 F3|"), grid=1)
    assert piece.shapes[0] == (0, 2, 4)
    assert plain(piece)[:2] == [(0, 0.25, 60), (0.25, 0.25, 62)]
