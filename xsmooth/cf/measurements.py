"""Which of a Dataset's variables are measurements on its grid."""

import re
from collections.abc import Hashable, Iterable

import numpy as np
import xarray as xr

from xsmooth.cf.kinds import HORIZONTAL, kind_of, kinds
from xsmooth.cf.metadata import name_of, text_of
from xsmooth.cf.ranges import packing_of, stated_range
from xsmooth.cf.references import REFERENCES, named_by
from xsmooth.numerics.arrays import is_within

_BOOKKEEPING_NAME = re.compile(
    r"(^|_)(flags?|masks?|quality|qual|qa|qc|counts?|nobs|num|bnds|bounds)(_|$)", re.IGNORECASE
)
_BOOKKEEPING_STANDARD_NAME = re.compile(
    r"(_flag|number_of_observations|_binary_mask|_classification|_type|^region)$|^land_cover"
)
_NO_UNITS = ("", "1", "n/a", "none", "-", "unitless", "dimensionless", "class")


def select(
    dataset: xr.Dataset, names: Iterable[Hashable] | None = None, skip: Iterable[Hashable] = ()
) -> list[Hashable]:
    """The variables that are named, or else the gridded ones less those to `skip`."""
    if names is None:
        names = gridded(dataset, skip)
    chosen: list[Hashable] = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    if not chosen:
        raise nothing_gridded(dataset)
    for name in chosen:
        if name not in dataset.variables:
            raise ValueError(f"there is no variable {name!r} among {list(dataset)}.")
    return chosen


def nothing_gridded(names: Iterable[Hashable]) -> ValueError:
    return ValueError(
        f"none of the variables {list(names)} looks like a gridded measurement. Name one."
    )


def require_measurement(array: xr.DataArray) -> None:
    if _holds_flags(array):
        raise ValueError(
            f"{name_of(array)} holds classes or flags, by its `flag_values` or "
            "`flag_masks`, and a fill would invent others between them. If these only mark cells "
            "of a measurement, give it a `valid_range` that leaves them out."
        )


def may_hold_classes(data: xr.DataArray) -> bool:
    """Whether a decoded array was plain integers, and says nothing of what they measure."""
    packing = packing_of(data)
    named = data.attrs.get("standard_name") or text_of(data, "units") not in _NO_UNITS
    return packing.dtype.kind in "iu" and not packing.is_scaled and not named


def gridded(dataset: xr.Dataset, skip: Iterable[Hashable] = ()) -> list[Hashable]:
    """Flags, counts, bounds and what describes the grid are left out."""
    referenced = {
        word
        for variable in dataset.variables.values()
        for key in REFERENCES
        for word in named_by(variable, key)
    }
    left_out = {*referenced, *skip}
    found = {
        name: set(kinds(array).values())
        for name, array in dataset.data_vars.items()
        if name not in left_out and array.size > 1 and _is_measurement(array)
    }
    # Beside a record of maps, a lone map or series is context, such as the depth of the sea.
    for wanted in (HORIZONTAL, {"time"}):
        found = {name: has for name, has in found.items() if has & wanted} or found
    return list(found)


def _is_measurement(array: xr.DataArray) -> bool:
    standard_name, units = text_of(array, "standard_name"), text_of(array, "units")
    if array.dtype.kind not in "iuf" or units in ("count", "counts") or _holds_flags(array):
        return False
    kind = kind_of(array.name, xr.Variable((), 0, array.attrs))
    if kind in ("latitude", "longitude") or " since " in units:  # a coordinate, unattached
        return False
    if standard_name:
        return not _BOOKKEEPING_STANDARD_NAME.search(standard_name)
    return not _BOOKKEEPING_NAME.search(str(array.name)) or units not in _NO_UNITS


def _holds_flags(array: xr.DataArray) -> bool:
    """A measurement may have `flag_values` too, for codes such as land outside its valid range."""
    if "flag_values" not in array.attrs or "flag_masks" in array.attrs:
        return "flag_masks" in array.attrs
    valid, flags = stated_range(array), np.asarray(array.attrs["flag_values"])
    return valid is None or flags.dtype.kind not in "iuf" or bool(is_within(flags, valid).any())
