"""Head starts for the solver, where it would be slow by itself: across long gaps in time."""

import numpy as np

from xsmooth.numerics.arrays import Array, runs
from xsmooth.numerics.solver.admm import Objective, State
from xsmooth.numerics.unfolding import Table

BUDGET = 512  # coefficients that are solved for directly, at a cubic cost; empty scenes share them


def bridge_gaps(table: Table, values: Array) -> None:
    """Fill the gaps in place, with scene effects and straight lines in time."""
    values *= table.seen
    scene = table.effects(values)[0][:, None]
    for columns in runs(values.shape[1], len(values)):
        values[:, columns] = scene + _lines(values[:, columns] - scene, table.seen[:, columns])


def settle_empty_scenes(table: Table, objective: Objective, state: State) -> None:
    """ADMM barely moves the large scales of a scene with no data, so solve for them exactly."""
    transform, empty = objective.transform, np.flatnonzero(table.per_row == 0)
    if not 0 < len(empty) <= BUDGET or transform.ranks != transform.shape:
        return
    columns = np.argsort(transform.wavenumbers, kind="stable")[: BUDGET // len(empty)]
    pulses = (np.arange(len(table.data))[:, None] == empty).astype(np.float32)
    effect = transform.bases[0].analyse(pulses, 0) / objective.amplitude.T[columns, :, None]
    effect, core = effect.astype(float), state.core.T[columns, :, None]
    change = -np.linalg.solve(effect.mT @ effect, effect.mT @ core)
    state.core[:, columns] += (effect @ change)[..., 0].T
    maps = np.zeros((len(empty), *table.shape[1:]), np.float32)
    maps.reshape(len(empty), -1)[:, columns] = change[..., 0].T
    for mode, basis in enumerate(transform.bases[1:], 1):
        maps = basis.synthesise(maps, mode)
    state.fit[empty] += maps.reshape(len(empty), -1)
    state.dual[empty] = 0


def _lines(values: Array, seen: Array) -> Array:
    """Join the seen cells of each column and hold its ends. A column with none is zero."""
    count, width = seen.shape
    step = np.arange(count, dtype=np.int32)[:, None]
    before = np.maximum.accumulate(seen * (step + 1)) - 1
    after = count - np.maximum.accumulate((seen * (count - step))[::-1])[::-1]
    before, after = np.where(before < 0, after, before), np.where(after < count, after, before)
    share = np.divide(step - before, np.maximum(after - before, 1), dtype=np.float32)
    values = values * seen
    first, last = (values.take(k * width + np.arange(width), mode="wrap") for k in (before, after))
    return first + share * (last - first)
