"""One variable's cells, and the rule for which of them are fitted."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import dask.array as da
import numpy as np

from xsmooth.numerics.arrays import UNBOUNDED, Array, Range, float_type, is_within
from xsmooth.numerics.transforms import Scale

NETCDF_FILL = np.float32(9.9e36)  # just under what netCDF leaves in cells that were never written


def is_present(values: Array) -> Array:
    """False for NaN, ±inf and netCDF's default fill."""
    return abs(values) < NETCDF_FILL


def is_usable(cells: Array, mask: Array | None, weights: Array | None) -> Array:
    """Those of the cells that the caller neither masks nor rejects."""
    if mask is not None:
        cells = cells & (mask == 1)
    return cells if weights is None else cells & (weights > 0) & (weights < NETCDF_FILL)


class Screen(NamedTuple):
    """Tells observations from flags and markers."""

    valid: Range = UNBOUNDED
    markers: tuple[float, ...] = ()

    def is_observed(self, values: Array) -> Array:
        observed = is_present(values)
        if self.valid != UNBOUNDED:
            observed &= is_within(values, self.valid)
        for marker in self.markers:
            observed &= values != marker
        return observed


@dataclass(frozen=True, eq=False)
class Cube:
    """Values in canonical order of dimensions, with a mask and weights that broadcast to them."""

    values: da.Array
    mask: da.Array | None
    weights: da.Array | None
    scale: Scale
    screen: Screen

    def observations(self, component: int = 0) -> da.Array:
        """What the solver sees: one component of the usable values, and NaN elsewhere."""
        meta = np.empty((0,) * self.values.ndim, float_type(self.values))
        function = partial(_observations, self.screen, self.scale, component)
        return da.map_blocks(function, self.values, self.mask, self.weights, meta=meta)

    def rejected(self) -> da.Array:
        """Where the caller's weights reject an observation inside the mask."""
        meta = np.empty((0,) * self.values.ndim, bool)
        function = partial(_rejected, self.screen)
        return da.map_blocks(function, self.values, self.mask, self.weights, meta=meta)


def _rejected(screen: Screen, values: Array, mask: Array | None, weights: Array | None) -> Array:
    inside = is_usable(screen.is_observed(values), mask, None)
    return inside & ~is_usable(inside, None, weights)


def _observations(
    screen: Screen, scale: Scale, k: int, values: Array, mask: Array | None, weights: Array | None
) -> Array:
    kept = np.where(is_usable(screen.is_observed(values), mask, weights), values, np.nan)
    return scale.component(kept.astype(float_type(kept), copy=False), k)
