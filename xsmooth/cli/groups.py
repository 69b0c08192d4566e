"""From the groups of the input to the accessor, and from its results back to groups."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from pathlib import PurePosixPath
from typing import Any

import xarray as xr

from xsmooth.cf.measurements import gridded, select
from xsmooth.cf.metadata import on_new_grid
from xsmooth.cf.references import named_by
from xsmooth.cli import writing
from xsmooth.cli.reading import ROOT, Groups, split, view
from xsmooth.errors import warn
from xsmooth.hints import Variable

type Key = tuple[str, Hashable]  # a group, and a variable in it


def choose(groups: Groups, variables: Sequence[str]) -> dict[str, list[str] | None]:
    chosen: dict[str, Any] = {}
    for group, name in map(split, variables):
        chosen.setdefault(group, []).append(name)
    if not chosen and len(groups) > 1 and not gridded(view(groups, ROOT)):
        found = [(group, name) for group in groups for name in gridded(view(groups, group))]
        if found:
            raise ValueError(
                f"the gridded variables are in groups. Choose with --var: {listed(found)}."
            )
    return chosen or {ROOT: None}


def find(groups: Groups, name: str) -> xr.DataArray:
    group, name = split(name)
    dataset = view(groups, group)
    return dataset[select(dataset, [name])[0]]


def worked_on(result: xr.Dataset, source: xr.Dataset) -> dict[Hashable, Variable]:
    """The variables that the accessor worked on, as its line in their history tells."""
    made = {}
    for name, array in result.data_vars.items():
        if name in source and array.attrs.get("history") != source[name].attrs.get("history"):
            encoding = writing.unpacked_encoding(source.variables[name])
            made[name] = xr.Variable(array.dims, array.data, array.attrs, encoding)
    return made


def as_stored(
    result: xr.Dataset, source: xr.Dataset, stored: xr.Dataset, made: Collection[Hashable]
) -> xr.Dataset:
    """What regridding did not touch goes back to how it was stored."""
    result = result.copy()
    for name in made:
        names = (n for n in result[name].coords if n not in result.dims)
        result.variables[name].encoding["coordinates"] = " ".join(map(str, names)) or None
    kept = [
        n
        for n, v in result.variables.items()
        if n not in made and n in source.variables and v.identical(source.variables[n])
    ]
    copies = {name: stored.variables[name] for name in kept if name in stored.variables}
    coords = [name for name in copies if name in result.coords]
    return result.drop_vars(kept).assign(copies).set_coords(coords)


def off_old_cells(
    dataset: xr.Dataset, path: str, regridded: str, moved: set[Hashable]
) -> xr.Dataset:
    """Another group, less what lies on cells that it shared with the group that was regridded."""
    ours, theirs = PurePosixPath(path), PurePosixPath(regridded)
    related = ours.is_relative_to(theirs) or theirs.is_relative_to(ours)
    rest = dataset.drop_dims(
        [d for d in moved if related or d not in dataset.variables], errors="ignore"
    )
    bounds = {held for c in dataset.coords.values() for held in named_by(c, "bounds")}
    if lost := [(path, name) for name in dataset if name not in rest and name not in bounds]:
        warn(f"{listed(lost)} cannot be passed through to other cells, and are left out.")
    return on_new_grid(rest) if related else rest


def listed(keys: Iterable[Key]) -> str:
    return ", ".join(f"{group}/{name}".lstrip("/") for group, name in keys)
