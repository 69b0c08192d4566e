"""The spectrum d²: where it starts, and the bands in which it is moved."""

from dataclasses import replace
from math import prod

import numpy as np

from xsmooth.numerics.arrays import Array, mode_products, patches, random_sample
from xsmooth.numerics.bases.basis import Basis, basis_of
from xsmooth.numerics.bases.cycles import CyclicBasis, with_cycles
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.bases.waves import Waves
from xsmooth.numerics.learning import relations
from xsmooth.numerics.unfolding import UnfoldedTile

MOST_LABELS = 16  # with more labels than this, there is too little data to learn about each
BAND_PRIOR = 3.0  # coefficients added to a band's energy in both fits, which steadies a small band
SLOPE = 3  # of the first spectrum in space, as in two-dimensional turbulence
KNEE = 0.2  # the frequency below which the first spectrum levels off
AROUND = 13  # cells, over which the density of stations is taken
VISIT = 0.02  # of the fullest scene. A few stations show little of what happens between visits
CLEARLY_SHOWN = 0.75  # of the highest frequency that a revisit shows
FALLS = (-3, -1)  # the slopes of d, in logarithms, beyond that. −1 gives straight lines in time
MEDIAN_SQUARE = 0.5  # of a standard normal draw, roughly
REMNANT = 0.01  # of d², which stays when the floor is taken, so that no function is lost
FLAT = (0.4, 0.7)  # first decile over median, from where the floor counts as noise: partly, wholly


def learned_basis(tile: UnfoldedTile, velocity: Array | None) -> TensorBasis:
    """Each axis's basis, with cycles along time and principal components along a few labels."""
    bases = [basis_of(axis) for axis in tile.axes]
    bases[0] = with_cycles(bases[0], tile.axes[0])
    for mode, axis in enumerate(tile.axes):
        if axis.role == "label" and 1 < len(axis) <= MOST_LABELS:
            bases[mode] = replace(bases[mode], matrix=relations.components(tile, mode))
    if velocity is None:
        return TensorBasis(bases, tile.shape)
    bases[-len(velocity) :] = map(Waves.along_one_mode, tile.shape[-len(velocity) :])
    return TensorBasis(bases, tile.shape, Waves(np.outer(np.arange(len(tile.values)), velocity)))


def first_amplitude(tile: UnfoldedTile, basis: TensorBasis, share: float) -> tuple[Array, float]:
    """Power laws with the variances of the scene and pixel effects, and the variance they leave.

    The levels hold `share` of the pixel effects.
    """
    scene, pixel = tile.own_effects
    rest = tile.values - pixel
    rest -= scene[:, None]
    rest *= tile.seen
    anomaly = float(np.vdot(rest, rest)) / tile.count

    lead, (count, width) = basis.bases[0], tile.values.shape
    in_space = (_knee(tile) ** 2 + basis.wavenumbers**2) ** (-SLOPE / 2)
    in_space = (width * in_space / in_space.sum()).astype(np.float32)
    spectrum = np.tile(in_space * np.float32(anomaly + 1e-6), (len(lead.frequency), 1))
    spectrum[0] += (1 - share) * count * np.average(pixel**2, weights=tile.per_column) * in_space
    # The median ignores cycles and trends, since learning raises a band faster than it lowers one.
    slow = 1 / (lead.frequency + 1 / count)
    shown = np.count_nonzero(tile.per_row)  # as many functions as there are scenes
    level = np.median((lead.analyse(scene.copy(), 0) ** 2 / slow)[:shown]) / MEDIAN_SQUARE
    spectrum[:, 0] += width * level * slow
    return np.sqrt(spectrum, out=spectrum), anomaly


def _knee(tile: UnfoldedTile) -> float:
    """Lower on a map that is wanted between its stations, whose finest scales no data corrects."""
    observed = tile.per_column > 0
    density = tile.blurred(observed.astype(np.float32), AROUND, tile.space)
    return KNEE * float(density[observed].mean()) ** (tile.unseen_share / 2)


def follow_slope(tile: UnfoldedTile, lead: Basis, amplitude: Array) -> None:
    """Where scenes lie steps apart, carry the spectrum's slope on to the faster frequencies.

    They pass for slower ones in the data, so learning alone would make them as strong as those.
    """
    steps = np.diff(np.flatnonzero(tile.per_row > VISIT * tile.per_row.max()))
    revisit = np.quantile(steps, 0.25) if steps.size else 1
    cycles = np.ravel(lead.pairs if isinstance(lead, CyclicBasis) else ())
    rows = np.setdiff1d(np.flatnonzero(lead.frequency), cycles)
    if revisit < 2 or len(rows) < 2:
        return
    shown = np.count_nonzero(rows * revisit < CLEARLY_SHOWN * len(tile.values)) or 1
    lower, last, beyond = rows[shown // 2 - 1], rows[shown - 1], rows[shown:]
    slope = np.log(amplitude[last] / amplitude[lower]) / np.log(last / lower)
    slope = slope.clip(*FALLS) if shown > 1 else np.mean(FALLS)
    amplitude[beyond] = amplitude[last] * (beyond[:, None] / last) ** slope


def take_floor(amplitude: Array) -> float:
    """Take out the white part of the spectrum, which is noise, and return its variance.

    No fit can tell the two apart, so this changes only how closely observations are followed.
    """
    decile, median = np.quantile(random_sample(amplitude), (0.1, 0.5)) ** 2
    floor = float(median * np.interp(decile / median, FLAT, (0, 1)))
    if floor:
        for patch in patches(amplitude.shape):
            squares = amplitude[patch] ** 2
            amplitude[patch] = np.sqrt(np.maximum(squares - floor, REMNANT * squares))
    return floor


class Bands:
    """The overlapping groups of coefficients whose amplitudes move together."""

    def __init__(self, basis: TensorBasis) -> None:
        self._shape, self._bands = basis.sizes, list(map(_bands, basis.bases))
        for mode in range(len(basis.separable), len(basis.bases)):
            self._bands[mode] = _signed(self._bands[mode])
        self._sizes = prod(np.ix_(*(band.sum(axis=0) for band in self._bands)))

    def change(self, data: Array, twin: Array, step: float) -> Array:
        """The factors of d that go a step of the way to equal energy in these two cores."""
        ours, theirs = self._energy(data), self._energy(twin)
        prior = BAND_PRIOR * theirs / self._sizes + 1e-20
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


def _signed(bands: Array) -> Array:
    """Each band but the constant's, split into its positive and its negative frequencies."""
    positive = (2 * np.arange(len(bands)) < len(bands))[:, None]
    weights = np.hstack([bands * positive, bands * ~positive])
    return weights[:, weights.any(axis=0)]
