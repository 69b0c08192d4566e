"""The default model: Smooth Tucker in a learned spectrum, with penalties on blocks of G."""

from dataclasses import dataclass

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.solver import pace
from xsmooth.numerics.solver.admm import Objective, Solution, State, Term, minimise
from xsmooth.numerics.unfolding import UnfoldedTile

ERROR_SHARE, ETA = 0.3, 0.5  # the pace of ADMM; see `pace.rho`
TOLERANCE = 0.013  # of the expected error, beside which a smaller change does not show
MAX_ITER = 200


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """All that is learned from the data. Given these, the problem is convex."""

    basis: TensorBasis  # Φ, with the columns of G in order of wavenumber
    amplitude: Array  # d
    noise: tuple[Array, ...]  # factors of σ², the first by pixel and the others by scene
    ranks: Term  # λ for each block of G. A series has none
    volumes: Term  # μ and C for each block. With none, C is the identity
    volume_penalty: float  # μ
    gap_error: float  # the mean squared error that is expected in the gaps

    def __post_init__(self) -> None:
        for array in (self.amplitude, *self.noise):
            array.flags.writeable = False


def solve(tile: UnfoldedTile, given: Hyperparameters, start: State, settings: Settings) -> Solution:
    """Changes none of its inputs, so one set of hyperparameters serves any number of solves."""
    objective = Objective(
        tile.values,
        tile.weights,
        given.noise,
        given.basis,
        given.amplitude,
        volume=0.0 if given.volumes else given.volume_penalty,
        terms=[term for term in (given.ranks, given.volumes) if term],
        bounds=tile.bounds,
    )
    rho = pace.rho(given.amplitude, ERROR_SHARE * given.gap_error)
    tol = settings.tol or TOLERANCE * given.gap_error**0.5
    most = settings.max_iter or MAX_ITER
    return minimise(objective, start.copy(), rho, most, ETA, tol, tile.sample, in_turn=True)
