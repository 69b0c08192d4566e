"""Learning the hyperparameters by a twin experiment, with no search.

The twin is a random field that is drawn from the current spectrum, given the data's gaps and
fitted beside the data. The spectrum and the noise move until the two fits have the same energy in
each band and the same misfit. The twin's state holds its error, fit minus truth, so a new spectrum
needs no new draw.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.bases.tensor import reorder_in_place
from xsmooth.numerics.learning import blocks, haze, noise, spectrum, start
from xsmooth.numerics.learning.uncertainty import TwinError
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.solver import pace
from xsmooth.numerics.solver.admm import Objective, State, minimise
from xsmooth.numerics.solver.learned import Hyperparameters
from xsmooth.numerics.unfolding import LEAST_WEIGHT, UnfoldedTile

INITIAL_PASSES = 2  # which compare only the starting guesses, at far less than a round's cost
ROUNDS = 5  # of learning; twice as many gain under 1%
ITERATIONS = 4  # in a round: both fits lag alike, so neither needs to converge
STEP = 0.6  # of the way to equal energy, in logarithms
ERROR_SHARES = (0.6, 0.15)  # for `pace.rho`: wide gaps settle in the first round, detail later
LARGEST_ERROR = 4.0  # mean square, in standardised units. Spikes give more, and too small a ρ


class _Draw(NamedTuple):
    """The twin's random numbers, which stay as the spectrum and the noise move."""

    tile: UnfoldedTile
    centre: Array  # minus the true G
    signs: Array  # of the noise

    def noise(self, prior: Objective) -> Array:
        values = self.signs * np.sqrt(prior.noise[0])
        return ratio(values, np.sqrt(self.tile.weights)) if self.tile.weighted else values

    def guess(self, prior: Objective) -> tuple[Array, Array]:
        """The twin with its gaps bridged as the data's are, and its truth."""
        truth = prior.basis.synthesise(-prior.amplitude * self.centre)
        return start.bridge_gaps(self.tile, truth + self.noise(prior)), truth


def learn(whole: UnfoldedTile, settings: Settings) -> tuple[Hyperparameters, State, TwinError]:
    """Beside the hyperparameters: the data's fit so far, to start a solve from, and its error."""
    tile, rng = haze.without_hazy_scenes(whole), np.random.default_rng(settings.seed)
    guess = start.bridge_gaps(tile, tile.values.copy())
    basis = spectrum.learned_basis(tile, guess)
    amplitude, anomaly = spectrum.first_amplitude(tile, basis)
    bands, variance = spectrum.Bands(basis), noise.first_variance(tile, settings.noise)
    draw = _Draw(tile, _signs(rng, amplitude.shape), _signs(rng, guess.shape))
    prior = Objective(tile.values, tile.weights, [variance], basis, amplitude)  # both move in place

    def core_of(cells: Array) -> Array:
        return basis.analyse(cells) / amplitude

    for _ in range(INITIAL_PASSES):
        amplitude *= bands.change(core_of(guess.copy()), core_of(draw.guess(prior)[0]), step=1)
    data = _at(guess, amplitude)
    twin = _at(np.subtract(*draw.guess(prior)), amplitude)  # its `fit` is fit minus truth
    del guess
    for share in np.geomspace(*ERROR_SHARES, ROUNDS):
        _fit_both(prior, data, twin, draw, pace.rho(amplitude, share * _gap_error(tile, twin.fit)))
        amplitude *= bands.change(data.core, twin.core, STEP)
        misfits = noise.misfit(tile, data.dual), noise.misfit(tile, twin.dual)
        if settings.noise is None:
            variance[:] = noise.moved(tile, variance, *misfits, STEP)

    factors, floor = [variance], 0.0
    if settings.noise is None:
        floor = spectrum.take_floor(amplitude) if basis.sizes == basis.shape else 0.0
        factors = noise.factors(tile, variance + floor, *misfits)
    order = np.argsort(basis.wavenumbers, kind="stable")
    for matrix in (amplitude, data.core, twin.core):
        reorder_in_place(matrix, order)
    learned = Hyperparameters(
        replace(basis, order=order),
        amplitude,
        (*factors, haze.noise_factor(whole, factors[0], anomaly)),
        *blocks.penalties(data.core, twin.core, settings),
        _gap_error(tile, twin.fit),
    )
    return learned, data, TwinError(tile, twin.fit.take(tile.sample), factors, floor)


def _at(fit: Array, amplitude: Array) -> State:
    return State(fit, np.zeros_like(fit), np.empty_like(amplitude))


def _fit_both(prior: Objective, data: State, twin: State, draw: _Draw, rho: float) -> None:
    minimise(prior, data, rho, ITERATIONS)
    minimise(replace(prior, data=draw.noise(prior), centre=draw.centre), twin, rho, ITERATIONS)
    twin.core -= draw.centre  # from the error of G to G itself. `twin.fit` stays an error
    for state in (data, twin):
        start.settle_empty_scenes(draw.tile, prior, state)


def _signs(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """±1 has the variance of a normal draw, and energies that scatter less."""
    return 2 * rng.integers(2, size=shape, dtype=bool).view(np.int8) - 1


def _gap_error(tile: UnfoldedTile, error: Array) -> float:
    """The mean square over the gaps. Observations count a little, in case there are no gaps."""
    weights = np.where(tile.seen.take(tile.sample), LEAST_WEIGHT, 1)
    mean = np.average(error.take(tile.sample) ** 2, weights=weights)
    return float(np.clip(mean, 1e-10, LARGEST_ERROR))
