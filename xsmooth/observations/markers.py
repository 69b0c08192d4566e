"""Markers that nobody declared: customary values that lie far beyond all others."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from xsmooth.cf.metadata import name_of
from xsmooth.cf.ranges import packing_of
from xsmooth.cf.values import declares_marker, default_fill
from xsmooth.errors import warn
from xsmooth.numerics.arrays import Range
from xsmooth.numerics.screening.distribution import Distribution, total
from xsmooth.numerics.screening.strata import Strata, is_lone

# How far beyond the other values a marker lies, in units of their spread.
FAR_ABOVE = 1.5  # 999 among directions is one, and at the end of a heavy tail it is not
FAR_BELOW = 0.6  # −9999 is seldom anything else, even among indices from −2000 to 10000
DETACHED = 0.1  # for a byte's default fill, which cannot lie far from anything
FEWEST_LEVELS = 6  # of the other values, for them to have a spread


def undeclared_markers(strata: Strata, data: xr.DataArray, vouched: Iterable[Range]) -> set[Range]:
    """Their strata. Values within a range that is `vouched` for are data."""
    suspects = {s: _value(s, found) for s, found in strata.items() if is_lone(s, found)}
    for low, high in vouched:  # an open end vouches for nothing
        suspects = {
            stratum: value
            for stratum, value in suspects.items()
            if not (low <= value <= high and np.isfinite(low if value < 0 else high))
        }
    others, markers = total(f for s, f in strata.items() if s not in suspects), set()
    for stratum in sorted(suspects, key=lambda stratum: abs(suspects[stratum] - others.mean)):
        if _is_far(suspects[stratum], others, data):
            markers.add(stratum)
        else:
            others += strata[stratum]
    found = total(strata[stratum] for stratum in markers)
    certain = len(others.levels) >= FEWEST_LEVELS
    if found.count and certain:
        warn(
            f"{name_of(data)} holds {_listed(found)}, far beyond its other values. These cells are "
            "taken for gaps. If they are data, give `bounds` that include them."
        )
    elif found.count:
        warn(
            f"{name_of(data)} holds {_listed(found)}, and too few other values to tell whether "
            "these cells are gaps. They are taken for data. If they are not, use `where`."
        )
    return markers if certain else set()


def _is_far(value: float, others: Distribution, data: xr.DataArray) -> bool:
    if not others.count or value < 0 <= others.low:
        return True
    packing, gap = packing_of(data), max(others.low - value, value - others.high)
    least = FAR_BELOW if value < 0 else FAR_ABOVE
    if packing.dtype.itemsize == 1 and not declares_marker(data):
        stored = round((value - packing.offset) / packing.scale)
        least = DETACHED if stored == default_fill(packing.dtype) else least
    return gap > least * (others.high - others.low)


def _value(stratum: Range, found: Distribution) -> float:
    """The value that is nearest to zero. A stratum that is all masked has only its ends."""
    return float(min(found.levels if found.count else stratum, key=abs))


def _listed(found: Distribution) -> str:
    pairs = zip(found.levels, found.frequencies, strict=True)
    return " and ".join(
        f"{value:.7g} in {count} cell{'s' * int(count > 1)}" for value, count in pairs
    )
