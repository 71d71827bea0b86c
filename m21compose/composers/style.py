"""What a corpus shows beside its notes: its ensembles, forms, chord symbols and ornaments."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.notes import is_written
from ..core.piece import Piece
from ..core.pitch import pitch_class
from .cells import Member, struck
from .forms import Cadence, Example, Form, example_of, is_in_key
from .ornaments import Ornaments, learn_ornaments, ornament_rate
from .resizing import plain

SYMBOLS = 33
"""How many chord symbols a model chooses among."""
_MOST_FORMS, _MOST_STEPS = 600, 400_000
_RARE_ENSEMBLE = 0.2
"""An ensemble with fewer pieces than this share of the commonest one's is left out."""
_MODAL_SHARE, _IN_SIGNATURE = 0.35, 0.95
_RARE_PARALLELS = 0.01
"""Teachers with fewer parallel fifths and octaves than this in a step are taken to avoid them."""
_OUTLYING_NOTES = 0.003
_MOST_WIDENING = 2
"""In semitones, at each end of a voice's range."""
_VOICE_NAMES = {"Soprano": 70, "Alto": 63, "Tenor": 58, "Bass": 51}
"""With the middle of each one's range."""


class Style(NamedTuple):
    grid: float
    modal: bool
    """Whether the teachers are in church modes."""
    forms: list[Form]
    ensembles: list[list[Member]]
    """Each with its usual names, and the ranges that hold nearly all of its notes."""
    symbols: list[int]
    """The commonest chord symbols, as values in a key without a signature."""
    avoids_parallels: bool
    ornaments: Ornaments

    @classmethod
    def learn(cls, examples: Sequence[Example], grid: float, modal: bool) -> Style:
        groups: dict[tuple[int, bool], list[Example]] = defaultdict(list)
        for example in examples:
            groups[example.form.ensemble].append(example)
        ensembles = {size: _usual_voices(group) for size, group in groups.items()}
        usual_rate = float(np.mean([ornament_rate(one) for one in examples])) or 1.0
        forms = [
            _named(_barred(one), ensembles[one.form.ensemble])._replace(
                ornamentation=round(ornament_rate(one) / usual_rate, 2)
            )
            for one in _best_outlines(examples)
        ]
        forms = [forms[place] for place in np.unique(np.linspace(0, len(forms) - 1, _MOST_FORMS).astype(int))]
        parallels = sum(map(_parallels, examples)) / sum(example.form.length for example in examples)
        return cls(
            grid,
            modal,
            forms,
            list(ensembles.values()),
            _symbols(examples),
            bool(parallels < _RARE_PARALLELS),
            learn_ornaments(examples),
        )

    @classmethod
    def from_json(cls, fields: list[Any]) -> Style:
        saved = cls(*fields)
        ensembles = [[Member(*voice) for voice in voices] for voices in saved.ensembles]
        return saved._replace(forms=[Form.from_json(list(form)) for form in saved.forms], ensembles=ensembles)

    def usual_voices(self, form: Form) -> list[Member]:
        """The form's ensemble as the teachers have it on the whole."""
        alike = (voices for voices in self.ensembles if form._replace(voices=voices).ensemble == form.ensemble)
        return next(alike, form.voices)

    def loosened(self, form: Form, kept: float, random: np.random.Generator) -> Form:
        """With degrees for only the share ``kept`` of its inner cadences, and each voice's range a little wider.

        A piece with all of one teacher's outline is too often a variation on that teacher, and one that must keep
        within that teacher's ranges seldom fills them.
        """
        inner = [one if random.random() < kept else Cadence(one.start, one.end) for one in form.cadences[:-1]]
        voices = list(form.voices)
        for place, (voice, usual) in enumerate(zip(voices[: form.ensemble[0]], self.usual_voices(form), strict=False)):
            below, above = random.integers(_MOST_WIDENING + 1, size=2).tolist()
            low, high = max(voice.low - below, usual.low), min(voice.high + above, usual.high)
            voices[place] = voice._replace(low=min(low, voice.low), high=max(high, voice.high))
        return form._replace(cadences=[*inner, form.cadences[-1]], voices=voices)


def is_modal(pieces: Sequence[Piece]) -> bool:
    """Whether the pieces keep to their signatures, and those are often not the signatures of their modern keys."""
    sample = [piece for piece in pieces[:: len(pieces) // 200 + 1] if len(piece.notes)]
    fifths = [(7 * piece.notes["pitch"] - piece.bars["signature"][-1] + 1) % 12 for piece in sample]
    differing = sum(piece.key.signature != piece.bars["signature"][-1] for piece in sample)
    return bool(differing > _MODAL_SHARE * len(sample) and np.mean(np.concatenate(fifths) < 7) > _IN_SIGNATURE)


def examples_of(pieces: Sequence[Piece], modal: bool) -> list[Example]:
    """Of a large corpus, a sample with more steps than training will see twice."""
    examples, steps = {}, 0
    for place in np.random.default_rng(0).permutation(len(pieces)).tolist():
        if steps < _MOST_STEPS and (example := example_of(pieces[place], modal=modal)):
            examples[place], steps = example, steps + example.form.length
    sizes = Counter(example.form.ensemble for example in examples.values())
    least = _RARE_ENSEMBLE * max(sizes.values(), default=0)
    return [examples[place] for place in sorted(examples) if sizes[examples[place].form.ensemble] >= least]


def _best_outlines(examples: Sequence[Example]) -> list[Example]:
    """Within each ensemble and metre, those that keep one metre and one key and close on its tonic, if any do."""
    groups: dict[object, list[Example]] = defaultdict(list)
    for example in examples:
        groups[example.form.ensemble, example.form.metre, example.form.key.mode].append(example)
    chosen = []
    for group in groups.values():
        group = [one for one in group if one.is_regular] or group
        group = [one for one in group if not np.ptp(one.piece.bars["signature"])] or group
        group = [one for one in group if is_in_key(one.piece, one.form.key)] or group
        group = [one for one in group if one.form.cadences[-1].bass == 0] or group
        perfect = [one for one in group if one.form.cadences[-1].top == 0]
        chosen += perfect if 3 * len(perfect) > 2 * len(group) else group
    return chosen


def _barred(example: Example) -> Form:
    form, grid = example.form, example.piece.grid
    return form if example.is_regular else plain(form, form.bar_count(grid), form.bar_steps(grid))


def _usual_voices(group: list[Example]) -> list[Member]:
    names = Counter(tuple(voice.name for voice in one.form.voices) for one in group).most_common(1)[0][0]
    voices = list(group[0].form.voices)
    for column in range(group[0].form.ensemble[0]):
        cells = np.concatenate([one.cells[:, column] for one in group])
        low, high = np.quantile(cells[struck(cells)] >> 1, [_OUTLYING_NOTES, 1 - _OUTLYING_NOTES], method="nearest")
        voices[column] = Member(names[column], int(low), int(high))
    return voices


def _named(form: Form, usual: list[Member]) -> Form:
    """Voices that the teachers only number are named by their ranges, and two of one name are numbered."""
    sung = form.ensemble[0]
    names = [voice.name for voice in usual[:sung]]
    # Which voice is doubled differs from piece to piece.
    if set(own := [voice.name for voice in form.voices[:sung]]) == set(names):
        names = own
    is_numbered = any(re.fullmatch(r"(?i)(part|voice|staff|track)?\W*\d*", name) for name in names)
    if is_numbered or len(set(names)) == 1 < sung:
        middles = np.array([(voice.low + voice.high) / 2 for voice in form.voices[:sung]])
        names = [list(_VOICE_NAMES)[place] for place in np.abs(middles[:, None] - [*_VOICE_NAMES.values()]).argmin(1)]
        if sung == len(_VOICE_NAMES) and (np.diff(middles) < 0).all() and np.ptp(middles) >= 12:
            names = list(_VOICE_NAMES)
        names = names if sung > 1 else [""]
    names = [
        f"{name} {names[: place + 1].count(name)}" if names.count(name) > 1 else name
        for place, name in enumerate(names)
    ]
    renamed = [voice._replace(name=name) for voice, name in zip(form.voices, names, strict=False)]
    return form._replace(voices=renamed + form.voices[sung:])


def _symbols(examples: Sequence[Example]) -> list[int]:
    counts: Counter[int] = Counter()
    for example in examples:
        if not is_written(example.piece.notes).all():
            values = example.cells[:, -1][struck(example.cells[:, -1])] >> 1
            counts.update((values // 12 * 12 + (values - pitch_class(example.form.key.signature)) % 12).tolist())
    return [value for value, _ in counts.most_common(SYMBOLS)]


def _parallels(example: Example) -> int:
    pitches = example.cells[:, : example.form.ensemble[0]] >> 1
    upper, lower = np.triu_indices(pitches.shape[1], 1)
    apart = pitches[:, upper] - pitches[:, lower]
    moves = (pitches[1:] >= 0) & (pitches[:-1] >= 0) & (np.diff(pitches, axis=0) != 0)
    perfect = np.isin(np.abs(apart[1:]) % 12, (0, 7)) & (np.diff(apart, axis=0) == 0)
    return int((perfect & moves[:, upper] & moves[:, lower]).sum())
