"""Spikes and unmasked cloud: observations far from both their neighbours and a fit without them."""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xsmooth.numerics.arrays import Array, runs
from xsmooth.numerics.unfolding import UnfoldedTile

IN_TIME = (1, 2)  # steps to the neighbours
IN_SPACE = (1, 3, 6, 10)  # far enough that most lie outside a patch of cloud
SUSPICION_THRESHOLD = 3.0  # robust standard deviations from the neighbours' median
REJECTION_THRESHOLD = 4.0  # standard errors from the fit that left the suspects out
CAP = 8.0  # standard deviations: the most that one observation adds to its pixel's spread
PRIOR = 10  # observations of the usual spread, added to those of each pixel and scene
SIGMA_PER_MAD = 1.4826


def suspects(tile: UnfoldedTile) -> Array:
    """Observations whose anomaly stands out from the median of their neighbours' anomalies."""
    scene, pixel = tile.own_effects
    anomaly = tile.values - pixel if len(tile.values) > 2 else tile.values.copy()
    if tile.values.shape[1] > 1:
        anomaly -= scene[:, None]
    anomaly[~tile.seen] = np.nan
    departure = abs(anomaly - _local_median(tile, anomaly))
    moving = departure[departure > 0]  # a flat floor, such as no rain, says nothing of the spread
    if not moving.size:
        return np.zeros_like(tile.seen)
    departure /= SIGMA_PER_MAD * np.median(moving)
    # A pixel or a scene that varies more than most is measured by its own spread.
    capped = np.nan_to_num(departure.clip(max=CAP))
    usual = capped.sum() / tile.count
    for axis, count in ((0, tile.per_column), (1, tile.per_row[:, None])):
        own = (capped.sum(axis, keepdims=True) / usual + PRIOR) / (count + PRIOR)
        departure /= own.clip(1).astype(np.float32)
    return departure > SUSPICION_THRESHOLD


def is_far(values: Array, fit: Array, error: Array) -> Array:
    return abs(values - fit) > REJECTION_THRESHOLD * error


def _local_median(tile: UnfoldedTile, values: Array) -> Array:
    """Of the cells a few steps away along each axis. Gaps are NaN, and are passed over."""
    reach: list[tuple[int, ...]] = [() if axis.role == "label" else IN_SPACE for axis in tile.axes]
    if values.shape[1] > 1:
        reach[0] = IN_TIME
    reach = [tuple(s for s in steps if s < n) for steps, n in zip(reach, tile.shape, strict=True)]
    if not any(reach):
        return values
    pads = [max(steps, default=0) for steps in reach]
    padded = np.pad(values.reshape(tile.shape), [(p, p) for p in pads], constant_values=np.nan)
    windows = sliding_window_view(padded, tile.shape)
    neighbours = [
        windows[*pads[:mode], pads[mode] + sign * step, *pads[mode + 1 :]]
        for mode, steps in enumerate(reach)
        for step, sign in product(steps, (-1, 1))
    ]
    median = np.empty(tile.shape, values.dtype)
    for rows in runs(*values.shape):
        ranked = np.sort(np.stack([cells[rows] for cells in neighbours], axis=-1))
        count = np.count_nonzero(~np.isnan(ranked), axis=-1, keepdims=True)
        middle = np.concatenate([(count - 1) // 2, count // 2], axis=-1)
        median[rows] = np.take_along_axis(ranked, middle, -1).mean(axis=-1)
    return median.reshape(values.shape)
