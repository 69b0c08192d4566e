"""Samples of the gaps, which set a fit's pace and show its progress."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.unfolding import LEAST_WEIGHT, UnfoldedTile

GLANCE = 2000  # cells, by which a solve's progress is followed
MAJORITY = 3  # a power that leaves a share below a half with little weight
DEEPEST = 8  # cells, beyond which a deeper gap asks for no other pace


def wanted(tile: UnfoldedTile) -> Array:
    """The flat positions of some gaps that are to be filled."""
    return _sample(tile, (tile.per_column > 0) | (tile.unseen_share > 0))


def stages(tile: UnfoldedTile) -> list[Array]:
    """Those gaps and, if any lie inland, then only the others.

    Far from every observed pixel, errors are many times those under a cloud. No one ρ suits both.
    """
    if len(tile.values) == 1 or not tile.unseen_share or tile.shore.distance.max() <= 1:
        return [wanted(tile)]
    return [wanted(tile), _sample(tile, tile.shore.distance <= 1)]


def between(tile: UnfoldedTile, errors: Sequence[float]) -> float:
    """From the stages' errors, one to learn by. Unseen pixels count if they hold most gaps."""
    unseen = float(np.mean(tile.per_column[wanted(tile) % len(tile.per_column)] == 0))
    return float(errors[-1] * (errors[0] / errors[-1]) ** (unseen**MAJORITY))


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


def _sample(tile: UnfoldedTile, pixels: Array) -> Array:
    """Gaps in these pixels, and a few observed cells, in case there are no gaps."""
    cells = tile.sample[pixels[tile.sample % len(pixels)]]
    few = np.arange(len(cells)) % round(1 / LEAST_WEIGHT) == 0
    return cells[few | ~tile.seen.take(cells)]
