"""Two lines that have no rhythm, such as chants or lists of pitches.

Their barlines mean nothing, so keeping time is no evidence, and they are aligned from end to end by pitch alone.
"""

from typing import Any

import numpy as np

from ..core.notes import Table
from ..kernels import kernel
from .chains import LINK, Chain

# Fitted on every other pair of the aligned variants (see docs/methods.md).
_BY_INTERVAL = np.array([1, -0.7, -0.3, -0.5, -0.5, -0.5, -0.5])
_GAP_OPENS, _GAP_GOES_ON = 1.3, 0.3
_LATER = 1e-5
"""Of two equal alignments, the one whose gap comes later wins: a note is paired with its first repetition."""
_MOST_CELLS = 4_000_000
_LEAST_SHARE, _LEAST_SCORE, _FEWEST = 0.65, 0.4, 8


def whole_alignment(ours: Table, theirs: Table) -> Chain | None:
    """None unless both are bare lines of even notes, and most of them agree."""
    lines = ours, theirs
    if any(len(line) < _FEWEST or np.ptp(line["span"][:-1]) > 1e-4 or line["chord"].any() for line in lines):
        return None
    if len(ours) * len(theirs) > _MOST_CELLS:
        return None
    a, b = (line["pitch"].astype(np.int64) for line in lines)
    (score, path), shift = max(((_align(a + shift, b), shift) for shift in range(12)), key=lambda found: found[0][0])
    agrees = (a[path[:, 0]] + shift - b[path[:, 1]]) % 12 == 0
    # Gaps alone can make half of any two tunes agree, which the score shows and the share does not.
    if agrees.sum() < max(_LEAST_SHARE * max(len(a), len(b)), _FEWEST - 1) or score < _LEAST_SCORE * max(
        len(a), len(b)
    ):
        return None
    links = np.zeros(len(path), LINK)
    links["ours"], links["theirs"] = path.T
    return Chain(0, float(theirs["span"][0] / ours["span"][0]), links)


@kernel
def _align(a: Any, b: Any) -> Any:
    """Gotoh's global alignment. The three states end in a pair, in a note of a alone, and in one of b alone."""
    best, came = np.full((2, len(b) + 1, 3), -1e9), np.zeros((len(a) + 1, len(b) + 1, 3), np.int8)
    best[0, 0, 0] = 0
    for i in range(len(a) + 1):
        for j in range(int(i == 0), len(b) + 1):
            for state in range(3):
                row, column, top = i - (state != 2), j - (state != 1), -1e9
                for earlier in range(3 if min(row, column) >= 0 else 0):
                    if state:
                        gain = _LATER * (i if state == 1 else j) - (_GAP_GOES_ON if earlier == state else _GAP_OPENS)
                    else:
                        gain = _BY_INTERVAL[abs((a[row] - b[column] + 6) % 12 - 6)]
                    if best[row & 1, column, earlier] + gain > top:
                        top, came[i, j, state] = best[row & 1, column, earlier] + gain, earlier
                best[i & 1, j, state] = top
    i, j, state = len(a), len(b), int(best[len(a) & 1, len(b)].argmax())
    path, count = np.empty((min(i, j), 2), np.int64), 0
    while i or j:
        i, j, was, state = i - (state != 2), j - (state != 1), state, came[i, j, state]
        if not was:
            path[count, 0], path[count, 1] = i, j
            count += 1
    return best[len(a) & 1, len(b)].max(), path[:count][::-1]
