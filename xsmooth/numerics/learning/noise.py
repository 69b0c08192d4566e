"""The noise σ²: where it starts, and how it follows the misfits of the data and the twin."""

from typing import NamedTuple

import numpy as np

from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.unfolding import UnfoldedTile

FIRST_SHARE = 0.3  # of the least curvature along any axis, which is taken for noise at first
LEAST = 1e-8  # a variance at the rounding of float32 sums
PRIOR = 5.0  # observations of the usual noise, added to those of each pixel and scene


class Misfit(NamedTuple):
    """Sums of squared misfits over the noise."""

    by_column: Array
    by_row: Array


def first_variance(tile: UnfoldedTile, known: float | None) -> Array:
    """By column. `known` is σ in the data's units."""
    if known is not None:
        return _floored(ratio(np.array(known), tile.scale, 1) ** 2)
    anomaly = tile.values - tile.own_effects[1] if len(tile.values) > 2 else tile.values
    modes = [k for k, axis in enumerate(tile.axes) if axis.role != "label" and len(axis) > 2]
    bends = [_curvature(tile, anomaly, mode) for mode in modes]
    return _floored(FIRST_SHARE * np.min([np.ones(len(tile.scale)), *bends], axis=0))


def misfit(tile: UnfoldedTile, dual: Array) -> Misfit:
    """At a fixed point, the multiplier of X's copy is the misfit over the noise."""
    squares = np.square(dual)
    squares *= tile.seen
    if tile.weighted:
        squares = ratio(squares, tile.weights)
    return Misfit(squares.sum(axis=0).astype(float), squares.sum(axis=1).astype(float))


def moved(tile: UnfoldedTile, variance: Array, data: Misfit, twin: Misfit, step: float) -> Array:
    """Each label's variance, a step nearer to equal misfits."""
    ours, theirs = (tile.by_label(each.by_column) + 1e-30 for each in (data, twin))
    return _floored(variance * (ours / theirs) ** step)


def factors(tile: UnfoldedTile, variance: Array, data: Misfit, twin: Misfit) -> list[Array]:
    """σ² by pixel, and a factor by scene."""
    usual = ratio(tile.by_label(twin.by_column), tile.by_label(tile.per_column))
    prior = PRIOR * usual + 1e-30
    by_pixel = variance * (data.by_column + prior) / (twin.by_column + prior)
    if min(tile.values.shape) == 1:
        return [_floored(by_pixel)]
    by_scene = (data.by_row + prior.mean()) / (twin.by_row + prior.mean())
    return [_floored(by_pixel), _floored(by_scene[:, None])]


def _curvature(tile: UnfoldedTile, values: Array, mode: int) -> Array:
    """A sixth of the squared second differences: σ² from noise alone, and more with signal."""
    values, seen = (np.moveaxis(x.reshape(tile.shape), mode, 0) for x in (values, tile.seen))
    whole, bend = np.zeros_like(seen), np.zeros_like(values)
    whole[1:-1] = seen[:-2] & seen[1:-1] & seen[2:]
    bend[1:-1] = np.diff(values, 2, axis=0) ** 2
    bend *= whole
    total, count = (tile.by_label(np.moveaxis(x, 0, mode).sum(axis=0)) for x in (bend, whole))
    return ratio(total, 6 * count, 1)


def _floored(variance: Array) -> Array:
    return np.maximum(variance, LEAST).astype(np.float32)
