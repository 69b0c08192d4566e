"""A summary of many values that can be added up block by block, in any order."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from xsmooth.numerics.arrays import Array, Range

FEW = 48  # distinct values: more than CORINE's 44 land classes, and so more than any set of codes
LONGEST_TAIL = 2**14  # values kept at either end, which is √n of a year of global maps
PILE, BESIDE = 3, 8  # an end is a bound if it is so many times as frequent as so many next values
DIGITS = 9  # of the spread: values that agree so far differ only by rounding
MOST_OVERHANG = 0.5  # of the spread


@dataclass(frozen=True, eq=False)
class Distribution:
    count: int
    total: float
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
        total = float(ranked.sum(dtype=float))
        return cls(len(ranked), total, lowest, highest, levels, np.diff(edges))

    def __add__(self, other: Self) -> "Distribution":
        levels, which = np.unique(np.r_[self.levels, other.levels], return_inverse=True)
        frequencies = np.bincount(which, np.r_[self.frequencies, other.frequencies]).astype(int)
        return Distribution(
            self.count + other.count,
            self.total + other.total,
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
        return self.total / max(self.count, 1)

    @property
    def has_few_levels(self) -> bool:
        return len(self.levels) <= FEW

    def support(self) -> Range:
        """The range of the values, widened as far as their tails show that they go on."""
        return self.low - self._overhang(-self.lowest), self.high + self._overhang(
            self.highest[::-1]
        )

    def _overhang(self, inward: Array) -> float:
        """The tail's own length, or more where it thins out. Nothing where values pile up.

        The tail is the outermost √n values, and `inward` holds them from the end on.
        """
        spread = self.high - self.low
        depths, frequencies = np.unique(
            np.round((inward[0] - inward) / (spread or 1), DIGITS), return_counts=True
        )
        if len(depths) == 1 or frequencies[0] > PILE * frequencies[1 : 1 + BESIDE].mean():
            return 0.0
        counts = frequencies.cumsum()
        last = np.clip(counts.searchsorted(self.count**0.5), 1, len(counts) - 1)
        thinness = depths[last] / (counts[last] / self.count)  # 1 if values are spread evenly
        return spread * float(min(depths[last] * max(1, thinness - 1), MOST_OVERHANG))


EMPTY = Distribution.of(np.empty(0))
