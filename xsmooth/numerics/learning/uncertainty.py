"""The standard error. The twin's error is known, so it shows how error grows away from data."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from xsmooth.numerics.arrays import Array, patches
from xsmooth.numerics.unfolding import UnfoldedTile

RIDGE = 1e-4  # settles the slopes of shares that never vary
STEPS = 15  # of the regression, each of which changes a variance by a factor of e at most
WHOLE = 255  # a share of 1, as a byte
NEAR, FAR = 3, 11  # widths, in cells, over which the share of observed cells is taken


class TwinError(NamedTuple):
    tile: UnfoldedTile
    sampled: Array  # at the tile's sample
    noise: Sequence[Array]  # factors of σ²
    floor: float  # the part of σ² that the twin had as signal

    def standard_error(self) -> Array:
        """How far an observation at each cell is expected to lie from the fit."""
        result = np.empty_like(self.tile.values)
        shares = [np.broadcast_to(share, result.shape) for share in _observed_shares(self.tile)]

        def design(where: Any) -> Array:
            return np.sqrt([share[where] for share in shares], dtype=np.float32) / WHOLE**0.5

        sampled = design(np.divmod(self.tile.sample, result.shape[1]))
        slopes = _log_regression(sampled.T.astype(float), self.sampled.astype(float) ** 2)
        for patch in patches(result.shape):
            variance = np.exp(np.tensordot(slopes.astype(np.float32), design(patch), 1))
            noise = prod(np.broadcast_to(factor, result.shape)[patch] for factor in self.noise)
            result[patch] = np.sqrt((variance - self.floor).clip(0) + noise)
        return result


def _observed_shares(tile: UnfoldedTile) -> list[Array]:
    """A constant, and how much is observed around each cell at several scales, as bytes."""
    seen, blurred = tile.seen * np.uint8(WHOLE), tile.blurred
    near, far = blurred(seen, NEAR, tile.space), blurred(seen, FAR, tile.space)
    in_time = blurred(seen, NEAR, [0]), blurred(near, NEAR, [0]), blurred(far, FAR, [0])
    by_pixel, by_scene = tile.per_column / len(seen), np.sqrt(tile.per_row / seen[0].size)
    overall = np.ones(1), by_pixel, by_scene[:, None]
    return [*((WHOLE * share).astype(np.uint8) for share in overall), seen, near, far, *in_time]


def _log_regression(design: Array, squares: Array) -> Array:
    """The slopes of log E[squares], by Fisher scoring of a gamma model."""
    ridge = RIDGE * len(design) * np.diag(np.arange(design.shape[1]) > 0)
    solve = np.linalg.solve(design.T @ design + ridge, design.T)
    slopes = np.zeros(design.shape[1])
    slopes[0] = np.log(squares.mean() + 1e-30)
    for _ in range(STEPS):
        step = solve @ (squares * np.exp(-design @ slopes) - 1)
        slopes += step / max(1, abs(design @ step).max())
    return slopes
