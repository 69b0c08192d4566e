"""Starting guesses for the solver, where it would be slow by itself: across wide gaps."""

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, ratio, runs, sum_by
from xsmooth.numerics.bases.interpolation import bridge
from xsmooth.numerics.solver.admm import Objective, State
from xsmooth.numerics.unfolding import UnfoldedTile

MOST_UNKNOWNS = 512  # solved for directly, at a cubic cost. The empty scenes share them
INLAND = 10  # cells, over which a shore's anomaly fades. A step there would pass for fine detail


def first_guess(tile: UnfoldedTile, values: Array, share: float) -> tuple[Array, Array | None]:
    """X, over `values`, and levels that hold this share of the pixel effects."""
    if not share:
        return bridge_gaps(tile, values), None
    values *= tile.seen
    level = np.float32(share) * tile.effects(values)[1] * (tile.per_column > 0)
    return bridge_gaps(tile, np.subtract(values, level, out=values)), level


def bridge_gaps(tile: UnfoldedTile, values: Array) -> Array:
    """Fill the gaps, over `values`: with scene effects and lines in time, or from around."""
    values *= tile.seen
    if len(values) == 1:
        return pyramid(tile, values, tile.seen.astype(np.float32))
    scene = tile.effects(values)[0][:, None]
    for columns in runs(values.shape[1], len(values)):
        seen = tile.seen[:, columns]
        anomaly = (values[:, columns] - scene) * seen
        values[:, columns] = bridge(anomaly, seen, tile.axes[0].nodes, len(values))
    if not tile.per_column.all():
        fade = np.exp(-tile.shore.distance / INLAND).astype(np.float32)
        for rows in runs(*values.shape):
            np.multiply(values[rows].take(tile.shore.column, axis=1), fade, out=values[rows])
    return np.add(values, scene, out=values)


def settle_empty_scenes(tile: UnfoldedTile, objective: Objective, state: State) -> None:
    """ADMM barely moves the large scales of a scene with no data, so solve for them exactly."""
    basis, empty = objective.basis, np.flatnonzero(tile.per_row == 0)
    if not 0 < len(empty) <= MOST_UNKNOWNS or basis.sizes != basis.shape or basis.waves:
        return
    columns = np.argsort(basis.wavenumbers, kind="stable")[: MOST_UNKNOWNS // len(empty)]
    pulses = (np.arange(len(tile.values))[:, None] == empty).astype(np.float32)
    effect = basis.bases[0].analyse(pulses, 0) / objective.amplitude.T[columns, :, None]
    effect, core = effect.astype(float), state.core.T[columns, :, None]
    change = -np.linalg.solve(effect.mT @ effect, effect.mT @ core)
    state.core[:, columns] += (effect @ change)[..., 0].T
    maps = np.zeros((len(empty), *tile.shape[1:]), np.float32)
    maps.reshape(len(empty), -1)[:, columns] = change[..., 0].T
    for mode, own in enumerate(basis.bases[1:], 1):
        maps = own.synthesise(maps, mode)
    state.fit[empty] += maps.reshape(len(empty), -1)
    state.dual[empty] = 0


def pyramid(tile: UnfoldedTile, sums: Array, counts: Array) -> Array:
    """In each row, the means where there are counts, and elsewhere those of blocks around."""
    maps = (each.reshape(-1, *tile.shape[1:]) for each in (sums, counts))
    return _pyramid(next(maps), next(maps), tile.space).reshape(sums.shape)


def _pyramid(sums: Array, counts: Array, modes: list[int]) -> Array:
    if counts.all() or all(counts.shape[mode] == 1 for mode in modes):
        return ratio(sums, counts)
    parents = [np.arange(n) // (2 if mode in modes else 1) for mode, n in enumerate(sums.shape)]
    around = _pyramid(sum_by(sums, parents), sum_by(counts, parents), modes)[np.ix_(*parents)]
    scipy.ndimage.uniform_filter(around, output=around, axes=modes)
    return np.divide(sums, counts, out=around, where=counts > 0)
