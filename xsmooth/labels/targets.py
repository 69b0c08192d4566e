"""A target of regridding, matched to a source's dimensions."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from xsmooth.errors import warn
from xsmooth.labels import cells, periods
from xsmooth.labels.cell_methods import is_instant
from xsmooth.labels.dimension import Dimension, as_variable, zone_of
from xsmooth.labels.grid import Grid, check_projection, require_dims
from xsmooth.labels.kinds import HORIZONTAL, holds_dates, kind_of
from xsmooth.labels.mappings import is_geographic, is_rotated, mapping_of
from xsmooth.labels.quantities import without_pint
from xsmooth.labels.references import bounds_of, named_by
from xsmooth.labels.units import convert
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.interpolation import nearest
from xsmooth.numerics.stencil import Stencil

Target = xr.DataArray | xr.Dataset | Mapping[Hashable, Any]
How = Literal["point", "mean"]
MAPPING = "xsmooth_mapping"  # the variable that holds a target's grid mapping
_BY_KIND = ("time", "latitude", "longitude")  # these mean the same under any name


@dataclass(frozen=True, eq=False)
class Request:
    """What a target asks for along one of the source's dimensions."""

    name: Hashable  # the target's own for it
    labels: xr.Variable
    bounds: xr.Variable | None = None
    shares: Stencil | None = None  # of the source's cells, for a mean
    unchanged: bool = False  # the cells are the source's own


@dataclass(frozen=True, eq=False)
class Plan:
    requests: Mapping[Hashable, Request]  # by the source's dimension
    coords: Mapping[Hashable, xr.Variable]  # those that the target has along them
    how: How

    @property
    def moving(self) -> dict[Hashable, Request]:
        return {dim: request for dim, request in self.requests.items() if not request.unchanged}

    @property
    def renamed(self) -> dict[Hashable, Hashable]:
        """The source's dimensions that take the name of the target's."""
        requests = self.requests.items()
        return {dim: r.name for dim, r in requests if r.labels.dims == (r.name,) != (dim,)}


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
    names = _names(dataset, grid).values()
    if not isinstance(target, xr.DataArray | xr.Dataset):
        used = {*names, *(dim for name in names for dim in dataset[name].dims)}
        require_dims([name for name in target if name not in used], grid, "the target")
    if not names:
        raise _mismatch(dataset, grid)
    return dataset


def match(
    array: xr.DataArray, grid: Grid, target: xr.Dataset, holder: xr.Dataset, how: How
) -> Plan:
    """Check the target against one variable, and work out all that needs none of its values."""
    names = _names(target, grid)
    unplaced = [d for d in grid if grid[d].kind in HORIZONTAL and d not in names]
    unused = [n for n, k in _offered(target).items() if k in HORIZONTAL and n not in names.values()]
    if unplaced and unused:
        raise _mismatch(target, grid)
    if how == "mean" and any(target[name].dims != (name,) for name in names.values()):
        raise ValueError(
            "how='mean' needs a target whose coordinates are its dimensions. Use how='point'."
        )
    check_projection(
        array, grid, {dim: target[name] for dim, name in names.items()}, target, "the target"
    )
    requests = {
        dim: _request(array, grid[dim], target, name, holder, how) for dim, name in names.items()
    }
    along = {dim for request in requests.values() for dim in request.labels.dims}
    coords = {
        name: coordinate.variable
        for name, coordinate in target.coords.items()
        if coordinate.ndim and along.issuperset(coordinate.dims) and name not in names.values()
    }
    return Plan(requests, coords, how)


def require_overlap(source: Dimension, labels: xr.Variable, stencil: Stencil) -> None:
    if labels.size and np.isnan(stencil.weights).any(axis=0).all():
        raise ValueError(
            f"the target misses the source altogether: its {source.name!r} runs from "
            f"{labels.values.flat[0]} to {labels.values.flat[-1]}, and the source's from "
            f"{source.extent}. Check their units and conventions."
        )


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


def _mismatch(target: xr.Dataset, grid: Grid) -> ValueError:
    return ValueError(
        f"the target's coordinates {list(target.coords)} do not match the field's dimensions "
        f"{list(grid)}. Rename them. A field on a projected or curvilinear grid can only be "
        "regridded along its own dimensions."
    )


def _offered(target: xr.Dataset) -> dict[Hashable, str]:
    geographic = is_geographic(mapping_of(target))
    return {name: kind_of(name, c.variable, geographic) for name, c in target.coords.items()}


def _names(target: xr.Dataset, grid: Grid) -> dict[Hashable, Hashable]:
    """The target's coordinate for each dimension that it gives."""
    offered, names = _offered(target), {}
    for dim, dimension in grid.items():
        alike = [name for name, kind in offered.items() if kind == dimension.kind]
        alike = [name for name in alike if _means_the_same(dimension, target[name])]
        alike.sort(key=lambda name: target[name].ndim)
        if dim in offered or alike:
            names[dim] = dim if dim in offered else alike[0]
    return names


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


def _request(
    array: xr.DataArray,
    source: Dimension,
    target: xr.Dataset,
    name: Hashable,
    holder: xr.Dataset,
    how: How,
) -> Request:
    labels, bounds = source.parse(as_variable(target[name], name)), bounds_of(target, name)
    own, places = bounds_of(holder, source.name), source.locate(labels)
    same = labels.dims == (name,) and np.array_equal(places, source.locate(source.labels))
    if same and (how == "point" or _have_same_cells(source, own, target[name], bounds)):
        return Request(name, labels, bounds, unchanged=True)
    if how == "point" or source.kind == "label":
        picks = nearest(source.axis, places.ravel())
        require_overlap(source, labels, picks)
        return Request(name, labels, bounds, picks if how == "mean" else None)

    if bounds is None:
        bounds = _target_cells(source, labels, places, f"the target's {name!r}")
        _warn_of_absent_bounds(target[name], source, "the target")
    if own is None:
        own = None if is_instant(array, source.name) else _own_periods(source)
        _warn_of_absent_bounds(source.labels, source, "the source")
    shares = cells.shares(source, own, labels, bounds, _is_on_sphere(source, array))
    require_overlap(source, labels, shares)
    return Request(name, labels, bounds, shares)


def _have_same_cells(
    source: Dimension, own: xr.Variable | None, labels: xr.DataArray, bounds: xr.Variable | None
) -> bool:
    """Of equal labels. A DataArray still names the bounds that it left in its Dataset."""
    if bounds is not None:
        return own is None and bool(named_by(source.labels, "bounds"))
    return own is None or bool(named_by(labels, "bounds")) or not holds_dates(source.labels)


def _warn_of_absent_bounds(
    labels: xr.Variable | xr.DataArray, source: Dimension, what: str
) -> None:
    """The cells of an even map go without saying."""
    if named_by(labels, "bounds") and not (source.kind in HORIZONTAL and source.axis.even):
        warn(
            f"{what} names bounds along {source.name!r} that it does not hold, so its cells are "
            "guessed from its labels. A DataArray cannot hold bounds: use the Dataset."
        )


def _target_cells(source: Dimension, labels: xr.Variable, places: Array, what: str) -> xr.Variable:
    way_out = "Give a frequency such as '7D', 'W' or 'MS', or a Dataset with CF bounds."
    bounds = cells.period_bounds(labels, what, way_out)
    if bounds is None and len(np.unique(places)) == 1 < len(source.axis):
        raise ValueError(
            f"{what} has one label, so the size of its cell is unknown. "
            + (way_out if holds_dates(labels) else "Pass a Dataset with CF bounds for it.")
        )
    return cells.halfway_bounds(labels, source.kind) if bounds is None else bounds


def _own_periods(source: Dimension) -> xr.Variable | None:
    way_out = (
        "Call `regrid` on a Dataset with CF bounds or, if the values are instants, "
        "set their `cell_methods` to 'time: point'."
    )
    if len(source.axis) == 1:
        return None
    return cells.period_bounds(source.labels, f"the source's {source.name!r}", way_out)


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
    bounds = cells.between(periods.edges_of(labels, frequency), (name,))
    held = f"{name}_{cells.ENDS}"
    return xr.Dataset({held: bounds}, {name: (name, labels, {"bounds": held})})


def _is_on_sphere(source: Dimension, array: xr.DataArray) -> bool:
    """Whether the axis is a latitude, about the true pole or a rotated one."""
    rotated = source.labels.attrs.get("standard_name") == "grid_latitude" or source.name == "rlat"
    return source.kind == "latitude" or (
        source.kind == "y" and (rotated or is_rotated(mapping_of(array)))
    )
