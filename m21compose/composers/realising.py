"""From a plan and its cells to a finished Piece, with the user's own notes in place of their copies on the grid."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..core.notes import EPSILON, NOTE, Role, Table, addressed, bar_at, exact, in_order, is_written, ticks
from ..core.piece import Piece
from .cells import REST, UNKNOWN, Cells, struck, symbol_pitches
from .forms import note_ends
from .ornaments import draw_ornaments, in_false_relation, in_parallel
from .plan import Plan
from .spelling import spelt
from .style import Style

if TYPE_CHECKING:
    from ..notation.markup import Element
    from ..notation.written import Written


def realise(plan: Plan, cells: Cells, style: Style, random: np.random.Generator) -> tuple[Piece, NDArray[np.bool_]]:
    """The piece, still without a name, and which of its notes the user gave or are returns of theirs."""
    sung, origins = plan.form.ensemble[0], plan.origins
    chances = np.take_along_axis(random.random(cells.shape), origins, 0) / max(plan.form.ornamentation, EPSILON)
    on_beat, frame = plan.steps["strength"] >= 2, int(plan.steps["frame"][0])
    added = draw_ornaments(style.ornaments, cells[:, :sung], on_beat, frame, chances)
    added[in_false_relation(added, cells[:, :sung], frame)] = REST
    if style.avoids_parallels:
        added[in_parallel(added, cells[:, :sung])] = REST
    written_step = _first_playings(plan)
    added[(plan.steps["to_cadence"] < 0) | (np.diff(written_step, append=0) != 1)] = REST
    added[written_step[np.diff(written_step, append=0) != 1]] = REST
    lines = [_line(plan, cells[:, voice], added[written_step, voice], voice) for voice in range(sung)]
    ours = np.concatenate(lines + [_symbols(plan, cells[:, -1], written_step)] * plan.form.has_chords)
    notes = np.concatenate([ours, plan.supplied])
    # The pass is set later, and until then marks the user's notes through the sorting.
    notes["pass"] = np.arange(len(notes)) >= len(ours)
    notes = in_order(notes)
    supplied = notes["pass"] == 1
    _hold_symbols(notes, _end(plan))
    notes["spelling"] = spelt(notes, plan.key, ~supplied)
    steps = (np.searchsorted(plan.times, notes["onset"] + EPSILON) - 1).clip(0)
    supplied |= plan.slots["given"][origins[steps, notes["voice"]], notes["voice"]] >= 0
    names = tuple(voice.name for voice in plan.form.voices[:sung])
    return Piece("", "", addressed(notes, plan.bars), plan.bars, plan.grid, names), supplied


def _end(plan: Plan) -> float:
    return float(exact(plan.bars["onset"][-1] + plan.bars["length"][-1]))


def _first_playings(plan: Plan) -> NDArray[np.int64]:
    """For each step, the step at which its place in the score is first played."""
    home = plan.bars[bar_at(plan.bars, plan.times)]
    places = np.stack([home["written"], plan.steps["place"]], 1) if plan.bars["pass"].max() > 1 else plan.times
    _, firsts, which = np.unique(places, axis=0, return_index=True, return_inverse=True)
    return firsts[which.ravel()]


def _line(plan: Plan, cells: Cells, added: NDArray[np.int64], voice: int) -> Table:
    edges, is_ours = np.append(plan.times, _end(plan)), plan.slots["given"][:, voice] == UNKNOWN
    starts, halves = np.flatnonzero(struck(cells) & is_ours), np.flatnonzero((added >= 0) & is_ours)
    notes = np.zeros(len(starts) + len(halves), NOTE)
    notes["onset"] = exact(np.append(edges[starts], (edges[halves] + edges[halves + 1]) / 2))
    notes["pitch"] = np.append(cells[starts] >> 1, added[halves])
    after = np.append(note_ends(cells)[starts], halves + 1)
    others = np.sort([*notes["onset"], *plan.supplied["onset"][plan.supplied["voice"] == voice], np.inf])
    ends = np.minimum(edges[after], others[np.searchsorted(others, notes["onset"] + EPSILON)])
    notes["duration"], notes["voice"], notes["part"] = exact(ends - notes["onset"]), voice, voice
    if plan.form.fermatas and not voice:
        given = plan.supplied["fermata"].any() or not plan.is_harmonisation
        notes["fermata"] = np.isin(after, [one.end for one in plan.form.cadences]) & given
    return notes


def _symbols(plan: Plan, cells: Cells, written_step: NDArray[np.int64]) -> Table:
    steps = np.flatnonzero(struck(cells[written_step]) & (plan.slots["given"][:, -1] == UNKNOWN))
    pitches = symbol_pitches(cells[written_step[steps]] >> 1)
    notes = np.zeros((pitches >= 0).sum(), NOTE)
    notes["onset"], notes["pitch"] = plan.times[steps[np.nonzero(pitches >= 0)[0]]], pitches[pitches >= 0]
    notes["voice"], notes["role"] = plan.form.ensemble[0], Role.CHORD_SYMBOL
    return notes


def _hold_symbols(notes: Table, end: float) -> None:
    """Each sounds until the next."""
    symbols = ~is_written(notes)
    onsets = notes["onset"][symbols]
    changes = np.append(np.unique(onsets), end)
    notes["duration"][symbols] = exact(changes[np.searchsorted(changes, onsets, side="right")] - onsets)


def with_notation(piece: Piece, plan: Plan) -> Piece:
    """With what the given notes' notation has beyond their notes: words, first and second endings, and jumps."""
    sources = [(source, delay) for source, delay in plan.sources if source.origin is not None]
    if not sources:
        return piece
    from ..notation.cutting import with_measures
    from ..notation.notate import stream_of
    from ..notation.written import written

    ours, theirs = written(piece), [(written(source), delay) for source, delay in sources]
    score = copy.deepcopy(ours.score)
    changed = _add_words(score, ours, theirs, plan.supplied)
    model = theirs[0][0]
    bars, firsts = np.unique(model.measures, return_index=True)
    if len(model.measures) == ours.length > model.length == len(bars):
        # Ours is written out, since only plain repeats can be told from a table of bars.
        score, changed = with_measures(score, firsts.tolist()), True
        for part in score.iterfind("part"):
            for measure, signs in zip(part, model.score.find("part"), strict=True):
                _copy_signs(signs, measure, is_top=part is score.find("part"))
    return replace(piece, origin=stream_of(score)) if changed else piece


def _add_words(score: Element, ours: Written, theirs: list[tuple[Written, float]], supplied: Table) -> bool:
    """Whether there were any."""
    words = {}
    for notation, delay in theirs:
        sung = {note.get("id"): note.findall("lyric") for note in notation.score.iterfind("part/measure/note[lyric]")}
        for row, heads in notation.heads.items():
            if heads[0].id in sung:
                onset, pitch = notation.piece.notes[row][["onset", "pitch"]]
                words[ticks(onset + delay), int(pitch)] = sung[heads[0].id]
    given = set(supplied[is_written(supplied)][["onset", "pitch", "voice"]].tolist())
    elements = {note.get("id"): note for note in score.iterfind("part/measure/note")}
    for row, (onset, pitch, voice) in enumerate(ours.piece.notes[["onset", "pitch", "voice"]].tolist()):
        if (onset, pitch, voice) in given and (head := elements[ours.heads[row][0].id]).find("lyric") is None:
            head.extend(copy.deepcopy(words.get((ticks(onset), pitch), [])))
    return score.find("part/measure/note/lyric") is not None


def _copy_signs(source: Element, measure: Element, *, is_top: bool) -> None:
    """Barlines with their repeats and endings and, over the top staff, such words as D.C."""
    for barline in measure.findall("barline"):
        measure.remove(barline)
    jumps = "|direction[.//segno or .//coda or sound/@dacapo or sound/@dalsegno or sound/@fine or sound/@tocoda]"
    for sign in source.xpath("barline" + jumps * is_top):
        measure.insert(len(measure) if sign.xpath("preceding-sibling::note") else 0, copy.deepcopy(sign))
