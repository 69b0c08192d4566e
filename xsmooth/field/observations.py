"""What counts as an observation. Every method and every command asks here.

Declared markers are NaN by now. Left to judge, from the survey's strata, are the declared range,
which may be stale, and the markers that nobody declared.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import xarray as xr

from xsmooth.errors import warn
from xsmooth.field.variables import as_blocks, compute_beside
from xsmooth.labels.ranges import declared_ranges, may_have_lost_packing, packing_of, with_rounding
from xsmooth.labels.values import declares_marker, default_fill
from xsmooth.numerics.arrays import UNBOUNDED, Array, Range
from xsmooth.numerics.distribution import EMPTY, Distribution, Tail
from xsmooth.numerics.scales import Scale
from xsmooth.numerics.strata import Stratifier, is_suspect
from xsmooth.tiling.cube import Cube, Screen
from xsmooth.tiling.survey import distributions, survey

# How far beyond the other values a marker lies, in units of their spread.
FAR_ABOVE = 1.5  # 999 among directions is one, and at the end of a heavy tail it is not
FAR_BELOW = 0.6  # −9999 is seldom anything else, even among indices from −2000 to 10000
DETACHED = 0.1  # for a byte's default fill, which cannot lie far from anything
FEWEST_LEVELS = 6  # of the other values, for them to have a spread
MOST_HUGE_MARKERS = 4  # more distinct values than this are data, however large

# How values outside a range show that they are data. Codes repeat, stand apart, or come in piles.
RARE, NEXT_TO = 2, 0.25  # cells for each value, with steps of at most this share of the spread
JUMP = 5  # times as frequent as the value before it: more than a steep tail rises
LONGEST_RUN = 8  # of codes in a row, as in MODIS's 248 to 255
SLIVER = 0.1  # of a range of integers: values that span less of it were unpacked since

Strata = Mapping[Range, Distribution]


@dataclass(frozen=True)
class Verdict:
    screen: Screen
    declared: Range  # the valid range that is in force, with no allowance for rounding
    markers: frozenset[Range]  # the strata of the undeclared ones
    observations: Distribution

    def observed(self, strata: Iterable[Range]) -> set[Range]:
        return set(strata) - self.flags(strata) - self.markers

    def flags(self, strata: Iterable[Range]) -> set[Range]:
        return {stratum for stratum in strata if not _holds(self.screen.valid, stratum)}


def stratifier_of(data: xr.DataArray) -> Stratifier:
    ranges = tuple(with_rounding(valid, data) for valid in declared_ranges(data))
    return Stratifier(ranges, packing_of(data))


def read_verdict(data: xr.DataArray) -> Verdict:
    """For decoded data that is not going to be fitted. It takes a pass of its own."""
    chunks = data.chunks or tuple((size,) for size in data.shape)
    cube = Cube(as_blocks(data.variable, data.dims, chunks), None, None, Scale(), Screen())
    (parts,) = compute_beside(data, survey(cube, stratifier_of(data), tuple(range(data.ndim))))
    return judge(distributions(parts), data)


def judge(strata: Strata, data: xr.DataArray, bounds: Range = UNBOUNDED) -> Verdict:
    """Values within the caller's `bounds` are never taken for markers."""
    declared = _range_in_force(strata, data)
    valid = with_rounding(declared, data)
    inside = {stratum: found for stratum, found in strata.items() if _holds(valid, stratum)}
    markers = _undeclared_markers(inside, data, (valid, bounds))
    found = _total(strata[stratum] for stratum in markers)
    if found.count:
        warn(
            f"{_name(data)} holds {_listed(found)}, far beyond its other values. These cells are "
            "taken for gaps. If they are data, give `bounds` that include them."
        )
    rest = _total(inside[stratum] for stratum in inside.keys() - markers)
    return Verdict(Screen(valid, tuple(found.levels.tolist())), declared, frozenset(markers), rest)


def _range_in_force(strata: Strata, data: xr.DataArray) -> Range:
    """The first reading of the declared range that fits the values, if any does."""
    readings = declared_ranges(data)
    objections = [_objection(strata, with_rounding(reading, data), data) for reading in readings]
    if None in objections:
        return readings[objections.index(None)]
    if readings:
        low, high = readings[0]
        warn(
            f"the valid range of {_name(data)}, {low:g} to {high:g}, {objections[0]}, so it is not "
            "applied. It may be left over from other units or from arithmetic. To apply a range, "
            "use `data.where((data >= low) & (data <= high))`."
        )
    return UNBOUNDED


def _objection(strata: Strata, valid: Range, data: xr.DataArray) -> str | None:
    """Why the range cannot be meant for these values. Outside a true one lie only a few codes."""
    plain = {stratum: found for stratum, found in strata.items() if not _is_lone(stratum, found)}
    inside = _total(found for stratum, found in strata.items() if _holds(valid, stratum))
    below = _total(found for (_, high), found in plain.items() if high < valid[0])
    above = _total(found for (low, _), found in plain.items() if low > valid[1])
    outside, whole = below + above, _total(plain.values())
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


def _undeclared_markers(strata: Strata, data: xr.DataArray, vouched: Iterable[Range]) -> set[Range]:
    """The strata of customary markers that lie far beyond many other values."""
    suspects = {s: _value(s, found) for s, found in strata.items() if _is_lone(s, found)}
    for low, high in vouched:  # an open end vouches for nothing
        suspects = {
            stratum: value
            for stratum, value in suspects.items()
            if not (low <= value <= high and np.isfinite(low if value < 0 else high))
        }
    others, markers = _total(f for s, f in strata.items() if s not in suspects), set()
    for stratum in sorted(suspects, key=lambda stratum: abs(suspects[stratum] - others.mean)):
        if _is_far(suspects[stratum], others, data):
            markers.add(stratum)
        else:
            others += strata[stratum]
    if len(others.levels) >= FEWEST_LEVELS:
        return markers
    if (doubted := _total(strata[stratum] for stratum in markers)).count:
        warn(
            f"{_name(data)} holds {_listed(doubted)}, and too few other values to tell whether "
            "these cells are gaps. They are taken for data. If they are not, use `where`."
        )
    return set()


def _is_far(value: float, others: Distribution, data: xr.DataArray) -> bool:
    if not others.count or value < 0 <= others.low:
        return True
    packing, gap = packing_of(data), max(others.low - value, value - others.high)
    least = FAR_BELOW if value < 0 else FAR_ABOVE
    if packing.dtype.itemsize == 1 and not declares_marker(data):
        stored = round((value - packing.offset) / packing.scale)
        least = DETACHED if stored == default_fill(packing.dtype) else least
    return gap > least * (others.high - others.low)


def _is_lone(stratum: Range, found: Distribution) -> bool:
    return is_suspect(stratum) and len(found.levels) <= MOST_HUGE_MARKERS


def _value(stratum: Range, found: Distribution) -> float:
    """The value that is nearest to zero. A stratum that is all masked has only its ends."""
    return float(min(found.levels if found.count else stratum, key=abs))


def _holds(valid: Range, stratum: Range) -> bool:
    return valid[0] <= stratum[0] and stratum[1] <= valid[1]


def _total(parts: Iterable[Distribution]) -> Distribution:
    return sum(parts, EMPTY)


def _listed(found: Distribution) -> str:
    pairs = zip(found.levels, found.frequencies, strict=True)
    return " and ".join(
        f"{value:.7g} in {count} cell{'s' * int(count > 1)}" for value, count in pairs
    )


def _name(data: xr.DataArray) -> str:
    return str(data.name or "the array")
