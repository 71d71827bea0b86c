import webbrowser

import pytest
from music21 import converter, corpus, features, note, spanner
from tunes import AIR

import m21compose as mc
from m21compose.plugin import M21ComposeConverter


@pytest.fixture
def registered():
    before = [one for one in converter.Converter.subConvertersList() if one is not M21ComposeConverter]
    mc.register()
    mc.register()
    yield before
    converter.unregisterSubConverter(M21ComposeConverter)


def test_importing_changes_nothing_and_loads_nothing(python):
    script = "import sys, m21compose; print({'music21', 'torch', 'numpy', 'sklearn'} & set(sys.modules))"
    assert python("-c", script).stdout == "set()\n"


def test_music21s_converters_stay(registered, tmp_path):
    assert [one for one in converter.Converter.subConvertersList() if one not in registered] == [M21ComposeConverter]
    assert b"<score-partwise" in corpus.parse("bwv66.6").write("musicxml", tmp_path / "own.musicxml").read_bytes()


def test_write_and_show(registered, tmp_path, monkeypatch):
    score = corpus.parse("bwv244.54")
    assert 'class="note"' in score.write("m21compose.svg", tmp_path / "alone.svg").read_text("utf-8")
    assert 'class="region"' in score.write("m21compose.svg", tmp_path / "pair", against="bach/bwv244.44").read_text(
        "utf-8"
    )
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    score.show("m21compose.pdf")
    assert opened[0].endswith(".pdf")


def test_annotated_streams(abc):
    ours, theirs = mc.compare(abc(AIR), abc(AIR.replace("^F", "F"), "other")).to_streams()
    assert [item.name for item in ours[note.Note] if item.editorial.differs] == ["F#"]
    assert {(item.style.color, *item.editorial.regions) for item in theirs[note.Note]} == {("#0072B2", "a")}
    [line] = ours[spanner.Line]
    assert (line.getFirst().pitch.midi, line.getLast().pitch.midi) == (60, 72)


def test_feature_extractors_fill_a_data_set():
    data = features.DataSet(classLabel="kind", featureExtractors=mc.FEATURE_EXTRACTORS)
    data.addData(converter.parse("tinynotation: 4/4 c2 g2").chordify(), classValue="test")
    data.failFast, data.runParallel = True, False
    data.process()
    row = dict(zip(data.getAttributeLabels(), data.getFeaturesAsList()[0], strict=True))
    assert (row["ShapeVariety_count"], row["HeightMotion_7"], row["ShapeInterval_4"]) == (1, 1, 0)


def test_results_show_themselves_in_a_notebook(tmp_path, monkeypatch):
    import nbformat
    from nbclient import NotebookClient

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cells = [
        "import m21compose as mc\nmc.compare('bach/bwv244.54', 'bach/bwv244.44')",
        "mc.trace('bach/bwv66.6', 'corelli')",
        "from music21 import corpus\nmc.register()\ncorpus.parse('bwv66.6').show('m21compose.svg')",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in notebook.cells:
        assert any('class="note"' in output.get("data", {}).get("image/svg+xml", "") for output in cell.outputs)
