"""What both composers must do alike."""

import brute_force
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from music21 import bar, harmony, key, meter, stream
from tunes import AIR, JIG, JIG_FIELDS, plain

import m21compose as mc
from m21compose.composers.rules import RANGES

SMALL = {"lstm": {"embedding_size": 16, "hidden_size": 32, "max_updates": 60}, "mrf": {"max_features": 150}}
KINDS = {"lstm": mc.LSTMComposer, "mrf": mc.MRFComposer}


@pytest.fixture(scope="module", params=KINDS)
def model(request, chorales, shipped):
    return shipped if request.param == "lstm" else mc.MRFComposer(random_state=0).fit(chorales)


@pytest.fixture(scope="module", params=KINDS)
def joined(request, chorales, tmp_path_factory):
    """A small model of chorales and lead sheets together."""
    folder = tmp_path_factory.mktemp("jigs")
    for place in range(4):
        (folder / f"{place}.abc").write_text(
            f"X:1\nM:6/8\nL:1/8\nK:G\n{JIG.replace('GAB', 'G' + 'ABDE'[place] + 'B')}\n"
        )
    return KINDS[request.param](random_state=0, **SMALL[request.param]).fit([folder, chorales[:6]])


@pytest.mark.parametrize(("name", "sharps", "tonic"), [("Eb", -3, 3), ("f# minor", 3, 6)])
def test_a_chorale_follows_its_steering(model, name, sharps, tonic):
    for piece in model.sample(4, bars=12, key=name, metre="3/4", random_state=0):
        assert (piece.duration, piece.metre, piece.bars["signature"][0]) == (36, "3/4", sharps)
        assert piece.heights[-1] % 12 == (piece.heights[-1] + piece.shapes[-1][-1]) % 12 == tonic
        for part, (low, high) in enumerate(reversed(RANGES)):
            voice = piece.notes[piece.notes["part"] == part]
            assert voice["duration"].sum() == 36
            assert low <= voice["pitch"].min() <= voice["pitch"].max() <= high


def test_a_composition_is_an_original_score(model):
    result = mc.compose(model, bars=16, key="D", random_state=1)
    assert result.report.verdict == "original"
    assert isinstance(result.stream, stream.Score)
    assert [part.partName for part in result.stream.parts] == ["Soprano", "Alto", "Tenor", "Bass"]
    assert result.stream[key.KeySignature][0].sharps == 2
    assert plain(mc.chordify(result.stream)) == plain(result.piece)
    assert result.report.nearest.regions
    assert mc.compose(model, bars=16, key="D", random_state=1).piece == result.piece


def test_a_melody_is_kept_and_not_held_against_the_piece(model, chorales):
    source = chorales["bwv244.44"]
    result = mc.compose(model, melody=source, random_state=0)
    top, given = (
        piece.notes[piece.notes["part"] == 0][["onset", "duration", "pitch"]].tolist()
        for piece in (result.piece, source)
    )
    assert top == given
    assert (result.report.verdict, result.piece.voices) == ("original", 4)
    assert result.report.borrowed_share > 0.9


def test_an_opening_is_continued(model, abc):
    opening = abc("V:1\nc c d e|\nV:2\nG A B c|\nV:3\nE F G G|\nV:4\nC, F, G, C,|")
    [piece] = model.sample(bars=8, opening=opening, random_state=0)
    assert plain(piece)[:16] == plain(mc.chordify(opening))
    assert piece.duration == 32


@settings(max_examples=6)
@given(st.integers(4, 10), st.integers(0, 1000))
def test_no_run_passes_the_ceiling(model, chorales, ceiling, seed):
    [piece] = model.sample(bars=4, max_copy=ceiling, temperature=0.5, random_state=seed)
    assert brute_force.longest_shared_run(piece, chorales) <= ceiling


def test_texture_chooses_what_a_joined_model_writes(joined):
    [chorale], [tune] = (joined.sample(texture=name, random_state=0) for name in ("chorale", "lead sheet"))
    assert (chorale.voices, tune.voices, tune.metre, tune.duration) == (4, 1, "6/8", 2 * 16 * 3)
    result = mc.compose(joined, texture="lead sheet", accept="any", random_state=0)
    assert len(result.stream[harmony.ChordSymbol]) > 3
    assert [sign.direction for sign in result.stream[bar.Repeat]] == ["end", "start", "end"]
    assert result.stream[meter.TimeSignature][0].ratioString == "6/8"
    assert plain(mc.chordify(result.stream)) == plain(result.piece)


def test_a_tune_gets_chord_symbols(joined, abc):
    melody = mc.chordify(abc(JIG, **JIG_FIELDS), chord_symbols=False)
    [piece] = joined.sample(melody=melody, texture="lead sheet", random_state=0)
    assert plain(piece.without_chord_symbols()) == plain(melody) != plain(piece)


def test_the_teachers_must_be_the_models_own(shipped, chorales, tmp_path):
    with pytest.raises(mc.M21ComposeError, match="lacks 250 of the model's 350 teachers"):
        mc.compose(shipped, chorales[:100])
    model = mc.LSTMComposer(**SMALL["lstm"] | {"max_updates": 1}).fit([piece.transposed(1) for piece in chorales[:2]])
    with pytest.raises(mc.M21ComposeError, match="cannot be found"):
        mc.compose(model.save(tmp_path / "orphan.model"))


def test_composing_gives_up_and_lists_what_it_rejected(shipped):
    with pytest.raises(mc.M21ComposeError, match="no piece was copy in 3 tries") as raised:
        mc.compose(shipped, bars=4, accept="copy", tries=3, random_state=0)
    assert len(raised.value.rejected) == 3


@pytest.mark.parametrize(
    "wish",
    [
        {"bars": 0},
        {"key": "H"},
        {"mode": "lydian"},
        {"metre": "3/5"},
        {"texture": "fugue"},
        {"temperature": -1},
        {"barz": 3},
    ],
)
def test_a_wrong_wish_is_our_error(shipped, wish):
    with pytest.raises(mc.M21ComposeError):
        mc.compose(shipped, **wish)


def test_quality_counts_what_a_teacher_would_mark(abc, chorales):
    """Soprano and bass move in octaves twice, tenor and bass in fifths once, and the tenor ends above the alto."""
    faulty = abc("V:1\nc d e2|\nV:2\nE F G2|\nV:3\nG, A, c2|\nV:4\nC, D, E,2|")
    figures = mc.quality([faulty], chorales[:5]).composed.figures
    counts = [
        figures[f"{name}_per_100_chords"]
        for name in ("parallel_octaves", "parallel_fifths", "crossings", "out_of_range")
    ]
    assert np.array(counts) * 3 / 100 == pytest.approx([2, 1, 1, 1])
    assert mc.quality([abc(AIR)], [abc(AIR)]).overlaps == pytest.approx({"intervals": 1, "durations": 1, "shapes": 1})
    assert mc.quality([abc(AIR)], [abc(AIR[:-4] + "B4|]", "open")]).to_dict()["real"]["ends_on_tonic"] == 0


@pytest.mark.parametrize("name", ["B-", "B- major", "B-flat", key.Key("B-")])
def test_music21s_flats_are_flats(shipped, name):
    assert shipped.sample(bars=2, key=name, random_state=0)[0].title == "Chorale in B♭ major"


def test_a_key_must_fit_the_notes_that_are_given(shipped, abc):
    tune = abc("G A B c|d2 e d|B c A ^F|G4|")
    with pytest.raises(mc.M21ComposeError, match="is in G major, not B♭ major"):
        shipped.sample(melody=tune, key="Bb")
    assert shipped.sample(melody=tune, key="G", random_state=0)[0].bars["signature"][0] == 1


@pytest.mark.parametrize(
    ("body", "soprano"),
    [("C, D, E, F,|G, D, C,2|", [60, 62, 64, 65, 67, 62, 60]), ("[CEc]2 [G,Dd]2|[CEc]4|", [72, 74, 72])],
    ids=["a man's voice", "a keyboard's"],
)
def test_any_melody_becomes_the_soprano_of_four_voices(model, abc, body, soprano):
    [piece] = model.sample(melody=abc(body), random_state=0)
    assert piece.parts == ("Soprano", "Alto", "Tenor", "Bass")
    assert piece.notes["pitch"][piece.notes["part"] == 0].tolist() == soprano
    assert mc.quality([piece], [piece]).composed.figures["crossings_per_100_chords"] == 0
