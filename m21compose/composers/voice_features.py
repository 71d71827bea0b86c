"""What both models are told when a voice chooses its next cell: the context, and the attributes of each option.

The options are to hold the note, or to strike one within sixteen semitones of it. For chord symbols they are to hold,
or to change to one of the teachers' commonest. Pitches are told as degrees and intervals, never as they are, so what
is learnt in one key serves for all.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.chord_symbols import LOWEST_BASS
from ..core.notes import Table
from ..core.pitch import ALL_TONES
from ..kernels import Record, bit_count, kernel, subroutine
from .cells import REST, UNKNOWN, Cells
from .forms import ANY_DEGREE
from .harmony import DISSONANCES, NO_TRIAD, ROOT, SONORITIES, SONORITY, TRIAD
from .plan import BOTTOM, FIRST_INNER, ROLES, STRIKE, SYMBOLS, TOP
from .returns import EXACT, NO_RETURN, SCALE_STEPS

Integers = NDArray[np.int64]
type Position = tuple[int, int, int]
"""Of a cell: its step in the plans, its row in the cells, and its voice."""
REACH = 16
OPTIONS = 2 * REACH + 2
"""The last is to hold."""
_MEMORY, _FORESIGHT = 256, 16
"""How many steps a voice looks back at its own line, and ahead for settled notes."""
_CHORDS = 12 * NO_TRIAD + 1

CONTEXT = {
    "role": ROLES, "part": 4, "mode": 6, "strength": 5, "place": 32, "bar_steps": 17, "bar": 8,
    "to_cadence": 19, "in_phrase": 8, "phrase": 4, "cadence_top": 13, "cadence_bass": 13, "to_rest": 12,
    "degree": 13, "move": 20, "older_move": 20, "lasted": 13, "older_length": 9, "register": 9,
    "unused_above": 6, "unused_below": 6, "over_bass": 13, "was_dissonant": 3,
    "top": 26, "top_move": 20, "bass": 26, "bass_move": 20, "sonority": SONORITIES + 1, "chord": _CHORDS,
    "undecided": 5, "attacks": 4, "last_sonority": SONORITIES + 1, "last_bass": 13, "beat_chord": _CHORDS,
    "next_top": 13, "to_next_top": 6, "later_top": 13, "next_bass": 13, "to_next_own": 8,
    "return": 12, "return_move": 21, "busy": 8, "repeating": 8, "leaping": 8, "chromatic": 8,
}  # fmt: skip
"""Each fact about the voice, the step so far, the past and the plan, with its number of values."""
ATTRIBUTES = {
    "degree": 24, "move": OPTIONS, "under_high": 9, "over_low": 9, "to_upper": 26, "to_lower": 26, "over_bass": 26,
    "sonority": SONORITIES, "chord": _CHORDS, "doubling": 6, "clash": 18, "parallel": 8, "return": 4, "recall": 12,
    "to_next": 20, "cadence": 3, "two_moves": 27,
}  # fmt: skip
"""Each fact about an option, with its number of values."""
_CONTEXT_SIZES, _ATTRIBUTE_COUNT = np.array(list(CONTEXT.values())), len(ATTRIBUTES)
_PARALLEL, _RECALL = list(ATTRIBUTES).index("parallel"), list(ATTRIBUTES).index("recall")
_FIFTHS, _OCTAVES, _CONTRARY, _ON_BEATS, _HIDDEN, _IMPERFECT, _SIMILAR = range(7, 0, -1)


class PlanTable(NamedTuple):
    """Plans end to end, and cells for them. There may be many versions of one plan's cells."""

    steps: Table
    slots: Table
    cells: Cells
    symbols: Integers


class Choices(NamedTuple):
    """One row for each cell that is to be chosen."""

    context: NDArray[np.uint8]
    attributes: NDArray[np.uint8]
    """By row, attribute and option."""
    options: Cells
    """The cell that each option gives, or ``REST`` where it is impossible."""

    @classmethod
    def of(cls, plan_table: PlanTable, steps: Integers, rows: Integers, voices: Integers) -> Choices:
        """For these voices, at these steps of the plans and these rows of the cells."""
        return cls(*_describe_all(*plan_table, steps, rows, voices))

    @property
    def parallels(self) -> NDArray[np.bool_]:
        """The options that move in fifths or octaves with another voice."""
        return self.attributes[:, _PARALLEL] >= _OCTAVES


@subroutine
def pitch_of(cell: int, role: int) -> int:
    """A chord symbol's is its bass. Negative where nothing is known to sound."""
    if cell < 0:
        return REST
    return LOWEST_BASS + ((cell >> 1) - LOWEST_BASS) % 12 if role == SYMBOLS else cell >> 1


@subroutine
def _tones(cell: int, role: int) -> int:
    value = cell >> 1
    return 0 if cell < 0 else _from_bass(value // 12, 12 - value % 12) if role == SYMBOLS else 1 << value % 12


@subroutine
def _from_bass(tones: int, bass: int) -> int:
    return tones * 4097 >> bass % 12 & ALL_TONES


@subroutine
def degree_of(pitch: int, frame: int) -> int:
    return (pitch - frame) % 12 if pitch >= 0 else 12


@subroutine
def move_of(pitch: int, origin: int, reach: int) -> int:
    """An interval of up to ``reach`` semitones either way, counted from 0. The last value is for a missing note."""
    return min(max(pitch - origin, -reach), reach) + reach if min(pitch, origin) >= 0 else 2 * reach + 1


@subroutine
def _chord(tones: int, bass: int, frame: int) -> int:
    """By the degree of its root and the kind of its triad."""
    above = _from_bass(tones, bass)
    return _CHORDS - 1 if TRIAD[above] == NO_TRIAD else 12 * TRIAD[above] + (bass + ROOT[above] - frame) % 12


@subroutine
def _harmony(slots: Table, cells: Cells, voices: int, turn: int) -> tuple[int, int]:
    """The pitch classes and the bass of one step's cells that come before a turn."""
    tones, bass = 0, REST
    for voice in range(voices):
        if slots[voice].turn < turn and cells[voice] >= 0:
            pitch = pitch_of(cells[voice], slots[voice].role)
            tones, bass = tones | _tones(cells[voice], slots[voice].role), pitch if bass < 0 else min(bass, pitch)
    return tones, bass


@subroutine
def _next_note(
    steps: Table, slots: Table, cells: Cells, step: int, row: int, voice: int, after: int
) -> tuple[int, int]:
    """The pitch of a voice's next note that is already known, and how many steps ahead it lies."""
    for ahead in range(after + 1, min(steps[step].remaining, _FORESIGHT) + 1):
        slot = slots[step + ahead, voice]
        cell = cells[row + ahead - slot.lag, voice] if slot.kind == EXACT and slot.lag > ahead else slot.given
        if cell >= 0 and not cell & 1:
            return pitch_of(cell, slot.role), ahead
    return REST, _FORESIGHT + 1


@subroutine
def _goal(now: Record, slot: Record, voice: int) -> int:
    """The degree on which an outer voice is to end its phrase."""
    return now.cadence_top if slot.role == TOP else now.cadence_bass if voice == now.voices - 1 else ANY_DEGREE


@subroutine
def _steps_to_goal(steps: Table, slots: Table, step: int, voice: int) -> int:
    """Beyond the foresight unless the voice sings a planned degree at its coming cadence."""
    now, slot = steps[step], slots[step, voice]
    is_near = 0 < now.to_cadence <= min(now.remaining, _FORESIGHT)
    if is_near and slot.role != SYMBOLS and _goal(now, slot, voice) != ANY_DEGREE:
        return now.to_cadence + 0 if slots[step + now.to_cadence, voice].given != REST else _FORESIGHT + 1
    return _FORESIGHT + 1


@subroutine
def _nearest_in_range(pitch: int, pitch_class: int, slot: Record) -> int:
    """A degree alone would let a line make for an octave that its range forbids, and then leap to the other."""
    lowest, highest = slot.low + (pitch_class - slot.low) % 12, slot.high - (slot.high - pitch_class) % 12
    return min(max(pitch + (pitch_class - pitch + 6) % 12 - 6, lowest), highest)


@subroutine
def _level(count: int) -> int:
    """0, 1, 2, 3 to 4, 5 to 8 and so on."""
    level = 0
    while count > (1 << level) >> 1:
        level += 1
    return level


@subroutine
def _motion(pitch: int, was: int, other: int, other_was: int, outer: bool) -> int:
    """The most objectionable thing about how two voices move together."""
    if min(was, other_was) < 0 or pitch == was or other == other_was:
        return 0
    apart, before = abs(pitch - other) % 12, abs(was - other_was) % 12
    similar = (pitch > was) == (other > other_was)
    if apart == 0 or apart == 7:
        if apart == before:
            return (_FIFTHS if apart else _OCTAVES) if similar else _CONTRARY
        return _HIDDEN if similar and outer else _SIMILAR * similar
    return _IMPERFECT if similar and abs(pitch - was - other + other_was) < 2 else _SIMILAR * similar


@kernel
def _describe_all(
    steps: Table, slots: Table, cells: Cells, symbols: Integers, at: Integers, rows: Integers, voices: Integers
) -> tuple[NDArray[np.uint8], NDArray[np.uint8], Cells]:
    context = np.empty((len(rows), len(_CONTEXT_SIZES)), np.uint8)
    attributes = np.zeros((len(rows), _ATTRIBUTE_COUNT, OPTIONS), np.uint8)
    options = np.empty((len(rows), OPTIONS), np.int32)
    line = np.empty((2, 3), np.int64)
    for place in range(len(rows)):
        step, row, voice = at[place], rows[place], voices[place]
        _last_notes(steps[step].elapsed, slots[step, voice], cells[:, voice], row, line)
        _offer(steps[step], slots[step, voice], cells[row - 1, voice], line[0, 0], symbols, options[place])
        _recall(steps[step], cells[:, voice], row, options[place], attributes[place, _RECALL])
        _describe_context(steps, slots, cells, (step, row, voice), line, context[place])
        _describe_options(steps, slots, cells, (step, row, voice), line[0, 1], options[place], attributes[place])
    return context, attributes, options


@subroutine
def _last_notes(elapsed: int, slot: Record, own: Cells, row: int, line: Integers) -> None:
    """The pitches and then the lengths of the voice's last three notes."""
    found = 0
    for note in range(line.shape[1]):
        line[0, note], line[1, note] = REST, 0
    for back in range(1, min(elapsed, _MEMORY) + 1):
        if own[row - back] >= 0:
            line[0, found], line[1, found] = pitch_of(own[row - back], slot.role), line[1, found] + 1
            found += 1 - (own[row - back] & 1)
            if found == 3:
                break


@subroutine
def _offer(now: Record, slot: Record, last: int, pitch: int, symbols: Integers, options: Cells) -> None:
    centre = pitch if pitch >= 0 and last >= 0 else (slot.low + slot.high) // 2
    for option in range(OPTIONS - 1):
        if slot.role != SYMBOLS:
            options[option] = 2 * (centre + option - REACH) if 0 <= centre + option - REACH < 128 else REST
        elif option < len(symbols):
            options[option] = 2 * (symbols[option] // 12 * 12 + (symbols[option] + now.frame) % 12)
        else:
            options[option] = REST
    options[OPTIONS - 1] = last | 1 if now.elapsed and slot.order != STRIKE else REST


@subroutine
def _recall(now: Record, own: Cells, row: int, options: Cells, recalled: NDArray[np.uint8]) -> None:
    """For each option, the longest past of this voice that it has followed before, and whether at this place."""
    reach = min(now.elapsed, _MEMORY)
    for lag in range(1, reach):
        same = 0
        while same < 16 and lag + same < reach and own[row - 1 - same] == own[row - 1 - same - lag]:
            same += 1
        if same:
            worth = 2 * _level(same) + (lag % now.bar_steps == 0)
            for option in range(OPTIONS):
                if options[option] == own[row - lag] >= 0:
                    recalled[option] = max(recalled[option], worth)


@subroutine
def _expected(now: Record, slot: Record, cells: Cells, row: int, voice: int, back: int) -> tuple[int, int]:
    """The cell that a return follows, ``back`` steps ago, and the staff step at which it would be taken up."""
    if slot.kind == NO_RETURN or slot.lag + back > now.elapsed or cells[row - back - slot.lag, slot.source] < 0:
        return UNKNOWN, 0
    cell = cells[row - back - slot.lag, slot.source]
    return cell, _staff_step(pitch_of(cell, slot.role), now.frame) + slot.shift


@subroutine
def _staff_step(pitch: int, frame: int) -> int:
    return 7 * ((pitch - frame) // 12) + SCALE_STEPS[(pitch - frame) % 12]


@subroutine
def _describe_context(
    steps: Table, slots: Table, cells: Cells, position: Position, line: Integers, out: NDArray[np.uint8]
) -> None:
    step, row, voice = position
    now, own, lowest = steps[step], slots[step, voice], steps[step].voices - 1
    frame, started = now.frame, now.elapsed > 0
    sounded = started and cells[row - 1, voice] >= 0
    pitch = line[0, 0] if sounded else REST
    highest_yet, lowest_yet = 0, 127
    for back in range(1, min(now.elapsed, _MEMORY) + 1):
        if cells[row - back, voice] >= 0 and own.role != SYMBOLS:
            highest_yet = max(highest_yet, cells[row - back, voice] >> 1)
            lowest_yet = min(lowest_yet, cells[row - back, voice] >> 1)
    undecided = attacks = 0
    top = bottom = -1
    for other in range(now.voices):
        undecided += slots[step, other].turn > own.turn
        if slots[step, other].turn < own.turn and cells[row, other] >= 0:
            attacks += 1 - (cells[row, other] & 1)
            top = other if top < 0 and other < voice else top
            bottom = other if other > voice else bottom
    top_pitch, top_was, top_held = _outer(slots[step], cells, row, top, started)
    bottom_pitch, bottom_was, bottom_held = _outer(slots[step], cells, row, bottom, started)
    tones, bass = _harmony(slots[step], cells[row], now.voices, own.turn)
    last_tones, last_bass = _harmony(slots[step], cells[row - 1], now.voices if started else 0, ROLES)
    beat = _last_beat(steps, step)
    beat_tones, beat_bass = _harmony(slots[step], cells[row - beat], now.voices if beat else 0, ROLES)
    clashes = _from_bass(last_tones, pitch) & DISSONANCES != 0 or (pitch - last_bass) % 12 == 5
    next_top, to_next_top = _next_note(steps, slots, cells, step, row, 0, 0)
    expected, staff_step = _expected(now, own, cells, row, voice, 0)
    followed, old_staff_step = _expected(now, own, cells, row, voice, 1)
    is_new = not started or slots[step - 1, voice].lag != own.lag or followed < 0
    keeps_up = 0 if is_new else 1 + (old_staff_step == _staff_step(pitch, frame))
    own_facts = (
        own.role + 0, min(own.role, FIRST_INNER), now.mode + 0, now.strength + 0, now.place + 0, now.bar_steps + 0,
        now.bar + 0,
        now.to_cadence + 1 if now.to_cadence < 13 else 11 + now.to_cadence // 4,
        _level(now.in_phrase), 2 * now.fermatas + now.last_phrase, now.cadence_top + 0, now.cadence_bass + 0,
        own.to_rest - 1 if own.to_rest < 9 else 6 + own.to_rest // 4,
        degree_of(pitch, frame), move_of(line[0, 0], line[0, 1], 9), move_of(line[0, 1], line[0, 2], 9),
        line[1, 0] if sounded else 0, line[1, 1],
        8 if pitch < 0 or own.role == SYMBOLS else min(8 * (pitch - own.low) // (own.high - own.low + 1), 7),
        _level(own.high - highest_yet), _level(lowest_yet - own.low),
        degree_of(pitch, last_bass), 1 + clashes if sounded else 0,
    )  # fmt: skip
    other_facts = (
        2 * degree_of(top_pitch, frame) + top_held, move_of(top_pitch, top_was, 9),
        2 * degree_of(bottom_pitch, frame) + bottom_held, move_of(bottom_pitch, bottom_was, 9),
        SONORITY[_from_bass(tones, bass)] if tones else SONORITIES, _chord(tones, bass, frame), undecided, attacks,
        SONORITY[_from_bass(last_tones, last_bass)] if last_tones else SONORITIES, degree_of(last_bass, frame),
        _chord(beat_tones, beat_bass, frame),
        degree_of(next_top, frame), _level(to_next_top) - 1,
        degree_of(_next_note(steps, slots, cells, step, row, 0, to_next_top)[0], frame),
        degree_of(_next_note(steps, slots, cells, step, row, lowest, 0)[0], frame),
        min(_next_note(steps, slots, cells, step, row, voice, 0)[1], _steps_to_goal(steps, slots, step, voice)) - 1,
        0 if expected < 0 else 3 * own.kind + keeps_up,
        20 if expected < 0 else 19 if expected & 1 else min(max(staff_step - _staff_step(pitch, frame), -9), 9) + 9,
        own.attacks + 0, own.repeats + 0, own.leaps + 0, own.accidentals + 0,
    )  # fmt: skip
    facts = own_facts + other_facts
    for place in range(len(facts)):
        out[place] = min(max(facts[place], 0), _CONTEXT_SIZES[place] - 1)


@subroutine
def _outer(slots: Table, cells: Cells, row: int, voice: int, started: bool) -> tuple[int, int, int]:
    """A voice's pitch now and a step ago, and whether it is held."""
    if voice < 0:
        return REST, REST, 0
    role = slots[voice].role
    return (
        pitch_of(cells[row, voice], role),
        pitch_of(cells[row - 1, voice], role) if started else REST,
        cells[row, voice] & 1,
    )


@subroutine
def _last_beat(steps: Table, step: int) -> int:
    """How many steps ago the last beat fell, or 0."""
    for back in range(1, min(steps[step].elapsed, _FORESIGHT) + 1):
        if steps[step - back].strength >= 2:
            return back
    return 0


@subroutine
def _describe_options(
    steps: Table, slots: Table, cells: Cells, position: Position, second_last: int, options: Cells,
    out: NDArray[np.uint8],
) -> None:  # fmt: skip
    """``second_last`` is the pitch of the voice's last note but one. ``out`` already has what the options recall."""
    step, row, voice = position
    now, own = steps[step], slots[step, voice]
    frame, is_symbol = now.frame, own.role == SYMBOLS
    was = pitch_of(cells[row - 1, voice], own.role) if now.elapsed else REST
    tones, bass = _harmony(slots[step], cells[row], now.voices, own.turn)
    beat = _last_beat(steps, step) if now.strength >= 2 else 0
    upper = lower = REST
    struck_tones = 0
    for other in range(now.voices):
        if slots[step, other].turn < own.turn and cells[row, other] >= 0:
            pitch = pitch_of(cells[row, other], slots[step, other].role)
            upper, lower = pitch if other < voice else upper, pitch if other > voice and lower < 0 else lower
            struck_tones |= 0 if cells[row, other] & 1 else _tones(cells[row, other], slots[step, other].role)
    following, to_following = _next_note(steps, slots, cells, step, row, voice, 0)
    expected, staff_step = _expected(now, own, cells, row, voice, 0)
    goal, is_goal_next = _goal(now, own, voice), _steps_to_goal(steps, slots, step, voice) < to_following
    for option in range(OPTIONS):
        cell = options[option]
        if cell < 0:
            continue
        pitch, held, added = pitch_of(cell, own.role), cell & 1, _tones(cell, own.role)
        if is_goal_next:
            following = _nearest_in_range(pitch, goal + frame, own)
        new_bass = pitch if bass < 0 else min(bass, pitch)
        motion = 0
        for other in range(0 if is_symbol else now.voices):
            slot = slots[step, other]
            if slot.turn < own.turn and cells[row, other] >= 0 and slot.role != SYMBOLS and now.elapsed:
                there, outer = cells[row, other] >> 1, max(own.role, slot.role) == BOTTOM
                motion = max(motion, _motion(pitch, was, there, cells[row - 1, other] >> 1, outer))
                on_beats = _motion(pitch, cells[row - beat, voice] >> 1, there, cells[row - beat, other] >> 1, outer)
                motion = max(motion, _ON_BEATS * (beat > 1 and on_beats >= _OCTAVES))
        against = _from_bass(tones, pitch) & DISSONANCES
        fourth = (pitch - new_bass) % 12 == 5 or (pitch == new_bass and _from_bass(tones, pitch) >> 5 & 1)
        clash = 2 + (against & 0b100000000010 != 0) + 2 * (_from_bass(struck_tones, pitch) & against != 0)
        follows = expected >= 0 and (
            cell >> 1 == expected >> 1 if is_symbol else _staff_step(pitch, frame) == staff_step
        )
        facts = (
            degree_of(pitch, frame) + 12 * held, option,
            0 if is_symbol else min(max(own.high - pitch + 1, 0), 8),
            0 if is_symbol else min(max(pitch - own.low + 1, 0), 8),
            25 if upper < 0 or is_symbol else min(max(upper - pitch + 4, 0), 24),
            25 if lower < 0 else min(max(pitch - lower + 4, 0), 24),
            (degree_of(upper, pitch) if pitch == new_bass else degree_of(pitch, new_bass)) + 13 * (pitch == new_bass),
            SONORITY[_from_bass(added, pitch) if is_symbol else _from_bass(tones | added, new_bass)],
            _chord(added if is_symbol else tones | added, pitch if is_symbol else new_bass, frame),
            (0 if not tones else 1 + (tones & added != 0)) + 3 * held,
            (clash if against and not is_symbol else fourth + 0) + 6 * (0 if held else 1 + (abs(pitch - was) > 2)),
            motion, 0 if not follows else 1 if held != expected & 1 else 2 + (cell == expected),
            out[_RECALL, option] + 0,
            18 + (added >> following % 12 & 1) if is_symbol and following >= 0 else move_of(following, pitch, 8),
            0 if goal == ANY_DEGREE or now.to_cadence > 0 else 1 + (degree_of(pitch, frame) == goal),
            26 if held else bit_count(added & _tones(cells[row - 1, voice], own.role)) * (was >= 0) if is_symbol
            else move_of(pitch, second_last, 12),
        )  # fmt: skip
        for attribute in range(len(facts)):
            out[attribute, option] = facts[attribute]
