"""A ceiling on copying: no run of more than so many steps may have a teacher's shapes and heights, in any key."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.piece import Piece
from ..kernels import kernel
from .plan import GIVEN
from .steps import Steps, steps_of


class Ceiling(NamedTuple):
    longest: int
    forbidden: NDArray[np.int64]
    """A sorted key for each of the teachers' runs that is one step too long."""

    @classmethod
    def of(cls, teachers: Sequence[Piece], longest: int) -> "Ceiling":
        runs = [_run_keys(steps_of(piece, pitches_only=True).pitches, longest + 1) for piece in teachers]
        return cls(longest, np.unique(np.concatenate(runs)))

    @classmethod
    def none(cls) -> "Ceiling":
        return cls(0, np.zeros(0, np.int64))

    def breaches(self, steps: Steps, given: NDArray[np.bool_]) -> NDArray[np.int64]:
        """The last step of each forbidden run. A step that the user gave breaks a run."""
        if not len(self.forbidden):
            return np.zeros(0, np.int64)
        ends = np.flatnonzero(np.isin(_run_keys(steps.pitches, self.longest + 1), self.forbidden)) + self.longest
        count = np.append(0, np.cumsum(given))
        return ends[count[ends + 1] == count[ends - self.longest]]


@kernel
def is_watched(demands: Any, step: int, longest: int) -> bool:
    """Whether a run that ends at this step could breach the ceiling."""
    return 0 < longest <= step and not (demands["orders"][step - longest : step + 1] & GIVEN).any()


@kernel
def is_forbidden(run: Any, forbidden: Any) -> bool:
    key = _run_key(run)
    place = np.searchsorted(forbidden, key)
    return bool(place < len(forbidden) and forbidden[place] == key)


@kernel
def _run_key(pitches: Any) -> np.int64:
    """One key for these steps, the same at any transposition."""
    key, first = np.int64(0), -1
    for step in pitches:
        first = step[0] if first < 0 else first
        key = (key ^ key >> 31) * 0x2545F4914F6CDD1D + (13 if step[0] < 0 else (step[0] - first) % 12 + 1)
        for rank in range(1, len(step)):
            if step[rank] > step[rank - 1]:
                key = (key ^ key >> 31) * 0x2545F4914F6CDD1D + 16 + step[rank] - step[0]
    return key


@kernel
def _run_keys(pitches: Any, length: int) -> Any:
    keys = np.empty(max(len(pitches) - length + 1, 0), np.int64)
    for start in range(len(keys)):
        keys[start] = _run_key(pitches[start : start + length])
    return keys
