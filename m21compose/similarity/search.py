"""One piece against a corpus, and a corpus against itself."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.errors import M21ComposeError
from ..core.piece import Piece
from ..corpus.collection import Corpus
from ..storage import progress
from . import thesis
from .alignment import likeness, profiles
from .chains import seed_keys
from .evidence import Evidence
from .index import Index
from .lines import Lines
from .measures import checked_measure, values

_QUICK_CELLS = 12_000_000
_MOST_HITS = 150_000
_MOST_KEPT_PAIRED = 10_000


class Match(NamedTuple):
    piece: Piece
    value: float


def _best(corpus: Corpus, places: NDArray[np.int64], scores: NDArray[np.float64], k: int) -> list[Match]:
    return [Match(corpus[int(places[row])], float(scores[row])) for row in np.argsort(-scores, kind="stable")[:k]]


def nearest(corpus: Corpus, piece: Piece, k: int, measure: str, view: str, first_note: bool = False) -> list[Match]:
    if not isinstance(k, int | np.integer) or k < 1:
        raise M21ComposeError(f"k must be a whole number from 1, not {k!r}")
    return _best(corpus, np.arange(len(corpus)), values(corpus, piece, measure, view, first_note=first_note), k)


def by_promise(evidence: Evidence) -> NDArray[np.int64]:
    """The corpus's places: the sources of passages first, then by how many rare figures each shares with the line."""
    index, targets = evidence.index, evidence.index.targets
    low, high = targets.hits(np.unique(seed_keys(evidence.line, targets.seed_length)), _MOST_HITS)
    shared = np.zeros(len(index.lengths))
    for first, after in zip(low.tolist(), high.tolist(), strict=True):
        holders = np.searchsorted(targets.starts, targets.order[first:after], "right") - 1
        shared[holders] += np.log2(len(targets.keys) / max(after - first, 1))
    promise = shared / np.sqrt(np.maximum(index.lengths, 1))
    promise[[chain.source for chain in evidence.passages]] = np.inf
    order = np.argsort(-promise, kind="stable")
    return order[order != evidence.member]


def nearest_quickly(evidence: Evidence, k: int) -> list[Match]:
    """By ``alignment``, among as many of the most promising pieces as time allows."""
    index, line, order = evidence.index, evidence.line, by_promise(evidence)
    affordable = np.searchsorted(np.cumsum(index.lengths[order]) * len(line.events), _QUICK_CELLS)
    chosen = order[: max(affordable, 4 * k)]
    if index.is_large:
        others, rows = profiles(Lines.joining([index.lines.line(place) for place in chosen])), np.arange(len(chosen))
    else:
        others, rows = index.profiles, chosen
    return _best(index.corpus, chosen, likeness(profiles(line), 0, others, rows, index.view), k)


def highest_d(evidence: Evidence, piece: Piece, among: int | None) -> Match:
    """Among all, or so many of the most promising: a few are quicker to put on the grid than all are to recall."""
    corpus, places = evidence.index.corpus, np.sort(by_promise(evidence)[:among])
    if among:
        d = thesis.r_and_d(thesis.steps_of([piece]), thesis.steps_of(corpus[places]))[:, 1]
    else:
        d = values(corpus, piece, "D", "auto")[places]
    return _best(corpus, places, d, 1)[0]


def for_each(work: Callable[[Any], Any], items: Sequence[Any], doing: str) -> list[Any]:
    """On every core. The kernels release the interpreter's lock, so threads serve unless joblib is told otherwise."""
    from joblib import Parallel, delayed, effective_n_jobs

    # A cluster is sent the corpus with every task, so tasks are few. Interleaving evens out their lengths.
    count = max(min(len(items), 8 * effective_n_jobs(-1)), 1)
    tasks = (
        delayed(_each)(work, [items[place] for place in range(first, len(items), count)]) for first in range(count)
    )
    results: list[Any] = [None] * len(items)
    for first, done in enumerate(
        progress(Parallel(n_jobs=-1, prefer="threads", return_as="generator")(tasks), doing, total=count, unit="batch")
    ):
        results[first::count] = done
    return results


def _each(work: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    return [work(item) for item in items]


def all_pairs(corpus: Corpus, measure: str, view: str) -> NDArray[np.float64]:
    """A symmetric matrix, with 1 on its diagonal. Smith-Waterman is divided by 3 to make it so."""
    build = partial(_all_pairs, corpus, measure := checked_measure(measure), view)
    if len(corpus) > _MOST_KEPT_PAIRED:
        return build()
    return Index.of(corpus, view).kept(f"pairs-{measure}", lambda: [build()])[0]


def _all_pairs(corpus: Corpus, measure: str, view: str) -> NDArray[np.float64]:
    if measure != "alignment":
        rows = for_each(lambda piece: values(corpus, piece, measure, view), corpus, "Comparing")
        return np.array(rows) / (3 if measure == "smith_waterman" else 1)
    known = Index.of(corpus, view).profiles
    rows = for_each(
        lambda place: likeness(known, place, known, np.arange(place), view), range(len(corpus)), "Comparing"
    )
    matrix = np.eye(len(corpus))
    for place, row in enumerate(rows):
        matrix[place, :place] = matrix[:place, place] = row
    return matrix
