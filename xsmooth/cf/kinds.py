"""What each dimension is, by its CF attributes first and its name second."""

import re
from collections.abc import Hashable
from typing import Literal

import xarray as xr

from xsmooth.cf.mappings import is_geographic, mapping_of
from xsmooth.hints import Variable

# In canonical order.
type Kind = Literal["time", "label", "other", "vertical", "y", "latitude", "x", "longitude"]
HORIZONTAL: set[Kind] = {"y", "latitude", "x", "longitude"}

MOST_DEGREES = 720  # a "lon" beyond two turns is in metres, whatever its name

_STANDARD_NAMES: dict[Kind, str] = {
    "time": "time|forecast_reference_time",
    "latitude": "latitude",
    "longitude": "longitude",
    "y": "projection_y_.*|grid_latitude",
    "x": "projection_x_.*|grid_longitude",
    "vertical": r"(depth|height)(_(above|below)_\w+)?|altitude|(air|sea_water)_pressure"
    r"|model_level_number|(atmosphere|ocean)_\w+_coordinate(_g\d)?",
}
_UNITS: dict[Kind, str] = {
    "time": r"\w+ since .*",
    "latitude": "degrees?[_ ]?n(orth)?",
    "longitude": "degrees?[_ ]?e(ast)?",
    "vertical": "[hk]?pa|(hecto|kilo)?pascals?|mb|(m|d|milli|deci)?bars?|atm",
}
_AXES: dict[Kind, str] = {"time": "t", "vertical": "z", "y": "y", "x": "x"}
_NAMES: dict[Kind, str] = {
    "time": r"t|(\w+_)?times?|time_?\w+|date|day|month|year",
    "latitude": "lat|lats|latitude",
    "longitude": "lon|lons|long|longitude",
    "y": "y|yc|ygrid|ny|j|nj|rlat|nlat|rows?|northing|south_north",
    "x": "x|xc|xgrid|nx|i|ni|rlon|nlon|cols?|columns?|easting|west_east",
    "vertical": "z|zlev|p?lev|level|depth[tuvw]?|height|altitude|pres|pressure",
}
_FLAT: dict[Kind, Kind] = {"latitude": "y", "longitude": "x"}
_ROUND: dict[Kind, Kind] = {"y": "latitude", "x": "longitude"}


def kinds(array: xr.DataArray) -> dict[Hashable, Kind]:
    """The kind of each dimension. At most one is the time, and dates have first claim."""
    on_map = {
        dim
        for name, coordinate in array.coords.items()
        if coordinate.ndim == 2 and kind_of(name, coordinate.variable) in _FLAT
        for dim in coordinate.dims
    }
    geographic = is_geographic(mapping_of(array))
    found = {
        dim: kind_of(dim, array[dim].variable, geographic and not on_map) for dim in array.dims
    }
    times = [dim for dim, kind in found.items() if kind == "time"]
    times.sort(
        key=lambda dim: (array.sizes[dim] == 1, not holds_dates(array[dim].variable), str(dim))
    )
    for dim, kind in found.items():
        if dim in times[1:]:
            found[dim] = "other"
        elif dim in on_map and kind == "other":
            found[dim] = "y"
        elif dim not in array.coords:  # positions are not degrees
            found[dim] = _FLAT.get(kind, kind)
    return found


def kind_of(name: Hashable, labels: Variable, geographic: bool = False) -> Kind:
    """Under a `geographic` grid mapping, y and x are latitude and longitude."""
    kind = _own_kind(name, labels)
    return _ROUND[kind] if geographic and kind in _ROUND and _in_degrees(labels) else kind


def _own_kind(name: Hashable, labels: Variable) -> Kind:
    if holds_dates(labels) or labels.dtype.kind == "m":
        return "time"
    if labels.dtype.kind not in "iuf":
        return "label"
    attrs = labels.attrs
    by_name = _match(_STANDARD_NAMES, attrs.get("standard_name"))
    if stated := by_name or _match(_UNITS, attrs.get("units")):
        return stated
    axis, named = _match(_AXES, attrs.get("axis")), _match(_NAMES, name)
    if named in _FLAT and axis in (None, _FLAT[named]):
        return named if _in_degrees(labels) else _FLAT[named]
    return axis or ("vertical" if "positive" in attrs else named) or "other"


def holds_dates(labels: Variable) -> bool:
    if labels.dtype == object and labels.size:
        return hasattr(labels.values.flat[0], "calendar")
    return labels.dtype.kind == "M"


def _in_degrees(labels: Variable) -> bool:
    degrees = str(labels.attrs.get("units", "degrees")).lower().startswith("deg")
    return degrees and not (abs(labels) > MOST_DEGREES).any()


def _match(patterns: dict[Kind, str], text: object) -> Kind | None:
    words = str(text).strip().lower()
    return next((kind for kind, pattern in patterns.items() if re.fullmatch(pattern, words)), None)
