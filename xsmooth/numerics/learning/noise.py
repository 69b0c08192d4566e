"""The noise σ²: where it starts, and how it follows the misfits of the data and the twin."""

import numpy as np

from xsmooth.numerics.arrays import Array, along, ratio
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
    """The variance about the line through both neighbours: σ² from noise, and more with signal.

    Slices that hold nothing are stepped over, and the closest neighbours count by far the most.
    """
    values, seen = (np.moveaxis(x.reshape(tile.shape), mode, 0) for x in (values, tile.seen))
    held = np.flatnonzero(seen.any(axis=tuple(range(1, seen.ndim))))
    before, here, after = held[:-2], held[1:-1], held[2:]
    span = along((after - before).astype(np.float32), 0, seen.ndim)
    share = along((after - here).astype(np.float32), 0, seen.ndim) / span
    weights, squares = np.zeros_like(values), np.zeros_like(values)
    weights[here] = (seen[before] & seen[here] & seen[after]) * span**-4
    bend = share * values[before] + (1 - share) * values[after] - values[here]
    squares[here] = bend**2 / (1 + share**2 + (1 - share) ** 2)
    squares *= weights
    total, count = (np.moveaxis(x, 0, mode).sum(axis=0) for x in (squares, weights))
    return tile.ratio_by_label(total, count, 1)


def _floored(variance: Array) -> Array:
    return np.maximum(variance, LEAST).astype(np.float32, copy=False)
