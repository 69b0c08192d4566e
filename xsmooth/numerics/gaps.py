"""Samples of the gaps, which set a fit's pace and show its progress."""

from math import ceil

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.unfolding import UnfoldedTile

GLANCE = 2000  # cells, by which a solve's progress is followed
OBSERVED = 100  # one in this many observed cells is sampled too, in case there are no gaps
CLOUDY = 0.01  # the share of gaps from which the observed pixels set a pace of their own
DEEPEST = 8  # cells, beyond which a deeper gap asks for no other pace


def wanted(tile: UnfoldedTile) -> Array:
    """The flat positions of some gaps that are to be filled."""
    return _sample(tile, np.where(tile.per_column > 0, 1, tile.unseen_share))


def stages(tile: UnfoldedTile) -> list[Array]:
    """Those gaps and, if any lie inland, then only those of the observed pixels or their shores.

    In a pixel that is never observed, errors are many times those under a cloud. No ρ suits both.
    """
    if len(tile.values) == 1 or not tile.unseen_share:
        return [wanted(tile)]
    cloudy = tile.per_column[tile.per_column > 0].mean() < (1 - CLOUDY) * len(tile.values)
    near = tile.shore.distance <= (0 if cloudy else 1)
    return [wanted(tile)] if near.all() else [wanted(tile), _sample(tile, near)]


def depth(tile: UnfoldedTile, cells: Array) -> float:
    """How many cells these lie from the nearest observation, on average."""
    gaps = np.atleast_1d(~tile.seen.reshape(tile.shape).squeeze())
    distance = scipy.ndimage.distance_transform_cdt(gaps, "taxicab")
    return float(np.clip(distance.take(cells).mean(), 1, DEEPEST))


def glance(tile: UnfoldedTile, cells: Array, fit: Array, level: Array) -> Array:
    """A fit in some of these cells, within the bounds."""
    cells = cells[:: ceil(len(cells) / GLANCE)]
    columns = cells % len(level)
    return np.clip(fit.take(cells) + level[columns], *tile.bounds_of(columns))


def _sample(tile: UnfoldedTile, odds: Array) -> Array:
    """Mostly gaps, with these odds for each pixel."""
    cells = tile.random_cells(odds)
    return cells[(np.arange(len(cells)) % OBSERVED == 0) | ~tile.seen.take(cells)]
