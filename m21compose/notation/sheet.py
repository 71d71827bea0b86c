"""The written score, whatever its format: staves, bars and their signs, before any repeat is played."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Flag, auto
from itertools import accumulate, count, pairwise
from typing import Any, NamedTuple

from ..core import limits
from ..core.chord_symbols import ChordSymbol
from ..core.errors import ReadError
from ..core.notes import EPSILON


class Sign(Flag):
    NONE = 0
    START_REPEAT = auto()
    END_REPEAT = auto()
    END_OF_ENDING = auto()
    DOUBLE_BAR = auto()
    SEGNO = auto()
    CODA = auto()
    TO_CODA = auto()
    FINE = auto()
    DA_CAPO = auto()
    DAL_SEGNO = auto()
    END_OF_STRAIN = auto()


_INSTRUCTIONS = [
    (re.compile(pattern, re.IGNORECASE), sign)
    for pattern, sign in [
        (r"(?:^|\s)(d\.\s?c\b|dc$|dc al|da\s?capo)", Sign.DA_CAPO),
        (r"(?:^|\s)(d\.\s?s\b|ds$|ds al|dal\s?segno)", Sign.DAL_SEGNO),
        (r"^fine\W*$", Sign.FINE),
        (r"^(to|al|alla|da)\s?coda", Sign.TO_CODA),
        (r"^coda\W*$", Sign.CODA),
        (r"^segno\W*$", Sign.SEGNO),
    ]
]


def sign_in_words(words: str) -> Sign:
    """
    >>> sign_in_words("D.C. al Fine"), sign_in_words("dolce")
    (<Sign.DA_CAPO: 256>, <Sign.NONE: 0>)
    """
    return next((sign for pattern, sign in _INSTRUCTIONS if pattern.search(words.strip())), Sign.NONE)


@dataclass(slots=True)
class Bar:
    length: float = 0
    """Of its notes and rests; 0 where it is empty or holds a whole-bar rest."""
    number: int | None = None
    metre: tuple[int, int] | None = None
    signature: int | None = None
    signs: Sign = Sign.NONE
    times: int = 2
    endings: frozenset[int] = frozenset()
    """The passes of an ending that starts in this bar."""
    section: str = ""
    lead: float = 0

    @property
    def full(self) -> float:
        beats, unit = self.metre or (4, 4)
        return 4 * beats / unit


class Notehead(NamedTuple):
    bar: int
    offset: float
    duration: float
    pitch: int
    spelling: int
    voice: str = ""
    tied: bool = False
    continues: bool = False
    fermata: bool = False
    element: Any = None
    """The MusicXML element, for engraving."""


class Harmony(NamedTuple):
    bar: int
    offset: float
    symbol: ChordSymbol | None
    """None is "no chord"."""
    element: Any = None


@dataclass
class Staff:
    name: str = ""
    bars: list[Bar] = field(default_factory=list)
    notes: list[Notehead] = field(default_factory=list)
    harmonies: list[Harmony] = field(default_factory=list)
    tablature: bool = False


@dataclass
class Sheet:
    """Staves under one row of bars, which carries the signs of them all."""

    title: str
    staves: list[Staff]
    order: tuple[str, ...] = ()
    """The sections in playing order, where the source lists them."""
    order_includes_repeats: bool = False
    bars: list[Bar] = field(init=False)

    def __post_init__(self) -> None:
        limits.refuse_above(sum(len(staff.notes) for staff in self.staves), limits.NOTES, "notes")
        if not any(staff.bars for staff in self.staves):
            raise ReadError("it holds no notes")
        for staff in self.staves:
            _carry_forward(staff.bars)
            if staff.tablature and any(not other.tablature and _shows_again(staff, other) for other in self.staves):
                staff.notes = []
        self.bars = max((staff.bars for staff in self.staves), key=len)
        for staff in self.staves:
            if all(abs(mine.full - ours.full) < EPSILON for mine, ours in zip(staff.bars, self.bars, strict=False)):
                self._merge(staff)
        for bar in self.bars:
            bar.length = bar.length or bar.full
        for staff in self.staves:
            if any(abs(mine.full - ours.full) > EPSILON for mine, ours in zip(staff.bars, self.bars, strict=False)):
                self._rebar(staff)
        _find_pickups(self.bars)

    def sections(self) -> list[tuple[str, range]]:
        """Each labelled section's name and bars, as written."""
        starts = [index for index, bar in enumerate(self.bars) if bar.section]
        return [(self.bars[start].section, range(start, end)) for start, end in pairwise([*starts, len(self.bars)])]

    def voice_numbers(self) -> list[dict[str, int]]:
        """For each staff, its voices' names and their numbers through the whole score."""
        numbers = count()
        names = ({note.voice for note in staff.notes} for staff in self.staves)
        return [{name: next(numbers) for name in sorted(own, key=lambda name: (len(name), name))} for own in names]

    def _merge(self, staff: Staff) -> None:
        for mine, ours in zip(staff.bars, self.bars, strict=False):
            ours.length = max(ours.length, mine.length)
            ours.signs |= mine.signs
            ours.times = max(ours.times, mine.times)
            ours.endings = ours.endings or mine.endings
            ours.section = ours.section or mine.section

    def _rebar(self, staff: Staff) -> None:
        """Put a staff that has a metre of its own under the common bars."""
        mine = [0.0, *accumulate(bar.length or bar.full for bar in staff.bars)]
        ours = [0.0, *accumulate(bar.length for bar in self.bars)]
        self.bars[-1].length += max(0, mine[-1] - ours.pop())

        def moved(item: Any) -> Any:
            time = mine[item.bar] + item.offset
            bar = bisect_right(ours, time + EPSILON) - 1
            return item._replace(bar=bar, offset=time - ours[bar])

        staff.notes = [moved(note) for note in staff.notes]
        staff.harmonies = [moved(harmony) for harmony in staff.harmonies]


def bars_by_metre(
    end: float, metres: list[tuple[float, tuple[int, int]]], barlines: Iterable[float] = ()
) -> tuple[list[Bar], list[float]]:
    """Bars, and their onsets, for music that has time signatures and few barlines or none."""
    cuts = sorted({end, *barlines, *(time for time, _ in metres)})
    changes = [time for time, _ in metres]
    bars: list[Bar] = []
    starts, time, downbeat = [], 0.0, 0.0
    while time < end - EPSILON:
        latest = bisect_right(changes, time + EPSILON) - 1
        bar = Bar(metre=metres[latest][1] if latest >= 0 else (4, 4))
        _check(bar)
        if latest >= 0 and changes[latest] > time - EPSILON:
            downbeat = time
        bar.length = min(downbeat + bar.full, cuts[bisect_right(cuts, time + EPSILON)]) - time
        bars.append(bar)
        starts.append(time)
        time += bar.length
        downbeat = time if time > downbeat + bar.full - EPSILON else downbeat
        limits.refuse_above(len(bars), limits.BARS, "bars")
    return bars, starts


def real_title(titles: Iterable[str | None]) -> str:
    """The first that is a title: converters leave a file's name, or a placeholder, where there is none."""
    placeholder = re.compile(r"\.(mxl|xml|musicxml|krn|mid)$|^Music21 Fragment$|^\s*$", re.IGNORECASE)
    return next((title for title in titles if title and not placeholder.search(title)), "")


def _shows_again(tablature: Staff, staff: Staff) -> bool:
    ours, theirs = (
        {(note.bar, round(note.offset, 4), note.pitch % 12) for note in one.notes} for one in (tablature, staff)
    )
    return ours <= theirs


def _check(bar: Bar) -> None:
    beats, unit = bar.metre or (4, 4)
    if not (0 < beats < 1000 and 0 < unit < 1000):
        raise ReadError(f"the time signature {beats}/{unit} is impossible")
    if abs(bar.signature or 0) > 21:
        raise ReadError(f"the key signature of {bar.signature} sharps is impossible")


def _carry_forward(bars: list[Bar]) -> None:
    metre, signature = (4, 4), 0
    for bar in bars:
        metre = bar.metre = bar.metre or metre
        signature = bar.signature = signature if bar.signature is None else bar.signature
        _check(bar)


def _find_pickups(bars: list[Bar]) -> None:
    """Mark the short bars that lead to a downbeat, and number the bars that have no number."""
    ends_strain = Sign.END_REPEAT | Sign.DOUBLE_BAR | Sign.END_OF_ENDING
    number = 0
    for index, bar in enumerate(bars):
        missing = bar.full - bar.length
        if missing > EPSILON and len(bars) > 1:
            before = bars[index - 1]
            completes = not before.lead and abs(before.length - missing) < EPSILON and not bar.endings
            opens = before.signs & ends_strain or bar.signs & Sign.START_REPEAT or bar.section
            closes = bar.signs & ends_strain or bar.endings or index == len(bars) - 1
            if index == 0 or completes or (opens and not closes):
                bar.lead = missing
        number = number + (not bar.lead) if bar.number is None else bar.number
        bar.number = number
