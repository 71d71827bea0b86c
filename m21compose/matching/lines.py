"""Lines: the sequences of single notes that the matcher searches, and their viewpoints.

A piece has a line for each voice and, where no voice follows them, for its skyline (the highest notes) and its bass.
A line's *events* are its notes with repetitions joined, so that a note split for new words changes nothing.
Its *reductions* are further sequences of events: the notes on the beats, on the half beats and so on.
The term *viewpoint* is from Conklin and Witten (1995), "Multiple viewpoint systems for music prediction".
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.notes import Table, beat_length, is_written, place_in_bar
from ..core.piece import Piece
from ..core.voices import SPREAD, Rows, voices_of
from ..core.wording import USUAL_STEPS
from ..measures.views import hash_rows, line_of, outermost

NOTE = np.dtype([
    ("onset", "f4"),
    ("end", "f4"),
    ("row", "i4"),  # in the piece's notes
    # The surprise of the move into this note, where it begins an event: its interval, its time, and
    # how often the event before it was struck. The background model fills them in.
    ("pitch_bits", "f4"),
    ("time_bits", "f4"),
    ("strike_bits", "f4"),
    ("pitch", "i1"),
    ("step", "i1"),  # the staff position
    ("level", "i1"),  # metrical weight, from 0 to DOWNBEAT
    ("strikes", "i1"),  # of the event before; 0 where this note only repeats the last
    ("entry", "?"),  # it follows a rest or a fermata
    ("rested", "?"),  # it follows a rest
    ("replayed", "?"),  # it lies in a written repeat
], align=True)  # fmt: skip

LINE = np.dtype([
    ("first_note", "i4"), ("after_note", "i4"), ("first_event", "i4"), ("after_event", "i4"),
    ("piece", "i4"), ("kind", "i1"), ("form", "i1"), ("reduced", "?"),
], align=True)  # fmt: skip

VOICE, OUTER, CHORD_SYMBOLS = range(3)
"""Kinds of line. The bass of the chord symbols only ever supports a match that is found in the notes."""
PRIME, INVERSION, RETROGRADE = 0, 1, 2
"""Forms. Their sum is the retrograde inversion."""
DOWNBEAT = 7
END = 7
"""The symbol of a line's last event. The others are intervals, in steps modulo the octave."""

_GENERIC = np.array(USUAL_STEPS)
_MOST_REDUCTIONS, _FEWEST_REDUCED, _REDUCED_SHARE = 3, 8, 0.85
"""A line has up to so many reductions, each with so many notes, and at most this share of those in the one before."""
_SAME_LINE = 0.9
"""A skyline or a bass is dropped if one voice has this share of its notes."""
_REST = 0.9
"""The shortest rest, as a share of the line's median note."""
MOST_STRIKES, MOST_RATIO = 4, 7
"""Repetitions of a note, and classes of a ratio of durations, are counted up to these."""
RATIO_CLASSES = 2 * MOST_RATIO + 1
_PITCHED_NGRAM, _RHYTHMIC_NGRAM = (4, 2), (0, 8)
"""The intervals and the ratios of durations in an n-gram."""
_KEY_WINDOW = 33
"""Notes from which a local key is judged."""


class Line(NamedTuple):
    notes: Table
    kind: int
    form: int = PRIME
    piece: int = 0
    """Its piece's place in the corpus."""


class Lines(NamedTuple):
    """Many lines end to end. ``events`` are places in ``notes``; ``symbols`` has the move that leaves each event."""

    notes: Table
    events: NDArray[np.int32]
    symbols: NDArray[np.int8]
    table: Table
    """A row for each line and for each reduction, in the order of their events."""

    @property
    def owners(self) -> NDArray[np.int64]:
        """For each event, its row of ``table``."""
        return np.repeat(np.arange(len(self.table)), self.table["after_event"] - self.table["first_event"])


def lines_of(piece: Piece, view: str) -> list[Line]:
    """Every line, for the view ``auto``; else the one line that the view names."""
    notes = piece.notes
    if not len(notes):
        return []
    every = line_notes(piece)
    if view == "rhythm":
        every["pitch"] = every["step"] = 0
    if view == "auto":
        chosen = _all_rows(piece)
    else:
        line = line_of(piece, view)
        chosen = [(line["row"].astype(np.int64), VOICE)]
        if view == "texture":
            every["pitch"][line["row"]] = roots = np.minimum(line["pitch"], 127)
            every["step"][line["row"]] = staff_steps(roots, np.zeros(len(roots), np.int8))
    lines = [Line(every[rows], kind) for rows, kind in chosen if len(rows) > 1]
    for own, *_ in lines:
        _mark_rests(own)
        own["entry"][1:] |= notes["fermata"][own["row"][:-1]]
    return lines


def line_notes(piece: Piece) -> Table:
    """All of a piece's notes, as a line holds them."""
    notes, every = piece.notes, np.zeros(len(piece.notes), NOTE)
    every["onset"], every["end"] = notes["onset"], notes["onset"] + notes["duration"]
    every["row"], every["replayed"] = np.arange(len(notes)), notes["pass"] > 1
    every["level"] = metrical_levels(piece.bars, notes["onset"])
    every["pitch"], every["step"] = notes["pitch"], staff_steps(notes["pitch"], notes["spelling"])
    return every


def _all_rows(piece: Piece) -> list[tuple[Rows, int]]:
    notes, voices = piece.notes, [voice.rows for voice in voices_of(piece)]
    chosen = [(rows, VOICE) for rows in voices]
    written, symbols = np.flatnonzero(is_written(notes)), np.flatnonzero(~is_written(notes))
    # The lowest notes make a line of their own only where voices share a part, as on a keyboard.
    shared = len(voices) > len(
        {piece.parts[part] or part if part < len(piece.parts) else part for part in np.unique(notes["part"]).tolist()}
    )
    for direction in (1, -1) if shared else (1,) if len(voices) > 1 else ():
        outer = written[outermost(notes[written], direction)]
        heard = notes["onset"][outer] * 128 + notes["pitch"][outer]
        shares = (np.isin(heard, notes["onset"][rows] * 128 + notes["pitch"][rows]).mean() for rows in voices)
        if max(shares) < _SAME_LINE:
            chosen.append((outer, OUTER))
    if len(voices) > len(np.unique(notes["voice"][written])) == 1:
        # The pedal holds notes on above the tune, so in a single track the top of each attack is a line too.
        chords = np.cumsum(np.diff(notes["onset"][written], prepend=-1) > SPREAD)
        tops = written[np.lexsort((notes["pitch"][written], chords))][np.diff(chords, append=-1) != 0]
        if max(np.isin(tops, rows).mean() for rows, _ in chosen) < _SAME_LINE:
            chosen.append((tops, OUTER))
    if len(symbols):
        chosen.append((symbols[outermost(notes[symbols], -1)], CHORD_SYMBOLS if voices else VOICE))
    return chosen


def _mark_rests(notes: Table) -> None:
    """A gap that is shorter than the line's usual note is articulation, not a rest."""
    usual = np.sort(np.diff(notes["onset"]))[len(notes) // 2 - 1]
    notes["rested"][0] = True
    notes["rested"][1:] = notes["onset"][1:] - notes["end"][:-1] > _REST * usual
    notes["entry"] = notes["rested"]


def in_form(line: Line, form: int) -> Line:
    """Upside down, backwards or both. A retrograde's times are negative."""
    notes = line.notes.copy()
    if form & INVERSION:
        notes["pitch"], notes["step"] = 127 - notes["pitch"], -notes["step"]
    if form & RETROGRADE:
        notes = notes[::-1].copy()
        # Notes may overlap, but their order must hold.
        ends = np.minimum(notes["end"], np.append(np.inf, notes["onset"][:-1]))
        notes["onset"], notes["end"] = -ends, -notes["onset"]
        _mark_rests(notes)
    return line._replace(notes=notes, form=form)


def metrical_levels(bars: Table, onsets: NDArray[np.float64]) -> NDArray[np.int8]:
    """How many of the metre's pulses, from the bar down to an eighth of the beat's division, fall on each onset."""
    place, home = place_in_bar(bars, onsets)
    beat, bar = beat_length(home["beats"], home["unit"]), 4 * home["beats"] / home["unit"]
    division = beat / np.where(beat * home["unit"] == 12, 3, 2)
    pulses = np.stack([bar, np.where(bar == 4 * beat, bar / 2, bar), beat, *(division / 2**n for n in range(4))])
    return (np.abs(place / pulses - np.round(place / pulses)) < 1e-4).sum(0, np.int8)


def staff_steps(pitches: NDArray[np.integer], spellings: NDArray[np.int8]) -> NDArray[np.int64]:
    """Staff positions. Where the spellings are not those of the pitches, notes are spelt in the local key."""
    pitch, spelling = pitches.astype(np.int64), spellings.astype(np.int64)
    if ((7 * spelling - pitch) % 12).any():
        fifths = 7 * pitch % 12
        # The local key's centre is the mean of the nearby notes on the circle of fifths.
        nearby = np.convolve(np.exp(2j * np.pi * fifths / 12), np.ones(_KEY_WINDOW))
        centre = np.unwrap(np.angle(nearby[_KEY_WINDOW // 2 :][: len(pitch)])) * 6 / np.pi
        spelling = fifths + 12 * np.round((centre - fifths) / 12).astype(np.int64)
    return 7 * ((pitch - (spelling + 1) // 7) // 12) + 4 * spelling % 7


def generic_intervals(semitones: NDArray[np.integer]) -> NDArray[np.int64]:
    """The usual number of steps in each interval. It needs no spelling, so a MIDI file gives the same as its score."""
    size = np.abs(semitones.astype(np.int64))
    return np.sign(semitones) * (7 * (size // 12) + _GENERIC[size % 12])


def ratio_classes(durations: NDArray[np.floating]) -> NDArray[np.int64]:
    """Each duration against the one before, in thirds of a doubling, from -7 to 7."""
    logs = np.log2(np.maximum(durations, 1e-3))
    return np.clip(np.round(3 * np.diff(logs, prepend=logs[:1])), -MOST_RATIO, MOST_RATIO).astype(np.int64)


def joined(lines: Sequence[Line], *, pitched: bool = True) -> Lines:
    """With their events and reductions. Without pitch, every note is an event and a symbol is a ratio of durations."""
    notes = np.frombuffer(bytearray().join(line.notes.tobytes() for line in lines), NOTE)
    table = np.zeros(len(lines), LINE)
    table["after_note"] = np.cumsum([len(line.notes) for line in lines])
    table["first_note"][1:] = table["after_note"][:-1]
    for name in ("piece", "kind", "form"):
        table[name] = [getattr(line, name) for line in lines]
    owner = np.repeat(np.arange(len(lines)), table["after_note"] - table["first_note"])
    whole = _begin_events(notes, np.arange(len(notes))) if pitched else np.arange(len(notes))
    notes["strikes"][whole] = np.clip(np.diff(whole, prepend=-1), 1, MOST_STRIKES)
    # The sequences of one line are numbered together, the whole line first.
    events, sequences = [whole], [owner[whole] * (DOWNBEAT + 1)]
    for level, reduced in _reductions(notes, owner, table) if pitched else ():
        kept = np.flatnonzero(reduced[owner] & (notes["level"] >= level))
        events.append(_begin_events(notes, kept, owner[kept]))
        sequences.append(owner[events[-1]] * (DOWNBEAT + 1) + level)
    order = np.argsort(sequence := np.concatenate(sequences), kind="stable")
    places = np.concatenate(events)[order].astype(np.int32)
    names, firsts, counts = np.unique(sequence[order], return_index=True, return_counts=True)
    table = table[names // (DOWNBEAT + 1)]
    table["first_event"], table["after_event"], table["reduced"] = firsts, firsts + counts, names % (DOWNBEAT + 1) > 0
    if pitched:
        symbols = generic_intervals(np.diff(notes["pitch"][places], append=0).astype(np.int64)) % 7
    else:
        symbols = ratio_classes(np.diff(notes["onset"][places], append=0)) % 7
    symbols[table["after_event"] - 1] = END
    return Lines(notes, places, symbols.astype(np.int8), table)


def _begin_events(notes: Table, places: Rows, owners: Rows | None = None) -> Rows:
    """Those of the places at which the pitch changes, or a rest ends, or a reduction of another line begins."""
    begins = notes["rested"][places] | (np.diff(notes["pitch"][places].astype(np.int64), prepend=-1) != 0)
    return places[begins if owners is None else begins | (np.diff(owners, prepend=-1) != 0)]


def _reductions(notes: Table, owner: Rows, table: Table) -> list[tuple[int, NDArray[np.bool_]]]:
    """Each metrical level, and the lines for which it leaves out enough notes to be a reduction of its own."""
    at_level = np.bincount(owner * (DOWNBEAT + 1) + notes["level"], minlength=len(table) * (DOWNBEAT + 1))
    kept = at_level.reshape(-1, DOWNBEAT + 1)[:, ::-1].cumsum(1)[:, ::-1]
    # A retrograde has lost its metre.
    room = np.where((table["kind"] == CHORD_SYMBOLS) | (table["form"] >= RETROGRADE), 0, _MOST_REDUCTIONS)
    last, levels = kept[:, 0], []
    for level in range(1, DOWNBEAT + 1):
        reduced = (room > 0) & (kept[:, level] >= _FEWEST_REDUCED) & (kept[:, level] <= _REDUCED_SHARE * last)
        last, room = np.where(reduced, kept[:, level], last), room - reduced
        levels.append((level, reduced))
    return levels


def concatenated(batches: Sequence[Lines]) -> Lines:
    notes = events = 0
    for batch in batches:
        batch.events[:] += notes
        for name, offset in (("note", notes), ("event", events)):
            batch.table[f"first_{name}"] += offset
            batch.table[f"after_{name}"] += offset
        notes, events = notes + len(batch.notes), events + len(batch.events)
    # Joined as bytes, since NumPy would drop the records' padding.
    columns = zip(*batches, strict=True)
    return Lines(*(np.concatenate([one.view(np.uint8) for one in column]).view(column[0].dtype) for column in columns))


class Moves(NamedTuple):
    """How each event of some whole lines is reached. A line's first event is reached by an interval of 0."""

    notes: Rows
    owners: Rows
    intervals: NDArray[np.int64]
    ratios: NDArray[np.int64]

    @classmethod
    def of(cls, lines: Lines) -> Moves:
        owners = lines.owners
        whole = ~lines.table["reduced"][owners]
        places, owners = lines.events[whole].astype(np.int64), owners[whole]
        pitches, onsets = lines.notes["pitch"][places].astype(np.int64), lines.notes["onset"][places]
        first = np.diff(owners, prepend=-1) != 0
        intervals = generic_intervals(np.diff(pitches, prepend=0)) * ~first
        return cls(places, owners, intervals, ratio_classes(np.diff(onsets, prepend=0)) * ~(first | np.roll(first, 1)))

    def earlier(self, values: NDArray[np.integer], back: int) -> NDArray[np.int64]:
        """The value so many events before in the same line, or 0."""
        # Rolling brings the end round to the start, which with a single line is the same line.
        inside = (np.roll(self.owners, back) == self.owners) & (np.arange(len(values)) >= back)
        return np.where(inside, np.roll(values, back), 0).astype(np.int64)

    def ngrams(self, *, pitched: bool = True) -> NDArray[np.int64]:
        """A key for the n-gram that ends at each event, the same in any key and note values."""
        intervals, ratios = _PITCHED_NGRAM if pitched else _RHYTHMIC_NGRAM
        return hash_rows(
            *(self.earlier(self.intervals, back) for back in range(intervals)),
            *(self.earlier(self.ratios, back) for back in range(ratios)),
        )
