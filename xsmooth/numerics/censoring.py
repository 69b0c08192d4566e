"""From a fit that goes on beyond a bound, such as rain below zero, to the values to expect."""

from collections.abc import Callable

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, patches, ratio, runs
from xsmooth.numerics.unfolding import UnfoldedTile

STEPS, CELLS = 3, 11  # the neighbourhood in which the share of cells off the bound is taken
REACH = 3**0.5  # standard errors to either side, over which errors are taken as evenly spread
CLEAR = 0.3  # standard errors, from where a fit counts as off the bound


def expect(tile: UnfoldedTile, fit: Array, standard_error: Callable[[], Array]) -> None:
    """Bring the fit within the bounds, in place."""
    for side in (-1, 1):
        if tile.censored is not None and np.any(tile.censored == side):
            _average(tile, fit, standard_error(), side)
    for columns in runs(fit.shape[1], 1):
        fit[:, columns].clip(*tile.bounds_of(columns), out=fit[:, columns])


def _average(tile: UnfoldedTile, fit: Array, error: Array, side: int) -> None:
    """Replace the fit with the mean of the clipped values that lie within its standard error.

    Clipping the fit alone would lose the rain that may fall where it predicts none. Errors arise
    where it rains, so their variance follows the share of wet cells, and dry spells stay at zero.
    """
    bound = tile.bounds_of(np.s_[:])[side > 0]
    share = _share_nearby(tile, side * (bound - fit) > CLEAR * error)
    usual = share.take(tile.sample).mean() or 1
    for patch in patches(fit.shape):
        inside = side * (bound[patch[1]] - fit[patch])
        reach = error[patch] * REACH * np.sqrt(share[patch] / usual)
        gain = ratio((reach - abs(inside)).clip(0) ** 2, 4 * reach) - inside.clip(max=0)
        fit[patch] -= side * gain


def _share_nearby(tile: UnfoldedTile, cells: Array) -> Array:
    widths = [STEPS, *(1 if axis.role == "label" else CELLS for axis in tile.axes[1:])]
    share = cells.reshape(tile.shape).astype(np.float32)
    scipy.ndimage.uniform_filter(share, widths, output=share)
    share[share < 1e-5] = 0  # the filter's running sums leave rounding behind
    return share.reshape(cells.shape)
