"""Scenes of a few pixels, which are often thin cloud, and must not set the whole scene."""

from dataclasses import replace

import numpy as np

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.learning.start import bridge_gaps
from xsmooth.numerics.unfolding import Table

SPARSE, RARE = 0.05, 4  # a scene under this cover, and this many times under the usual, may be hazy
OUTLYING = 2.0  # and is, if it lies this many usual steps from its neighbours in time


def cleared(table: Table) -> Table:
    """Without the sparse scenes that stand out."""
    sparse = (_doubt(table) > 0) & (table.per_row > 0)
    if not sparse.any():
        return table
    rest, expected = _without(table, sparse), table.data.copy()
    bridge_gaps(rest, expected)
    bias = np.mean(table.data[sparse] - expected[sparse], axis=1, where=table.seen[sparse])
    steps = np.diff(table.data, axis=0)[rest.seen[1:] & rest.seen[:-1]]
    sparse[sparse] = bias**2 * steps.size > OUTLYING**2 * (steps @ steps)
    return _without(table, sparse) if sparse.any() else table


def noise_factor(table: Table, variance: Array, anomaly: float) -> Array:
    """By row. A few pixels share a bias, so they count as one reading that is an `anomaly` off."""
    shared = _doubt(table) ** 2 * table.per_row * anomaly
    return (1 + shared / variance.mean()).astype(np.float32)[:, None]


def _doubt(table: Table) -> Array:
    cover = table.per_row / np.count_nonzero(table.per_column)
    sparse = min(SPARSE, np.average(cover, weights=cover) / RARE)
    return (1 - cover / sparse).clip(0) * (table.axes[0].role == "time")


def _without(table: Table, rows: Array) -> Table:
    return replace(table, weights=table.weights * ~rows[:, None])
