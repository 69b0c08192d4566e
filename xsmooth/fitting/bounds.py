"""The scale on which a variable is fitted, and the range that its fills keep to."""

import re

import numpy as np
import xarray as xr

from xsmooth.cf.metadata import name_of, text_of
from xsmooth.fitting.options import Options
from xsmooth.numerics.arrays import UNBOUNDED, Range
from xsmooth.numerics.screening.distribution import Distribution
from xsmooth.numerics.transforms import SCALES, Circle, Logarithm, Scale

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


def scale_of(data: xr.DataArray, options: Options) -> Scale:
    """As far as it is known before the values are seen."""
    is_direction = _DIRECTION.fullmatch(text_of(data, "standard_name"))
    scale = SCALES[options.transform or ("angle" if is_direction else None)]
    low, high = bounds = options.limits
    if scale is Logarithm and high <= 0:
        raise ValueError(f"transform='log' needs a positive upper bound, but it is {high}.")
    if scale is not Circle:
        return scale(bounds)
    turn = 2 * np.pi if text_of(data, "units").startswith("rad") else 360.0
    if bounds != UNBOUNDED and not np.isclose(high - low, turn):
        raise ValueError(
            f"{name_of(data)} is a direction, and a circle has no ends: bounds can only "
            f"say where its turn starts, but are {bounds}. Bound its two components instead."
        )
    return Circle((0.0, turn) if bounds == UNBOUNDED else (low, low + turn))


def bounded(
    scale: Scale, used: Distribution, declared: Range, data: xr.DataArray, options: Options
) -> Scale:
    """The scale with the bounds that the solver holds: the caller's, or those that are certain."""
    if isinstance(scale, Circle):
        _require_angular_units(data, used)
        return in_convention(scale, used) if options.limits == UNBOUNDED else scale
    if options.bounds is not None or not used.count:
        return scale
    if isinstance(scale, Logarithm):
        return Logarithm((used.low, used.high))
    # A bloom would ring into runs of zeros, which its lower tail is too short to prevent.
    floor = used.low if is_skewed(used) else 0.0 if used.low >= 0 else -np.inf
    return Scale((max(declared[0], floor), declared[1]))


def clipped(scale: Scale, used: Distribution, data: xr.DataArray, options: Options) -> Scale:
    """The scale with its bounds narrowed to what the observations show.

    These ends only clip the solution. Held inside the solver, they cost 2% more error on snow.
    """
    if scale.name or options.bounds is not None or options.is_papers_objective or not used.count:
        return scale
    lows, highs = zip(scale.bounds, used.support(), _allowed(data, used), strict=True)
    return Scale((max(lows), min(highs)))


def in_convention(circle: Circle, used: Distribution) -> Circle:
    """From −180 to 180, or from 0 to 360, if the observations show which."""
    half = circle.turn / 2
    if used.low < 0:
        return Circle((-half, half))
    return Circle((0.0, circle.turn)) if used.high > half else circle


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
