"""The default model: Smooth Tucker in a learned spectrum, with learned penalties on G."""

from dataclasses import dataclass

import numpy as np

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.solver import pace
from xsmooth.numerics.solver.admm import Objective, Solution, State, Term, minimise
from xsmooth.numerics.unfolding import UnfoldedTile

ERROR_SHARE, GAP_PACE, ETA = 0.3, 0.6, 0.5  # the pace of ADMM; see `pace.rho`
TOLERANCE = 0.145  # of the expected error. A fill that far from its optimum has 1% more
MAX_ITER = 200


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
    gap_error: float  # the mean squared error that is expected in the gaps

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
    # Deeper gaps hold stronger functions, which need a smaller ρ and hide more of the distance.
    rho = GAP_PACE / tile.depth * pace.rho(given.amplitude, ERROR_SHARE * given.gap_error)
    expected = given.gap_error + float(np.median(given.noise[0]))
    tol = settings.tol or TOLERANCE * (expected / tile.depth) ** 0.5
    most = settings.max_iter or MAX_ITER
    solution = minimise(objective, start, rho, most, ETA, tol, tile.glance)
    return solution._replace(fit=np.add(solution.fit, start.level, out=solution.fit))
