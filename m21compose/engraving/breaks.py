"""Where systems break, and which systems face each other."""

from collections import Counter
from collections.abc import Sequence

_SQUEEZE = 1.06
_PER_ROW, _PER_FACING_BAR = 1.0, 0.45


def system_starts(widths: Sequence[float], room: float, penalties: Sequence[float]) -> list[int]:
    """The first bar of each system, such that they are evenly filled. ``penalties`` are for breaking before each bar.

    >>> system_starts([3, 3, 3, 3, 3, 3], 13, [0] * 6)
    [0, 3]
    >>> system_starts([3, 3, 3, 3, 3, 3], 13, [0, 0, 0, 0, -1, 0])
    [0, 4]
    """
    best: list[tuple[float, int]] = [(0.0, 0)]
    for end in range(1, len(widths) + 1):
        options: list[tuple[float, int]] = []
        filled = 0.0
        for start in range(end - 1, -1, -1):
            filled += widths[start] / room
            if options and filled > _SQUEEZE:
                break
            options.append((best[start][0] + 0.1 + 2 * (1 - filled) ** 2 + penalties[start], start))
        best.append(min(options))
    starts = [len(widths)]
    while starts[0]:
        starts.insert(0, best[starts[0]][1])
    return starts[:-1]


def facing_rows(left: int, right: int, shared: Counter[tuple[int, int]]) -> list[tuple[int | None, int | None]]:
    """Pair two columns of systems, leaving a gap where that brings enough corresponding bars face to face.

    >>> facing_rows(2, 2, Counter({(1, 0): 4}))
    [(0, None), (1, 0), (None, 1)]
    """
    cost = [[_PER_ROW * (left - i + right - j) for j in range(right + 1)] for i in range(left + 1)]

    def moves(i: int, j: int) -> list[tuple[float, int, int]]:
        together = cost[i + 1][j + 1] - _PER_FACING_BAR * shared[i, j]
        return [(together, 1, 1), (cost[i + 1][j], 1, 0), (cost[i][j + 1], 0, 1)]

    for i in reversed(range(left)):
        for j in reversed(range(right)):
            cost[i][j] = _PER_ROW + min(moves(i, j))[0]
    rows: list[tuple[int | None, int | None]] = []
    i = j = 0
    while i < left or j < right:
        _, down, across = (
            min(moves(i, j), key=lambda move: round(move[0], 6)) if i < left and j < right else (0, i < left, j < right)
        )
        rows.append((i if down else None, j if across else None))
        i, j = i + down, j + across
    return rows
