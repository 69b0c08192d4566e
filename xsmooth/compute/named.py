"""The operations on chunks, for xarray's Variables and by dimension name."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from xsmooth.compute import sampling
from xsmooth.compute.graph import Chunks, from_memory, rechunk
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.stencil import Nonlinear, Stencil


def as_blocks(variable: Variable, dims: Iterable[Hashable], chunks: Chunks) -> da.Array:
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


def along_dims(variable: Variable, stencils: Mapping[Hashable, Stencil]) -> Variable:
    """Apply a stencil along each of these dimensions that the variable has."""

    def cost(dim: Hashable) -> tuple[bool, float]:
        """Shrink before growing. Nonlinear stencils go last, as they do at points."""
        return isinstance(stencils[dim], Nonlinear), len(stencils[dim]) / variable.sizes[dim]

    data = variable.data
    for dim in sorted((dim for dim in reversed(variable.dims) if dim in stencils), key=cost):
        data = sampling.on_axis(data, variable.get_axis_num(dim), stencils[dim])
    return xr.Variable(variable.dims, data)


def elementwise(function: Any, variables: Sequence[Variable], dtype: DTypeLike) -> Variable:
    """`function` on variables that broadcast, block by block if any of them is lazy."""
    return xr.apply_ufunc(
        function, *variables, dask="parallelized", output_dtypes=[dtype], keep_attrs=False
    )


def elementwise_like(
    like: xr.DataArray, function: Callable[..., Array], *parts: Variable, dtype: DTypeLike
) -> Variable:
    """As `elementwise`, with the dimensions of `like` and its chunks, if it has any."""
    lazy = [part for part in (like.variable, *parts) if part.chunks is not None]
    if not lazy:
        arrays = (part.set_dims(like.sizes).transpose(*like.dims).data for part in parts)
        return xr.Variable(like.dims, function(*arrays))
    chunks = tuple(lazy[0].chunksizes.get(dim, (size,)) for dim, size in like.sizes.items())
    blocks = (as_blocks(part, like.dims, chunks) for part in parts)
    meta = np.empty((0,) * like.ndim, dtype)
    return xr.Variable(like.dims, da.map_blocks(function, *blocks, chunks=chunks, meta=meta))


def compute_beside(data: xr.DataArray, *lazy: da.Array, **how: Any) -> tuple[Any, ...]:
    """Compute where the data is: on this machine's threads if it is in memory."""
    return tuple(dask.compute(*lazy, scheduler=None if data.chunks else "threads", **how))
