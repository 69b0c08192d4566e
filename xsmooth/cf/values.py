"""A variable's values as physical floats, with NaN for each marker that it declares."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xsmooth.cf.metadata import name_of
from xsmooth.cf.quantities import without_pint
from xsmooth.cf.ranges import declared_ranges, packing_of
from xsmooth.numerics.arrays import Array

MARKERS = ("_FillValue", "missing_value")  # these xarray's decoder knows
RASTER_MARKERS = ("nodata", "nodatavals", "NODATA_value")
PACKING = (*MARKERS, "scale_factor", "add_offset", "_Unsigned")
PRECISION = 3e-7  # two steps of float32
DEFAULT_FLOAT_FILL = 9.969209968386869e36


def as_floats(array: xr.DataArray) -> xr.DataArray:
    array = without_pint(array)
    if array.dtype.kind not in "iuf":
        raise TypeError(
            f"only real numbers can be filled, but {name_of(array)} has dtype "
            f"{array.dtype}. Convert it, for example with `.astype(float)`."
        )
    stored, array = packing_of(array).dtype, decode(array)
    if array.dtype.kind != "f":
        array = array.copy(deep=False, data=array.data.astype(float))
    array.encoding.setdefault("dtype", stored)
    return array


def decode(array: xr.DataArray) -> xr.DataArray:
    """Apply the packing and the markers that xarray has not applied yet."""
    encoding = {key: value for key, value in array.encoding.items() if key not in array.attrs}
    variable = xr.Variable(array.dims, array.data, array.attrs, encoding)
    if any(key in array.attrs for key in PACKING):
        packed = xr.Dataset({"v": variable})
        variable = xr.decode_cf(
            packed, decode_times=False, decode_timedelta=False, decode_coords=False
        ).variables["v"]
    result = array.copy(deep=False, data=variable.data)
    result.attrs, result.encoding = variable.attrs, variable.encoding
    for marker, tolerance in _overlooked_markers(result):
        result.data = np.where(abs(result.data - marker) <= tolerance, np.nan, result.data)
    for key in RASTER_MARKERS & result.attrs.keys():  # as xarray does with those that it applies
        result.encoding[key] = result.attrs.pop(key)
    return result


def declares_marker(array: xr.DataArray) -> bool:
    """Whether it says what its gaps hold. If not, they hold netCDF's default for its type."""
    return any(key in array.attrs or key in array.encoding for key in (*MARKERS, *RASTER_MARKERS))


def default_fill(stored: np.dtype[Any]) -> float:
    """What netCDF leaves in cells that were never written."""
    if stored.kind == "f":
        return DEFAULT_FLOAT_FILL
    return float(np.iinfo(stored).max if stored.kind == "u" else np.iinfo(stored).min + 1)


def _overlooked_markers(array: xr.DataArray) -> list[tuple[np.float64, float]]:
    """Markers that xarray's decoder leaves in, unpacked, and how near a value must be to each."""
    if array.dtype.kind not in "iuf":
        return []
    packing = packing_of(array)
    stored, whole = packing.dtype, packing.dtype.kind in "iu"
    markers = [x for key in RASTER_MARKERS for x in _numbers(array.attrs.get(key))]
    for given in (array.encoding[key] for key in MARKERS if key in array.encoding):
        if isinstance(given, str) or not (whole or np.asarray(given).dtype == stored == "f4"):
            markers += [x for x in _numbers(given) if isinstance(given, str) or _is_inexact(x)]
    # A byte has no value to spare, so its default is judged by the data, as if undeclared.
    has_default = stored.itemsize > 1 and "_Unsigned" not in array.encoding
    if has_default and (whole or packing.is_scaled) and not declares_marker(array):
        default = default_fill(stored)
        ranges = declared_ranges(array)[:1]
        if not any(
            -np.inf < low <= packing.unpack(default) <= high < np.inf for low, high in ranges
        ):
            markers.append(default)
    step = abs(packing.scale) if whole else np.inf
    return [
        (
            np.float64(packing.unpack(x)),
            min(PRECISION * (abs(x * packing.scale) + abs(packing.offset)), step / 2),
        )
        for x in dict.fromkeys(markers)
    ]


def _numbers(given: Any) -> Array:
    """The finite numbers in an attribute, which may be a list, or text."""
    numbers = np.asarray(pd.to_numeric(np.ravel(given), errors="coerce"), float)
    return numbers[np.isfinite(numbers)]


def _is_inexact(marker: float) -> bool:
    """Whether it has another value in float32 than in float64."""
    with np.errstate(over="ignore"):
        single = np.float32(marker)
    return not marker == float(single) == float(str(single))
