"""The standard error. The twin's error is known, so it shows how error grows away from data."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, patches
from xsmooth.numerics.learning.twin import Lesson
from xsmooth.numerics.unfolding import Table

RIDGE = 1e-4  # settles the slopes of shares that never vary
STEPS = 15  # of the regression, each of which changes a variance by a factor of e at most
WHOLE = 255  # a share of 1, as a byte
NEAR, FAR = 3, 11  # widths, in cells, over which the share of observed cells is taken


def standard_error(table: Table, twin_error: Array, lesson: Lesson) -> Array:
    """The expected miss of an observation at each cell, from the twin's error on the sample."""
    shares = [np.broadcast_to(share, table.data.shape) for share in _observed_shares(table)]

    def design(where: Any) -> Array:
        return np.sqrt([share[where] for share in shares], dtype=np.float32) / np.float32(
            WHOLE**0.5
        )

    sampled = design(np.divmod(table.sample, table.data.shape[1]))
    slopes = _log_regression(sampled.T.astype(float), twin_error.astype(float) ** 2)
    result = np.empty_like(table.data)
    for patch in patches(result.shape):
        variance = np.exp(np.tensordot(slopes.astype(np.float32), design(patch), 1))
        noise = prod(np.broadcast_to(factor, result.shape)[patch] for factor in lesson.noise)
        result[patch] = np.sqrt((variance - lesson.floor).clip(0) + noise)
    return result


def _observed_shares(table: Table) -> list[Array]:
    """A constant, and how much is observed around each cell at several scales, as bytes."""
    seen = (table.seen * np.uint8(WHOLE)).reshape(table.shape)
    space = [k for k, axis in enumerate(table.axes) if k and axis.role != "label"]

    def blurred(values: Array, width: int, modes: Sequence[int]) -> Array:
        edges = ["wrap" if table.axes[mode].period else "reflect" for mode in modes]
        return scipy.ndimage.uniform_filter(values, width, mode=edges, axes=modes)

    near, far = blurred(seen, NEAR, space), blurred(seen, FAR, space)
    in_time = blurred(seen, NEAR, [0]), blurred(near, NEAR, [0]), blurred(far, FAR, [0])
    local = (share.reshape(table.data.shape) for share in (seen, near, far, *in_time))
    by_pixel, by_scene = table.per_column / len(seen), np.sqrt(table.per_row / seen[0].size)
    overall = (
        (WHOLE * share).astype(np.uint8) for share in (np.ones(1), by_pixel, by_scene[:, None])
    )
    return [*overall, *local]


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
