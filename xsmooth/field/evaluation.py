"""The field on its own grid, alone or in the gaps of the data."""

from collections.abc import Callable, Sequence
from functools import partial

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from xsmooth.cf.metadata import describe
from xsmooth.compute.named import as_blocks
from xsmooth.field.data import Contents, Settings
from xsmooth.numerics.arrays import Array
from xsmooth.tiling.cube import Screen


def evaluated(settings: Settings, mask: Array, *components: Array) -> Array:
    """The last steps of every evaluation: invert the transform, clip and mask."""
    result = settings.physical(*components)
    if not mask.all():
        np.copyto(result, np.nan, where=~mask)
    return result


def on_source_grid(field: Contents, like: xr.DataArray | None = None) -> xr.DataArray:
    """The smooth field, with the chunks of `like` if it has any."""
    template = field.values if like is None or not like.chunks else like
    parts = field.mask, *field.components
    result = combine(partial(evaluated, field.settings), parts, template, field.settings.dtype)
    return describe(result, field.values, "fitted a smooth field")


def fill(
    data: xr.DataArray, screen: Screen, estimate: xr.Variable, rejected: xr.Variable
) -> xr.DataArray:
    """Decoded data with the estimate in its gaps, and wherever it holds a `rejected` value."""
    parts = data.variable, estimate, rejected
    result = combine(partial(_filled, screen), parts, data, data.dtype)
    return describe(result, data, "filled the gaps")


def combine(
    function: Callable[..., Array],
    parts: Sequence[xr.Variable],
    like: xr.DataArray,
    dtype: DTypeLike,
) -> xr.DataArray:
    """An elementwise function of `parts`, with the labels of `like` and its chunks, if any."""
    lazy = [part for part in (like.variable, *parts) if part.chunks is not None]
    if not lazy:
        arrays = (part.set_dims(like.sizes).transpose(*like.dims).data for part in parts)
        return like.copy(deep=False, data=function(*arrays))

    chunks = tuple(lazy[0].chunksizes.get(dim, (size,)) for dim, size in like.sizes.items())
    blocks = (as_blocks(part, like.dims, chunks) for part in parts)
    meta = np.empty((0,) * like.ndim, dtype)
    return like.copy(deep=False, data=da.map_blocks(function, *blocks, chunks=chunks, meta=meta))


def is_kept(screen: Screen, data: Array, rejected: Array) -> Array:
    """Observed, and not a value that was rejected, in whichever precision it comes."""
    with np.errstate(over="ignore"):
        return screen.is_observed(data) & np.not_equal(data, rejected, signature="ff->?")


def _filled(screen: Screen, data: Array, estimate: Array, rejected: Array) -> Array:
    kept = is_kept(screen, data, rejected)
    return np.where(kept, data, estimate.astype(data.dtype, copy=False))
