"""From the user's Request and the teachers' forms to a Plan for each piece."""

import math
from collections import Counter
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.errors import M21ComposeError
from ..core.keys import CHURCH_MODES, MODES, Key
from ..core.notes import EPSILON, Table, exact, is_written, plain_bars
from ..core.piece import Piece
from ..core.pitch import spell_near
from .cells import REST, UNKNOWN, Cells, Member, Times, line_cells, step_at, step_times, struck, voicing_of
from .entries import free_voices, is_unbroken, usually_rest, with_entries
from .forms import Cadence, Form, church_mode, end_to_end, every_fourth_bar, fermata_steps, note_ends, phrase_ends
from .given import Given, end_of, given_cells, given_notes, impose, pickup_of, rests_in_common, voice_named
from .plan import Plan
from .request import Request
from .resizing import plain, resized, written_out
from .steps import CHORALE, LEAD_SHEET, MELODY, TEXTURES
from .style import Style

_LONGEST_UNASKED, _SHORTENED = 128, 64
"""In bars. A teacher's form that is longer than the first is cut to the second, unless the user asks for more."""
_ENOUGH_FORMS = 0.1
"""A preference among forms is followed if it leaves this share of them."""
_KEPT_CADENCES = 0.25
"""The share of a teacher's inner cadences that a piece takes over. With half, twice as many were called copies."""
_IN_KEY = 0.85
_MOSTLY_REPEATED = 0.7


class _Frame(NamedTuple):
    """What given notes settle when they set the bars."""

    form: Form
    bars: Table
    times: Times
    given: list[Given]
    cells: Cells


class Planner:
    def __init__(self, style: Style, request: Request) -> None:
        self.style, self.request = style, request
        self.key = self._given_key()
        self.mode = self.key.mode if self.key else request.mode
        if self.mode in CHURCH_MODES and not style.modal:
            raise M21ComposeError(f"the teachers are in major and minor, so the mode cannot be {self.mode}")
        whole = [one for one in request.sources if one is not request.opening]
        longest = max(((one.bars["lead"] == 0).sum() for one in whole), default=0)
        self.has_bars = request.melody is not None or longest >= (request.bars or 1)
        """Whether the given notes set the bars."""
        if request.metre and not self.has_bars and not self._fits_grid(request.metre):
            metre = "/".join(map(str, request.metre))
            raise M21ComposeError(
                f"a bar of {metre} is not a whole number of the model's steps of {style.grid:g} quarters"
            )
        forms = self._ensembles()
        self.top_only = request.texture == MELODY and forms[0].texture != MELODY
        """Whether to write an accompanied piece and keep its tune."""
        self.forms = self._outlines(forms)
        self._unused: list[int] = []

    def plan(self, random: np.random.Generator) -> Plan:
        """A harmonisation always has the same Plan."""
        if self.has_bars and self._has_entries:
            frame = self._frame
            return self._setting(with_entries(frame.form, frame.cells, self._usual_forms, self.style.grid, random))
        if self.has_bars:
            return self._harmonisation
        # No outline is followed twice until all have been, so that the pieces of one batch differ.
        self._unused = self._unused or random.permutation(len(self.forms)).tolist()
        form = self.forms[self._unused.pop()]
        form = self._in_key(self._at_length(self.style.loosened(form, _KEPT_CADENCES, random), random))
        bars, grid = form.bar_table(self.style.grid, form.key.signature), self.style.grid
        given = self._aligned(given_notes(self.request, form), bars)
        if given:
            bars = _with_repeats_of(given[0].source, bars)
        plan = Plan.of(written_out(form), bars, step_times(bars, grid), grid)
        plan.close()
        plan.follow_repeats()
        if given:
            impose(plan, given, given_cells(given, form, plan.times))
        return plan.settle()

    @cached_property
    def _usual_forms(self) -> list[Form]:
        """Those with the commonest names for their voices."""
        names = [tuple(voice.name for voice in form.voices) for form in self.forms]
        usual = Counter(names).most_common(1)[0][0]
        return [form for form, own in zip(self.forms, names, strict=True) if own == usual]

    @cached_property
    def _frame(self) -> _Frame:
        request, grid, form = self.request, self.style.grid, self._usual_forms[0]
        usual = self.style.usual_voices(form)
        voices = [voice._replace(name=own.name) for voice, own in zip(usual, form.voices, strict=True)]
        form = form._replace(voices=voices, key=self.key or form.key, repeats=[], rests=[], returns=[])
        form = form._replace(manners=(), ornamentation=1.0)
        bars = (request.melody or max(request.sources, key=lambda piece: piece.duration)).bars.copy()
        if request.tonic is not None:
            bars["signature"] = form.key.signature
        given, times = self._aligned(given_notes(request, form), bars), step_times(bars, grid)
        cells = given_cells(given, form, times)
        form = form._replace(length=len(times), pickup=round(pickup_of(bars) / grid))
        return _Frame(_phrased(form, given[0], cells, times, bars, grid), bars, times, given, cells)

    @cached_property
    def _has_entries(self) -> bool:
        """Whether the other voices come and go around the given ones. A repeat would have to hold the same rests."""
        form, bars, _, _, cells = self._frame
        return bool(usually_rest(self._usual_forms) and free_voices(form, cells) and bars["pass"].max() == 1)

    @cached_property
    def _harmonisation(self) -> Plan:
        plan = self._setting(self._frame.form)
        plan.is_harmonisation = bool((self._frame.cells[:, :-1] != UNKNOWN).mean(0).max() > 0.9)
        return plan

    def _setting(self, form: Form) -> Plan:
        """The plan of a piece that has the bars and the phrases of its given notes."""
        (_, bars, times, given, cells), grid = self._frame, self.style.grid
        plan = Plan.of(form, bars, times, grid)
        final = cells[form.cadences[-1].start, : form.ensemble[0]]
        degrees = np.where(final < 0, 0, ((final >> 1) - form.key.pitch_class) % 12)
        if np.isin(degrees, (0, 3, 4, 7)).all() and not degrees[-1] and (degrees[0] != 7 or self.style.modal):
            plan.close()
        silent = rests_in_common(cells, form.bar_steps(grid) * form.fermatas)
        plan.slots["given"][silent, : form.ensemble[0]] = REST
        plan.slots["given"][: form.pickup, form.ensemble[0] :] = REST
        plan.follow_repeats()
        impose(plan, given, cells)
        return plan.settle()

    def _aligned(self, given: list[Given], bars: Table) -> list[Given]:
        """Every source's first downbeat falls on the piece's."""
        given = [one.delayed(pickup_of(bars) - pickup_of(one.source.bars)) for one in given]
        for one in given:
            if one.delay < -EPSILON or end_of(one.notes) > bars["onset"][-1] + bars["length"][-1] + EPSILON:
                raise M21ComposeError(f"{one.source.id} does not fit within the bars of {self.request.sources[0].id}")
        return given

    def _given_key(self) -> Key | None:
        request = self.request
        if request.tonic is not None:
            key = self._modal(Key(request.tonic, request.mode or "major"))
            for source in request.sources:
                _check_fit(source, key)
            return key
        if not request.sources:
            return None
        source = request.sources[0]
        found, signature = source.key, int(source.bars["signature"][0])
        if source is request.opening and (signature or self.style.modal):
            # A few bars say less about the key than their signature does.
            found = Key.with_signature(signature, found.mode)
        elif self.style.modal:
            found = church_mode(source)
        return self._modal(Key.with_signature(found.signature, request.mode or found.mode))

    def _modal(self, key: Key) -> Key:
        """With teachers in church modes, "G major" is the mode on G with a major third that they use most."""
        if not self.style.modal or key.mode not in MODES:
            return key
        alike = [form.key for form in self.style.forms if form.key.is_minor == key.is_minor]
        modes = Counter(one.mode for one in [one for one in alike if one.tonic == key.tonic] or alike)
        return key._replace(mode=modes.most_common(1)[0][0]) if modes else key

    def _fits_grid(self, metre: tuple[int, int]) -> bool:
        steps = 4 * metre[0] / metre[1] / self.style.grid
        return abs(steps - round(steps)) < EPSILON

    def _ensembles(self) -> list[Form]:
        """The forms of one texture, whose voices suit the given notes."""
        request, forms = self.request, self.style.forms
        known = {form.texture for form in forms}
        if request.texture in known:
            forms = [form for form in forms if form.texture == request.texture]
        elif request.texture is not None and not (request.texture == MELODY and known & {CHORALE, LEAD_SHEET}):
            learnt = ", ".join(repr(TEXTURES[code]) for code in sorted(known))
            raise M21ComposeError(
                f"texture must be one that the teachers have ({learnt}), not {TEXTURES[request.texture]!r}"
            )
        if request.melody is not None and not (forms := [form for form in forms if len(form.voices) > 1]):
            raise M21ComposeError("the teachers are unaccompanied, so this model cannot harmonise a melody")
        forms = [form for form in forms if all(voice_named(name, form) is not None for name in request.voices)] or forms
        for source in request.sources[:1]:
            own = forms[0]._replace(voices=voicing_of(source, step_times(source.bars, source.grid)).voices).ensemble
            if own != (1, False):
                forms = [form for form in forms if form.ensemble in (own, (len(source.parts), own[1]))] or forms
        commonest = Counter(form.texture for form in forms).most_common(1)[0][0]
        return [form for form in forms if form.texture == commonest]

    def _outlines(self, forms: list[Form]) -> list[Form]:
        request, grid = self.request, self.style.grid
        forms = [
            form for form in forms if form.metre == request.metre or (not request.metre and self._fits_grid(form.metre))
        ] or [
            plain(new, form.bar_count(grid), new.bar_steps(grid))
            for form in forms
            for new in [form._replace(metre=request.metre or (4, 4 if self._fits_grid((4, 4)) else 1), pickup=0)]
        ]
        forms = [form for form in forms if self.mode in (None, form.key.mode, MODES[form.key.is_minor])] or forms
        if request.sources:
            pickup = math.ceil(max(pickup_of(one.bars) for one in request.sources) / grid - EPSILON)
            forms = [form for form in forms if form.pickup == pickup] or [
                plain(form._replace(pickup=pickup), form.bar_count(grid), form.bar_steps(grid)) for form in forms
            ]
        if request.bars:
            forms = _preferred(
                forms, [form.bar_count(grid) == request.bars and not self._is_unfolded(form) for form in forms]
            )
        else:
            forms = _preferred(forms, [form.bar_count(grid) <= _LONGEST_UNASKED for form in forms])
        if request.bars and not usually_rest(forms):
            # Where rests are the exception, one that a cut leaves behind would sound like a slip.
            forms = list(filter(is_unbroken, forms))
        if self.key:
            forms = _preferred(forms, [abs(_semitones(form.key, self.key)) <= 2 for form in forms])
        return forms

    def _is_unfolded(self, form: Form) -> bool:
        """Whether to write a form's repeats out. Given a number of bars, only dances keep their repeat signs."""
        repeated = sum(end - start for start, end in form.repeats) / form.length
        return bool(repeated and (self.request.bars or self.request.sources) and repeated < _MOSTLY_REPEATED)

    def _at_length(self, form: Form, random: np.random.Generator) -> Form:
        request, grid = self.request, self.style.grid
        if self._is_unfolded(form) and request.repeats:
            form = written_out(form)
        if request.sources or not request.repeats:
            form = form._replace(repeats=[])
        bar, bars = form.bar_steps(grid), request.bars
        heard = max((math.ceil(end_of(one.notes) / grid / bar - EPSILON) for one in request.sources), default=0)
        if request.opening is not None and bars and heard >= bars:
            raise M21ComposeError(f"{request.opening.id} leaves no room in {bars} bars: ask for more")
        if not bars and not 2 * heard <= form.bar_count(grid) <= _LONGEST_UNASKED:
            bars = max(2 * heard, min(form.bar_count(grid), _SHORTENED))
        if not bars:
            return form
        cut = resized(form, bars, bar, random)
        if form.repeats and len(cut.repeats) < len(form.repeats) and bars >= 8:
            # A strain that the cut went through is still played twice.
            edges = sorted({0, cut.length, *(edge for span in cut.repeats for edge in span)})
            spans = pairwise(edges)
            cut = cut._replace(
                repeats=[(start, end) for start, end in spans if (end - start) % bar == 0 < end - start - 3 * bar]
            )
        return cut

    def _in_key(self, form: Form) -> Form:
        """The form with its voices' ranges moved along, as far as the ensemble can go."""
        key = self.key or form.key
        if not self.key and self.mode not in (None, form.key.mode, MODES[form.key.is_minor]):
            key = Key.with_signature(form.key.signature, self.mode or "major")
        if abs(key.signature) > 7:
            key = Key.with_signature(int(spell_near(7 * key.signature, -5)), key.mode)
        shift = _semitones(form.key, key)
        usual = self.style.usual_voices(form)
        # The tune keeps its place in the scale, in whichever octave suits it.
        shift = min((shift, shift - 12, shift + 12), key=lambda by: _overhang(form.voices[0], by, usual[0]))
        voices = (
            [_moved(voice, shift, limits) for voice, limits in zip(form.voices, usual, strict=True)]
            if self.key or shift
            else form.voices
        )
        cadences = form.cadences
        if key.mode != form.key.mode:
            cadences = [Cadence(one.start, one.end) for one in cadences]
        return form._replace(key=key, voices=voices, cadences=cadences)


def _preferred(forms: list[Form], flags: list[bool]) -> list[Form]:
    kept = [form for form, flag in zip(forms, flags, strict=True) if flag]
    return kept if len(kept) >= _ENOUGH_FORMS * len(forms) else forms


def _semitones(old: Key, new: Key) -> int:
    return (new.pitch_class - old.pitch_class + 6) % 12 - 6


def _overhang(voice: Member, shift: int, limits: Member) -> int:
    return max(limits.low - voice.low - shift, voice.high + shift - limits.high, 0)


def _moved(voice: Member, shift: int, limits: Member) -> Member:
    """A range of an octave or more has every degree in it."""
    span = max(voice.high - voice.low, 12) if _overhang(voice, shift, limits) else voice.high - voice.low
    low = max(min(voice.low + shift, limits.high - span), limits.low)
    return voice._replace(low=low, high=min(low + span, limits.high))


def _check_fit(source: Piece, key: Key) -> None:
    """The user's notes are never moved to another key."""
    inside = np.isin((source.notes["pitch"] - key.pitch_class) % 12, key.scale)
    if len(inside) and key != source.key and np.average(inside, weights=source.notes["duration"]) < _IN_KEY:
        raise M21ComposeError(f"{source.id} is in {source.key}, not {key}: transpose it first, or leave the key out")


def _with_repeats_of(source: Piece, bars: Table) -> Table:
    """An opening's own bars, if it has repeat signs, and plain ones after them."""
    if source.bars["pass"].max() == 1 or pickup_of(source.bars) != pickup_of(bars):
        return bars
    last, metre = source.bars[-1], bars[-1][["beats", "unit"]].tolist()
    upbeat = -(last["lead"] + last["length"]) % (4 * metre[0] / metre[1])
    rest = plain_bars(bars["length"].sum() - source.bars["length"].sum(), metre, upbeat, bars["signature"][0])
    rest["written"] += source.bars["written"].max() + 1
    rest["number"] += source.bars["number"].max()
    return end_to_end(np.concatenate([source.bars, rest]))


def _phrased(form: Form, source: Given, cells: Cells, times: Times, bars: Table, grid: float) -> Form:
    """With cadences at the source's fermatas, even in bars that are rewritten, or else at its long notes."""
    notes = source.source.notes[is_written(source.source.notes)].copy()
    notes["onset"] = exact(notes["onset"] + source.delay)
    leading = cells[:, int((cells >= 0).mean(0).round(1).argmax())].clip(REST)
    lengths = (note_ends(leading) - np.arange(len(times))) * struck(leading)
    starts = fermata_steps(notes, times)
    if starts:
        paused = notes[notes["fermata"]]
        leading = line_cells(notes[notes["voice"] == paused["voice"].min()], times)
    elif form.fermatas and lengths.any():
        starts = np.flatnonzero(lengths > 2 * np.median(lengths[lengths > 0])).tolist()
    else:
        starts = every_fourth_bar(leading, form.pickup, form.bar_steps(grid))
    known = np.column_stack([leading, cells.clip(REST)])
    # Where the end is not given, the last chord comes with the last bar.
    last_bar = min(int(step_at(times, bars["onset"][-1])), len(times) - 1)
    if (known[last_bar:] < 0).all() and (cells[last_bar:] == UNKNOWN).all():
        known[last_bar, -1] = 0
    return form._replace(cadences=[Cadence(start, end) for start, end in phrase_ends(known, starts)])
