"""The hyperparameters of the paper's model that the caller left open, chosen on held-out data."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from xsmooth.numerics.arrays import Array, others
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.solver import flat
from xsmooth.numerics.solver.flat import FlatHyperparameters
from xsmooth.numerics.unfolding import UnfoldedTile

HELD_OUT = 0.1  # of the observations
RANK_LADDER = 4.0 ** -np.arange(1, 9)  # of the λ at which the fit would vanish
VOLUME_LADDER = (0.0, 1e-4, 1e-3, 1e-2)  # of one observation's weight
DROP_LADDER = (0.0, 0.003, 0.03, 0.1, 0.3, 1.0)  # of the learned fit's error, lost by truncation
PAST_THE_BEST = 1.2  # times the least score: a walk along a ladder stops here
TOLERANCE, MAX_ITER = 5e-3, 40


def choose(
    tile: UnfoldedTile, settings: Settings, learned: Array, error: Array
) -> tuple[FlatHyperparameters, Array]:
    """Walk each open one along its ladder for as long as the fit improves.

    `learned` is the default model's fit and `error` its standard error, both standardised. The last
    trial fit is returned too, to start a solve from.
    """
    chosen = FlatHyperparameters(
        tile.count * (settings.rank_penalty or 0) / (float(tile.scale.max()) or 1),
        2 * tile.count * (settings.volume_penalty or 0),
        tuple(axis.basis[1] for axis in tile.axes),
    )
    held = tile.seen & (np.random.default_rng(settings.seed).random(learned.shape) < HELD_OUT)
    training, fit = replace(tile, weights=tile.weights * ~held), learned
    # Single cells are easier to fill than clouds, so the learned fit stands in for the real gaps.
    gaps = ~tile.seen & (tile.per_column > 0)

    def best_of(candidates: Iterable[FlatHyperparameters]) -> FlatHyperparameters:
        nonlocal fit
        best, least = chosen, np.inf
        for candidate in dict.fromkeys(candidates):
            fit = flat.solve(training, candidate, fit, MAX_ITER, TOLERANCE).fit
            misses = (fit - tile.values)[held], (fit - learned)[gaps]
            score = sum(miss @ miss / max(miss.size, 1) for miss in misses)
            if score > PAST_THE_BEST * least:
                break
            if score < least:
                best, least = candidate, score
        return best

    if settings.rank_penalty is None:
        truncations = _truncations(tile, chosen.sizes, learned, error)
        chosen = chosen._replace(sizes=truncations[len(truncations) // 2])
        largest = flat.norm(tile) * tile.count / learned.size
        chosen = best_of(chosen._replace(rank_penalty=largest * step) for step in RANK_LADDER)
        chosen = best_of(chosen._replace(sizes=sizes) for sizes in truncations)
    if settings.volume_penalty is None:
        chosen = best_of(chosen._replace(volume_penalty=step) for step in VOLUME_LADDER)
    return chosen, fit


def _truncations(
    tile: UnfoldedTile, given: Sequence[int | None], learned: Array, error: Array
) -> list[tuple[int | None, ...]]:
    """Numbers of basis functions that keep all but a little of the learned fit, largest first."""
    basis, variance = flat.sized_basis(tile, given), np.mean(error.take(tile.sample) ** 2)
    energy = basis.analyse(learned.astype(float)).reshape(basis.sizes) ** 2 / learned.size

    def size(mode: int, drop: float) -> int | None:
        if given[mode] is not None or basis.bases[mode].family == "identity":
            return given[mode]
        tail = energy.sum(others([mode], energy.ndim))[::-1].cumsum()
        return max(1, int((tail >= drop * variance).sum()))

    return [tuple(size(mode, drop) for mode in range(energy.ndim)) for drop in DROP_LADDER]
