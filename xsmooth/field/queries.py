"""The field at new coordinates, by xarray's rules for indexers."""

from collections.abc import Callable, Collection, Hashable, Mapping
from functools import partial
from math import prod
from typing import Any, NamedTuple

import xarray as xr

from xsmooth.cf.metadata import describe, on_new_grid, query_coordinate
from xsmooth.compute import sampling
from xsmooth.compute.memory import require_memory
from xsmooth.compute.named import along_dims, elementwise
from xsmooth.field.data import FieldData
from xsmooth.field.evaluation import evaluated
from xsmooth.grids.dimension import as_variable, values_of
from xsmooth.grids.grid import Grid, check_projection, require_dims
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.basis import expansion
from xsmooth.numerics.bases.interpolation import curve, nearest
from xsmooth.numerics.bases.stencil import Stencil

type Targets = Mapping[Hashable, Variable]
COPIES = 3  # of the result, at the peak of an evaluation in memory


class _Group(NamedTuple):
    """Targets that vary together. Along several dimensions they are points, taken in an `order`."""

    shape: Mapping[Hashable, int]
    places: Mapping[Hashable, Array]
    order: Array | None

    @classmethod
    def of(cls, targets: Targets, grid: Grid) -> _Group:
        shape = next(iter(targets.values())).sizes
        places = {dim: grid[dim].locate(targets[dim]).ravel() for dim in grid if dim in targets}
        if len(places) == 1:
            return cls(shape, places, None)
        order = sampling.neighbourly_order((grid[dim].axis for dim in places), places.values())
        return cls(shape, {dim: x[order] for dim, x in places.items()}, order)


def interp(field: FieldData, indexers: Mapping[Hashable, Any]) -> xr.DataArray:
    """Interpolate, invert the transform, clip and mask."""
    grid, source = field.grid, field.values
    targets = _targets(field, indexers)
    sizes = _result_sizes(source, targets)
    require_room(field, sizes)
    coords = _result_coords(source, targets, indexers)

    groups = [_Group.of(group, grid) for group in _linked(targets)]

    def interpolant(dim: Hashable, places: Array) -> Stencil:
        return (expansion if dim in field.expanded else curve)(grid[dim].axis, places)

    parts = [_sample(component, groups, interpolant) for component in field.components]
    mask = _sample(field.mask, groups, lambda dim, x: nearest(grid[dim].axis, x)) > 0
    function = partial(evaluated, field.transform, field.dtype)
    values = elementwise(function, [mask, *parts], field.dtype)
    result = xr.DataArray(values.transpose(*sizes), coords)
    return on_new_grid(describe(result, source, "evaluated a smooth field"))


def require_room(field: FieldData, sizes: Mapping[Hashable, int]) -> None:
    if not field.lazy:
        require_memory(
            COPIES * prod(sizes.values()) * field.values.dtype.itemsize,
            f"A result of {' × '.join(map(str, sizes.values()))} cells",
            "Ask for it in parts, or fit `data.chunk()` so that the result is lazy.",
        )


def coords_beside(source: xr.DataArray, dims: Collection[Hashable]) -> dict[Hashable, Variable]:
    """The source's coordinates that do not lie along these dimensions."""
    return {name: c.variable for name, c in source.coords.items() if not set(c.dims) & set(dims)}


def _result_coords(
    source: xr.DataArray, targets: Targets, given: Mapping[Hashable, Any]
) -> dict[Hashable, Variable]:
    """The query's coordinates, and the source's that still hold. Its own scalars come first."""
    arrays = [labels for labels in given.values() if isinstance(labels, xr.DataArray)]
    coords = {name: c.variable for array in arrays for name, c in array.coords.items()}
    coords |= coords_beside(source, targets)
    return coords | {dim: query_coordinate(source[dim].variable, t) for dim, t in targets.items()}


def _targets(field: FieldData, indexers: Mapping[Hashable, Any]) -> Targets:
    grid, coords = field.grid, field.values.coords
    for name in indexers:
        if name not in grid and name in coords and coords[name].ndim > 1:
            raise ValueError(
                f"{name!r} varies along {list(coords[name].dims)}, so the field was fitted in "
                f"index space and cannot be queried by {name!r}. Query those dimensions instead."
            )
    require_dims(indexers, grid, "the query")
    arrays = [labels for labels in indexers.values() if isinstance(labels, xr.DataArray)]
    xr.align(*arrays, join="exact", copy=False, exclude=list(indexers))
    for dim, given in indexers.items():
        if isinstance(given, xr.DataArray):
            check_projection(field.values, grid, {dim: given}, given, "the query")
    targets = {dim: grid[dim].parse(as_variable(given, dim)) for dim, given in indexers.items()}
    # A track along one of the field's own dimensions is read step by step along it.
    for dim in {d for t in targets.values() for d in t.dims if d in grid and d not in targets}:
        along = next((array[dim] for array in arrays if dim in array.coords), field.values[dim])
        targets[dim] = grid[dim].parse(along.variable)
    return targets


def _result_sizes(source: xr.DataArray, targets: Targets) -> dict[Hashable, int]:
    sizes: dict[Hashable, int] = {}
    for dim, size in source.sizes.items():
        sizes |= targets[dim].sizes if dim in targets else {dim: size}
    return sizes


def _linked(targets: Targets) -> list[Targets]:
    """Targets that share a dimension are points, as are all scalars. Each group is broadcast."""
    groups: list[list[Hashable]] = []
    for dim, labels in targets.items():
        alike = {
            d for d, t in targets.items() if {*t.dims} & {*labels.dims} or t.dims == labels.dims
        }
        joined = [d for group in groups if alike & set(group) for d in group]
        groups = [group for group in groups if not alike & set(group)] + [[*joined, dim]]
    bare = {d: xr.Variable(t.dims, values_of(t), t.attrs) for d, t in targets.items()}
    linked: list[Targets] = []
    for group in groups:
        sizes = {d: n for dim in group for d, n in targets[dim].sizes.items()}
        linked.append({dim: bare[dim].set_dims(sizes).transpose(*sizes) for dim in group})
    return linked


def _sample(
    variable: Variable, groups: list[_Group], stencil: Callable[[Hashable, Array], Stencil]
) -> Variable:
    """Evaluate at each group's places, and give the result the dimensions of its targets."""
    shapes: dict[Hashable, Mapping[Hashable, int]] = {}
    separable: dict[Hashable, Stencil] = {}
    for shape, places, order in groups:
        dims = [dim for dim in places if dim in variable.dims]
        if dims and order is not None:
            stencils = {variable.get_axis_num(dim): stencil(dim, places[dim]) for dim in dims}
            kept = [dim for dim in variable.dims if dim not in dims]
            values = sampling.at_points(variable.data, stencils, order)
            variable = xr.Variable([*kept, dims[0]], values)
        else:
            separable |= {dim: stencil(dim, places[dim]) for dim in dims}
        shapes |= dict.fromkeys(dims[:1], shape)
    variable = along_dims(variable, separable)
    sizes = [item for d, n in variable.sizes.items() for item in shapes.get(d, {d: n}).items()]
    return xr.Variable([dim for dim, _ in sizes], variable.data.reshape([n for _, n in sizes]))
