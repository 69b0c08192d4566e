"""Values that may turn out not to be data, kept apart until the whole cube has been seen.

A stratum is a closed range of values: a single one that is customary as a marker, or the stretch
between two cuts, such as the ends of a declared valid range.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from xsmooth.numerics.arrays import Array, Range, is_within
from xsmooth.numerics.screening.distribution import Distribution

HUGE = (9.99e19, 9.99e28)  # markers start at 1e20, but columns of molecules reach 1e25
MOST_HUGE_MARKERS = 4  # more distinct values than this are data, however large
LIMITS = {-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1}
LIMITS |= {-(2**63), 2**63, 2**64}
BYTE_LIMITS = {-128, -127, 127, 255}

type Strata = Mapping[Range, Distribution]


class Packing(NamedTuple):
    """How values were stored: value = offset + scale × stored."""

    dtype: np.dtype[np.generic]
    scale: float = 1.0
    offset: float = 0.0

    @property
    def is_scaled(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    def unpack(self, stored: Any) -> Any:
        return stored * self.scale + self.offset


class Stratifier(NamedTuple):
    ranges: tuple[Range, ...]  # no stratum lies across an end of these
    packing: Packing

    def split(self, values: Array, present: Array, usable: Array) -> dict[Range, Array]:
        """The cells of each stratum that the block holds. `usable` cells are among the present."""
        (suspects, low, high), strata = self._extremes(values[present]), {}
        if not np.array_equal(usable, present):  # junk that is masked must not hide a marker
            suspects |= self._extremes(values[usable])[0]
        for value in suspects:
            strata[value, value] = values == value
            present = present & ~strata[value, value]
        stretches = [(a, b) for a, b in self._stretches() if a <= high and low <= b]
        for stretch in stretches:
            strata[stretch] = present & is_within(values, stretch) if stretches[1:] else present
        return strata

    def _extremes(self, values: Array) -> tuple[set[float], float, float]:
        """The customary markers that lie beyond all other values, and the range of the others."""
        suspects: set[float] = set()
        while values.size:
            ends = float(values.min()), float(values.max())
            found = set(filter(self._is_customary, ends))
            if not found:
                return suspects, *ends
            suspects |= found
            for value in found:
                values = values[values != value]
        return suspects, np.inf, -np.inf

    def _is_customary(self, value: float) -> bool:
        dtype, scale, offset = self.packing
        stored = (value - offset) / scale
        limits = LIMITS | BYTE_LIMITS if dtype.itemsize == 1 else LIMITS
        readings = value, round(stored) if dtype.kind in "iu" else stored
        return any(x in limits or _is_nines(x) for x in readings)

    def _stretches(self) -> Iterable[Range]:
        ranges = (*self.ranges, *((-huge, huge) for huge in HUGE))
        starts = {end for low, high in ranges for end in (low, np.nextafter(high, np.inf))}
        cuts = np.array(sorted(starts | {-np.inf, np.inf}))
        return zip(cuts[:-1].tolist(), np.nextafter(cuts[1:], -np.inf).tolist(), strict=True)


def is_lone(stratum: Range, found: Distribution) -> bool:
    """Whether it holds only a value or so, of those that are customary as markers."""
    low, high = stratum
    is_huge = low >= HUGE[0] or high <= -HUGE[0]
    return low == high or (is_huge and len(found.levels) <= MOST_HUGE_MARKERS)


def lies_in(ends: Range, stratum: Range) -> bool:
    return ends[0] <= stratum[0] and stratum[1] <= ends[1]


def _is_nines(value: float) -> bool:
    """−99, 999, −9999.9 and so on. 99 is too often a measurement."""
    return abs(value) >= 99 and bool(re.fullmatch(r"(-9\.9|9\.99)9*0*e.*", f"{value:.6e}"))
