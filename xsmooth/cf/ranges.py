"""The range that a variable's attributes declare for its values."""

from typing import Any

import numpy as np
import xarray as xr

from xsmooth.numerics.arrays import Range
from xsmooth.numerics.screening.strata import Packing

ROUNDING = 1e-6  # a few steps of float32
VALID = ("valid_range", "valid_min", "valid_max")


def packing_of(array: xr.DataArray) -> Packing:
    """How a decoded array was stored."""
    encoding = array.encoding
    stored = np.dtype(encoding.get("dtype", array.dtype))
    if str(encoding.get("_Unsigned")).lower() == "true" and stored.kind == "i":
        stored = np.dtype(f"u{stored.itemsize}")
    scale, offset = encoding.get("scale_factor", 1), encoding.get("add_offset", 0)
    return Packing(stored, float(np.squeeze(scale)), float(np.squeeze(offset)))


def stated_range(array: xr.DataArray) -> Range | None:
    """The valid range as it is written, with infinity for an end that is not."""
    try:
        low, high = np.array(_ends(array), float).ravel()
    except TypeError, ValueError:  # text, or not a pair: it declares nothing
        return None
    if np.isnan(low) and np.isnan(high):
        return None
    stored = packing_of(array).dtype
    if stored.kind == "u" and _type_of_ends(array).kind == "i":
        signed = "_Unsigned" in array.encoding or high < low
        low, high = (end % 256**stored.itemsize if signed else end for end in (low, high))
    return float(np.fmax(low, -np.inf)), float(np.fmin(high, np.inf))


def declared_ranges(array: xr.DataArray) -> list[Range]:
    """What the declared valid range may mean in physical units, the likelier reading first.

    CF states it in packed units, and many producers state it in physical ones.
    """
    stated, packing = stated_range(array), packing_of(array)
    if stated is None or not packing.is_scaled:
        return [stated] if stated else []
    low, high = np.sort(packing.unpack(np.array(stated))).tolist()
    readings = [(low, high), stated]
    if packing.dtype.kind in "iu" and _type_of_ends(array).kind == "f":
        limits = np.iinfo(packing.dtype.name)
        reach = np.sort(packing.unpack(np.array([limits.min - 1.0, limits.max + 1.0])))
        if all(reach[0] <= end <= reach[1] for end in stated if np.isfinite(end)):
            readings.reverse()
    return readings


def may_have_lost_packing(array: xr.DataArray) -> bool:
    """Whether the range has the type of packed integers, and the values are plain floats."""
    ends, packing = _type_of_ends(array), packing_of(array)
    narrow = ends.kind in "iu" and ends.itemsize < 8  # Python's own integers were never packed
    return narrow and packing.dtype.kind == "f" and not packing.is_scaled


def with_rounding(valid: Range, array: xr.DataArray) -> Range:
    """Widen a range so that a value on its end is inside, whichever way unpacking rounded it."""
    packing = packing_of(array)
    share = max(ROUNDING, float(np.finfo(array.dtype).eps))
    most = abs(packing.scale) / 2 if packing.dtype.kind in "iu" else np.inf
    low, high = (min(share * (abs(end) + abs(packing.offset)), most) for end in valid)
    return valid[0] - low, valid[1] + high


def _ends(array: xr.DataArray) -> Any:
    attrs = array.attrs
    return attrs.get("valid_range", (attrs.get("valid_min"), attrs.get("valid_max")))


def _type_of_ends(array: xr.DataArray) -> np.dtype[Any]:
    return np.array([end for end in _ends(array) if end is not None]).dtype
