"""The spectrum d²: where it starts, and the bands in which it is moved."""

from math import prod

import numpy as np

from xsmooth.numerics.arrays import Array, mode_products, patches
from xsmooth.numerics.bases.basis import Basis, basis_of
from xsmooth.numerics.bases.cycles import CyclicBasis, with_cycles
from xsmooth.numerics.bases.tensor import Transform
from xsmooth.numerics.learning import relations
from xsmooth.numerics.unfolding import Table

MOST_LABELS = 16  # with more labels than this, there is too little data to learn about each
BAND_PRIOR = 3.0  # coefficients' worth of belief that a band is right as it is
LAG = 0.75  # how far a band's low energy is put down to lag, and not to a lack of data
SLOPE = 3  # of the first spectrum in space, as in two-dimensional turbulence
MEDIAN_SQUARE = 0.5  # of a standard normal draw, roughly
REMNANT = 0.01  # of d², which stays when the floor is taken, so that no function is lost
KNEE = 0.2  # the frequency below which the first spectrum levels off; learning forgets it
SAMPLE = 20_000  # coefficients, which stand for all in a quantile
LOOSEST = 80.0  # times the variance: a smaller ρ lets the fit swing
FLAT = (0.4, 0.7)  # a first decile this near the median makes the spectrum a floor: partly, wholly


def learned_transform(table: Table, guess: Array) -> Transform:
    """Each axis's basis, with cycles along time and principal components along a few labels."""
    bases = [basis_of(axis) for axis in table.axes]
    bases[0] = with_cycles(bases[0], table.axes[0])
    for mode, axis in enumerate(table.axes):
        if axis.role == "label" and 1 < len(axis) <= MOST_LABELS:
            bases[mode] = Basis(
                "identity", bases[mode].frequency, relations.components(table, guess, mode)
            )
    return Transform(bases, table.shape)


def first_amplitude(table: Table, transform: Transform) -> tuple[Array, float]:
    """Power laws with the variances of the two-way table, and the variance that it leaves."""
    scene, pixel = table.effects(table.data)
    rest = table.data - pixel
    rest -= scene[:, None]
    rest *= table.seen
    anomaly = float(np.vdot(rest, rest)) / table.per_row.sum()

    lead, (count, width) = transform.bases[0], table.data.shape
    in_space = (KNEE**2 + transform.wavenumbers**2) ** (-SLOPE / 2)
    in_space = (width * in_space / in_space.sum()).astype(np.float32)
    spectrum = np.tile(in_space * np.float32(anomaly + 1e-6), (len(lead.frequency), 1))
    spectrum[0] += count * np.average(pixel**2, weights=table.per_column) * in_space
    # The median passes cycles and trends by: learning raises a band faster than it lowers one.
    slow = 1 / (lead.frequency + 1 / count)
    spectrum[:, 0] += width / MEDIAN_SQUARE * np.median(lead.analyse(scene, 0) ** 2 / slow) * slow
    return np.sqrt(spectrum, out=spectrum), anomaly


def rho(amplitude: Array, variance: float) -> float:
    """The ρ that is quickest for errors of this variance.

    ADMM settles a function fastest where ρd² is near 1. An error is made of the weakest functions,
    so this takes the d² below which the spectrum holds that variance.
    """
    squares = np.sort(_sample(amplitude)) ** 2
    level = np.interp(variance * len(squares), squares.cumsum(dtype=float), squares)
    return 1 / float(min(level, LOOSEST * variance))


def take_floor(amplitude: Array) -> float:
    """Take out the white part of the spectrum, which is noise, and return its variance.

    No fit can tell the two apart, so this changes only how closely observations are followed.
    """
    decile, median = np.quantile(_sample(amplitude), (0.1, 0.5)) ** 2
    floor = float(median * np.interp(decile / median, FLAT, (0, 1)))
    if floor:
        for patch in patches(amplitude.shape):
            squares = amplitude[patch] ** 2
            amplitude[patch] = np.sqrt(np.maximum(squares - floor, REMNANT * squares))
    return floor


class Bands:
    """The overlapping groups of coefficients whose amplitudes move together."""

    def __init__(self, transform: Transform) -> None:
        self._shape, self._bands = transform.ranks, [_bands(basis) for basis in transform.bases]
        self._sizes = prod(np.ix_(*(band.sum(axis=0) for band in self._bands)))

    def change(self, data: Array, twin: Array, step: float) -> Array:
        """The factors of d that go a step of the way to equal energy in these two cores."""
        ours, theirs = self._energy(data), self._energy(twin)
        prior = BAND_PRIOR * (theirs / self._sizes) ** LAG + 1e-20
        logarithms = step / 2 * np.log((ours + prior) / (theirs + prior))
        factors = mode_products(logarithms, self._bands).reshape(data.shape)
        return np.exp(factors, out=factors)

    def _energy(self, core: Array) -> Array:
        squares = np.square(core).reshape(self._shape)
        return mode_products(squares, (band.T for band in self._bands))


def _bands(basis: Basis) -> Array:
    """Overlapping triangular bands, an octave wide. The constant and each cycle have their own."""
    size = len(basis.frequency)
    if basis.family == "identity" or size == 1:
        return np.eye(size, dtype=np.float32) if size <= MOST_LABELS else np.ones((size, 1), "f4")
    octave = np.r_[0, 2 + np.log2((basis.frequency[1:] / basis.frequency[1] + 0.5) / 1.5)]
    weights = (1 - abs(octave[:, None] - np.arange(np.ceil(octave.max()) + 1))).clip(0)
    for pair in basis.pairs if isinstance(basis, CyclicBasis) else ():
        own = np.isin(np.arange(size), pair)[:, None]
        weights = np.hstack([weights * ~own, own])
    return weights[:, weights.any(axis=0)].astype(np.float32)


def _sample(amplitude: Array) -> Array:
    if amplitude.size <= SAMPLE:
        return amplitude.ravel()
    return amplitude.take(np.random.default_rng(0).integers(amplitude.size, size=SAMPLE))
