"""The groups of a file, as they are stored and as the library reads them."""

from collections.abc import Hashable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import uuid4

import xarray as xr
from dask.array.core import normalize_chunks

from xsmooth.cf.references import named_by
from xsmooth.files import opening
from xsmooth.hints import Variable

CHUNK_SIZE = "16 MiB"  # small enough that reading and writing overlap with the solves
ROOT = "/"

type Groups = Mapping[str, xr.Dataset]  # by path, each after its parent


def read(path: Path) -> Groups:
    """Lazily, with no value decoded, so that what is only copied stays as it is."""
    with opening(path) as engine:
        groups = xr.open_groups(
            path,
            **engine,
            cache=False,
            mask_and_scale=False,
            decode_times=False,
            decode_timedelta=False,
        )
    for dataset in groups.values():
        for name, variable in dataset.variables.items():
            if name not in dataset.xindexes and variable.dtype.kind in "biuf":
                variable.data = variable.chunk(_chunks(variable), name=f"read-{uuid4().hex}").data
    return dict(sorted(groups.items()))


def split(name: str) -> tuple[str, str]:
    """The group and the variable of a name such as "group/sst"."""
    path = PurePosixPath(ROOT, name)
    return str(path.parent), path.name


def view(groups: Groups, group: str) -> xr.Dataset:
    """A group with the coordinates that it inherits, and with its coordinates decoded."""
    if group not in groups:
        raise ValueError(f"there is no group {group!r} among {list(groups)}.")
    dataset = groups[group]
    for parent in map(str, PurePosixPath(group).parents):
        dataset = _inheriting(dataset, groups[parent])
    variables = dataset.variables
    dates = {name for name in variables if " since " in str(variables[name].attrs.get("units"))}
    places = _with_bounds(dataset, {*dataset.coords, *dates})
    unread = _with_bounds(dataset, {name for name in dates if not _can_decode(variables[name])})
    switches: dict[str, Any] = {
        "mask_and_scale": {name: name in places for name in variables},
        "decode_times": {name: name not in unread for name in variables},
        "decode_timedelta": {n: n in places and "dtype" in v.attrs for n, v in variables.items()},
    }
    return xr.decode_cf(dataset.copy(), **switches)


def _chunks(variable: Variable) -> Any:
    """Multiples of the file's own. `chunks="auto"` would give them, but it fails on text."""
    if variable.size < 2:
        return -1
    stored = variable.encoding.get("preferred_chunks", {})
    own = tuple(stored.get(dim, size) for dim, size in variable.sizes.items())
    sizes = normalize_chunks("auto", variable.shape, CHUNK_SIZE, variable.dtype, own)
    return dict(zip(variable.dims, sizes, strict=True))


def _inheriting(dataset: xr.Dataset, parent: xr.Dataset) -> xr.Dataset:
    keys = "coordinates", "grid_mapping"
    named = {n for v in dataset.variables.values() for key in keys for n in named_by(v, key)}
    wanted = {*parent.coords, *(name for name in named if name in parent)} - {*dataset.variables}
    fitting = {n for n in wanted if parent[n].sizes.items() <= dataset.sizes.items()}
    bounds = _with_bounds(parent, fitting) - fitting - {*dataset.variables}
    return dataset.assign_coords({name: parent.variables[name] for name in fitting}).assign(
        {name: parent.variables[name] for name in bounds}
    )


def _with_bounds(dataset: xr.Dataset, names: set[Hashable]) -> set[Hashable]:
    bounds = {held for name in names for held in named_by(dataset.variables[name], "bounds")}
    return names | (bounds & dataset.variables.keys())


def _can_decode(variable: Variable) -> bool:
    """Months have no fixed length, so "months since" stays a number, as does a year 0."""
    try:
        xr.decode_cf(xr.Dataset({"dates": variable.to_base_variable()}))
    except ValueError, OverflowError:
        return False
    return True
