"""The one solver. With X = (d ∘ G) ×₁ Φ₁ … ×ₖ Φₖ held between two bounds, it minimises over G

    (1/2) Σ (w/σ²) (y − X)²  +  (μ/2) ‖G − G₀‖²  +  Σ penalties(G)

by ADMM, with one copy of X for the data and the bounds, and one copy of G for each penalty.
All arrays are unfolded along their first mode, and all steps work in place.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xsmooth.numerics.arrays import Array, patches
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.solver.penalties import Rank, Volume

RELAX = 1.95  # over-relaxation, which about halves the iterations
RELAX_IN_TURN = 1.5  # for copies that are updated in turn, which oscillate if it is larger
# After a step within this share of `tol`, the next is shortened, and so is usually the last. The
# result is then continuous in the data: a rounding error cannot add or drop a whole step.
FADE = 0.1

Term = Sequence[tuple[tuple[slice, slice], Rank | Volume]]  # a sum over blocks that cover G


@dataclass(frozen=True, eq=False)
class Objective:
    data: Array  # y, finite in the gaps too
    weights: Array  # w, zero in the gaps
    noise: Sequence[Array]  # factors of σ², such as one by row and one by column
    basis: TensorBasis  # Φ
    amplitude: Array  # d
    volume: float = 1.0  # μ
    centre: Array | None = None  # G₀
    terms: Sequence[Term] = ()
    bounds: tuple[Array, Array] | None = None


@dataclass(eq=False)
class State:
    """Where the iteration stands. `minimise` changes its arrays."""

    fit: Array  # X
    dual: Array  # the multiplier of X's copy, unscaled, so that it still holds when ρ changes
    core: Array  # G

    def copy(self) -> "State":
        return State(self.fit.copy(), self.dual.copy(), self.core.copy())


class Solution(NamedTuple):
    fit: Array  # X
    iterations: int
    converged: bool
    g_plus_u: list[Array]  # for each penalty, whose copy of G is the proximal step of G − u


def minimise(
    objective: Objective,
    state: State,
    rho: float,
    max_iter: int,
    eta: float = 1.0,
    tol: float = 0.0,
    watched: Array | int = 0,
    in_turn: bool = False,
) -> Solution:
    """Iterate until a step changes the `watched` cells of X by an RMS of less than `tol`.

    ρ and η tie the copies of X and of G to them: they set the pace, and not the answer.
    `in_turn` updates one copy of G in each iteration, which saves a tenth of the time.
    """
    gain = _gain(objective, rho)
    x_plus_u = state.dual  # which lends its memory until the end
    x_plus_u /= rho
    x_plus_u += state.fit  # the scaled multiplier u and X are all that a step needs
    g_plus_u = [state.core.copy() for _ in objective.terms]  # one for each penalty
    iteration, change, relax = 0, np.inf, RELAX_IN_TURN if in_turn else RELAX
    while iteration < max_iter and change >= tol:
        iteration, before = iteration + 1, state.fit.take(watched)
        share = 1.0 if change >= (1 + FADE) * tol else (change / tol - 1) / FADE
        _data_step(objective, gain, state.fit, x_plus_u, share * RELAX)
        for k, (term, copy) in enumerate(zip(objective.terms, g_plus_u, strict=True)):
            if not in_turn or k == (iteration - 1) % len(g_plus_u):
                _penalty_step(term, state.core, copy, eta, share * relax)
        coefficients = objective.basis.analyse(state.fit)
        _core_step(objective, coefficients, state.core, g_plus_u, rho, eta)
        state.fit = objective.basis.synthesise(coefficients)
        change = float(np.mean((state.fit.take(watched) - before) ** 2)) ** 0.5
    x_plus_u -= state.fit
    x_plus_u *= rho
    return Solution(state.fit, iteration, change < tol, g_plus_u)


def _gain(objective: Objective, rho: float) -> Array:
    """How far each cell of the copy moves to its observation: w / (w + ρσ²)."""
    gain = np.full(objective.data.shape, rho, objective.amplitude.dtype)
    for factor in objective.noise:
        gain *= factor
    gain += objective.weights
    return np.divide(objective.weights, gain, out=gain)


def _data_step(
    objective: Objective, gain: Array, fit: Array, x_plus_u: Array, relax: float
) -> None:
    """Update X's copy, and leave X + u in both arrays."""
    for patch in patches(fit.shape):
        x, s = fit[patch], x_plus_u[patch]
        copy = x + x
        copy -= s
        miss = objective.data[patch] - copy
        miss *= gain[patch]
        copy += miss
        if objective.bounds is not None:
            np.maximum(copy, objective.bounds[0][patch[1]], out=copy)
            np.minimum(copy, objective.bounds[1][patch[1]], out=copy)
        copy -= x
        copy *= relax
        s += copy
        x[...] = s


def _penalty_step(term: Term, core: Array, g_plus_u: Array, eta: float, relax: float) -> None:
    """Update one copy of G, and with it G + u."""
    for block, penalty in term:
        g, s = core[block], g_plus_u[block]
        mirror = g + g
        mirror -= s
        copy = penalty.prox(mirror, eta)
        copy -= g
        copy *= relax
        s += copy


def _core_step(
    objective: Objective,
    coefficients: Array,
    core: Array,
    g_plus_u: Sequence[Array],
    rho: float,
    eta: float,
) -> None:
    """The new G, which is elementwise since Φ is orthonormal. `coefficients` becomes d ∘ G."""
    stiffness = (objective.volume + eta * len(g_plus_u)) / rho
    for patch in patches(core.shape):
        d, w, g = objective.amplitude[patch], coefficients[patch], core[patch]
        w *= d
        for copy in g_plus_u:
            w += eta / rho * copy[patch]
        if objective.centre is not None:
            w += np.float32(objective.volume / rho) * objective.centre[patch]
        np.multiply(d, d, out=g)
        g += stiffness
        np.divide(w, g, out=g)
        np.multiply(d, g, out=w)
