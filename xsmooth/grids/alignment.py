"""Masks and weights, matched to the data's cells. Nothing is ever joined silently."""

from typing import Any

import numpy as np
import xarray as xr

from xsmooth.cf.quantities import without_pint
from xsmooth.cf.values import decode
from xsmooth.grids.dimension import Dimension
from xsmooth.grids.grid import Grid, check_projection
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array

MATCH_SHARE = 0.05  # of a cell: coordinates this near are the same place


def align_to_grid(
    given: Any, what: str, array: xr.DataArray, grid: Grid, holder: xr.Dataset | None = None
) -> Variable:
    """`given` on the cells of `array`, along those of its dimensions that `given` has.

    A string names a variable of the Dataset that holds the array, or else one of its coordinates.
    """
    if isinstance(given, str):
        named = array.coords if holder is None else holder
        if given not in named:
            raise ValueError(f"{what}={given!r} is not a variable here. Pass the array itself.")
        given = named[given]
    if not isinstance(given, xr.DataArray):
        given = _labelled(given, array, what)
    given = without_pint(given)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"{what} must hold numbers or booleans, but has dtype {given.dtype}.")
    given = decode(given)
    foreign = [dim for dim in given.dims if dim not in grid]
    if any(given.sizes[dim] > 1 for dim in foreign):
        raise ValueError(
            f"{what} has the dimensions {list(given.dims)}, and the data has {list(array.dims)}. "
            "Rename or select those that differ."
        )
    given = given.squeeze(foreign)
    check_projection(array, grid, {dim: given[dim] for dim in given.dims}, given, what)
    index = {dim: _matching(given, grid[dim], dim in array.coords, what) for dim in given.dims}
    # A lazy result must not follow later changes to the caller's array.
    return given.variable.isel(index).copy(deep=array.chunks is not None)


def _labelled(given: Any, array: xr.DataArray, what: str) -> xr.DataArray:
    """A bare array lines up with the last dimensions, as in numpy."""
    if isinstance(given, xr.Variable):
        return xr.DataArray(given)
    shape = np.shape(given)
    if len(shape) > array.ndim:
        raise ValueError(f"{what} has shape {shape}, which does not fit the data's {array.shape}.")
    labelled = xr.DataArray(given, dims=array.dims[array.ndim - len(shape) :])
    return labelled.squeeze()


def _matching(given: xr.DataArray, own: Dimension, labelled: bool, what: str) -> Array | slice:
    dim, axis = own.name, own.axis
    if not labelled or dim not in given.coords:
        if given.sizes[dim] != len(axis.points):
            raise ValueError(
                f"{what} has {given.sizes[dim]} cells along {dim!r}, and the data has "
                f"{len(axis.points)}. Give it the data's shape."
            )
        return slice(None)
    places = own.locate(own.parse(given[dim].variable))
    tolerance = axis.slack(MATCH_SHARE)

    def near(first: Array, second: Array) -> Array:
        apart = abs(first - second)
        turns = axis.period * np.round(apart / axis.period) if axis.period else 0
        return abs(apart - turns) <= tolerance

    if len(places) == len(axis.points) and near(places, axis.points).all():
        return slice(None)
    order = np.argsort(axis.wrap(places))
    after = axis.wrap(places)[order].searchsorted(axis.wrap(axis.points))
    later, earlier = order.take(after, mode="wrap"), order.take(after - 1, mode="wrap")
    index = np.where(near(places[later], axis.points), later, earlier)
    unmatched = ~near(places[index], axis.points)
    if unmatched.any():
        raise ValueError(
            f"{what} has no cell at {dim}={own.labels.values[unmatched][0]}, nor at "
            f"{unmatched.sum() - 1} more of the data's coordinates. Put it on the data's grid, "
            "for example with `.reindex_like(data, method='nearest')`."
        )
    return index
