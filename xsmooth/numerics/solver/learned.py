"""The default model: Smooth Tucker in a learned spectrum, with learned penalties on G."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from xsmooth.numerics import gaps
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.solver import pace
from xsmooth.numerics.solver.admm import Objective, Solution, State, Term, minimise
from xsmooth.numerics.unfolding import UnfoldedTile

ERROR_SHARE, GAP_PACE, ETA = 0.3, 0.6, 0.5  # the pace of ADMM; see `pace.rho`
TOLERANCE = 0.145  # of the expected error. A fill that far from its optimum has 1% more
MAX_ITER = 200  # in each stage


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """All that is learned from the data. Given these, the problem is convex."""

    basis: TensorBasis  # Φ
    amplitude: Array  # d
    noise: tuple[Array, ...]  # factors of σ², the first by pixel and the others by scene
    level_variance: Array | None  # τ² by pixel. None where the spectrum holds them
    ranks: Term  # λ for each run of rows, or for none
    volumes: Term  # μ and C for each run of rows. With none, C is the identity
    volume_penalty: float  # μ
    gap_errors: tuple[float, ...]  # the mean squared error to expect in each of `gaps.stages`

    def __post_init__(self) -> None:
        for array in (self.amplitude, *self.noise, self.level_variance):
            if array is not None:
                array.flags.writeable = False


def solve(tile: UnfoldedTile, given: Hyperparameters, start: State, settings: Settings) -> Solution:
    """Uses up `start`, but one set of hyperparameters serves any number of solves."""
    objective = Objective(
        tile.values,
        tile.weights,
        given.noise,
        given.basis,
        given.amplitude,
        volume=0.0 if given.volumes else given.volume_penalty,
        terms=[term for term in (given.ranks, given.volumes) if term],
        level_variance=given.level_variance,
        censored=tile.censored,
    )
    stages, spent, converged = gaps.stages(tile), 0, True
    most, noise = settings.max_iter or MAX_ITER * len(stages), float(np.median(given.noise[0]))
    if len(stages) > 1:  # ρ now falls a thousandfold, which would magnify an unsettled dual
        start.dual[...] = 0
    for stage, (cells, error) in enumerate(zip(stages, given.gap_errors, strict=True), 1):
        # Deeper gaps hold stronger functions, which need a smaller ρ and hide more of the distance.
        depth, watch = gaps.depth(tile, cells), partial(gaps.glance, tile, cells)
        rho = GAP_PACE / depth * pace.rho(given.amplitude, ERROR_SHARE * error)
        tol = settings.tol or TOLERANCE * ((error + noise) / depth) ** 0.5
        allowed = most * stage // len(stages) - spent
        iterations, arrived = minimise(objective, start, rho, allowed, ETA, tol, watch)[1:3]
        spent, converged = spent + iterations, converged and arrived
    return Solution(np.add(start.fit, start.level, out=start.fit), spent, converged)
