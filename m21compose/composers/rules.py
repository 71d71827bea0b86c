"""What a texture and a Plan allow as the next note of a step. Sampling obeys these; ``score`` does not."""

from typing import Any

from ..core.chord_symbols import LOWEST_BASS
from ..kernels import leaf
from .plan import ANY, HOLD, NEW_CHORD, NO_CHORD, OPEN, STRIKE, TRIAD
from .steps import CHORALE, CHORD, HELD, HELD_CHORD, LEAD_SHEET, MELODY, NONE, STRUCK

RANGES = ((40, 62), (48, 67), (55, 74), (60, 81))
"""Bass, tenor, alto and soprano, in MIDI pitches."""
_TUNE = (55, 86)


@leaf
def compass(texture: int, demand: Any, rank: int) -> tuple[int, int]:
    """The lowest and highest pitch that are worth asking ``may_sound`` about."""
    if demand.orders & HOLD or texture != CHORALE:
        return 0, 127
    if rank == 3 and demand.top >= 0:
        return demand.top, demand.top
    return RANGES[rank] if rank < 4 else (1, 0)


@leaf
def makes_parallels(before: Any, notes: Any, rank: int, pitch: int) -> bool:
    """Whether a voice would move in fifths or octaves with one below it."""
    if before[rank] < 0 or pitch == before[rank]:
        return False
    for lower in range(rank):
        apart = (pitch - notes[lower]) % 12
        if (apart == 0 or apart == 7) and apart == (before[rank] - before[lower]) % 12:
            return True
    return False


@leaf
def singable(before: Any, notes: Any, rank: int, pitch: int, top: int) -> bool:
    """Whether a chorale's voice may take a pitch. ``before`` is the last chord, and ``top`` any given soprano."""
    if rank == 3 and top >= 0:
        return pitch == top and not makes_parallels(before, notes, rank, pitch)
    if not RANGES[rank][0] <= pitch <= RANGES[rank][1] or 0 <= top < pitch:
        return False
    if rank and not 0 <= pitch - notes[rank - 1] <= (19 if rank == 1 else 12):
        return False
    if before[3] < 0 or before[4] >= 0:
        return True
    leap = abs(pitch - before[rank])
    if leap > 12 or leap == 10 or leap == 11 or (leap == 6 and rank):
        return False
    if (
        top >= 0
        and top != before[3]
        and (top - pitch) % 12 in (0, 7)
        and (top - pitch - before[3] + before[rank]) % 12 == 0
    ):
        return False
    return not makes_parallels(before, notes, rank, pitch)


@leaf
def may_end(
    texture: int, demand: Any, before: Any, kinds_before: Any, notes: Any, kinds: Any, rank: int, chords: Any
) -> bool:
    if rank + 1 == len(notes):
        return True
    if demand.orders & HOLD:
        return before[rank] == NONE
    if texture == CHORALE:
        return rank == (0 if demand.top == NONE else 4)
    if rank and kinds[rank - 1] >= STRUCK:
        return demand.top < 0 or notes[rank - 1] == demand.top
    rests = demand.top == NONE or (demand.top == OPEN and not demand.orders & (STRIKE | NO_CHORD | NEW_CHORD))
    return rests and (texture != LEAD_SHEET or _chord_is_whole(demand, notes, kinds, kinds_before, rank, chords))


@leaf
def may_sound(
    texture: int, demand: Any, before: Any, kinds_before: Any, notes: Any, kinds: Any, rank: int, pitch: int,
    kind: int, chords: Any
) -> bool:  # fmt: skip
    if rank + 1 == len(notes):
        return False
    if demand.orders & HOLD:
        return pitch == before[rank] and kind == kinds_before[rank] | 1
    if kind < STRUCK:
        return texture == LEAD_SHEET and _in_chord(
            demand, before, kinds_before, notes, kinds, rank, pitch, kind, chords
        )
    if demand.top == NONE:
        return False
    is_top = rank == 3 if texture == CHORALE else texture in (LEAD_SHEET, MELODY) or pitch == demand.top
    if is_top and demand.top >= 0:
        if pitch != demand.top or kind != demand.top_kind:
            return False
    elif (kind == HELD and demand.orders & STRIKE) or not (
        demand.top_tones if is_top else demand.inner_tones if rank else demand.bass_tones
    ) >> pitch % 12 & 1:
        return False
    if texture == CHORALE:
        if demand.orders & TRIAD and not _makes_a_triad(notes, rank, pitch):
            return False
        return (
            rank < 4 and (kind == STRUCK or before[rank] == pitch) and singable(before, notes, rank, pitch, demand.top)
        )
    if texture not in (LEAD_SHEET, MELODY):
        return (not rank or pitch > notes[rank - 1]) and (demand.top < 0 or pitch <= demand.top)
    if (rank and kinds[rank - 1] >= STRUCK) or (
        demand.top < 0 and texture == LEAD_SHEET and not _TUNE[0] <= pitch <= _TUNE[1]
    ):
        return False
    return texture == MELODY or _chord_is_whole(demand, notes, kinds, kinds_before, rank, chords)


@leaf
def has_needed(demand: Any, notes: Any) -> bool:
    """Whether a finished step sounds one of the tones that it must."""
    sounds = demand.needed == ANY
    for pitch in notes:
        sounds |= pitch >= 0 and demand.needed >> pitch % 12 & 1 == 1
    return sounds


@leaf
def _makes_a_triad(notes: Any, rank: int, pitch: int) -> bool:
    """Whether the voices can still become a major or minor triad in root position."""
    tones = 1 << (pitch - notes[0]) % 12 if rank else 1
    for lower in range(1, rank):
        tones |= 1 << (notes[lower] - notes[0]) % 12
    thirds = tones & ~0b10000001
    return thirds == 0b1000 or thirds == 0b10000 or (thirds == 0 and rank < 3)


@leaf
def _chord_so_far(notes: Any, rank: int) -> int:
    bits = 0
    for lower in range(rank):
        bits |= 1 << notes[lower] - notes[0]
    return bits


@leaf
def _chord_is_whole(demand: Any, notes: Any, kinds: Any, kinds_before: Any, rank: int, chords: Any) -> bool:
    if not rank:
        # Until its first symbol a tune may go unaccompanied.
        return demand.orders & NO_CHORD != 0 or (
            not 0 <= kinds_before[0] < STRUCK and not demand.orders & NEW_CHORD and demand.needed == ANY
        )
    if kinds[0] == HELD_CHORD:
        return not 0 <= kinds_before[rank] < STRUCK
    whole, known = _chord_so_far(notes, rank), False
    for chord in chords:
        known |= chord == whole
    return known


@leaf
def _in_chord(
    demand: Any, before: Any, kinds_before: Any, notes: Any, kinds: Any, rank: int, pitch: int, kind: int, chords: Any
) -> bool:  # fmt: skip
    """A chord symbol is held whole, or struck whole in the one voicing that symbols have."""
    tones = demand.inner_tones if rank else demand.bass_tones
    if demand.orders & NO_CHORD or (rank and kind != kinds[rank - 1]) or not tones >> pitch % 12 & 1:
        return False
    if kind != CHORD:
        return not demand.orders & NEW_CHORD and pitch == before[rank] and kinds_before[rank] < STRUCK
    if not rank:
        return LOWEST_BASS <= pitch < LOWEST_BASS + 12
    above = pitch - notes[0]
    if pitch <= notes[rank - 1] or above > 11:
        return False
    so_far = _chord_so_far(notes, rank) | 1 << above
    for chord in chords:  # noqa: SIM110 (Numba has no any() over a generator)
        if chord & (2 << above) - 1 == so_far:
            return True
    return False
