"""The attributes and encoding of results."""

import re
from collections.abc import Hashable, Mapping
from importlib.metadata import version
from typing import Any

import xarray as xr

from xsmooth.hints import Variable

VERSION = version("xsmooth")

_OF_VALUES = "valid_(range|min|max)|actual_range|flag_(values|meanings)|_ChunkSizes"
_OF_MAP = (
    r"GeoTransform|transform|res|(spatial_|lat_|lon_)?resolution|geospatial_(lat|lon|bounds).*"
    r"|(?i:(north|south|east|west)ernmost_\w+)"
)
_OF_CELLS = f"{_OF_MAP}|bounds|climatology|coordinates|cell_measures|ancillary_variables"


def describe(result: xr.DataArray, source: xr.DataArray, action: str) -> xr.DataArray:
    """Give a result its source's name and attributes, less those that no longer hold."""
    result = result.rename(source.name)
    result.attrs = with_history(_without(source.attrs, _OF_VALUES), action)
    result.encoding = grid_mapping(source.encoding)
    return result


def on_new_grid[Labelled: (xr.DataArray, xr.Dataset)](
    result: Labelled, times: bool = False
) -> Labelled:
    """Drop what described the old cells, from the result and from its scalars."""
    result = result.copy(deep=False)
    result.attrs = _without(result.attrs, _OF_CELLS + "|time_coverage_.*" * times)
    held = result if isinstance(result, xr.Dataset) else result.coords
    for variable in held.variables.values():
        if not variable.ndim:
            variable.attrs = _without(variable.attrs, _OF_MAP)
    return result


def query_coordinate(source: Variable, query: Variable) -> Variable:
    """A query's labels, which say what they are in their own words or else the source's."""
    stale = f"{_OF_CELLS}|{_OF_VALUES}|formula_terms" + "|axis" * (query.ndim > 1)
    coordinate = query.to_base_variable()
    coordinate.attrs, coordinate.encoding = _without({**source.attrs, **query.attrs}, stale), {}
    return coordinate


def derived_attrs(source: xr.DataArray, quantity: str, units: str | None) -> dict[Hashable, Any]:
    """The attributes of a new quantity on the source's grid. `quantity` has a {} for its name."""
    name = source.attrs.get("long_name") or source.name or "the field"
    attrs = {"long_name": quantity.format(name), **grid_mapping(source.attrs)}
    return attrs | ({"units": units} if units else {})


def with_history(attrs: Mapping[Hashable, Any], action: str) -> dict[Hashable, Any]:
    """Add a line to `history`. It has no date, so that equal runs give equal files."""
    lines = attrs.get("history"), f"xsmooth {VERSION}: {action}"
    return {**attrs, "history": "\n".join(str(line) for line in lines if line is not None)}


def name_of(array: xr.DataArray) -> str:
    """For a message."""
    return str(array.name or "the array")


def text_of(array: xr.DataArray, key: str) -> str:
    """An attribute to compare with known words, which CF does whatever their case."""
    return str(array.attrs.get(key, "")).strip().lower()


def units_of(array: xr.DataArray) -> dict[str, Any]:
    return {"units": array.attrs["units"]} if "units" in array.attrs else {}


def grid_mapping(mapping: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
    return {key: value for key, value in mapping.items() if key == "grid_mapping"}


def _without(attrs: Mapping[Hashable, Any], stale: str) -> dict[Hashable, Any]:
    return {key: value for key, value in attrs.items() if not re.fullmatch(stale, str(key))}
