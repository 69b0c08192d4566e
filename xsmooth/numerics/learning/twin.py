"""Tuning with no search.

A twin is drawn from the current spectrum, given the data's gaps and fitted beside the data. The
spectrum and the noise move until the two fits have the same energy in each band and the same
misfit. The twin is held as its error, fit minus truth, so a new spectrum needs no new draw.
"""

from dataclasses import dataclass, replace

import numpy as np

from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.bases.tensor import Transform
from xsmooth.numerics.learning import noise, spectrum, start
from xsmooth.numerics.solver.admm import Objective, State, minimise
from xsmooth.numerics.unfolding import FAINT, Table

GLANCES = 2  # comparisons of the starts, which are crude fits too and cost far less than a round
ROUNDS = 5  # of learning; twice as many gain under 1%
ITERATIONS = 4  # in a round: both fits lag alike, so neither needs to converge
STEP = 0.6  # of the way to equal energy, in logarithms
FOCUS = (0.6, 0.15)  # see `spectrum.rho`: wide gaps settle in the first round, detail in the last
WORST = 4.0  # a squared error beyond the data's own variance, past which tuning would run away


@dataclass(frozen=True, eq=False)
class Lesson:
    """What was learned, and the data's fit so far."""

    transform: Transform
    amplitude: Array
    noise: list[Array]  # factors of σ²
    floor: float  # the part of σ² that the twin still has as signal
    anomaly: float  # the variance that scene and pixel effects leave
    gap_error: float  # the twin's mean squared error
    state: State


@dataclass(frozen=True, eq=False)
class _Draw:
    """The twin's random numbers, which stay as the spectrum and the noise move."""

    table: Table
    centre: Array  # minus the true G
    signs: Array

    def noise(self, prior: Objective) -> Array:
        values = self.signs * np.sqrt(prior.noise[0])
        return ratio(values, np.sqrt(self.table.weights)) if self.table.weighted else values

    def start(self, prior: Objective) -> tuple[Array, Array]:
        """The twin with its gaps bridged as the data's are, and its truth."""
        truth = prior.transform.synthesise(-prior.amplitude * self.centre)
        guess = truth + self.noise(prior)
        start.bridge_gaps(self.table, guess)
        return guess, truth


def learn(table: Table, sigma: float | None, rng: np.random.Generator) -> tuple[Lesson, State]:
    """Also returns the twin's error and G. `sigma` is the noise in the data's units, if known."""
    guess = table.data.copy()
    start.bridge_gaps(table, guess)
    transform = spectrum.learned_transform(table, guess)
    amplitude, anomaly = spectrum.first_amplitude(table, transform)
    bands, variance = spectrum.Bands(transform), noise.first_variance(table, sigma)
    draw = _Draw(table, _signs(rng, amplitude.shape), _signs(rng, guess.shape))

    def objective() -> Objective:
        return Objective(table.data, table.weights, [variance], transform, amplitude)

    def core_of(cells: Array) -> Array:
        return transform.analyse(cells) / amplitude

    for _ in range(GLANCES):
        amplitude *= bands.change(core_of(guess.copy()), core_of(draw.start(objective())[0]), 1)
    data, twin = _at(guess, amplitude), _at(np.subtract(*draw.start(objective())), amplitude)
    del guess
    for focus in np.geomspace(*FOCUS, ROUNDS):
        rho = spectrum.rho(amplitude, focus * _gap_error(table, twin.fit))
        _fit_both(objective(), data, twin, draw, rho)
        amplitude *= bands.change(data.core, twin.core, STEP)
        misfits = noise.misfit(table, data.dual), noise.misfit(table, twin.dual)
        if sigma is None:
            variance = noise.moved(table, variance, *misfits, STEP)
    factors, floor = [variance], 0.0
    if sigma is None:
        floor = spectrum.take_floor(amplitude) if transform.ranks == transform.shape else 0.0
        factors = noise.factors(table, variance + floor, *misfits)
    gap_error = _gap_error(table, twin.fit)
    return Lesson(transform, amplitude, factors, floor, anomaly, gap_error, data), twin


def _at(fit: Array, amplitude: Array) -> State:
    return State(fit, np.zeros_like(fit), np.empty_like(amplitude))


def _fit_both(objective: Objective, data: State, twin: State, draw: _Draw, rho: float) -> None:
    minimise(objective, data, rho, ITERATIONS)
    simulated = replace(objective, data=draw.noise(objective), centre=draw.centre)
    minimise(simulated, twin, rho, ITERATIONS)
    twin.core -= draw.centre
    for state in (data, twin):
        start.settle_empty_scenes(draw.table, objective, state)


def _signs(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """±1 has the variance of a normal draw, and energies that scatter less."""
    return 2 * rng.integers(2, size=shape, dtype=bool).view(np.int8) - 1


def _gap_error(table: Table, error: Array) -> float:
    """Over the gaps, and faintly over the observations, for want of gaps."""
    weights = np.where(table.seen.take(table.sample), FAINT, 1)
    mean = np.average(error.take(table.sample) ** 2, weights=weights)
    return float(np.clip(mean, 1e-10, WORST))
