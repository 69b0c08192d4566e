"""Whether a declared valid range still fits the values, as after arithmetic it does not."""

import numpy as np
import xarray as xr

from xsmooth.cf.metadata import name_of
from xsmooth.cf.ranges import declared_ranges, may_have_lost_packing, with_rounding
from xsmooth.errors import warn
from xsmooth.numerics.arrays import UNBOUNDED, Array, Range
from xsmooth.numerics.screening.distribution import Tail, total
from xsmooth.numerics.screening.strata import Strata, is_lone, lies_in

# How values outside a range show that they are data. Codes repeat, stand apart, or come in piles.
RARE, NEXT_TO = 2, 0.25  # cells for each value, with steps of at most this share of the spread
JUMP = 5  # times as frequent as the value before it: more than a steep tail rises
LONGEST_RUN = 8  # of codes in a row, as in MODIS's 248 to 255
SLIVER = 0.1  # of a range of integers: values that span less of it were unpacked since


def range_in_force(strata: Strata, data: xr.DataArray) -> Range:
    """The first reading of the declared range that fits the values, if any does."""
    readings = declared_ranges(data)
    objections = [_objection(strata, with_rounding(reading, data), data) for reading in readings]
    if None in objections:
        return readings[objections.index(None)]
    if readings:
        low, high = readings[0]
        warn(
            f"the valid range of {name_of(data)}, {low:g} to {high:g}, {objections[0]}, so it is "
            "not applied. It may be left over from other units or from arithmetic. To apply a "
            "range, use `data.where((data >= low) & (data <= high))`."
        )
    return UNBOUNDED


def _objection(strata: Strata, valid: Range, data: xr.DataArray) -> str | None:
    """Why the range cannot be meant for these values. Outside a true one lie only a few codes."""
    plain = {stratum: found for stratum, found in strata.items() if not is_lone(stratum, found)}
    inside = total(found for stratum, found in strata.items() if lies_in(valid, stratum))
    below = total(found for (_, high), found in plain.items() if high < valid[0])
    above = total(found for (low, _), found in plain.items() if low > valid[1])
    outside, whole = below + above, total(plain.values())
    is_sliver = whole.high - whole.low < SLIVER * (valid[1] - valid[0]) < np.inf
    if is_sliver and may_have_lost_packing(data) and (whole.levels % 1).any():
        return "is in packed integers, and their scale and offset are lost"
    if not outside.count:
        return None
    if inside.count and outside.has_few_levels:
        (lower, upper), spread = inside.tails(), inside.high - inside.low or 1
        if "flag_values" in data.attrs or not (
            _goes_on(lower, (inside.low - below.levels[::-1]) / spread, below.frequencies[::-1])
            or _goes_on(upper, (above.levels - inside.high) / spread, above.frequencies)
        ):
            return None
    share = "most" if outside.count > inside.count else f"{outside.count:,}"
    return f"would reject {share} of its values, which look like data and not like flags"


def _goes_on(tail: Tail, distances: Array, frequencies: Array) -> bool:
    """Whether values this far beyond a tail, in shares of the spread, are more of the same."""
    steps = np.diff(distances, prepend=0)
    if not len(steps) or not len(tail.steps):  # a lone value inside has no step to go by
        return len(steps) > 2 and np.allclose(steps, steps[0])
    in_step = max(steps[0], np.median(steps)) < 2 * tail.steps.max()
    if in_step and len(steps) > LONGEST_RUN:
        return True
    end, beside = tail.frequencies[:2]
    if tail.piles_up and end > JUMP * beside:
        return False
    if frequencies.max() <= RARE:
        return bool(steps.max() <= NEXT_TO)
    return bool(in_step and frequencies[0] <= JUMP * max(end, beside))
