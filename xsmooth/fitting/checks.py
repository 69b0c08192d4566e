"""The errors and the warnings that follow from the survey."""

from collections.abc import Hashable

from xsmooth.errors import warn
from xsmooth.fitting.bounds import is_skewed
from xsmooth.fitting.options import Options
from xsmooth.numerics.transforms import Scale
from xsmooth.tiling.survey import Survey


def check(found: Survey, scale: Scale, options: Options, name: Hashable, single_map: bool) -> None:
    """Raise what makes a fit meaningless, and warn of what changes its meaning."""
    counts, used = found.counts, found.used
    observed, inside = counts["observed"], counts["observed_in_mask"]
    if counts["bad_mask"]:
        raise ValueError(
            "mask must hold True and False, or 1 and 0, but holds other values. "
            "Say which cells are to be filled, as in `mask == 2`."
        )
    if inside < observed / 2:
        raise ValueError(
            f"mask excludes {observed - inside} of the {observed} "
            f"observations of {name}. Is it inverted? True means 'fill here'. If it is right, "
            "drop the other observations first, with `.where(mask)`."
        )
    if counts["bad_weights"]:
        raise ValueError(
            f"weights are negative or infinite at {counts['bad_weights']} observations. "
            "Give a finite precision, such as 1 / error**2, or 0 to leave one out."
        )
    if scale.name == "log" and counts["not_positive"]:
        raise ValueError(
            f"transform='log' needs positive values, but {counts['not_positive']} of {name} are "
            "zero or negative. Drop them with `.where(data > 0)`, or leave the transform out."
        )
    if not used.count:
        warn(f"{name} has no observations to fit, so nothing is filled: its gaps stay NaN.")
    elif single_map and inside < counts["in_mask"] and options.mask is None and not options.max_gap:
        raise ValueError(
            f"{name} is a single map, on which land and cloud look alike. Say what to fill: "
            "`mask=` (True where cells are to be filled, or `mask=True` for everywhere), or "
            "`max_gap=` (such as {'lat': 1, 'lon': 1}, for gaps that near an observation)."
        )
    elif is_skewed(used) and scale.name is None:
        warn(
            f"{name} is positive and strongly skewed, from {used.low:.3g} to {used.high:.3g}. "
            "transform='log' is likely to fill it better."
        )
