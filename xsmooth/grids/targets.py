"""A target of regridding in any form, as a Dataset whose coordinates match a source's."""

from collections.abc import Hashable, Mapping
from datetime import timedelta
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from xsmooth.cf.kinds import holds_dates, kind_of
from xsmooth.cf.mappings import is_geographic, mapping_of
from xsmooth.cf.quantities import without_pint
from xsmooth.cf.references import bounds_of
from xsmooth.cf.units import convert
from xsmooth.grids import cells, periods
from xsmooth.grids.dimension import Dimension, zone_of
from xsmooth.grids.grid import Grid, require_dims

type Target = xr.DataArray | xr.Dataset | Mapping[Hashable, Any]
type How = Literal["point", "mean"]
MAPPING = "xsmooth_mapping"  # the variable that holds a target's grid mapping
_BY_KIND = ("time", "latitude", "longitude")  # these mean the same under any name


def read_target(target: Target, grid: Grid, holder: xr.Dataset, how: How) -> xr.Dataset:
    """The target as a Dataset whose coordinates are the request. `holder` has the source's bounds.

    Of the scalars of a labelled target, only its grid mapping is left, as a variable.
    """
    if how not in ("point", "mean"):
        raise ValueError(f"how must be 'point' or 'mean', but is {how!r}.")
    if isinstance(target, xr.DataArray | xr.Dataset):
        dataset, mapping = _of_labelled(target, grid), mapping_of(target)
    elif isinstance(target, Mapping):
        arrays = (given for given in target.values() if isinstance(given, xr.DataArray))
        dataset = _of_mapping(target, grid, holder, how)
        mapping = next(filter(None, map(mapping_of, arrays)), {})
    else:
        raise TypeError(
            f"the target must be a DataArray, a Dataset or a mapping of coordinates, "
            f"not {type(target).__name__}."
        )
    dataset = without_pint(dataset).assign({MAPPING: xr.Variable((), 0, mapping)})
    names = matching_names(dataset, grid).values()
    if not isinstance(target, xr.DataArray | xr.Dataset):
        used = {*names, *(dim for name in names for dim in dataset[name].dims)}
        require_dims([name for name in target if name not in used], grid, "the target")
    if not names:
        raise mismatch(dataset, grid)
    return dataset


def mismatch(target: xr.Dataset, grid: Grid) -> ValueError:
    return ValueError(
        f"the target's coordinates {list(target.coords)} do not match the field's dimensions "
        f"{list(grid)}. Rename them. A field on a projected or curvilinear grid can only be "
        "regridded along its own dimensions."
    )


def offered_kinds(target: xr.Dataset) -> dict[Hashable, str]:
    geographic = is_geographic(mapping_of(target))
    return {name: kind_of(name, c.variable, geographic) for name, c in target.coords.items()}


def matching_names(target: xr.Dataset, grid: Grid) -> dict[Hashable, Hashable]:
    """The target's coordinate for each dimension that it gives."""
    offered, names = offered_kinds(target), {}
    for dim, dimension in grid.items():
        alike = [name for name, kind in offered.items() if kind == dimension.kind]
        alike = [name for name in alike if _means_the_same(dimension, target[name])]
        alike.sort(key=lambda name: target[name].ndim)
        if dim in offered or alike:
            names[dim] = dim if dim in offered else alike[0]
    return names


def _of_labelled(target: xr.DataArray | xr.Dataset, grid: Grid) -> xr.Dataset:
    dataset = target.coords.to_dataset() if isinstance(target, xr.DataArray) else target
    dataset = dataset.set_coords([name for name in dataset if name in grid])
    return dataset.drop_vars([name for name, v in dataset.variables.items() if not v.ndim])


def _of_mapping(
    target: Mapping[Hashable, Any], grid: Grid, holder: xr.Dataset, how: How
) -> xr.Dataset:
    dataset, coords = xr.Dataset(), {}
    time = next((dimension for dimension in grid.values() if dimension.kind == "time"), None)
    for name, given in target.items():
        source = grid.get(name, time)
        # On durations, "6h" is one of them.
        timed = source and (holds_dates(source.labels) or source.kind == "time")
        if source and timed and source.labels.dtype.kind != "m" and periods.is_frequency(given):
            dataset = dataset.merge(_periods(name, given, source, holder, how))
        elif isinstance(given, xr.DataArray):
            coords[name] = given.drop_vars([n for n, c in given.coords.items() if not c.ndim])
        else:
            coords[name] = given
    return dataset.assign_coords(coords)


def _means_the_same(source: Dimension, coordinate: xr.DataArray) -> bool:
    """Of two axes of one kind. Levels must be of one quantity, such as pressure."""
    if source.kind != "vertical" or len(source.axis) == 1:
        return source.kind in _BY_KIND
    pair = source.labels.attrs, coordinate.attrs
    names = {attrs["standard_name"] for attrs in pair if "standard_name" in attrs}
    ours, theirs = (attrs.get("units") for attrs in pair)
    return (
        len(names) < 2 and bool(ours and theirs) and convert(np.ones(1), theirs, ours) is not None
    )


def _periods(
    name: Hashable, frequency: Any, source: Dimension, holder: xr.Dataset, how: How
) -> xr.Dataset:
    """The periods of a frequency that hold the source's dates or, for a mean, its bounds."""
    if not holds_dates(source.labels):
        raise ValueError(
            f"the frequency {frequency!r} needs dates, but {name!r} holds numbers. Decode them, "
            "for example with `xarray.decode_cf`."
        )
    if isinstance(frequency, timedelta | np.timedelta64):
        frequency = f"{pd.Timedelta(frequency) // pd.Timedelta(1, 'us')}us"
    dates, own = source.labels.to_index(), bounds_of(holder, source.name)
    first, last = dates.min(), dates.max()
    if how == "mean" and own is not None:
        ends = source.parse(xr.Variable(["end"], own.values.ravel())).to_index()
        if zone := zone_of(source.labels):
            ends = pd.to_datetime(ends, utc=True).tz_convert(zone)
        first, last = ends.min(), max(ends.min(), ends.max() - timedelta(microseconds=1))
    labels = periods.labels_of(frequency, first, last)
    if how == "point":
        return xr.Dataset(coords={name: (name, labels)})
    return cells.consecutive(name, labels, periods.edges_of(labels, frequency))
