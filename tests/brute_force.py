"""The thesis's measures, written as plainly as they are defined."""


def _heights(piece, shift):
    return [None if height is None else (height + shift) % 12 for height in piece.heights]


def _shifts(a, b, first_note):
    firsts = [next((height for height in piece.heights if height is not None), 0) for piece in (a, b)]
    return [firsts[1] - firsts[0]] if first_note else range(12)


def _overlaps(a, b):
    return [[(i, i + lag) for i in range(len(a)) if 0 <= i + lag < len(b)] for lag in range(-len(a), len(b))]


def r(a, b):
    return max(sum(a.shapes[i] == b.shapes[j] for i, j in pairs) for pairs in _overlaps(a, b)) / min(len(a), len(b))


def d(a, b, first_note=False):
    theirs = _heights(b, 0)
    return max(
        sum((a.shapes[i] == b.shapes[j]) + (ours[i] == theirs[j]) for i, j in pairs)
        for ours in (_heights(a, shift) for shift in _shifts(a, b, first_note))
        for pairs in _overlaps(a, b)
    ) / (2 * min(len(a), len(b)))


def step_score(a, b, i, j, shift):
    return (-1, 1, 3)[(a.shapes[i] == b.shapes[j]) + (_heights(a, shift)[i] == _heights(b, 0)[j])]


def smith_waterman(a, b, first_note=False):
    best = 0
    for shift in _shifts(a, b, first_note):
        table = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
        for i in range(len(a)):
            for j in range(len(b)):
                match = table[i][j] + step_score(a, b, i, j, shift)
                table[i + 1][j + 1] = max(0, match, table[i][j + 1] - 2, table[i + 1][j] - 2)
        best = max(best, *map(max, table))
    return best / min(len(a), len(b))


def accuracy(a, b):
    ours, theirs = (
        {(step, int(key)) for step, key in zip(*piece.to_roll().nonzero(), strict=True)} for piece in (a, b)
    )
    moves = {(j - i, high - low) for i, low in ours for j, high in theirs}
    shared = max((len({(i + lag, key + up) for i, key in ours} & theirs) for lag, up in moves), default=0)
    return shared / (len(ours) + len(theirs) - shared) if shared else 0


def longest_shared_run(piece, teachers):
    """In steps, under any transposition."""
    best = 0
    for teacher in teachers:
        theirs = list(zip(teacher.shapes, _heights(teacher, 0), strict=True))
        places = {}
        for j, step in enumerate(theirs):
            places.setdefault(step, []).append(j)
        for shift in range(12):
            runs = {}
            for step in zip(piece.shapes, _heights(piece, shift), strict=True):
                runs = {j: runs.get(j - 1, 0) + 1 for j in places.get(step, ())}
                best = max(best, *runs.values(), 0)
    return best
