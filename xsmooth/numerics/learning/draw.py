"""The twin: a random field that is drawn from the model, and given the data's gaps."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.learning.start import first_guess
from xsmooth.numerics.solver.admm import Objective, State
from xsmooth.numerics.unfolding import UnfoldedTile

LARGEST_ERROR = 4.0  # mean square, in standardised units. Spikes give more, and too small a ρ


class Draw(NamedTuple):
    """Its random numbers, which stay as the model moves.

    The twin's state holds the error of X, fit minus truth, so a new spectrum needs no new draw.
    """

    tile: UnfoldedTile
    model: Objective  # the data's, whose amplitude and variances move in place
    level_share: float  # of the pixel effects, in the first guess
    centre: Array  # minus the true G
    noise_signs: Array
    level_signs: Array

    @classmethod
    def of(cls, tile: UnfoldedTile, model: Objective, share: float, seed: tuple[int, ...]) -> Self:
        """±1 has the variance of a normal draw, and energies that scatter less."""
        rng, cells = np.random.default_rng(seed), tile.values.shape
        shapes = model.amplitude.shape, cells, cells[1]
        bits = (rng.integers(2, size=shape, dtype=bool).view(np.int8) for shape in shapes)
        return cls(tile, model, share, *(2 * each - 1 for each in bits))

    def objective(self) -> Objective:
        """Whose optimum is the error of the twin's fit."""
        return replace(self.model, data=self._beside_x(), centre=self.centre)

    def guess(self) -> tuple[Array, Array | None, Array]:
        """X and the levels, guessed as the data's are; and the true X."""
        truth = self.model.basis.synthesise(-self.model.amplitude * self.centre)
        values = self._beside_x()
        values += truth
        return *first_guess(self.tile, values, self.level_share), truth

    def start(self) -> State:
        guess, level, truth = self.guess()
        guess -= truth
        del truth
        return State.at(guess, np.empty_like(self.model.amplitude), level)

    def error(self, twin: State, cells: Array) -> Array:
        return twin.at_cells(cells) - self._levels()[cells % len(twin.level)]

    def gap_error(self, twin: State, cells: Array) -> float:
        """The mean square in the gaps. The levels of pixels that are never seen set no pace."""
        known = self.tile.per_column[cells % len(twin.level)] > 0
        errors = np.where(known, self.error(twin, cells), twin.fit.take(cells))
        return float(np.clip(np.mean(errors**2), 1e-10, LARGEST_ERROR))

    def _levels(self) -> Array:
        variance = self.model.level_variance
        if variance is None:
            return np.broadcast_to(np.float32(0), self.level_signs.shape)
        return self.level_signs * np.sqrt(variance)

    def _beside_x(self) -> Array:
        """The noise and the levels."""
        values = self.noise_signs * np.sqrt(self.model.noise[0])
        values = ratio(values, np.sqrt(self.tile.weights)) if self.tile.weighted else values
        values += self._levels()
        return values
