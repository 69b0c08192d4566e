"""A summary of many values that can be added up block by block, in any order."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from xsmooth.numerics.arrays import Array, Range

FEW = 48  # distinct values: more than CORINE's 44 land classes, and so more than any set of codes
LONGEST_TAIL = 2**14  # values kept at either end, which holds the tails of 17 million
PILE, BESIDE = 3, 8  # an end is a bound if it is so many times as frequent as so many next values
DIGITS = 9  # of the spread: values that agree so far differ only by rounding
LONGER = 4  # tails over which thinness is taken, so as to see past the noise on a peak's rim
THIN = 2  # times as sparse as an even spread. Water that ends at freezing is denser than this
MOST_OVERHANG = 0.5  # of the spread


class Tail(NamedTuple):
    """The distinct values from one end inwards. Their depths are shares of the spread."""

    depths: Array
    frequencies: Array

    @property
    def steps(self) -> Array:
        """Between the outermost few."""
        return np.diff(self.depths[: 1 + BESIDE])

    @property
    def piles_up(self) -> bool:
        """Whether the end is a bound on which the data sits."""
        end, *beside = self.frequencies[: 1 + BESIDE]
        return not beside or bool(end > PILE * np.mean(beside))

    def overhang(self, count: int) -> float:
        """The length of the outermost √count values, or more if they lie thinly."""
        if self.piles_up:
            return 0.0
        depths, counts, steps = self.depths, self.frequencies.cumsum(), self.steps
        sizes = np.sqrt(count) * np.array([1, LONGER])
        tail, longer = counts.searchsorted(sizes).clip(1, len(counts) - 1)
        rounding = steps[0] if np.allclose(steps, steps[0], rtol=0.01) else 0
        thinness = depths[longer] / (counts[longer] / count)  # 1 if values are spread evenly
        overhang = max(depths[tail] - rounding, depths[longer] * (thinness - THIN))
        return float(min(overhang, MOST_OVERHANG))


@dataclass(frozen=True, eq=False)
class Distribution:
    count: int
    sum: float
    lowest: Array  # ascending
    highest: Array  # ascending
    levels: Array  # the distinct values, ascending. Beyond `FEW`, only one more is kept
    frequencies: Array  # of the levels

    @classmethod
    def of(cls, values: Array) -> Self:
        ranked = np.sort(values, axis=None)
        edges = [0]
        while edges[-1] < len(ranked) and len(edges) <= FEW + 1:
            edges.append(int(ranked.searchsorted(ranked[edges[-1]], "right")))
        kept = ranked[:LONGEST_TAIL], ranked[-LONGEST_TAIL:], ranked[edges[:-1]]
        lowest, highest, levels = (part.astype(float) for part in kept)
        return cls(
            len(ranked), float(ranked.sum(dtype=float)), lowest, highest, levels, np.diff(edges)
        )

    def __add__(self, other: Self) -> Distribution:
        if not (self.count and other.count):
            return self if self.count else other
        levels, which = np.unique(np.r_[self.levels, other.levels], return_inverse=True)
        frequencies = np.bincount(which, np.r_[self.frequencies, other.frequencies]).astype(int)
        return Distribution(
            self.count + other.count,
            self.sum + other.sum,
            np.sort(np.r_[self.lowest, other.lowest])[:LONGEST_TAIL],
            np.sort(np.r_[self.highest, other.highest])[-LONGEST_TAIL:],
            levels[: FEW + 1],
            frequencies[: FEW + 1],
        )

    @property
    def low(self) -> float:
        return float(self.lowest.min(initial=np.inf))

    @property
    def high(self) -> float:
        return float(self.highest.max(initial=-np.inf))

    @property
    def mean(self) -> float:
        return self.sum / max(self.count, 1)

    @property
    def has_few_levels(self) -> bool:
        return len(self.levels) <= FEW

    def tails(self) -> tuple[Tail, Tail]:
        """The lower and the upper."""
        spread = self.high - self.low or 1

        def tail(distances: Array) -> Tail:
            return Tail(*np.unique(np.round(distances / spread, DIGITS), return_counts=True))

        return tail(self.lowest - self.low), tail(self.high - self.highest)

    def support(self) -> Range:
        """The range of the values, widened as far as their tails show that they go on."""
        below, above = ((self.high - self.low) * tail.overhang(self.count) for tail in self.tails())
        return self.low - below, self.high + above


EMPTY = Distribution.of(np.empty(0))


def total(parts: Iterable[Distribution]) -> Distribution:
    return sum(parts, EMPTY)
