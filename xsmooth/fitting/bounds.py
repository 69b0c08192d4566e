"""The transform under which a variable is fitted, and the range that its fills keep to."""

import re

import numpy as np
import xarray as xr

from xsmooth.cf.metadata import name_of, text_of
from xsmooth.fitting.options import Options, limits_of
from xsmooth.numerics.arrays import UNBOUNDED, Range
from xsmooth.numerics.screening.distribution import Distribution
from xsmooth.numerics.transforms import TRANSFORMS, Angle, Logarithm, Transform

SKEWED = 10  # the largest value lies this many times farther from the mean than the smallest
_DIRECTION = re.compile(
    r"\w+_(from|to)_direction(_\w+)?|direction_of_\w+|\w+_azimuth_angle|platform_course"
)
_SEA = r"sea_(surface|water)_(\w+_)?temperature"
_LIMITS = (  # of a quantity, by its standard name and its units
    (".*", r"%|percent", (-np.inf, 100.0)),
    (".*", r"1|fraction|\(?0 ?- ?1\)?|(c?m)\W*3[ /]\1\W*3", (-np.inf, 1.0)),
    (_SEA, r"(deg\w*[_ ]?)?c(elsius)?", (-2.0, np.inf)),
    (_SEA, r"(deg\w*[_ ]?)?k(elvin)?", (271.15, np.inf)),
)


def transform_of(data: xr.DataArray, options: Options) -> Transform:
    """As far as it is known before the values are seen."""
    is_direction = _DIRECTION.fullmatch(text_of(data, "standard_name"))
    transform = TRANSFORMS[options["transform"] or ("angle" if is_direction else None)]
    low, high = bounds = limits_of(options)
    if transform is Logarithm and high <= 0:
        raise ValueError(f"transform='log' needs a positive upper bound, but it is {high}.")
    if transform is not Angle:
        return transform(bounds)
    turn = 2 * np.pi if text_of(data, "units").startswith("rad") else 360.0
    if bounds != UNBOUNDED and not np.isclose(high - low, turn):
        raise ValueError(
            f"{name_of(data)} is a direction, and a circle has no ends: bounds can only "
            f"say where its turn starts, but are {bounds}. Bound its two components instead."
        )
    return Angle((0.0, turn) if bounds == UNBOUNDED else (low, low + turn))


def with_bounds(
    transform: Transform, used: Distribution, declared: Range, data: xr.DataArray, options: Options
) -> Transform:
    """With the caller's bounds, or else with those that are certain or that observations show."""
    if isinstance(transform, Angle):
        _require_angular_units(data, used)
        given = limits_of(options) != UNBOUNDED
        return transform if given else transform.in_convention(used.low, used.high)
    if options["bounds"] is not None or not used.count:
        return transform
    if isinstance(transform, Logarithm):
        return Logarithm((used.low, used.high))
    # A bloom would ring into runs of zeros, which its lower tail is too short to prevent.
    floor = used.low if is_skewed(used) else 0.0 if used.low >= 0 else -np.inf
    ends = [declared, (floor, np.inf)]
    # With a penalty given, the caller wants the paper's problem solved as it is.
    penalties = options["rank_penalty"], options["volume_penalty"]
    if options["spectrum"] != "flat" or penalties == (None, None):
        ends += [used.support(), _allowed(data, used)]
    lows, highs = zip(*ends, strict=True)
    return Transform((max(lows), min(highs)))


def is_skewed(used: Distribution) -> bool:
    low, mean, high = used.low, used.mean, used.high
    return low > 0 and high - mean > SKEWED * (mean - low) > 0 and high > SKEWED * low


def _allowed(data: xr.DataArray, used: Distribution) -> Range:
    """What the quantity allows, such as at most 100%, unless an observation shows otherwise."""
    name, units = text_of(data, "standard_name"), text_of(data, "units")
    for names, spellings, (low, high) in _LIMITS:
        known = re.fullmatch(names, name) and re.fullmatch(spellings, units)
        if known and low <= used.low and used.high <= high:
            return low, high
    return UNBOUNDED


def _require_angular_units(data: xr.DataArray, used: Distribution) -> None:
    if not text_of(data, "units") and 0 < max(-used.low, used.high) <= np.float32(2 * np.pi):
        raise ValueError(
            f"the directions of {name_of(data)} have no units, and could be radians. "
            "Set `attrs['units']` to 'radian' or to 'degree'."
        )
