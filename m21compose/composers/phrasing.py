"""How a piece's length is shared among strains and phrases. A phrase is its steps, and those of its last note."""

import numpy as np

from ..core.notes import Table, exact, plain_bars
from .forms import Form

Pools = dict[tuple[int, bool], list[tuple[int, int]]]
"""Phrases by where in the bar they start, and whether they end a piece."""


def phrase_pools(forms: list[Form], bar: int) -> Pools:
    pools: Pools = {}
    for form in forms:
        place = -form.pickup
        for count, (length, held) in enumerate(form.phrases, 1):
            if bar < length <= 6 * bar and held <= bar and (length - held + place) % 2 == 0:
                pools.setdefault((place % bar, count == len(form.phrases)), []).append((length, held))
            place += length
    return pools


def drawn_phrases(
    pools: Pools, bar: int, pickup: int, total: int, random: np.random.Generator
) -> list[tuple[int, int]] | None:
    """Teachers' phrases, each starting where in the bar it did, that come to the whole length."""
    for _ in range(100):
        phrases, left = [], total
        while left > 2 * bar and (pool := pools.get(((total - left - pickup) % bar, False))):
            if left <= 3 * bar and any(length == left for length, _ in pools.get(((-left - pickup) % bar, True), [])):
                break
            phrases.append(pool[random.integers(len(pool))])
            left -= phrases[-1][0]
        if finals := [phrase for phrase in pools.get(((-left - pickup) % bar, True), []) if phrase[0] == left]:
            return [*phrases, finals[random.integers(len(finals))]]
    return None


def divided(bars: int, size: int) -> list[int]:
    """
    >>> divided(16, 8), divided(20, 8), divided(10, 8), divided(3, 8)
    ([8, 8], [8, 8, 4], [10], [3])
    """
    count = max((2 * bars + size) // (2 * size), 1)
    return [size] * (count - 1) + [bars - size * (count - 1)]


def bar_table(strains: list[int], times: int, metre: tuple[int, int], pickup: float, signature: int) -> Table:
    """Each strain lends its last bar's end to its own pickup."""
    tables, written, number, onset = [], 0, 0, 0.0
    for count in strains:
        length = count * 4 * metre[0] / metre[1]
        for time in range(times):
            bars = plain_bars(length, metre, pickup, signature)
            bars["onset"], bars["pass"] = exact(bars["onset"] + onset), time + 1
            bars["written"] += written
            bars["number"] += number
            tables.append(bars)
            onset += length
        written, number = written + len(tables[-1]), number + count
    return np.concatenate(tables)
