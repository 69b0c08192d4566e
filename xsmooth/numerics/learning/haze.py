"""Scenes of a few pixels, which are often thin cloud, and must not set the whole scene."""

from dataclasses import replace

import numpy as np

from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.learning.start import bridge_gaps
from xsmooth.numerics.unfolding import UnfoldedTile

SPARSE, RARE = 0.05, 4  # a scene under this cover, and this many times under the usual, may be hazy
OUTLYING = 3.0  # and surely is, if its bias is this many of the usual second differences in time


def haziness(tile: UnfoldedTile) -> Array:
    """By row: from 0 to 1, as a sparse scene stands out from its neighbours in time."""
    sparse, hazy = (_sparseness(tile) > 0) & (tile.per_row > 0), np.zeros(len(tile.values))
    if sparse.any():
        # Means over each scene's own pixels, in which their noise does not hide a bias.
        shares = tile.seen[sparse] / tile.per_row[sparse, None].astype(np.float32)
        series = shares @ bridge_gaps(without_scenes(tile, sparse), tile.values.copy()).T
        bias = np.vecdot(shares, tile.values[sparse]) - series[:, sparse].diagonal()
        bends = np.diff(series, 2)
        hazy[sparse] = ratio(bias**2 * bends.shape[1], OUTLYING**2 * np.vecdot(bends, bends))
    return hazy.clip(max=1)


def without_scenes(tile: UnfoldedTile, rows: Array) -> UnfoldedTile:
    return replace(tile, weights=tile.weights * ~rows[:, None]) if rows.any() else tile


def noise_factor(tile: UnfoldedTile, hazy: Array, variance: Array, anomaly: float) -> Array:
    """By row. Hazy pixels share a bias, so they count as one reading that is an `anomaly` off."""
    shared = hazy * _sparseness(tile) ** 2 * tile.per_row * anomaly
    return (1 + shared / variance.mean()).astype(np.float32)[:, None]


def _sparseness(tile: UnfoldedTile) -> Array:
    """By row: from 0, for a scene with enough pixels, to 1 for one with none."""
    cover = tile.per_row / np.count_nonzero(tile.per_column)
    sparse = min(SPARSE, np.average(cover, weights=cover) / RARE)
    return (1 - cover / sparse).clip(0) * (tile.axes[0].role == "time")
