"""What regridding one variable takes: along each dimension, the labels and the shares of cells."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import xarray as xr

from xsmooth.cf.cell_methods import is_instant
from xsmooth.cf.kinds import HORIZONTAL, holds_dates
from xsmooth.cf.mappings import is_rotated, mapping_of
from xsmooth.cf.references import bounds_of, named_by
from xsmooth.errors import warn
from xsmooth.grids import cells
from xsmooth.grids.dimension import Dimension, as_variable
from xsmooth.grids.grid import Grid, check_projection
from xsmooth.grids.targets import How, Target, matching_names, mismatch, offered_kinds, read_target
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.interpolation import nearest
from xsmooth.numerics.bases.stencil import Stencil


@dataclass(frozen=True, eq=False)
class Request:
    """What a target asks for along one of the source's dimensions."""

    name: Hashable  # the target's own for it
    labels: Variable
    bounds: Variable | None = None
    shares: Stencil | None = None  # of the source's cells, for a mean
    unchanged: bool = False  # the cells are the source's own


@dataclass(frozen=True, eq=False)
class Plan:
    requests: Mapping[Hashable, Request]  # by the source's dimension
    coords: Mapping[Hashable, Variable]  # those that the target has along them
    how: How

    @property
    def moving(self) -> dict[Hashable, Request]:
        return {dim: request for dim, request in self.requests.items() if not request.unchanged}

    @property
    def renamed(self) -> dict[Hashable, Hashable]:
        """The source's dimensions that take the name of the target's."""
        requests = self.requests.items()
        return {dim: r.name for dim, r in requests if r.labels.dims == (r.name,) != (dim,)}


def plan_for(array: xr.DataArray, grid: Grid, target: Target, how: How) -> Plan:
    """For an array on its own, which holds no bounds."""
    nothing = xr.Dataset()
    return match(array, grid, read_target(target, grid, nothing, how), nothing, how)


def match(
    array: xr.DataArray, grid: Grid, target: xr.Dataset, holder: xr.Dataset, how: How
) -> Plan:
    """Check the target against one variable, and work out all that needs none of its values."""
    names = matching_names(target, grid)
    unplaced = [d for d in grid if grid[d].kind in HORIZONTAL and d not in names]
    offered = {name for name, kind in offered_kinds(target).items() if kind in HORIZONTAL}
    if unplaced and offered - set(names.values()):
        raise mismatch(target, grid)
    if how == "mean" and any(target[name].dims != (name,) for name in names.values()):
        raise ValueError(
            "how='mean' needs a target whose coordinates are its dimensions. Use how='point'."
        )
    given = {dim: target[name] for dim, name in names.items()}
    check_projection(array, grid, given, target, "the target")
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


def require_overlap(source: Dimension, labels: Variable, stencil: Stencil) -> None:
    if labels.size and np.isnan(stencil.weights).any(axis=0).all():
        raise ValueError(
            f"the target misses the source altogether: its {source.name!r} runs from "
            f"{labels.values.flat[0]} to {labels.values.flat[-1]}, and the source's from "
            f"{source.extent}. Check their units and conventions."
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
    source: Dimension, own: Variable | None, labels: xr.DataArray, bounds: Variable | None
) -> bool:
    """Of equal labels. A DataArray still names the bounds that it left in its Dataset."""
    if bounds is not None:
        return own is None and bool(named_by(source.labels, "bounds"))
    return own is None or bool(named_by(labels, "bounds")) or not holds_dates(source.labels)


def _warn_of_absent_bounds(labels: Variable | xr.DataArray, source: Dimension, what: str) -> None:
    """The cells of an even map go without saying."""
    if named_by(labels, "bounds") and not (source.kind in HORIZONTAL and source.axis.even):
        warn(
            f"{what} names bounds along {source.name!r} that it does not hold, so its cells are "
            "guessed from its labels. A DataArray cannot hold bounds: use the Dataset."
        )


def _target_cells(source: Dimension, labels: Variable, places: Array, what: str) -> Variable:
    way_out = "Give a frequency such as '7D', 'W' or 'MS', or a Dataset with CF bounds."
    bounds = cells.period_bounds(labels, what, way_out)
    if bounds is None and len(np.unique(places)) == 1 < len(source.axis):
        raise ValueError(
            f"{what} has one label, so the size of its cell is unknown. "
            + (way_out if holds_dates(labels) else "Pass a Dataset with CF bounds for it.")
        )
    return cells.halfway_bounds(labels, source.kind) if bounds is None else bounds


def _own_periods(source: Dimension) -> Variable | None:
    way_out = (
        "Call `regrid` on a Dataset with CF bounds or, if the values are instants, "
        "set their `cell_methods` to 'time: point'."
    )
    if len(source.axis) == 1:
        return None
    return cells.period_bounds(source.labels, f"the source's {source.name!r}", way_out)


def _is_on_sphere(source: Dimension, array: xr.DataArray) -> bool:
    """Whether the axis is a latitude, about the true pole or a rotated one."""
    rotated = source.labels.attrs.get("standard_name") == "grid_latitude" or source.name == "rlat"
    rotated = rotated or is_rotated(mapping_of(array))
    return source.kind == "latitude" or (source.kind == "y" and rotated)
