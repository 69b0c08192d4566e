"""What a variable's grid mapping says of its horizontal axes."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from xsmooth.cf.references import mappings_named_by

_WKT = ("crs_wkt", "spatial_ref")
_PARAMETER = re.compile(
    r"grid_mapping_name|.*(latitude|longitude|parallel|scale_factor|false_|semi_m|earth_radius).*"
)


def mapping_of(labelled: xr.DataArray | xr.Dataset) -> Mapping[Hashable, Any]:
    """The attributes of the grid mapping, if it is at hand. Of several, that of the dimensions."""
    held = labelled.variables if isinstance(labelled, xr.Dataset) else labelled.coords.variables
    users = held.values() if isinstance(labelled, xr.Dataset) else [labelled.variable]
    named = {name: axes for user in users for name, axes in mappings_named_by(user).items()}
    names: list[Hashable] = [
        *sorted(named, key=lambda name: not {*named[name]} <= {*labelled.dims})
    ]
    names += [name for name, v in held.items() if {"grid_mapping_name", *_WKT} & v.attrs.keys()]
    return next((held[name].attrs for name in names if name in held), {})


def is_geographic(mapping: Mapping[Hashable, Any]) -> bool:
    """Whether y and x are latitude and longitude."""
    if "grid_mapping_name" in mapping:
        return str(mapping["grid_mapping_name"]).lower() == "latitude_longitude"
    return _wkt(mapping).startswith("GEOG") and "DERIVINGCONVERSION" not in _wkt(mapping)


def is_rotated(mapping: Mapping[Hashable, Any]) -> bool:
    return str(mapping.get("grid_mapping_name")).lower() == "rotated_latitude_longitude"


def require_same_projection(
    first: Mapping[Hashable, Any], second: Mapping[Hashable, Any], names: tuple[str, str]
) -> None:
    """Two grids' numbers are comparable only if nothing that both mappings state differs."""
    shared = [key for key in first if key in second and _PARAMETER.fullmatch(str(key))]
    differing = [key for key in shared if not _agree(first[key], second[key])]
    if differing:
        said = [f"{differing[0]} = {mapping[differing[0]]}" for mapping in (first, second)]
    elif not shared and _title(first) and _title(second) and _title(first) != _title(second):
        said = ["no CF parameters"] * 2
    else:
        return
    ours, theirs = (
        f"{_title(mapping) or mapping.get('grid_mapping_name')} ({text})"
        for mapping, text in zip((first, second), said, strict=True)
    )
    raise ValueError(
        f"{names[0]} is in the projection {ours}, and {names[1]} in {theirs}. "
        "Reproject one of them first."
    )


def _agree(first: Any, second: Any) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return str(first).lower() == str(second).lower()
    return np.size(first) == np.size(second) and np.allclose(first, second, rtol=1e-6)


def _wkt(mapping: Mapping[Hashable, Any]) -> str:
    return next((str(mapping[key]) for key in _WKT if key in mapping), "")


def _title(mapping: Mapping[Hashable, Any]) -> str:
    """The name that the well-known text gives the system."""
    return "".join(_wkt(mapping).split('"')[1:2])
