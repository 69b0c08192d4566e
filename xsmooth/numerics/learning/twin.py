"""Learning the hyperparameters by a twin experiment, with no search.

The twin is drawn from the current model, given the data's gaps and fitted beside the data. The
spectrum, the noise and the levels' variance move until the two fits have the same energy in each
band, the same misfit and levels of the same size.
"""

import numpy as np

from xsmooth.numerics import gaps
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.learning import covariance, haze, levels, noise, rank, spectrum, start
from xsmooth.numerics.learning.draw import Draw
from xsmooth.numerics.learning.uncertainty import TwinError
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.solver import pace
from xsmooth.numerics.solver.admm import Objective, State, Term, minimise
from xsmooth.numerics.solver.learned import Hyperparameters
from xsmooth.numerics.unfolding import UnfoldedTile

INITIAL_PASSES = 2  # which compare only the starting guesses, at far less than a round's cost
ROUNDS = 5  # of learning; twice as many gain nothing
INLAND_ROUNDS = 2  # the first of those, which go at the pace of the first of `gaps.stages`
ITERATIONS = 4, 32  # in a round, at least and at most: both fits lag alike, and need not converge
SPARSE = 0.1  # of the cells. With fewer observed, each iteration does less, and a round takes more
STEP = 0.6  # of the way to equal energy, in logarithms
ERROR_SHARES = (0.6, 0.15)  # for `pace.rho`: wide gaps settle in the first round, detail later
VOLUME = 1.2  # μ beside a learned covariance, which explains a little of the noise too


def learn(
    whole: UnfoldedTile, settings: Settings, velocity: Array | None = None
) -> tuple[Hyperparameters, State, TwinError]:
    """Beside the hyperparameters: the data's fit so far, to start a solve from, and its error."""
    hazy = haze.haziness(whole)
    tile = haze.without_scenes(whole, hazy == 1)
    stages, basis = gaps.stages(whole), spectrum.learned_basis(tile, velocity)
    level_share = levels.first_share(tile, basis)
    level_variance = levels.first_variance(tile, level_share)
    amplitude, anomaly = spectrum.first_amplitude(tile, basis, level_share)
    bands, variance = spectrum.Bands(basis), noise.first_variance(tile, settings.noise)
    model = Objective(
        tile.values, tile.weights, [variance], basis, amplitude, level_variance=level_variance
    )
    draw = Draw.of(tile, model, level_share, settings.seed)

    def move_spectrum(ours: Array, theirs: Array, step: float) -> None:
        np.multiply(amplitude, bands.change(ours, theirs, step), out=amplitude)
        spectrum.follow_slope(tile, basis.bases[0], amplitude)

    guess, level = start.first_guess(tile, tile.values.copy(), level_share)
    ours = basis.analyse(guess.copy())
    for _ in range(INITIAL_PASSES):
        move_spectrum(ours / amplitude, basis.analyse(draw.guess()[0]) / amplitude, 1)
    data, twin = State.at(guess, ours, level), draw.start()
    del guess, ours
    for done, error_share in enumerate(np.geomspace(*ERROR_SHARES, ROUNDS)):
        error = draw.gap_error(twin, stages[0 if done < INLAND_ROUNDS else -1])
        _fit_both(data, twin, draw, pace.rho(amplitude, error_share * error))
        move_spectrum(data.core, twin.core, STEP)
        if settings.noise is None:
            variance[:] = noise.moved(tile, variance, data.dual, twin.dual, STEP)
        if level_variance is not None:
            change = levels.change(tile, data.level, twin.level, STEP)
            level_variance *= change
            twin.level *= change**0.5  # as its truth does

    gap_errors = tuple(draw.gap_error(twin, cells) for cells in stages)
    sampled = draw.error(twin, tile.sample)
    del draw, twin.fit
    penalties = _penalties(basis, data.core, twin.core, tile.cover, settings)
    del twin.core
    factors, floor = [variance], 0.0
    if settings.noise is None:
        floor = spectrum.take_floor(amplitude) if basis.sizes == basis.shape else 0.0
        factors = noise.factors(tile, variance + floor, data.dual, twin.dual)
    factors.append(haze.noise_factor(whole, hazy, factors[0], anomaly))
    learned = Hyperparameters(
        basis, amplitude, tuple(factors), level_variance, *penalties, gap_errors
    )
    return learned, data, TwinError(tile, sampled, factors[:-1], floor)


def _penalties(
    basis: TensorBasis, data: Array, twin: Array, cover: float, settings: Settings
) -> tuple[Term, Term, float]:
    """The rank and volume penalties, and μ, from G of the data and the twin."""
    given = settings.volume_penalty
    if min(data.shape) == 1:  # a single map or series has no rank, and no rows to compare
        return (), (), 1.0 if given is None else given
    share = rank.share_of(basis, data, twin)
    weight = VOLUME * (1 - share) if given is None else given
    ranks = rank.penalties(data, settings.rank_penalty, share)
    return ranks, covariance.volumes(basis, data, twin, weight, cover), weight


def _fit_both(data: State, twin: State, draw: Draw, rho: float) -> None:
    tile, model = draw.tile, draw.model
    iterations = round(np.clip(ITERATIONS[0] * (SPARSE / tile.cover) ** 0.5, *ITERATIONS))
    del data.core  # which is stale, to make room for the twin's observations
    minimise(draw.objective(), twin, rho, iterations)
    data.core = np.empty_like(twin.core)
    minimise(model, data, rho, iterations)
    twin.core -= draw.centre  # from the error of G to G itself. `twin.fit` stays an error
    for state in (data, twin):
        start.settle_empty_scenes(tile, model, state)
