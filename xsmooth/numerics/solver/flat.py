"""The paper's model, with d = 1:

(1/2n) ‖y − observed(X)‖²  +  λ (1/K) Σₖ ‖W₍ₖ₎‖_*  +  μ ‖W‖²
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from xsmooth.numerics.arrays import Array, others, ratio
from xsmooth.numerics.bases.basis import basis_of
from xsmooth.numerics.bases.tensor import Transform
from xsmooth.numerics.settings import Model, Solution
from xsmooth.numerics.solver.admm import Objective, Outcome, State, minimise
from xsmooth.numerics.solver.penalties import Rank
from xsmooth.numerics.unfolding import Table

HELD_OUT = 0.1  # of the observations, to choose what was not given
RANK_LADDER = 4.0 ** -np.arange(1, 9)  # of the λ at which the fit would vanish
VOLUME_LADDER = (0.0, 1e-4, 1e-3, 1e-2)  # of one observation's weight
DROP_LADDER = (0.0, 0.003, 0.03, 0.1, 0.3, 1.0)  # of the learned fit's error, lost by truncation
THRESHOLD = 0.01  # of the data's norm: η is such that each step shrinks by this much
VOLUME_PACE = 0.1  # of the geometric mean of the curvatures in the gaps and at the observations
PLAIN_RHO = 0.01  # with no penalty at all, the copy should all but equal the observations
PAST_THE_BEST = 1.2  # times the least score: a walk along a ladder stops here
TOLERANCE, MAX_ITER = 1e-4, 1000
SEARCH_TOLERANCE, SEARCH_ITER = 5e-4, 40


class Choice(NamedTuple):
    """In the solver's terms: nλ and 2nμ, for the table's scaled data."""

    rank: float
    volume: float
    sizes: tuple[int | None, ...]


def solve(
    table: Table,
    learned: Array,
    error: Array,
    model: Model,
    bounds: tuple[Array, Array] | None,
) -> Solution:
    """`learned` is the default model's fit, to start from, and `error` its standard error."""
    count, scale = int(table.per_row.sum()), float(table.scale.max()) or 1.0
    choice = Choice(
        count * (model.rank_penalty or 0) / scale,
        2 * count * (model.volume_penalty or 0),
        tuple(axis.basis[1] for axis in table.axes),
    )
    learned = ratio(learned - table.offset, table.scale)
    problem = _Problem(table, table.weights, bounds)
    state = State(learned.astype(float), np.zeros(learned.shape), learned)
    if model.rank_penalty is None or model.volume_penalty is None:
        variance = float(np.mean(ratio(error, table.scale).take(table.sample) ** 2))
        choice = _search(problem, state, choice, model, learned, variance)
    outcome, ranks = problem.advance(
        state, choice, model.max_iter or MAX_ITER, model.tol or TOLERANCE
    )
    return Solution(
        state.fit,
        outcome,
        problem.transform(choice.sizes).ranks,
        ranks,
        choice.rank * scale / count,
        choice.volume / (2 * count),
    )


@dataclass(frozen=True, eq=False)
class _Problem:
    table: Table
    weights: Array
    bounds: tuple[Array, Array] | None

    def transform(self, sizes: Sequence[int | None]) -> Transform:
        axes = (
            replace(a, basis=(a.basis[0], n)) for a, n in zip(self.table.axes, sizes, strict=True)
        )
        return Transform([basis_of(axis, np.float64) for axis in axes], self.table.shape)

    @property
    def norm(self) -> float:
        """Of the data, had it no gaps."""
        data = self.table.data
        return float(np.linalg.norm(data) * (data.size / self.table.per_row.sum()) ** 0.5) or 1.0

    def advance(
        self, state: State, choice: Choice, max_iter: int, tol: float
    ) -> tuple[Outcome, tuple[int, ...]]:
        """Solve from where `state` stands. Also returns the Tucker ranks of W."""
        transform = self.transform(choice.sizes)
        modes = [mode for mode, length in enumerate(self.table.shape) if length > 1]
        ranks = {
            k: Rank(choice.rank / len(modes), transform.ranks, k) for k in modes if choice.rank
        }
        state.dual[:] = 0
        state.core = transform.analyse(state.fit.copy())
        state.fit = transform.synthesise(state.core.copy())
        eta = choice.rank / max(len(modes), 1) / (THRESHOLD * self.norm)
        objective = Objective(
            self.table.data,
            self.weights,
            noise=[],
            transform=transform,
            amplitude=np.broadcast_to(1.0, state.core.shape),
            volume=choice.volume,
            terms=[[(np.s_[:, :], rank)] for rank in ranks.values()],
            bounds=self.bounds,
        )
        rho = eta * len(ranks) + VOLUME_PACE * choice.volume**0.5 or PLAIN_RHO
        outcome = minimise(objective, state, rho, max_iter, eta, tol, self.table.sample)
        return outcome, tuple(
            ranks[k].rank if k in ranks else n for k, n in enumerate(transform.ranks)
        )


def _search(
    problem: _Problem,
    state: State,
    choice: Choice,
    model: Model,
    learned: Array,
    error: float,
) -> Choice:
    """Walk each open setting along its ladder for as long as the fit improves."""
    table, rng = problem.table, np.random.default_rng(model.seed)
    held = table.seen & (rng.random(learned.shape) < HELD_OUT)
    training = replace(problem, weights=table.weights * ~held)
    # Single cells are easier to fill than clouds, so the learned fit speaks for the real gaps.
    gaps = ~table.seen & (table.per_column > 0)

    def best_of(choices: Iterable[Choice]) -> Choice:
        best, least = choice, np.inf
        for candidate in dict.fromkeys(choices):
            training.advance(state, candidate, SEARCH_ITER, SEARCH_TOLERANCE)
            misses = (state.fit - table.data)[held], (state.fit - learned)[gaps]
            score = sum(miss @ miss / max(miss.size, 1) for miss in misses)
            if score > PAST_THE_BEST * least:
                break
            if score < least:
                best, least = candidate, score
        return best

    if model.rank_penalty is None:
        truncations = _truncations(problem, choice.sizes, learned, error)
        choice = choice._replace(sizes=truncations[len(truncations) // 2])
        largest = problem.norm * table.per_row.sum() / learned.size
        choice = best_of(choice._replace(rank=largest * step) for step in RANK_LADDER)
        choice = best_of(choice._replace(sizes=sizes) for sizes in truncations)
    if model.volume_penalty is None:
        choice = best_of(choice._replace(volume=step) for step in VOLUME_LADDER)
    return choice


def _truncations(
    problem: _Problem, given: Sequence[int | None], learned: Array, error: float
) -> list[tuple[int | None, ...]]:
    """Numbers of basis functions that keep all but a little of the learned fit, largest first."""
    transform = problem.transform(given)
    energy = transform.analyse(learned.astype(float)).reshape(transform.ranks) ** 2 / learned.size
    tails = [energy.sum(others([k], energy.ndim))[::-1].cumsum() for k in range(energy.ndim)]
    is_open = [
        size is None and b.family != "identity"
        for size, b in zip(given, transform.bases, strict=True)
    ]
    return [
        tuple(
            max(1, int((tail >= drop * error).sum())) if free else size
            for tail, free, size in zip(tails, is_open, given, strict=True)
        )
        for drop in DROP_LADDER
    ]
