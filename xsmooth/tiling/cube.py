"""One variable's cells, and the rule for which of them are fitted."""

from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from xsmooth.numerics.arrays import UNBOUNDED, Array, Range, float_type, is_within
from xsmooth.numerics.transforms import Transform

NETCDF_FILL = np.float32(9.9e36)  # just under what netCDF leaves in cells that were never written


def is_present(values: Array) -> Array:
    """False for NaN, ±inf and netCDF's default fill."""
    return abs(values) < NETCDF_FILL


def is_usable(cells: Array, mask: Array | None, weights: Array | None) -> Array:
    """Those of the cells that the caller neither masks nor rejects."""
    if mask is not None:
        cells = cells & (mask == 1)
    return cells if weights is None else cells & (weights > 0) & (weights < NETCDF_FILL)


class ObservationFilter(NamedTuple):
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


class Cube(NamedTuple):
    """Values in canonical order of dimensions, with a mask and weights that broadcast to them."""

    values: da.Array
    mask: da.Array | None
    weights: da.Array | None
    record_modes: tuple[int, ...]  # along which a pixel gets further chances to be observed
    transform: Transform = Transform()
    filter: ObservationFilter = ObservationFilter()
    unseen_share: float = 0.0  # of the pixels that are never observed, the share that is not land

    def observations(self, component: int = 0) -> da.Array:
        """What the solver sees: one component of the usable values, and NaN elsewhere."""
        function = partial(_observations, self.filter, self.transform, component)
        return self._by_block(function, float_type(self.values))

    def rejected(self) -> da.Array:
        """Where the caller's weights reject an observation inside the mask."""
        return self._by_block(partial(_rejected, self.filter), bool)

    def _by_block(self, function: partial[Array], dtype: Any) -> da.Array:
        meta = np.empty((0,) * self.values.ndim, dtype)
        return da.map_blocks(function, self.values, self.mask, self.weights, meta=meta)


def _rejected(rule: ObservationFilter, values: Array, mask: Any, weights: Any) -> Array:
    inside = is_usable(rule.is_observed(values), mask, None)
    return inside & ~is_usable(inside, None, weights)


def _observations(
    rule: ObservationFilter, transform: Transform, k: int, values: Array, mask: Any, weights: Any
) -> Array:
    kept = np.where(is_usable(rule.is_observed(values), mask, weights), values, np.nan)
    return transform.forward(kept.astype(float_type(kept), copy=False), k)
