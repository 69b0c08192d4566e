"""From a field's components to its values: invert the transform, clip and mask."""

from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from xsmooth.cf.metadata import describe
from xsmooth.compute.named import elementwise_like
from xsmooth.field.data import FieldData
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.transforms import Transform


def evaluated(transform: Transform, dtype: DTypeLike, mask: Array, *components: Array) -> Array:
    result = np.asarray(transform.inverse(*components)).astype(dtype, copy=False)
    if not mask.all():
        np.copyto(result, np.nan, where=~mask)
    return result


def on_source_grid(field: FieldData, like: xr.DataArray | None = None) -> xr.DataArray:
    """The smooth field, with the chunks of `like` if it has any."""
    template = field.values if like is None or not like.chunks else like
    function = partial(evaluated, field.transform, field.dtype)
    result = elementwise_like(template, function, field.mask, *field.components, dtype=field.dtype)
    return describe(
        template.copy(deep=False, data=result.data), field.values, "fitted a smooth field"
    )
