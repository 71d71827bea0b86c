"""Phrases that reports, legends and the command line share."""


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "piece"), counted(1034, "piece")
    ('1 piece', '1,034 pieces')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def bars_text(bars: tuple[int, int], time: int = 1) -> str:
    """
    >>> bars_text((3, 3)), bars_text((1, 4), time=2)
    ('bar 3', 'bars 1–4 (pass 2)')
    """
    span = f"bar {bars[0]}" if bars[0] == bars[1] else f"bars {bars[0]}–{bars[1]}"
    return span + (f" (pass {time})" if time > 1 else "")


def transposition_text(semitones: int) -> str:
    """
    >>> transposition_text(-3), transposition_text(0)
    ('−3 semitones', 'same pitch')
    """
    return f"{'+' if semitones > 0 else '−'}{counted(abs(semitones), 'semitone')}" if semitones else "same pitch"


def letter(place: int) -> str:
    """
    >>> letter(0), letter(25), letter(26)
    ('a', 'z', 'aa')
    """
    return (letter(place // 26 - 1) if place >= 26 else "") + chr(ord("a") + place % 26)


def printable(text: str) -> str:
    """On one line, and without the control characters and broken letters that XML cannot hold.

    >>> printable("Air\\x00 and\\n  Jig")
    'Air and Jig'
    """
    return text if text.isprintable() else "".join(filter(str.isprintable, " ".join(text.split())))
