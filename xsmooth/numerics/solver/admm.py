"""The one solver. With X = (d ∘ G) ×₁ Φ₁ … ×ₖ Φₖ, it minimises over G and the levels a

    (1/2) Σ (w/σ²) (y − a − X)²  +  (1/2) Σ a²/τ²  +  (μ/2) ‖G − G₀‖²  +  Σ penalties(G)

by ADMM, with one copy of X for the data and any bounds, and one copy of G for each penalty. A
censored observation counts only while the fit falls short of it.
All arrays are unfolded along their first mode, and all steps work in place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from xsmooth.numerics.arrays import Array, patches
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.solver.pace import Progress
from xsmooth.numerics.solver.penalties import Rank, Volume

RELAX = 1.95  # over-relaxation, which about halves the iterations

type Term = Sequence[tuple[slice, Rank | Volume]]  # a sum over runs of rows that cover G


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
    level_variance: Array | None = None  # τ² by column. Without it there are no levels
    censored: Array | None = None  # 1 where the truth is at least y, −1 at most, and else 0
    bounds: tuple[Array, Array] | None = None  # on X, by column


@dataclass(eq=False)
class State:
    """Where the iteration stands. `minimise` changes its arrays."""

    fit: Array  # X
    dual: Array  # the multiplier of X's copy, unscaled, so that it still holds when ρ changes
    core: Array  # G
    level: Array  # a, by column

    @classmethod
    def at(cls, fit: Array, core: Array, level: Array | None = None) -> Self:
        zeros = np.broadcast_to(fit.dtype.type(0), fit.shape[1])  # which take no memory
        return cls(fit, np.zeros_like(fit), core, zeros if level is None else level)

    def at_cells(self, cells: Array) -> Array:
        """a + X, at these flat positions."""
        return self.fit.take(cells) + self.level[cells % len(self.level)]


class Solution(NamedTuple):
    fit: Array
    iterations: int
    converged: bool
    g_plus_u: Sequence[Array] = ()  # for each penalty, whose copy is the proximal step of G − u


def minimise(
    objective: Objective,
    state: State,
    rho: float,
    max_iter: int,
    eta: float = 1.0,
    tol: float = 0.0,
    watch: Callable[[Array, Array], Array] = lambda fit, level: level,
) -> Solution:
    """Iterate until what `watch` takes from X and a seems within `tol` of its optimum.

    ρ and η tie the copies of X and of G to them, and set the pace.
    """
    data_step = _DataStep(objective, rho)
    x_plus_u = state.dual  # which lends its memory until the end
    x_plus_u /= rho
    x_plus_u += state.fit  # the scaled multiplier u and X are all that a step needs
    g_plus_u = [state.core.copy() for _ in objective.terms]  # one for each penalty
    progress = Progress(watch(state.fit, state.level), tol)
    while progress.iterations < max_iter and not progress.arrived:
        relax = RELAX * progress.stride
        data_step(state, x_plus_u, relax)
        for term, copy in zip(objective.terms, g_plus_u, strict=True):
            _penalty_step(term, state.core, copy, eta, relax)
        coefficients = objective.basis.analyse(state.fit)
        _core_step(objective, coefficients, state.core, g_plus_u, rho, eta)
        state.fit = objective.basis.synthesise(coefficients)
        progress.record(watch(state.fit, state.level))
    x_plus_u -= state.fit
    x_plus_u *= rho
    return Solution(state.fit, progress.iterations, progress.arrived, g_plus_u)


class _DataStep:
    """Updates the levels and X's copy, and leaves X + u in both `state.fit` and `x_plus_u`."""

    def __init__(self, objective: Objective, rho: float) -> None:
        # How far each cell of the copy moves to its observation: w / (w + ρσ²).
        gain = np.full(objective.data.shape, rho, objective.amplitude.dtype)
        for factor in objective.noise:
            gain *= factor
        gain += objective.weights
        self.objective, self.gain = objective, np.divide(objective.weights, gain, out=gain)
        if objective.level_variance is not None:
            self.ease = rho * objective.level_variance
            self.stiffness = 1 + self.ease * self.gain.sum(axis=0)

    def __call__(self, state: State, x_plus_u: Array, relax: float) -> None:
        objective, has_levels = self.objective, self.objective.level_variance is not None
        pull = np.zeros_like(state.level, shape=len(state.level) * has_levels)
        for patch in patches(x_plus_u.shape):
            x, s, columns = state.fit[patch], x_plus_u[patch], patch[1]
            move = x - s
            miss = objective.data[patch] - x
            miss -= move
            if has_levels:
                miss -= state.level[columns]
            if objective.censored is not None:
                miss *= miss * objective.censored[patch] >= 0
            miss *= self.gain[patch]
            if has_levels:
                pull[columns] += miss.sum(axis=0)
            move += miss
            if objective.bounds is not None:
                move.clip(*(end[columns] - x for end in objective.bounds), out=move)
            move *= relax
            s += move
            x[...] = s
        if has_levels:
            change = (self.ease * pull - state.level) / self.stiffness
            state.level = state.level + change
            x_plus_u -= np.multiply(self.gain, relax * change, out=state.fit)
            state.fit[...] = x_plus_u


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
