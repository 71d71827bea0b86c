"""What both composers must do alike."""

import copy
import json
import warnings
from pathlib import Path

import brute_force
import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from music21 import bar, harmony, key, meter, stream
from tunes import AIR, JIG, JIG_FIELDS, plain

import m21compose as mc
from m21compose.analyses import composition
from m21compose.analyses.preparation import preparing_to_trace
from m21compose.matching.calibration import is_long_to_calibrate

SMALL = {"lstm": {"embedding_size": 16, "hidden_size": 32, "max_updates": 60}, "mrf": {"max_features": 20}}
KINDS = {"lstm": mc.LSTMComposer, "mrf": mc.MRFComposer}


@pytest.fixture(scope="module", params=KINDS)
def model(request, chorales, shipped):
    return shipped if request.param == "lstm" else mc.MRFComposer(max_features=30, random_state=0).fit(chorales[:30])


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
        assert piece.title == f"Chorale in {piece.key}"
        assert piece.key.pitch_class == tonic
        assert piece.heights[-1] % 12 == (piece.heights[-1] + piece.shapes[-1][-1]) % 12 == tonic
        for part, (low, high) in enumerate([(58, 81), (53, 76), (48, 70), (36, 63)]):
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
    source = chorales["bwv347"]
    result = mc.compose(model, melody=source, random_state=0)
    top, given = (
        piece.notes[piece.notes["part"] == 0][["onset", "duration", "pitch"]].tolist()
        for piece in (result.piece, source)
    )
    assert top == given
    assert (result.report.verdict, result.piece.voices) == ("original", 4)
    assert result.report.passages


def test_an_opening_is_continued(model, abc):
    opening = abc("V:1\nc c d e|\nV:2\nG A B c|\nV:3\nE F G G|\nV:4\nC, F, G, C,|")
    [piece] = model.sample(bars=8, opening=opening, random_state=0)
    assert plain(piece)[:16] == plain(mc.chordify(opening))
    assert piece.duration == 32


@settings(max_examples=3)
@given(st.integers(4, 10), st.integers(0, 1000))
def test_no_run_passes_the_ceiling(model, ceiling, seed):
    [piece] = model.sample(bars=4, max_copy=ceiling, temperature=0.5, random_state=seed)
    assert brute_force.longest_shared_run(piece, model.teachers()) <= ceiling


def test_texture_chooses_what_a_joined_model_writes(joined):
    [chorale], [tune] = (joined.sample(texture=name, bars=16, random_state=0) for name in ("chorale", "lead sheet"))
    assert (chorale.voices, tune.voices, tune.metre, tune.duration) == (4, 1, "6/8", 2 * 16 * 3)
    result = mc.compose(joined, texture="lead sheet", bars=16, accept="any", random_state=0)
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


def test_a_teacher_that_is_now_read_otherwise_is_found_by_its_id(shipped, chorales, caplog):
    recorded = shipped.teachers_._replace(checksums=["0" * 20, *shipped.teachers_.checksums[1:]])
    assert recorded.find().checksum == chorales.checksum
    assert "1 teacher now read otherwise" in caplog.text


def test_composing_gives_up_and_lists_what_it_rejected(shipped):
    with pytest.raises(mc.M21ComposeError, match="no piece was copy in 3 tries") as raised:
        mc.compose(shipped, bars=4, accept="copy", tries=3, random_state=0)
    assert len(raised.value.rejected) == 3


@pytest.mark.parametrize(
    "wish",
    [
        {"bars": 0},
        {"bars": 513},
        {"key": "H"},
        {"key": "g", "mode": "major"},
        {"mode": "sad"},
        {"metre": "3/5"},
        {"texture": "fugue"},
        {"temperature": -1},
        {"max_copy": 0},
        {"rewrite": "1"},
        {"fixed": "bach/bwv66.6", "rewrite": "99"},
        {"fixed": {"chords": "C | X"}},
        {"melody": "no such file.abc"},
        {"rule": "whim"},
        {"random_state": -1},
        {"barz": 3},
    ],
)
def test_a_wrong_wish_is_refused_before_any_training(wish, monkeypatch):
    monkeypatch.delattr(composition, "ready_model")
    with pytest.raises(mc.M21ComposeError):
        mc.compose("mrf", **wish)


@pytest.mark.parametrize(
    ("wish", "title"), [({"key": "G", "mode": "minor"}, "G minor"), ({"key": "g major"}, "G major")]
)
def test_a_named_mode_wins_over_the_letters_case(shipped, wish, title):
    assert shipped.sample(bars=8, random_state=0, **wish)[0].title == f"Chorale in {title}"


def test_ornaments_add_no_parallels(shipped):
    bare = copy.copy(shipped)
    bare.style_ = shipped.style_._replace(ornaments=[])
    ornamented, plain = (model.sample(30, random_state=0) for model in (shipped, bare))
    assert sum((piece.notes["duration"] == 0.25).sum() for piece in ornamented) > 50
    result = mc.quality(ornamented, plain)
    for name in "parallel_fifths_per_100_chords", "parallel_octaves_per_100_chords":
        assert result.composed.figures[name] <= result.real.figures[name] < 0.1


def test_two_of_one_instrument_are_numbered(abc):
    staves = zip(
        ["Violin", "Violin", "Viola", "Cello"], ["e f g e", "c d e c", "G B, C G,", "C, G, C, C,"], strict=True
    )
    quartet = abc("".join(f'V:{n} name="{name}"\n{notes}|{notes}|\n' for n, (name, notes) in enumerate(staves, 1)))
    [piece] = mc.MRFComposer(max_features=5, random_state=0).fit(quartet).sample()
    assert piece.parts == ("Violin 1", "Violin 2", "Viola", "Cello")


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


def line(piece, part):
    return piece.notes[piece.notes["part"] == part][["onset", "duration", "pitch", "spelling"]].tolist()


@pytest.mark.parametrize(
    ("body", "part", "pitches"),
    [("C, D, E, F,|G, D, C,2|", 3, [48, 50, 52, 53, 55, 50, 48]), ("[CEc]2 [G,Dd]2|[CEc]4|", 0, [72, 74, 72])],
    ids=["a man's voice", "a keyboard's"],
)
def test_a_melody_keeps_its_octave_in_the_voice_that_suits_it(model, abc, body, part, pitches):
    [piece] = model.sample(melody=abc(body), random_state=0)
    assert piece.parts == ("Soprano", "Alto", "Tenor", "Bass")
    assert piece.notes["pitch"][piece.notes["part"] == part].tolist() == pitches


def test_given_lines_combine(model, abc):
    tenor, opening = mc.chordify(abc("G,2 A,2|B,2 C2|C2 B,2|C4|", "tenor")), mc.chordify(abc("e2 f e|", "opening"))
    [piece] = model.sample(fixed={"tenor": tenor, "chords": "C F|G Am|F G|C"}, opening=opening, random_state=0)
    assert line(piece, 2) == line(tenor, 0)
    assert line(piece, 0)[:3] == line(opening, 0)
    assert [piece.heights[step] % 12 for step in range(0, 32, 4)] == [0, 5, 7, 9, 5, 7, 0, 0]
    assert [sum(note[1] for note in line(piece, part)) for part in range(4)] == [16] * 4
    with pytest.raises(mc.M21ComposeError, match="both give the soprano in bar 1"):
        model.sample(melody=abc("c4|d4|"), opening=opening)
    with pytest.raises(mc.M21ComposeError, match="no voice called 'oboe'"):
        model.sample(fixed={"oboe": tenor})


def test_fixed_bars_are_kept_and_the_rest_rewritten(model):
    source = mc.chordify("bach/bwv66.6")
    [piece] = model.sample(fixed=source, rewrite="3-4", random_state=0)
    start, end = source.bars["onset"][np.isin(source.bars["number"], (3, 5))]
    kept, rewritten = (
        [[note for note in plain(one) if (start <= note[0] < end) == inside] for one in (source, piece)]
        for inside in (False, True)
    )
    assert kept[0] == kept[1]
    assert rewritten[0] != rewritten[1]
    assert sum(length for _, length, _ in rewritten[1]) == 4 * (end - start)


def test_single_notes_can_be_fixed(model, abc):
    sketch = abc("V:1\nz4|z2 e2|z4|z4|\nV:2\nz4|z4|z4|z4|\nV:3\nz G, z2|z4|z4|z4|\nV:4\nz4|z4|F,,2 z2|z4|")
    [piece] = model.sample(fixed=sketch, key="C", random_state=0)
    notes = set(piece.notes[["onset", "duration", "pitch", "part"]].tolist())
    assert {(6, 2, 76, 0), (1, 1, 55, 2), (8, 2, 41, 3)} <= notes
    assert [sum(note[1] for note in line(piece, part)) for part in range(4)] == [16] * 4


def test_a_melody_keeps_its_spelling_words_and_repeat_signs(shipped, abc):
    tune = abc("|:G A _B ^A|G4:|c d/>e/ d B|c4|]\nw:Now let us all sing, a-men, a-men, a-men")
    result = mc.compose(shipped, melody=tune, accept="any", random_state=0)
    assert line(result.piece, 0) == line(mc.chordify(tune), 0)
    assert [note.lyric for note in result.stream.parts[0].recurse().notes][:5] == ["Now", "let", "us", "all", "sing,"]
    assert [sign.direction for sign in result.stream.parts[3][bar.Repeat]][-1:] == ["end"]
    assert plain(mc.chordify(result.stream)) == plain(result.piece)
    assert tune.parent.name not in str(result.report.settings["steering"]).replace(mc.chordify(tune).id, "")


def test_fermatas_get_triads_in_root_position(shipped, chorales):
    shapes = []
    for source in chorales[10:13]:
        [piece] = shipped.sample(melody=source, random_state=0)
        paused = piece.notes["onset"][piece.notes["fermata"]]
        shapes += [{tone % 12 for tone in piece.shapes[round(onset / piece.grid)]} for onset in paused]
    assert np.mean([shape in ({0, 4, 7}, {0, 3, 7}) for shape in shapes]) > 0.85


@pytest.mark.parametrize("kind", KINDS)
def test_a_format_2_model_scores_as_it_did_and_composes(kind):
    path = Path(__file__).parent / "saved" / f"format-2-{kind}.model"
    saved = mc.load_model(path)
    score = json.loads(path.with_name("scores-2.json").read_text("utf-8"))[path.name]
    assert saved.score(["bach/bwv66.6"]) == pytest.approx(score, rel=1e-3)
    assert saved.sample(bars=2, metre="4/4")[0].duration == 8


def test_the_coldest_piece_still_moves(model):
    [piece] = model.sample(bars=8, temperature=0, random_state=0)
    assert len(set(piece.heights)) > 4


def test_the_classifier_finds_what_gives_pieces_away(chorales):
    real, others = chorales[:60:2], list(chorales[1:60:2])
    assert mc.quality(others, real).auc < 0.8
    result = mc.quality([piece.transposed(9) for piece in others], real)
    assert result.auc > 0.95
    assert result.giveaways[0].feature.endswith("mean pitch")


def test_a_worker_calibrates_the_teachers_meanwhile(chorales):
    teachers = chorales[200:300]
    assert is_long_to_calibrate(teachers, "auto")
    with joblib.parallel_config(n_jobs=2):
        with warnings.catch_warnings(action="error"), pytest.raises(ZeroDivisionError), preparing_to_trace(teachers):
            _ = 1 / 0
        with preparing_to_trace(teachers):
            pass
    assert not is_long_to_calibrate(teachers, "auto")


def test_chorales_end_with_a_cadence(shipped):
    """Of Bach's last notes, 98% come by step in the soprano, and 88% from the dominant in the bass."""
    pieces = shipped.sample(60, random_state=0)
    soprano, bass = (
        np.array([np.diff(piece.notes["pitch"][piece.notes["part"] == part].astype(int))[-1] for piece in pieces])
        for part in (0, 3)
    )
    assert np.mean(np.abs(soprano) <= 2) > 0.85
    assert np.mean(bass % 12 == 5) > 0.75
