"""Voices around a cantus firmus: they enter, rest and imitate where a teacher's voices do."""

import math
from collections.abc import Sequence

import numpy as np

from .cells import UNKNOWN, Cells
from .forms import Form
from .resizing import resized
from .returns import IMITATION


def is_unbroken(form: Form) -> bool:
    """Whether no voice ever rests. Chord symbols may."""
    return all(voice == form.ensemble[0] for voice, _, _ in form.rests)


def usually_rest(forms: Sequence[Form]) -> bool:
    return 2 * sum(map(is_unbroken, forms)) <= len(forms)


def free_voices(form: Form, cells: Cells) -> list[int]:
    """Those that are given no note and no rest."""
    return np.flatnonzero((cells[:, : form.ensemble[0]] == UNKNOWN).all(0)).tolist()


def with_entries(form: Form, cells: Cells, teachers: Sequence[Form], grid: float, random: np.random.Generator) -> Form:
    """The form, with one teacher's rests and imitations in the voices that ``cells`` leave free."""
    teacher, free = _entering_alike(teachers, cells, random), free_voices(form, cells)
    bar = teacher.bar_steps(grid)
    outline = resized(teacher._replace(repeats=[]), math.ceil(form.length / bar), bar, random)
    # All the voices take part in the last cadence.
    close = form.cadences[-1].start - form.bar_steps(grid)
    sounding = (cells[:, : form.ensemble[0]] >= 0).sum(1) + len(free)
    rests = []
    for voice, start, end in outline.rests:
        end = min(end, close)
        if voice in free and start < end and sounding[start:end].min() > 1:
            rests.append((voice, start, end))
            sounding[start:end] -= 1
    return form._replace(
        rests=rests, returns=[one for one in outline.returns if one.kind == IMITATION and one.voice in free]
    )


def _entering_alike(teachers: Sequence[Form], cells: Cells, random: np.random.Generator) -> Form:
    """One whose voice enters when the first given voice does, so that the others imitate that line in its place."""
    step, voice = np.argwhere(cells >= 0)[0]
    entries = [max((end for own, start, end in one.rests if own == voice and not start), default=0) for one in teachers]
    distances = np.abs(np.array(entries) - step)
    return teachers[int(random.choice(np.flatnonzero(distances == distances.min())))]
