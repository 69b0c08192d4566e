"""Scenes of a few pixels, which are often thin cloud, and must not set the whole scene."""

from dataclasses import replace

import numpy as np

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.learning.start import bridge_gaps
from xsmooth.numerics.unfolding import UnfoldedTile

SPARSE, RARE = 0.05, 4  # a scene under this cover, and this many times under the usual, may be hazy
OUTLYING = 2.0  # and is, if it lies this many usual steps from its neighbours in time


def hazy_scenes(tile: UnfoldedTile) -> Array:
    """By row, whether the scene is sparse and stands out from its neighbours in time."""
    hazy = (_sparseness(tile) > 0) & (tile.per_row > 0)
    if hazy.any():
        rest = without(tile, hazy)
        expected = bridge_gaps(rest, tile.values.copy())
        bias = np.mean(tile.values[hazy] - expected[hazy], axis=1, where=tile.seen[hazy])
        steps = np.diff(tile.values, axis=0)[rest.seen[1:] & rest.seen[:-1]]
        hazy[hazy] = bias**2 * steps.size > OUTLYING**2 * (steps @ steps)
    return hazy


def without(tile: UnfoldedTile, rows: Array) -> UnfoldedTile:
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
