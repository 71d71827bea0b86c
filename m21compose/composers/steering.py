"""From what the user asks for, and the teachers' forms, to a Plan for each piece."""

import logging
import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import M21ComposeError, whole_number
from ..core.keys import MODES, Key, parse_key
from ..core.notes import EPSILON, Table, bar_at, beat_length, exact
from ..core.piece import Piece
from ..core.pitch import spell_near
from .forms import STRAIN, Form, Style, cadences
from .phrasing import Pools, bar_table, divided, drawn_phrases, phrase_pools
from .plan import GIVEN, HOLD, NEW_CHORD, NO_CHORD, OPEN, STRIKE, Plan, in_texture, written_out
from .steps import CHORALE, FREE, LEAD_SHEET, MELODY, TEXTURES, steps_of, texture_of

log = logging.getLogger("m21compose")
BARS = 16
MOST_BARS = 512
_LOWEST_TUNE = 55
_IN_KEY = 0.85
_TEXTURE_NAMES = {name.replace(" ", ""): code for code, name in enumerate(TEXTURES)} | {
    "satb": CHORALE,
    "tune": LEAD_SHEET,
}


@dataclass
class Steering:
    """The wishes of ``Composer.sample``, checked once."""

    style: Style
    bars: int | None = None
    key: Any = None
    mode: str | None = None
    metre: str | None = None
    texture: str | None = None
    repeats: bool = True
    opening: Piece | None = None
    melody: Piece | None = None
    fixed: Piece | None = None
    rewrite: Any = None

    def __post_init__(self) -> None:
        given = [piece for piece in (self.opening, self.melody, self.fixed) if piece is not None]
        if len(given) > 1:
            raise M21ComposeError("give only one of opening, melody and fixed")
        self.source = given[0] if given else None
        if self.rewrite is not None and self.fixed is None:
            raise M21ComposeError("rewrite names bars of a fixed piece: give that as fixed")
        if self.bars is not None:
            whole_number("bars", self.bars, 1, MOST_BARS)
        if self.melody is not None and self.bars is not None:
            log.warning("The melody sets the length, so bars=%d is not used", self.bars)
        if self.source is not None and len(self.source.bars) > 4 * MOST_BARS:
            raise M21ComposeError(f"{self.source.id} is longer than the limit of {4 * MOST_BARS:,} bars")
        self._settle_key()
        self._settle_metre()
        self.forms = self._fitting_forms()
        self._pools: dict[tuple[Any, ...], Pools] = {}

    def _settle_key(self) -> None:
        self.tonic: int | None = None
        self.mode = None if self.mode is None else str(self.mode).lower()
        if self.mode not in (None, *MODES):
            raise M21ComposeError(f"mode must be major or minor, not {self.mode!r}")
        if self.key is not None:
            self.tonic, named = parse_key(str(self.key))
            if named and self.mode not in (None, named):
                raise M21ComposeError(f"the key {self.key} is not in the {self.mode} mode")
            # As in music21, a small letter is a minor key.
            self.mode = named or self.mode or MODES[str(self.key).strip()[0].islower()]
            if self.source is not None:
                _check_fit(self.source, Key(self.tonic, self.mode))
        elif self.source is not None:
            found = self.source.key
            if self.opening is not None and found.signature != (signature := int(self.source.bars["signature"][0])):
                # A few bars say less about the key than their signature does.
                found = Key(signature + 3 * (found.mode == "minor"), found.mode) if signature else found
            self.mode = self.mode or found.mode
            self.tonic = found.signature + 3 * (self.mode == "minor")

    def _settle_metre(self) -> None:
        text = getattr(self.metre, "ratioString", self.metre) or (self.source.metre if self.source else None)
        self.time: tuple[int, int] | None = None
        if text is not None:
            found = re.fullmatch(r"\s*([1-9]\d?)\s*/\s*(1|2|4|8|16)\s*", str(text))
            if not found:
                raise M21ComposeError(f"{text!r} is not a metre: write it as 3/4 or 6/8")
            self.time = int(found[1]), int(found[2])
            if self.source is not None and f"{found[1]}/{found[2]}" != self.source.metre:
                raise M21ComposeError(f"{self.source.id} is in {self.source.metre}, not {text}")
            if not self._fits_grid(self.time):
                raise M21ComposeError(
                    f"a bar of {text} is not a whole number of the model's steps of {self.style.grid:g} quarters"
                )

    def _fits_grid(self, time: tuple[int, int]) -> bool:
        steps = 4 * time[0] / time[1] / self.style.grid
        return abs(steps - round(steps)) < EPSILON

    def _fitting_forms(self) -> list[Form]:
        known = Counter(form.texture for form in self.style.forms)
        if self.texture is not None:
            texture = _TEXTURE_NAMES.get(re.sub("[^a-z]", "", str(self.texture).lower()).removesuffix("s"))
            if texture not in known and not (texture == MELODY and known.keys() & {CHORALE, LEAD_SHEET}):
                learnt = ", ".join(repr(TEXTURES[code]) for code in sorted(known))
                raise M21ComposeError(f"texture must be one that the teachers have ({learnt}), not {self.texture!r}")
        else:
            choices = [code for code, _ in known.most_common() if code != MELODY or self.melody is None]
            if not choices:
                raise M21ComposeError("the teachers are unaccompanied, so this model cannot harmonise a melody")
            own = None if self.source is None else texture_of(self.source)
            # A stray teacher or two in free texture is too little to write like.
            usable = own in (CHORALE, LEAD_SHEET) or (
                own == FREE and known[FREE] > known.total() / 10 and not self.melody
            )
            texture = own if own in choices and usable else choices[0]
        self.top_only = texture not in known
        """Whether to write an accompanied piece and keep its tune."""
        texture = max((CHORALE, LEAD_SHEET), key=known.__getitem__) if self.top_only else texture
        forms = [form for form in self.style.forms if form.texture == texture]
        forms = [
            form for form in forms if form[1:3] == self.time or (not self.time and self._fits_grid(form[1:3]))
        ] or [
            form._replace(beats=beats, unit=unit, pickup=0, phrases=[], last_place=0)
            for form in forms
            for beats, unit in [self.time or (4, 4 if self._fits_grid((4, 4)) else 1)]
        ]
        return [form for form in forms if self.mode in (None, form.mode)] or forms

    def plan(self, random: np.random.Generator) -> Plan:
        form = self.forms[random.integers(len(self.forms))]
        mode = self.mode or form.mode
        tonic = Key(form.tonic, form.mode).signature + 3 * (mode == "minor") if self.tonic is None else self.tonic
        key = Key(tonic, mode)
        if abs(key.signature) > 7:
            key = Key(int(spell_near(key.pitch_class, -5 + 3 * (mode == "minor"))), mode)
        if self.melody is not None:
            return self._harmonisation(form.texture, key, self.melody)
        if self.fixed is not None:
            return self._filling(form, key, self.fixed, random)
        plan = self._outline(form, key, random)
        if self.opening is not None:
            self._open_with(plan, self.opening)
        return plan

    def _outline(self, form: Form, key: Key, random: np.random.Generator) -> Plan:
        grid, time = self.style.grid, (form.beats, form.unit)
        bar = max(round(4 * form.beats / form.unit / grid), 1)
        bars, pickup, heard = self.bars or BARS, form.pickup, 0
        if (source := self.source) is not None:
            upbeat = float(source.bars["length"][0]) if source.bars["lead"][0] else 0
            pickup, heard = math.ceil(upbeat / grid - EPSILON) % bar, math.ceil(_end(source) / grid - EPSILON)
            bars = self.bars or max(BARS, 2 * math.ceil(heard / bar))
            if heard > (bars - 1) * bar:
                raise M21ComposeError(f"{source.id} leaves no room in {bars} bars: ask for more")
        pickup *= bars > 1
        # The last note falls where the teacher's does, if the pickup leaves it room.
        last = (bar - pickup - form.last_place) if form.last_place < bar - pickup else bar - pickup
        if time not in self._pools:
            self._pools[time] = phrase_pools([other for other in self.forms if other[1:3] == time], bar)
        phrases = drawn_phrases(self._pools[time], bar, pickup, bars * bar, random) if form.phrases else None
        if phrases or form.texture == CHORALE:
            strains, times = [bars], 1
            # Rolls show neither fermatas nor true barlines.
            last = bar // 2 if form.beats % 2 == 0 and not pickup and bar > 1 else bar - pickup
            phrases = phrases or [(length * bar, last) for length in divided(bars, 2 if bar * grid > 3 else 4)]
        else:
            repeats = (
                self.repeats
                and source is None
                and bars >= STRAIN
                and np.mean([one.repeats for one in self.forms]) > 0.4
            )
            strains, times = (divided(bars, STRAIN), 2) if repeats else ([bars], 1)
            phrases = [(length * bar, last) for length in divided(bars, STRAIN) for _ in range(times)]
        ends = np.cumsum([length for length, _ in phrases]).tolist()
        stops = [(end - held, end) for end, (_, held) in zip(ends, phrases, strict=True) if end - held >= heard]
        table = bar_table(strains, times, time, pickup * grid, key.signature)
        plan = Plan(form.texture, key, grid, table, stops, fermatas=form.texture == CHORALE)
        orders = plan.demands["orders"]
        if form.texture == CHORALE and source is None and bars > 1:
            plan.open()
        for onset, end in stops:
            plan.pause(onset, end)
            if end == len(plan) or not plan.fermatas:
                plan.close(onset)
            if form.texture == LEAD_SHEET and key.mode == "major" and onset - bar >= heard and bars > 2:
                # The tonic comes with the last note or, as often, with the last bar.
                arrival = onset - (onset - pickup) % bar * (random.random() < 0.5)
                plan.approach(arrival, max(round(float(beat_length(*time)) / grid), 1))
        start = 0
        for length in strains:
            orders[start : start + pickup] |= NO_CHORD
            orders[start + pickup] |= NEW_CHORD
            orders[start] |= STRIKE
            if times > 1 and length > 4:
                # After a repeat, a model that remembers would gladly play the same strain a third time.
                plan.demands["unlike"][start + pickup + np.array([0, 2]) * bar] = start
            plan.demands["same_as"][start + length * bar : start + times * length * bar] = np.arange(
                start, start + (times - 1) * length * bar
            )
            start += times * length * bar
        return plan

    def _open_with(self, plan: Plan, opening: Piece) -> None:
        """A bare tune in an accompanied texture is harmonised; any other opening stands as it is."""
        bare = texture_of(opening) == MELODY and plan.texture != MELODY
        notes = in_texture(opening, plan.texture, top_only=bare)
        notes["onset"] = exact(notes["onset"] + _delay(plan, opening))
        plan.supplied = notes
        del plan.outline
        heard = math.ceil((notes["onset"] + notes["duration"]).max() / plan.grid - EPSILON)
        if bare:
            plan.lift = _lift(notes, plan.texture)
            plan.with_line(notes)
        else:
            plan.demands["orders"][:heard] = GIVEN
        plan.demands["orders"][heard] |= STRIKE | NEW_CHORD

    def _filling(self, form: Form, key: Key, fixed: Piece, random: np.random.Generator) -> Plan:
        """The fixed piece's own bars, or as many as are asked for if that is more."""
        notes = _without_bars(fixed, in_texture(fixed, form.texture), self.rewrite)
        if self.bars is not None and self.bars > (fixed.bars["lead"] == 0).sum():
            plan = self._outline(form, key, random)
            notes["onset"] = exact(notes["onset"] + _delay(plan, fixed))
        else:
            stops = cadences(fixed, steps_of(fixed), strains=False) if fixed.notes["fermata"].any() else []
            plan = Plan(
                form.texture, key, self.style.grid, self._bars_of(fixed, key), stops, fermatas=form.texture == CHORALE
            )
            if _end(fixed) < fixed.duration - EPSILON or not stops:
                plan.cadences = [*stops, (math.ceil(fixed.bars["onset"][-1] / plan.grid - EPSILON), len(plan))]
            for onset, end in plan.cadences:
                plan.pause(onset, end)
            plan.close(plan.cadences[-1][0])
        plan.with_fixed(notes)
        return plan

    def _bars_of(self, source: Piece, key: Key) -> Table:
        bars = written_out(source.bars)
        if self.key is not None:
            bars["signature"] = key.signature
        return bars

    def _harmonisation(self, texture: int, key: Key, melody: Piece) -> Plan:
        notes = in_texture(melody, texture, top_only=True)
        if not len(notes):
            raise M21ComposeError(f"{melody.id} has no written notes to harmonise")
        # Each playing of a repeat gets a harmony of its own, so the bars are written out.
        bars = self._bars_of(melody, key)
        plan = Plan(texture, key, self.style.grid, bars, [], supplied=notes, lift=_lift(notes, texture))
        plan.cadences = cadences(plan.outline, steps_of(plan.outline), strains=texture != CHORALE)
        plan.with_line(notes)
        plan.demands["top"][plan.demands["top"] == OPEN] = -1
        onset, end = plan.cadences[-1]
        if plan.tones(0, 3 if key.mode == "minor" else 4, 7) >> plan.demands["top"][onset] % 12 & 1:
            plan.close(onset, melody_is_free=False)
        for onset, end in plan.cadences if texture == CHORALE else plan.cadences[-1:]:
            plan.demands["orders"][onset + 1 : end] |= HOLD * (plan.demands["top_kind"][onset + 1 : end] & 1)
        return plan


def _check_fit(source: Piece, key: Key) -> None:
    """The user's notes are never moved to another key."""
    inside = np.isin((source.notes["pitch"] - key.pitch_class) % 12, key.scale)
    if len(inside) and key != source.key and np.average(inside, weights=source.notes["duration"]) < _IN_KEY:
        raise M21ComposeError(f"{source.id} is in {source.key}, not {key}: transpose it first, or leave the key out")


def _end(piece: Piece) -> float:
    return float((piece.notes["onset"] + piece.notes["duration"]).max(initial=0))


def _delay(plan: Plan, source: Piece) -> float:
    """A pickup that is shorter than a whole number of steps starts late."""
    return max(float(plan.bars["length"][0] - source.bars["length"][0]), 0) if source.bars["lead"][0] else 0


def _without_bars(piece: Piece, notes: Table, rewrite: Any) -> Table:
    """``rewrite`` is bar numbers, as a list or as text such as "3-4,7"."""
    if isinstance(rewrite, str):
        spans = [re.fullmatch(r"\s*(\d{1,5})\s*(?:[-–]\s*(\d{1,5})\s*)?", part) for part in rewrite.split(",")]
        rewrite = [
            bar for span in spans for bar in (range(int(span[1]), int(span[2] or span[1]) + 1) if span else [rewrite])
        ]
    numbers = [] if rewrite is None else list(np.ravel(rewrite).tolist())
    if unknown := [bar for bar in numbers if bar not in piece.bars["number"].tolist()]:
        raise M21ComposeError(f"{piece.id} has no bar {unknown[0]!r} to rewrite")
    gone = np.isin(piece.bars["number"], numbers)
    notes = notes[~gone[bar_at(piece.bars, notes["onset"])]]
    edges = np.append(piece.bars["onset"][gone], np.inf)
    notes["duration"] = np.minimum(notes["duration"], edges[np.searchsorted(edges, notes["onset"])] - notes["onset"])
    return notes


def _lift(notes: Table, texture: int) -> int:
    """A low tune goes up by octaves: for good where voices must fit under it, and over chord symbols for a while."""
    lift = 12 * max(math.ceil((_LOWEST_TUNE - int(notes["pitch"].min())) / 12), 0)
    if texture != LEAD_SHEET:
        notes["pitch"] += lift
    return lift if texture == LEAD_SHEET else 0
