"""The tiling floor's operations, by dimension name."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from xsmooth.cf.metadata import Labelled
from xsmooth.compute import sampling
from xsmooth.compute.graph import Chunks, from_memory, rechunk, to_memory
from xsmooth.grids.grid import Grid
from xsmooth.numerics.bases.stencil import Nonlinear, Stencil
from xsmooth.tiling.layout import Layout


def as_blocks(variable: xr.Variable, dims: Iterable[Hashable], chunks: Chunks) -> da.Array:
    """The variable with these dimensions and chunks. Those that it lacks have length 1."""
    dims = list(dims)
    order = [dim for dim in dims if dim in variable.dims]
    data = variable.transpose(*order).data
    if order != dims:
        data = data[tuple(slice(None) if dim in order else None for dim in dims)]
    sizes = tuple(c if n == sum(c) else (1,) for c, n in zip(chunks, data.shape, strict=True))
    if isinstance(data, da.Array):
        return rechunk(data, sizes)
    return from_memory(np.asarray(data), sizes)


def in_tiles(variable: xr.Variable, grid: Grid, layout: Layout) -> xr.Variable:
    """The variable in canonical order and the field's chunks, along the dimensions that it has."""
    chunks = {
        dim: sizes for dim, sizes in zip(grid, layout.chunks, strict=True) if dim in variable.dims
    }
    return xr.Variable(list(chunks), as_blocks(variable, chunks, tuple(chunks.values())))


def along_dims(variable: xr.Variable, stencils: Mapping[Hashable, Stencil]) -> xr.Variable:
    """Apply a stencil along each of these dimensions that the variable has."""

    def cost(dim: Hashable) -> tuple[bool, float]:
        """Shrink before growing; nonlinear stencils keep the last place on every path."""
        return isinstance(stencils[dim], Nonlinear), len(stencils[dim]) / variable.sizes[dim]

    data = variable.data
    for dim in sorted((dim for dim in reversed(variable.dims) if dim in stencils), key=cost):
        data = sampling.on_axis(data, variable.get_axis_num(dim), stencils[dim])
    return xr.Variable(variable.dims, data)


def elementwise(function: Any, variables: Sequence[xr.Variable], dtype: Any) -> xr.Variable:
    """`function` on variables that broadcast, block by block if any of them is lazy."""
    return xr.apply_ufunc(
        function, *variables, dask="parallelized", output_dtypes=[dtype], keep_attrs=False
    )


def compute_beside(data: xr.DataArray, *lazy: da.Array) -> tuple[Any, ...]:
    """Compute where the data is: on this machine's threads if it is in memory."""
    return tuple(dask.compute(*lazy, scheduler=None if data.chunks else "threads"))


def in_memory(result: Labelled) -> Labelled:
    """Compute the data of a result whose input was in memory, on this machine's threads."""
    if isinstance(result, xr.DataArray):
        return (
            result
            if result.chunks is None
            else result.copy(deep=False, data=to_memory([result.data])[0])
        )
    lazy = {
        name: array.data for name, array in result.data_vars.items() if array.chunks is not None
    }
    arrays = dict(zip(lazy, to_memory(list(lazy.values())), strict=True))
    data = {name: arrays.get(name, array.data) for name, array in result.data_vars.items()}
    return result.copy(deep=False, data=data)
