"""How a duration is written: which note values, tied, show the metre."""

from fractions import Fraction

_SHORTEST = Fraction(1, 64)


def fraction(quarters: float) -> Fraction:
    return Fraction(quarters).limit_denominator(10_000)


def dotted(value: Fraction, dots: int) -> Fraction:
    return value * (2 - Fraction(1, 2**dots))


def _is_power_of_two(value: Fraction) -> bool:
    return (value.numerator * value.denominator).bit_count() == 1


def _is_one_value(length: Fraction) -> bool:
    """Plain or dotted, in a tuplet or not."""
    return length <= 12 and (
        length.numerator.bit_count() == 1 or (length.numerator // 3).bit_count() == 1 > length.numerator % 3
    )


def tied_values(start: Fraction, end: Fraction, beats: int, unit: int, *, rest: bool = False) -> list[Fraction]:
    """The lengths to tie together for a span within one bar, counted from the downbeat.

    >>> [str(length) for length in tied_values(Fraction(3, 2), Fraction(3), 4, 4)]
    ['1/2', '1']
    >>> [str(length) for length in tied_values(Fraction(0), Fraction(5, 2), 6, 8)]
    ['3/2', '1']
    """
    compound = beats % 3 == 0 and beats > 3
    beat = Fraction(12 if compound else 4, unit)
    levels = [2 * beat] if Fraction(4 * beats, unit) == 4 * beat else []
    levels += [beat, beat / 3] if compound else [beat]
    while levels[-1] > _SHORTEST:
        levels.append(levels[-1] / 2)
    length = end - start
    in_tuplet = start.denominator.bit_count() > 1 or end.denominator.bit_count() > 1
    for level in levels:
        first, last = (start // level + 1) * level, -(-end // level + 1) * level
        if first >= end:
            continue
        if in_tuplet and level < min(beat, Fraction(1)) and _is_one_value(length):
            break
        on_level = start % level == 0
        if _is_power_of_two(level):
            syncopated = not rest and start % (level / 2) == 0 and length in (level, level * 3 / 2)
            whole = (on_level or syncopated) and not in_tuplet
        else:
            whole = on_level and end % level == 0
        if whole and _is_one_value(length):
            break
        cut = last if on_level else first
        return tied_values(start, cut, beats, unit, rest=rest) + tied_values(cut, end, beats, unit, rest=rest)
    return [length]
