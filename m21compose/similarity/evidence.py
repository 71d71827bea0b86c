"""What a corpus explains of one line: its passages, and the three figures that the verdict rests on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.notes import EPSILON, Table
from .chains import Chain, find_chains
from .idiom import fresh_events
from .index import Index
from .lines import Lines, figures
from .passages import tile

VARIANT_SHARE = 0.4
"""Two pieces are variants when passages beyond chance cover this much of one of them."""
_WHOLE = 0.85
_SAME_HARMONY, _FRAYED = 0.97, 6
_SHUFFLES = 8
_FEWEST_JUDGED = 12
_EFFORT_FOR_HOLDERS = 500
_NOISE_BITS = 6.0
"""A line that costs this much a note is noise, however much worse a shuffle of it happens to be."""


class Supplied(NamedTuple):
    """The events whose own note the user gave, and those whose harmony the user gave."""

    line: NDArray[np.bool_]
    harmony: NDArray[np.bool_]


class Standing(NamedTuple):
    borrowed: float
    """The bits saved by citing the sources, after paying for each citation."""
    borrowed_line: float
    """The same without the harmony."""
    order: float
    """Bits a note by which the line is likelier in the idiom than its own notes shuffled."""


@dataclass
class Evidence:
    index: Index
    line: Lines
    bits: NDArray[np.float32]
    chains: list[Chain]
    member: int | None
    """The line's own place in the corpus, where it is held against the others."""

    @classmethod
    def of(
        cls, index: Index, events: Table, *, member: int | None = None, repeats: bool = True, **search: Any
    ) -> "Evidence":
        """Without ``repeats``, no search starts in music that the line has had before."""
        line = Lines.joining([events])
        bits = index.idiom.bits(line) if member is None else index.bits[slice(*index.lines.starts[member : member + 2])]
        # A very short piece may hold fewer bits than chance can reach, and still be another's whole.
        least = min(index.chance, max(0.5 * float(bits[:, :2].clip(max=3).sum()), 8))
        starts = None if repeats else fresh_events(line)
        chains = find_chains(line, bits, index.targets, least=least, without=member, starts=starts, **search)
        return cls(index, line, bits, chains, member)

    def whole_copy(self) -> Chain | None:
        """A chain that is nearly all of our line, and nearly all of its source's."""
        lengths = self.index.lengths
        return next(
            (chain for chain in self.chains if len(chain.links) >= _WHOLE * max(len(self.bits), lengths[chain.source])),
            None,
        )

    def shares(self) -> dict[int, tuple[float, float]]:
        """For each source, the share of our line and of its own that strong passages cover."""
        lengths = self.index.lengths
        covered: dict[int, tuple[NDArray[np.bool_], NDArray[np.bool_]]] = {}
        for chain in self.chains:
            if chain.bits - chain.links["chord_bits"].sum() >= self.index.chance + 12:
                empty = np.zeros(len(self.bits), dtype=bool), np.zeros(lengths[chain.source], dtype=bool)
                ours, theirs = covered.setdefault(chain.source, empty)
                ours[chain.links["ours"]] = theirs[chain.links["theirs"]] = True
        return {source: (float(ours.mean()), float(theirs.mean())) for source, (ours, theirs) in covered.items()}

    def variants(self) -> set[int]:
        return {source for source, shares in self.shares().items() if max(shares) >= VARIANT_SHARE}

    def without(self, sources: set[int]) -> "Evidence":
        return replace(self, chains=[chain for chain in self.chains if chain.source not in sources])

    def holders(self, span: slice, notes: int, bits: float) -> set[int]:
        """Every piece that has nearly all of a passage of so many notes and bits."""
        found = find_chains(
            Lines.joining([self.line.events[span]]),
            self.bits[span],
            self.index.targets,
            least=0.7 * bits,
            per_note=max(2000 // notes, 4),
            seed_share=min(0.5, self.index.chance / max(bits, 1)),
            effort=_EFFORT_FOR_HOLDERS,
            without=self.member,
        )
        return {chain.source for chain in found if len(chain.links) >= 0.9 * notes}

    def holders_between(self, start: float, end: float) -> set[int]:
        """The same for any span of quarter notes, such as a region that was found without the corpus."""
        first, after = np.searchsorted(self.line.events["onset"], [start - EPSILON, end - EPSILON]).tolist()
        bits = float(self.bits[first + 1 : after, :2].clip(max=3).sum())
        return self.holders(slice(first, after), after - first, 0.5 * bits) if after - first > 2 else set()

    @cached_property
    def passages(self) -> list[Chain]:
        found = tile(self.chains, len(self.bits), self.index.chance, firm=True, finish=self._within_harmony)
        return found or ([whole] if (whole := self.whole_copy()) else [])

    def _within_harmony(self, chain: Chain) -> Chain:
        """A passage that was taken with its harmony ends with it, though the tune may agree for a few notes more."""
        if chain.links["chord_bits"].sum() < self.index.chance / 2:
            return chain
        ours, theirs = self.line.events[chain.links["ours"]], self.index.lines.line(chain.source)[chain.links["theirs"]]
        same = np.flatnonzero((ours["chord"] == theirs["chord"]) & (ours["bass"] == theirs["bass"]))
        if len(same) < _FRAYED or len(same) < _SAME_HARMONY * (same[-1] + 1 - same[0]):
            return chain
        first, after = same[0], same[-1] + 1
        return chain._replace(
            links=chain.links[first * (first <= _FRAYED) : after if len(ours) - after <= _FRAYED else None]
        )

    def worth(self, passages: list[Chain], supplied: Supplied | None = None) -> NDArray[np.float64]:
        """Rows of each passage's bits, with its harmony and without. Music that returns counts the first time only."""
        keys = figures(self.line, 6, rhythm=True)
        worth = np.zeros((len(passages), 2))
        seen: set[int] = set()
        for row, chain in zip(worth, passages, strict=True):
            links = chain.links[1:]
            new = np.zeros(len(links), dtype=bool)
            for place, key in enumerate(keys[links["ours"]].tolist()):
                new[place] = key not in seen
                seen.add(key)
            tune, harmony = (new & ~given[links["ours"]] for given in supplied) if supplied else (new, new)
            row[:] = (links["bits"] - links["chord_bits"])[tune].sum()
            row[0] += links["chord_bits"][harmony].sum()
        return worth

    def standing(self, worth: NDArray[np.float64], supplied: Supplied | None = None) -> Standing:
        borrowed, borrowed_line = np.maximum(worth - self.index.chance, 0).sum(0)
        return Standing(float(borrowed), float(borrowed_line), self._order(supplied))

    def _order(self, supplied: Supplied | None) -> float:
        fresh = fresh_events(self.line)
        fresh[:1] = False
        if supplied and supplied.line.any():
            fresh &= ~supplied.line
            if fresh.sum() < _FEWEST_JUDGED:
                return np.inf
        if fresh.sum() < 2:
            return 0.0
        name, column = ("span", 1) if self.index.view == "rhythm" else ("pitch", 0)
        shuffled = Lines.joining([self.line.events[fresh]] * _SHUFFLES)
        values = shuffled.events[name].reshape(_SHUFFLES, -1)
        shuffled.events[name] = np.random.default_rng(0).permuted(values, axis=1).ravel()
        theirs = self.index.idiom.bits(shuffled, kinds=column + 1)[:, column].reshape(_SHUFFLES, -1)[:, 1:]
        return float(min(theirs.mean(), _NOISE_BITS) - self.bits[fresh, column].mean())
