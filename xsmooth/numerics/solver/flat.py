"""The paper's model, with d = 1:

(1/2n) ‖y − observed(X)‖²  +  λ (1/K) Σₖ ‖W₍ₖ₎‖_*  +  μ ‖W‖²
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from xsmooth.numerics import gaps
from xsmooth.numerics.arrays import Array, unfold
from xsmooth.numerics.bases.basis import basis_of
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.solver.admm import Objective, Solution, State, minimise
from xsmooth.numerics.solver.penalties import Rank, singular_values
from xsmooth.numerics.unfolding import UnfoldedTile

THRESHOLD = 0.01  # of the data's norm: η is such that each step shrinks by this much
VOLUME_PACE = 0.1  # of the geometric mean of the curvatures in the gaps and at the observations
PLAIN_RHO = 0.01  # with no penalty at all, the copy should all but equal the observations
TOLERANCE, MAX_ITER = 2e-3, 1000


class FlatHyperparameters(NamedTuple):
    """The penalties are in the solver's terms, for standardised values."""

    rank_penalty: float  # nλ
    volume_penalty: float  # 2nμ
    sizes: tuple[int | None, ...]  # of the bases


def solve(
    tile: UnfoldedTile, given: FlatHyperparameters, start: Array, max_iter: int, tol: float
) -> Solution:
    """From the fit `start`, and with no input changed."""
    basis = sized_basis(tile, given.sizes)
    modes = [mode for mode, length in enumerate(tile.shape) if length > 1 and given.rank_penalty]
    penalties = [Rank(given.rank_penalty / len(modes), basis.sizes, mode) for mode in modes]
    core = basis.analyse(start.astype(float))
    objective = Objective(
        tile.values,
        tile.weights,
        noise=[],
        basis=basis,
        amplitude=np.broadcast_to(1.0, core.shape),
        volume=given.volume_penalty,
        terms=[[(np.s_[:], penalty)] for penalty in penalties],
        bounds=tile.bounds_of(np.s_[:]) if np.isfinite(tile.bounds).any() else None,
    )
    eta = given.rank_penalty / max(len(modes), 1) / (THRESHOLD * norm(tile))
    rho = eta * len(modes) + VOLUME_PACE * given.volume_penalty**0.5 or PLAIN_RHO
    state = State.at(basis.synthesise(core.copy()), core)
    watch = partial(gaps.glance, tile, gaps.wanted(tile))
    return minimise(objective, state, rho, max_iter, eta, tol, watch)


def tucker_rank(tile: UnfoldedTile, basis: TensorBasis, solution: Solution) -> list[int]:
    """Of W: along each mode, how many singular values the penalty's next step would keep."""
    core, rank = basis.analyse(solution.fit.copy()), list(basis.sizes)
    modes = (mode for mode, length in enumerate(tile.shape) if length > 1)
    for mode, g_plus_u in zip(modes, solution.g_plus_u, strict=False):  # none, with no penalty
        mirror = unfold((2 * core - g_plus_u).reshape(basis.sizes), mode)
        rank[mode] = sum(singular_values(mirror) > THRESHOLD * norm(tile))
    return rank


def sized_basis(tile: UnfoldedTile, sizes: Sequence[int | None]) -> TensorBasis:
    axes = (replace(a, basis=(a.basis[0], n)) for a, n in zip(tile.axes, sizes, strict=True))
    return TensorBasis([basis_of(axis, np.float64) for axis in axes], tile.shape)


def norm(tile: UnfoldedTile) -> float:
    """Of the values, had they no gaps."""
    return float(np.linalg.norm(tile.values) * (tile.values.size / tile.count) ** 0.5) or 1.0
