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
from xsmooth.labels.grid import Grid, require_dims
from xsmooth.labels.kinds import HORIZONTAL, holds_dates, kind_of
from xsmooth.labels.mappings import is_geographic, is_rotated, mapping_of, require_same_projection
from xsmooth.labels.quantities import without_pint
from xsmooth.labels.references import bounds_of, named_by
from xsmooth.numerics.interpolation import nearest
from xsmooth.numerics.stencil import Stencil

Target = xr.DataArray | xr.Dataset | Mapping[Hashable, Any]
How = Literal["point", "mean"]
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
        labelled = target.coords.to_dataset() if isinstance(target, xr.DataArray) else target
        labelled = labelled.set_coords([name for name in labelled if name in grid])
        scalars = [name for name, variable in labelled.variables.items() if not variable.ndim]
        mapping = xr.Variable((), 0, mapping_of(target))
        return without_pint(labelled.drop_vars(scalars)).assign(xsmooth_mapping=mapping)
    if not isinstance(target, Mapping):
        raise TypeError(
            f"the target must be a DataArray, a Dataset or a mapping of coordinates, "
            f"not {type(target).__name__}."
        )
    coords, dated = dict(target), [d for d in grid.values() if holds_dates(d.labels)]
    dataset = xr.Dataset()
    for name, given in target.items():
        source = grid.get(name) or next(iter(dated), None)
        if source and source.kind == "time" and periods.is_frequency(given):
            if source in dated:
                dataset = dataset.merge(_periods(name, coords.pop(name), source, holder, how))
            elif source.labels.dtype.kind != "m":  # on durations, "6h" is one of them
                raise ValueError(
                    f"the frequency {given!r} needs dates, but {name!r} holds numbers. Decode "
                    "them, for example with `xarray.decode_cf`."
                )
    arrays = [given for given in coords.values() if isinstance(given, xr.DataArray)]
    mapping = xr.Variable((), 0, next(filter(None, map(mapping_of, arrays)), {}))
    own = {
        name: given.drop_vars([n for n, c in given.coords.items() if not c.ndim])
        if isinstance(given, xr.DataArray)
        else given
        for name, given in coords.items()
    }
    dataset = without_pint(dataset.assign_coords(own)).assign(xsmooth_mapping=mapping)
    names = _names(dataset, grid).values()
    used = {*names, *(dim for name in names for dim in dataset[name].dims)}
    require_dims([name for name in target if name not in used], grid, "the target")
    return dataset


def match(
    array: xr.DataArray, grid: Grid, target: xr.Dataset, holder: xr.Dataset, how: How
) -> Plan:
    """Check the target against one variable, and work out all that needs none of its values."""
    names = _names(target, grid)
    unplaced = [d for d in grid if grid[d].kind in HORIZONTAL and d not in names]
    unused = [n for n, k in _offered(target).items() if k in HORIZONTAL and n not in names.values()]
    if not names or (unplaced and unused):
        raise ValueError(
            f"the target's coordinates {list(target.coords)} do not match the field's dimensions "
            f"{list(grid)}. Rename them. A field on a projected or curvilinear grid can only be "
            "regridded along its own dimensions."
        )
    if how == "mean" and any(target[name].dims != (name,) for name in names.values()):
        raise ValueError(
            "how='mean' needs a target whose coordinates are its dimensions. Use how='point'."
        )
    check_projection(array, grid, {dim: target[name] for dim, name in names.items()}, target)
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


def check_projection(
    array: xr.DataArray,
    grid: Grid,
    given: Mapping[Hashable, xr.DataArray],
    target: xr.DataArray | xr.Dataset,
) -> None:
    """The axes of another map are no places on this one, whatever their names."""
    ours, theirs = mapping_of(array), mapping_of(target)
    axes = (grid[dim].kind in HORIZONTAL and c.dims == (c.name,) for dim, c in given.items())
    if any(axes) and not (is_geographic(ours) and is_geographic(theirs)):
        require_same_projection(ours, theirs, ("the source", "the target"))


def require_overlap(source: Dimension, labels: xr.Variable, stencil: Stencil) -> None:
    if labels.size and np.isnan(stencil.weights).any(axis=0).all():
        raise ValueError(
            f"the target misses the source altogether: its {source.name!r} runs from "
            f"{labels.values.flat[0]} to {labels.values.flat[-1]}, and the source's from "
            f"{source.extent}. Check their units and conventions."
        )


def _offered(target: xr.Dataset) -> dict[Hashable, str]:
    geographic = is_geographic(mapping_of(target))
    return {name: kind_of(name, c.variable, geographic) for name, c in target.coords.items()}


def _names(target: xr.Dataset, grid: Grid) -> dict[Hashable, Hashable]:
    """The target's coordinate for each dimension that it gives."""
    offered, names = _offered(target), {}
    for dim, dimension in grid.items():
        alike = [name for name, kind in offered.items() if kind == dimension.kind in _BY_KIND]
        alike.sort(key=lambda name: target[name].ndim)
        if dim in offered or alike:
            names[dim] = dim if dim in offered else alike[0]
    return names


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
    # A DataArray still names the bounds that it left in its Dataset.
    left_behind = own is None and named_by(source.labels, "bounds")
    same = labels.dims == (name,) and np.array_equal(places, source.locate(source.labels))
    if same and (how == "point" or bounds is None or left_behind):
        return Request(name, labels, bounds, unchanged=True)
    if how == "point" or source.kind == "label":
        picks = nearest(source.axis, places.ravel())
        require_overlap(source, labels, picks)
        return Request(name, labels, bounds, picks if how == "mean" else None)

    way_out = "Give a frequency such as '7D' or 'W', or a Dataset with CF bounds."
    if bounds is None:
        bounds = cells.period_bounds(labels, f"the target's {name!r}", way_out)
    if bounds is None and len(np.unique(places)) == 1 < len(source.axis):
        raise ValueError(
            f"the target has one {name!r}, so the size of its cell is unknown. "
            + (way_out if holds_dates(labels) else "Pass a Dataset with CF bounds for it.")
        )
    if bounds is None:
        bounds = cells.halfway_bounds(labels, source.kind)
    if own is None and not is_instant(array, source.name):
        own = _own_periods(source)
        if own is not None and left_behind:
            warn(
                f"{source.name!r} has bounds, which a DataArray cannot hold, so its dates are read "
                "as `resample` labels periods. Call `regrid` on the Dataset to use the bounds."
            )
    shares = cells.shares(source, own, labels, bounds, _is_on_sphere(source, array))
    require_overlap(source, labels, shares)
    return Request(name, labels, bounds, shares)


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
