"""Learning the hyperparameters by a twin experiment, with no search.

The twin is drawn from the current model, given the data's gaps and fitted beside the data. The
spectrum, the noise and the levels' variance move until the two fits have the same energy in each
band, the same misfit and levels of the same size.
"""

import numpy as np

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.learning import covariance, haze, levels, noise, rank, spectrum, start
from xsmooth.numerics.learning.draw import Draw
from xsmooth.numerics.learning.uncertainty import TwinError
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.solver import pace
from xsmooth.numerics.solver.admm import Objective, State, minimise
from xsmooth.numerics.solver.learned import Hyperparameters
from xsmooth.numerics.unfolding import UnfoldedTile

INITIAL_PASSES = 2  # which compare only the starting guesses, at far less than a round's cost
ROUNDS = 5  # of learning; twice as many gain nothing
ITERATIONS = 4, 32  # in a round, at least and at most: both fits lag alike, and need not converge
SPARSE = 0.1  # of the cells. With fewer observed, each iteration does less, and a round takes more
STEP = 0.6  # of the way to equal energy, in logarithms
ERROR_SHARES = (0.6, 0.15)  # for `pace.rho`: wide gaps settle in the first round, detail later
VOLUME = 1.2  # μ beside a learned covariance, which explains a little of the noise too


def learn(
    whole: UnfoldedTile, settings: Settings, velocity: Array | None = None
) -> tuple[Hyperparameters, State, TwinError]:
    """Beside the hyperparameters: the data's fit so far, to start a solve from, and its error."""
    tile = haze.without_hazy_scenes(whole)
    guess = start.bridge_gaps(tile, tile.values.copy())
    basis = spectrum.learned_basis(tile, guess, velocity)
    amplitude, anomaly = spectrum.first_amplitude(tile, basis)
    bands, variance = spectrum.Bands(basis), noise.first_variance(tile, settings.noise)
    level_variance = levels.first_variance(tile, basis)
    model = Objective(
        tile.values, tile.weights, [variance], basis, amplitude, level_variance=level_variance
    )
    draw = Draw.of(tile, model, settings.seed)

    ours = basis.analyse(guess.copy())
    for _ in range(INITIAL_PASSES):
        amplitude *= bands.change(ours / amplitude, basis.analyse(draw.guess()[0]) / amplitude, 1)
    data, twin = State.at(guess, ours), draw.start()
    del guess, ours
    for error_share in np.geomspace(*ERROR_SHARES, ROUNDS):
        _fit_both(data, twin, draw, pace.rho(amplitude, error_share * draw.gap_error(twin)))
        amplitude *= bands.change(data.core, twin.core, STEP)
        misfits = noise.misfit(tile, data.dual), noise.misfit(tile, twin.dual)
        if settings.noise is None:
            variance[:] = noise.moved(tile, variance, *misfits, STEP)
        if level_variance is not None:
            change = levels.change(tile, data.level, twin.level, STEP)
            level_variance *= change
            twin.level *= change**0.5  # as its truth does

    factors, floor = [variance], 0.0
    if settings.noise is None:
        floor = spectrum.take_floor(amplitude) if basis.sizes == basis.shape else 0.0
        factors = noise.factors(tile, variance + floor, *misfits)
    gap_error, sampled, twin_core = draw.gap_error(twin), draw.error(twin, tile.sample), twin.core
    del twin, draw
    share = rank.share_of(basis, data.core, twin_core)
    usual = VOLUME * (1 - share) if min(amplitude.shape) > 1 else 1.0
    weight = usual if settings.volume_penalty is None else settings.volume_penalty
    learned = Hyperparameters(
        basis,
        amplitude,
        (*factors, haze.noise_factor(whole, factors[0], anomaly)),
        level_variance,
        rank.penalties(data.core, settings.rank_penalty, share),
        covariance.volumes(basis, data.core, twin_core, weight, tile.cover),
        weight,
        gap_error,
    )
    return learned, data, TwinError(tile, sampled, factors, floor)


def _fit_both(data: State, twin: State, draw: Draw, rho: float) -> None:
    tile, model = draw.tile, draw.model
    iterations = round(np.clip(ITERATIONS[0] * (SPARSE / tile.cover) ** 0.5, *ITERATIONS))
    minimise(model, data, rho, iterations)
    minimise(draw.objective(), twin, rho, iterations)
    twin.core -= draw.centre  # from the error of G to G itself. `twin.fit` stays an error
    for state in (data, twin):
        start.settle_empty_scenes(tile, model, state)
