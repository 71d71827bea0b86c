"""Gapped local alignment of one line against many, by seed and extension.

A *chain* is a run of pairs of events that agree in pitch class under one transposition. Each link
from one pair to the next scores, in bits, how much likelier it is if one passage was taken from the
other than if both merely speak the idiom. A link may skip notes, and does so cheaply when it keeps
time, as a changed note or an ornament does.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import bit_count, kernel
from .lines import Lines, figures

_REACH = 7
"""A link skips fewer events than this."""
_BEAM = 6
_EFFORT = 2000
_DROP = 14.0
"""An extension stops once it has fallen this many bits below its best."""
_DEAD = -1e9
_MOST_BITS = 6.0
_SCALES = np.array([1, 2, 1 / 2, 4, 1 / 4, 3 / 2, 2 / 3, 3, 1 / 3])

SCORED = np.dtype([
    ("onset", "f8"), ("pitch_bits", "f4"), ("time_bits", "f4"), ("chord_bits", "f4"),
    ("moves", "i4"),  # how many changes of pitch so far
    ("pitch", "i2"), ("chord", "i2"), ("bass", "i1"),
], align=True)  # fmt: skip

LINK = np.dtype([("ours", "i4"), ("theirs", "i4"), ("bits", "f4"), ("chord_bits", "f4"), ("exact", "?")], align=True)


class Chain(NamedTuple):
    source: int
    scale: float
    """The source's note values over ours."""
    links: NDArray[Any]
    """``bits`` includes ``chord_bits``, and is that of the link into each pair."""

    @property
    def bits(self) -> float:
        return float(self.links["bits"][1:].sum())


def scored(lines: Lines, bits: NDArray[np.float32]) -> NDArray[Any]:
    events = np.zeros(len(bits), SCORED)
    for name in ("onset", "pitch", "chord", "bass"):
        events[name] = lines.events[name]
    events["pitch_bits"], events["time_bits"], events["chord_bits"] = np.minimum(bits, _MOST_BITS).T
    if not events["pitch"].any():
        events["pitch_bits"] = 0  # The rhythm view.
    events["moves"] = np.cumsum(np.diff(events["pitch"], prepend=-1) != 0)
    return events


def seed_keys(lines: Lines, length: int) -> NDArray[np.int64]:
    has_pitch = bool(lines.events["pitch"].any())
    return figures(lines, length if has_pitch else length + 2, pitch=has_pitch, rhythm=not has_pitch)


class Targets(NamedTuple):
    """Lines to search, with their events sorted by the figure that ends at each."""

    starts: NDArray[np.int64]
    events: NDArray[Any]
    keys: NDArray[np.int64]
    order: NDArray[np.int32]
    seed_length: int

    @classmethod
    def of(cls, lines: Lines, bits: NDArray[np.float32], seed_length: int) -> "Targets":
        [keys] = lines.by_batch(lambda some: [seed_keys(some, seed_length)])
        order = np.argsort(keys, kind="stable").astype(np.int32)
        return cls(lines.starts, scored(lines, bits), keys[order], order, seed_length)

    def hits(
        self, keys: NDArray[np.int64], most: int, wanted: Any = True
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The range of ``order`` for each ``wanted`` figure. Beyond ``most`` hits in all, the commonest get none."""
        low, high = np.searchsorted(self.keys, keys), np.searchsorted(self.keys, keys, side="right")
        high = np.where(wanted, high, 0)
        counts = np.maximum(high - low, 0)
        rarest = np.argsort(counts, kind="stable")
        high[rarest[1:][np.cumsum(counts[rarest])[1:] > most]] = 0
        return low, high


def find_chains(
    line: Lines,
    bits: NDArray[np.float32],
    targets: Targets,
    *,
    least: float,
    per_note: int = 12,
    seed_share: float = 0.55,
    strictness: float = 1.0,
    effort: int = _EFFORT,
    without: int | None = None,
    starts: NDArray[np.bool_] | None = None,
) -> list[Chain]:
    """Chains of at least ``least`` bits, strongest first, grown from the best ``per_note`` seeds at each event.

    A seed must hold ``seed_share`` of those bits by itself. ``without`` is a source to leave out, and
    ``starts`` the only events at which to look for seeds. The rarest figures are followed up first, to at most
    ``effort`` places for each event, so that the work does not grow with the corpus.
    """
    keys, least = seed_keys(line, targets.seed_length), float(least)
    ours = scored(line, bits)
    hits = targets.hits(keys, effort * max(len(keys), 100), True if starts is None else starts)
    barred = -1 if without is None else without
    seeds = _seeds(ours, targets.events, targets.starts, targets.order, *hits, barred, per_note, least * seed_share)
    seeds = seeds[np.argsort(-seeds[:, 0], kind="stable")]
    heads, links = _grow(ours, targets.events, targets.starts, seeds, least, strictness, np.empty(64, LINK))
    heads = heads[np.argsort(-heads[:, 0], kind="stable")]
    return [Chain(int(source), scale, links[int(start) : int(end)]) for _, source, scale, start, end in heads.tolist()]


@kernel
def _link(ours: Any, theirs: Any, i0: int, j0: int, i1: int, j1: int, scale: float, strictness: float) -> Any:
    """The bits of a link, the harmony's share of them, and whether it changes nothing but repeated notes."""
    a, b = ours[i1], theirs[j1]
    stretch = (b.onset - theirs[j0].onset) / (scale * (a.onset - ours[i0].onset))
    in_time = abs(stretch - 1) < 1e-4
    chord_bits = 0.0
    if a.chord and b.chord:
        unlike = bit_count(np.int64(a.chord ^ b.chord))
        credit = 1.0 if unlike == 0 and a.bass == b.bass else 0.4 if unlike <= 1 else 0.0
        chord_bits = credit * min(a.chord_bits, b.chord_bits)
    pitch_bits = min(a.pitch_bits, b.pitch_bits)
    if i1 - i0 == 1 and j1 - j0 == 1:
        if in_time:
            return pitch_bits + min(a.time_bits, b.time_bits) + chord_bits - 0.25 * strictness, chord_bits, True
        cost = (1.5 if 0.6 < stretch < 1.6 else 3.0) if a.pitch else 5.0
        return pitch_bits + chord_bits - cost * strictness, chord_bits, False
    changed = max(ours[i1 - 1].moves - ours[i0].moves, theirs[j1 - 1].moves - theirs[j0].moves)
    skipped, added = max(i1 - i0, j1 - j0) - 1, abs((i1 - i0) - (j1 - j0))
    if a.pitch and in_time and not changed and min(i1 - i0, j1 - j0) == 1:
        return pitch_bits + chord_bits - 1.0 * strictness, chord_bits, True
    cost = 2.0 + 2.0 * skipped + 0.3 * added if in_time else 4.0 + 2.0 * skipped + 1.0 * added
    return (2.5 if a.pitch else 0.0) + chord_bits - cost * strictness, chord_bits, False


@kernel
def _seeds(
    ours: Any, theirs: Any, starts: Any, order: Any, low: Any, high: Any, barred: int, per_note: int, least: float
) -> Any:
    """Rows of bits, source, our event, their event and scale: the middles of the best runs of equal intervals."""
    seeds = np.zeros((len(ours), per_note, 5))
    for i in range(len(ours)):
        weakest = 0
        for j in order[low[i] : high[i]]:
            # A run is taken once, from the event at which it ends.
            if i + 1 < len(ours) and high[i + 1] and j + 1 < len(theirs) and theirs[j + 1].onset > theirs[j].onset:
                ends = (ours[i + 1].pitch - ours[i].pitch - theirs[j + 1].pitch + theirs[j].pitch) % 12
                if not ends and (ours[i].pitch or _same_pace(ours, theirs, i + 1, j + 1)):
                    continue
            shift, run, bits = (theirs[j].pitch - ours[i].pitch) % 12, 0, 0.0
            while run < min(i, j) and theirs[j - run - 1].onset < theirs[j - run].onset:
                a, b, steady = ours[i - run], theirs[j - run], _same_pace(ours, theirs, i - run, j - run)
                if (theirs[j - run - 1].pitch - ours[i - run - 1].pitch) % 12 != shift or not (steady or a.pitch):
                    break
                bits += min(a.pitch_bits, b.pitch_bits) + (min(a.time_bits, b.time_bits) if steady else -1.0)
                bits += min(a.chord_bits, b.chord_bits) if a.chord == b.chord else 0.0
                run += 1
            if not run or bits < least or bits <= seeds[i, weakest, 0]:
                continue
            source = np.searchsorted(starts, j, side="right") - 1
            if source != barred:
                ratio = (theirs[j].onset - theirs[j - run].onset) / (ours[i].onset - ours[i - run].onset)
                seeds[i, weakest] = bits, float(source), float(i - run // 2), float(j - run // 2), _scale(ratio)
                weakest = int(seeds[i, :, 0].argmin())
    flat = seeds.reshape(-1, 5)
    return flat[flat[:, 0] > 0]


@kernel
def _same_pace(ours: Any, theirs: Any, i: int, j: int) -> bool:
    if i < 2 or j < 2 or theirs[j - 2].onset > theirs[j - 1].onset:
        return True
    mine = (ours[i].onset - ours[i - 1].onset) * (theirs[j - 1].onset - theirs[j - 2].onset)
    return abs(mine - (theirs[j].onset - theirs[j - 1].onset) * (ours[i - 1].onset - ours[i - 2].onset)) < 1e-6


@kernel
def _scale(ratio: float) -> float:
    for scale in _SCALES:
        if abs(ratio / scale - 1) < 1e-4:
            return scale
    return 2.0 ** min(max(round(np.log2(ratio)), -2), 2)


@kernel
def _extend(
    ours: Any,
    theirs: Any,
    i0: int,
    j0: int,
    way: int,
    scale: float,
    strictness: float,
    nodes: Any,
    scores: Any,
    path: Any,
) -> int:
    """Follow the best chain from a pair, forwards or back, into ``path``; return its length.

    ``nodes[row]`` holds the few best pairs of our event ``row`` steps on, as their event and the pair before.
    """
    shift = theirs[j0].pitch - ours[i0].pitch
    scores[0] = _DEAD
    scores[0, 0], nodes[0, 0, 0] = 0.0, j0
    best, best_row, best_slot, row, last_alive = 0.0, 0, 0, 1, 0
    while 0 <= i0 + way * row < len(ours) and row - last_alive <= _REACH:
        i = i0 + way * row
        scores[row] = _DEAD
        for back in range(max(row - _REACH, 0), row):
            for slot in range(_BEAM):
                if scores[back, slot] < best - _DROP:
                    continue
                i_from, j_from = i0 + way * back, nodes[back, slot, 0]
                for j in range(j_from + way, j_from + way * (_REACH + 1), way):
                    if not 0 <= j < len(theirs) or (theirs[j].pitch - ours[i].pitch - shift) % 12:
                        continue
                    link = _link(
                        ours, theirs, min(i, i_from), min(j, j_from), max(i, i_from), max(j, j_from), scale, strictness
                    )
                    score, into = scores[back, slot] + link[0], 0
                    if score < best - _DROP:
                        continue
                    for other in range(_BEAM):
                        if scores[row, other] > _DEAD and nodes[row, other, 0] == j:
                            into = other
                            break
                        if scores[row, other] < scores[row, into]:
                            into = other
                    if score > scores[row, into] + 1e-4:
                        scores[row, into], last_alive = score, row
                        nodes[row, into, 0], nodes[row, into, 1], nodes[row, into, 2] = j, back, slot
                        if score > best:
                            best, best_row, best_slot = score, row, into
        row += 1
    length = 0
    while best_row:
        path[length, 0], path[length, 1] = i0 + way * best_row, nodes[best_row, best_slot, 0]
        best_row, best_slot, length = nodes[best_row, best_slot, 1], nodes[best_row, best_slot, 2], length + 1
    return length


@kernel
def _grow(ours: Any, events: Any, starts: Any, seeds: Any, least: float, strictness: float, links: Any) -> Any:
    """Rows of bits, source, scale and a range of links, and the links."""
    nodes, scores = np.empty((len(ours), _BEAM, 3), np.int64), np.empty((len(ours), _BEAM))
    path = np.empty((len(ours) + 1, 2), np.int64)
    heads = np.empty((len(seeds), 5))
    seen = {np.int64(-1)}
    count = used = 0
    for seed in seeds:
        source, i0, scale = int(seed[1]), int(seed[2]), seed[4]
        first, theirs = starts[source], events[starts[source] : starts[source + 1]]
        j0 = int(seed[3]) - first
        if (first + j0) * len(ours) + i0 in seen:
            continue
        back = _extend(ours, theirs, i0, j0, -1, scale, strictness, nodes, scores, path)
        path[back, 0], path[back, 1] = i0, j0
        on = _extend(ours, theirs, i0, j0, 1, scale, strictness, nodes, scores, path[back + 1 :])
        path[back + 1 : back + 1 + on] = path[back + 1 : back + 1 + on][::-1].copy()
        length, total = back + 1 + on, 0.0
        while used + length > len(links):
            links = np.concatenate((links, links))
        for k in range(length):
            i, j, link = path[k, 0], path[k, 1], links[used + k]
            link.ours, link.theirs, link.bits, link.chord_bits, link.exact = i, j, 0, 0, True
            if k:
                link.bits, link.chord_bits, link.exact = _link(
                    ours, theirs, path[k - 1, 0], path[k - 1, 1], i, j, scale, strictness
                )
            total += link.bits
        if total >= least:
            for k in range(length):
                seen.add((first + path[k, 1]) * len(ours) + path[k, 0])
            heads[count] = total, float(source), scale, float(used), float(used + length)
            count, used = count + 1, used + length
    return heads[:count], links
