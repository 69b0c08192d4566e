"""The diagnostics of one tile, as a numpy record."""

from math import ceil
from typing import Any

import numpy as np

from xsmooth.numerics.arrays import Array, others, ratio, unfold
from xsmooth.numerics.solver.admm import Solution
from xsmooth.numerics.solver.flat import FlatHyperparameters, sized_basis, tucker_rank
from xsmooth.numerics.solver.learned import Hyperparameters
from xsmooth.numerics.solver.penalties import singular_values
from xsmooth.numerics.tile import ModeOrder
from xsmooth.numerics.unfolding import UnfoldedTile

OCTAVES = 10  # of wavelength, from 2 cells up; the last holds all longer ones
MOST_NODES = 128  # along each axis, on which ranks are counted at little cost
LEAST_SHARE = 1e-3  # of the variance, for a component to count towards a rank


def blank(modes: int) -> Array:
    """The record of a tile that had nothing to solve."""
    fields: list[Any] = [(name, float) for name in ("noise", "rank_penalty", "volume_penalty")]
    fields += [("iterations", np.int32), ("converged", bool)]
    fields += [("rank", np.int32, (modes,)), ("n_basis", np.int32, (modes,))]
    fields += [("spectrum", float, (modes, OCTAVES))]
    return np.array([(np.nan, np.nan, np.nan, 0, True, 0, 0, 0)], fields)


def of_learned(
    tile: UnfoldedTile, order: ModeOrder, given: Hyperparameters, solution: Solution, error: Array
) -> Array:
    record, variance = blank(len(order.modes)), given.noise[0] * tile.scale**2
    record["noise"] = np.average(variance, weights=tile.per_column) ** 0.5
    record["spectrum"] = np.take(_by_octave(given), order.modes, axis=0)
    record["rank_penalty"] = max((penalty.weight for _, penalty in given.ranks), default=0)
    record["volume_penalty"] = given.volume_penalty
    fit = solution.fit.reshape(tile.shape)
    fit = fit[tuple(np.s_[:: ceil(length / MOST_NODES)] for length in fit.shape)]
    noise = float(np.mean(error.take(tile.sample) ** 2))
    energies = (singular_values(unfold(fit, mode)) ** 2 for mode in range(fit.ndim))
    rank = [significant_rank(energy, fit.size, noise) for energy in energies]
    return _with_solution(record, order, solution, rank, given.basis.sizes)


def of_flat(
    record: Array,
    tile: UnfoldedTile,
    order: ModeOrder,
    given: FlatHyperparameters,
    solution: Solution,
) -> Array:
    """The noise and the spectrum stay those of the learned fit's `record`."""
    record["rank_penalty"] = given.rank_penalty * (tile.scale.max() or 1) / tile.count
    record["volume_penalty"] = given.volume_penalty / (2 * tile.count)
    basis = sized_basis(tile, given.sizes)
    return _with_solution(record, order, solution, tucker_rank(tile, basis, solution), basis.sizes)


def significant_rank(energy: Array, cells: int, noise: float) -> int:
    """How many squared singular values matter, and exceed what noise of this variance gives."""
    edge = noise * (len(energy) ** 0.5 + (cells / len(energy)) ** 0.5) ** 2
    return max(1, int((energy > max(LEAST_SHARE * energy.sum(), edge)).sum()))


def _with_solution(record: Array, order: ModeOrder, solution: Solution, *counts: Any) -> Array:
    record["iterations"], record["converged"] = solution.iterations, solution.converged
    for name, by_mode in zip(("rank", "n_basis"), counts, strict=True):
        record[name] = np.take(by_mode, order.modes).clip(max=order.shape[1:])  # less any padding
    return record


def _by_octave(given: Hyperparameters) -> list[Array]:
    """Along each mode, the share of the spectrum's variance in each octave of wavelength."""
    basis, shares = given.basis, []
    spectrum = np.square(given.amplitude).reshape(basis.sizes)
    for mode, own in enumerate(basis.bases):
        variance = spectrum.sum(others([mode], spectrum.ndim)).astype(float)
        angle = np.arcsin((np.pi / 2 * own.frequency).clip(2.0**-OCTAVES, 1))
        octave = np.log2(np.pi / 2 / angle).astype(int).clip(max=OCTAVES - 1)
        shares.append(ratio(np.bincount(octave, variance, OCTAVES), variance.sum()))
    return shares
