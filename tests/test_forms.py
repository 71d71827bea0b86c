"""What the composers learn of voices, forms and spelling, and what they make of it."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import m21compose as mc
from m21compose.composers import sampling
from m21compose.composers.cells import REST
from m21compose.composers.forms import example_of
from m21compose.composers.ornaments import in_false_relation
from m21compose.composers.planner import Planner
from m21compose.composers.request import Request
from m21compose.composers.resizing import resized, written_out
from m21compose.composers.returns import EXACT, IMITATION
from m21compose.composers.spelling import spelt
from m21compose.composers.style import Style, examples_of, is_modal
from m21compose.composers.templates import CORRECTED

CANON = "V:1\nD E F A|G F E D|A B c A|G F D2|\nV:2\nz4|A,, B,, C, E,|D, C, B,, A,,|G,, A,, D,2|"


def test_a_bar_form_is_learnt(chorales):
    form = example_of(chorales["bwv347"]).form
    assert (form.repeats, form.pickup, form.length) == ([(0, 32)], 2, 104)
    assert [cadence.end for cadence in form.cadences] == [16, 32, 48, 64, 80, 104]
    assert written_out(form).length == len(chorales["bwv347"])


def test_a_phrase_that_returns_is_found(abc):
    form = example_of(mc.chordify(abc("C D E G|A G F D|C D E G|A G E C|]"))).form
    assert [one[2:6] for one in form.returns if one.kind == EXACT] == [(8, 14, 0, 8)]


def test_an_entry_in_imitation_is_found(abc):
    form = example_of(mc.chordify(abc(CANON))).form
    [entry] = [one for one in form.returns if one.kind == IMITATION]
    assert (entry.voice, entry.start, entry.source, entry.lag, entry.shift) == (1, 4, 0, 4, -10)
    assert form.rests == [(1, 0, 4)]


@given(st.integers(0, 349), st.integers(1, 70), st.integers(0, 99))
def test_a_form_fits_any_length(chorales, place, bars, seed):
    if example := example_of(chorales[place]):
        bar = example.form.bar_steps(0.5)
        form = resized(example.form, bars, bar, np.random.default_rng(seed))
        edges = [edge for cadence in form.cadences for edge in cadence[:2]]
        assert edges == sorted(edges)
        assert edges[-1] == form.length == bars * bar
        assert all(0 < one.lag <= one.start < one.end <= form.length for one in form.returns)


@pytest.mark.parametrize(
    ("body", "estimate"),
    [("G B d B|c B B d|B B c d|B4|]", "B minor"), ("G A _B G|d d _e d|G =F G d|G4|]", "G major")],
)
def test_a_teacher_whose_key_is_misjudged_gives_no_outline(abc, body, estimate):
    sound = "G A B G|d d e d|c B A A|G4|]" if "major" in estimate else "B ^c d B|f f e d|^c d ^c ^A|B4|]"
    pieces = [mc.chordify(abc(one, str(place), key="G")) for place, one in enumerate((body, sound))]
    assert [str(piece.key) for piece in pieces] == [estimate] * 2
    examples = examples_of(pieces, False)
    assert [form.voices[0][1:] for form in Style.learn(examples, 1.0, False).forms] == [examples[1].form.voices[0][1:]]


def test_a_batch_follows_each_outline_once(chorales):
    planner = Planner(Style.learn(examples_of(list(chorales[:8]), False), 0.5, False), Request.of())
    random = np.random.default_rng(0)
    keys = [planner.plan(random).key for _ in planner.forms]
    assert sorted(keys) == sorted(form.key for form in planner.forms)


def test_an_ornament_makes_no_false_relation():
    """In G major, the soprano's F against the alto's F sharp, and then its F sharp and its E against the same."""
    cells = 2 * np.array([[67, 66]] * 3, np.int32)
    added = np.array([[65, REST], [78, REST], [64, REST]])
    assert in_false_relation(added, cells, 7).tolist() == [[True, False], [False, False], [False, False]]


def test_spelling_is_bachs(chorales):
    """Among the notes outside the signature."""
    right = []
    for piece in chorales[::10]:
        foreign = abs(piece.notes["spelling"] - piece.key.signature - 2) > 3
        right += list((spelt(piece.notes, piece.key, np.ones(len(foreign), bool)) == piece.notes["spelling"])[foreign])
    assert np.mean(right) > 0.98


@pytest.mark.parametrize("composer", [mc.LSTMComposer(hidden_size=32, max_updates=30), mc.MRFComposer(max_features=5)])
def test_palestrina_gives_voices_that_enter_in_a_church_mode(composer, chorales):
    teachers = mc.load_corpus([f"palestrina/Agnus_{number:02}" for number in range(3)])
    assert is_modal(teachers)
    assert not is_modal(chorales)
    pieces = composer.set_params(random_state=0).fit(teachers).sample(3, bars=12)
    for piece in pieces:
        assert 4 <= len(piece.parts) == len(set(piece.parts)) == len(set(piece.notes["voice"])) <= 8
        assert piece.title.endswith("ian")
    assert any(piece.notes["onset"][piece.notes["part"] == 3].min() > 0 for piece in pieces)


@pytest.mark.parametrize("seed", range(4))
def test_voices_enter_in_turn_around_a_cantus_firmus(abc, seed):
    teachers = mc.load_corpus([f"palestrina/Agnus_{number:02}" for number in range(3)])
    style = Style.learn(examples_of(list(teachers), True), teachers.grid, True)
    chant = abc("z4|z4|D2 F2|E2 D2|G2 F2|A4|z4|z4|A2 G2|F2 G2|F2 E2|D4|]", metre="4/2", unit="1/2", key="Ddor")
    plan = Planner(style, Request.of(fixed={"tenor": chant})).plan(np.random.default_rng(seed))
    sounds = plan.slots["given"] != REST
    assert len(set(sounds.argmax(0))) > 2
    assert sounds.any(1).all()
    assert sounds[-1].all()
    assert (plan.slots["kind"] == IMITATION).any()


def test_polyphony_does_not_stall_on_a_chord(monkeypatch):
    """The field is made to hold its notes, and then writes with and without the cost."""
    teachers = [f"palestrina/Agnus_{number:02}" for number in range(3)]
    model = mc.MRFComposer(max_features=5, random_state=0).fit(teachers)
    CORRECTED.table(model.corrections_, "move", "role")[:, -1] = 2.5

    def longest_chord():
        pieces = model.sample(6, bars=16)
        steps = (zip(piece.shapes[:-24], piece.heights, strict=False) for piece in pieces)
        chords = ([{(height + tone) % 12 for tone in shape} for shape, height in own] for own in steps)
        return np.mean([max(len(list(run)) for _, run in groupby(own)) for own in chords])

    with_cost = longest_chord()
    monkeypatch.setattr(sampling, "_STALLING_COST", 0.0)
    assert with_cost < 0.8 * longest_chord()
