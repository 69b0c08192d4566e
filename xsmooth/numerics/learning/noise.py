"""The noise σ²: where it starts, and how it follows the misfits of the data and the twin."""

import numpy as np

from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.unfolding import UnfoldedTile

FIRST_SHARE = 0.3  # of the least curvature along any axis, which is taken for noise at first
LEAST = 1e-8  # a variance at the rounding of float32 sums
PRIOR = 5.0  # observations of the usual noise, added to those of each pixel and scene


def first_variance(tile: UnfoldedTile, known: float | None) -> Array:
    """By column. `known` is σ in the data's units."""
    if known is not None:
        return _floored(ratio(np.array(known), tile.scale, 1) ** 2)
    anomaly = tile.values - tile.own_effects[1] if len(tile.values) > 2 else tile.values
    modes = [k for k, axis in enumerate(tile.axes) if axis.role != "label" and len(axis) > 2]
    bends = [_curvature(tile, anomaly, mode) for mode in modes]
    return _floored(FIRST_SHARE * np.min([np.ones(len(tile.scale)), *bends], axis=0))


def moved(tile: UnfoldedTile, variance: Array, data: Array, twin: Array, step: float) -> Array:
    """Each label's variance, a step nearer to equal misfits, from the duals of the two fits."""
    ours, theirs = (_misfit(tile, dual).sum(axis=0) for dual in (data, twin))
    np.power(tile.ratio_by_label(ours, theirs, 1), step, out=ours)
    return _floored(np.multiply(variance, ours, out=ours))


def factors(tile: UnfoldedTile, variance: Array, data: Array, twin: Array) -> list[Array]:
    """σ² by pixel, and a factor by scene, from the duals of the two fits."""

    def sums(dual: Array) -> tuple[Array, Array]:
        squares = _misfit(tile, dual)
        return squares.sum(axis=0), squares.sum(axis=1, keepdims=True)

    (our_columns, our_rows), (their_columns, their_rows) = sums(data), sums(twin)
    prior = PRIOR * tile.ratio_by_label(their_columns, tile.per_column) + 1e-30
    by_pixel = _floored((our_columns + prior) / (their_columns + prior) * variance)
    if min(tile.values.shape) == 1:
        return [by_pixel]
    return [by_pixel, _floored((our_rows + prior.mean()) / (their_rows + prior.mean()))]


def _misfit(tile: UnfoldedTile, dual: Array) -> Array:
    """Squared. At a fixed point, the multiplier of X's copy is the misfit over the noise."""
    squares = np.square(dual)
    squares *= tile.seen
    return ratio(squares, tile.weights) if tile.weighted else squares


def _curvature(tile: UnfoldedTile, values: Array, mode: int) -> Array:
    """A sixth of the squared second differences: σ² from noise alone, and more with signal."""
    values, seen = (np.moveaxis(x.reshape(tile.shape), mode, 0) for x in (values, tile.seen))
    whole, bend = np.zeros_like(seen), np.zeros_like(values)
    whole[1:-1] = seen[:-2] & seen[1:-1] & seen[2:]
    bend[1:-1] = np.diff(values, 2, axis=0) ** 2
    bend *= whole
    total, count = (np.moveaxis(x, 0, mode).sum(axis=0) for x in (bend, whole))
    return tile.ratio_by_label(total / 6, count, 1)


def _floored(variance: Array) -> Array:
    return np.maximum(variance, LEAST).astype(np.float32, copy=False)
