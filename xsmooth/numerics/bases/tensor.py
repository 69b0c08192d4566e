"""Φ₁ … Φₖ together: between the cells X and the coefficients W, both unfolded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.basis import Basis
from xsmooth.numerics.bases.waves import Waves


@dataclass(frozen=True, eq=False)
class TensorBasis:
    """The bases of all modes. `waves` take the place of the last ones, but for their frequency."""

    bases: Sequence[Basis]
    shape: tuple[int, ...]
    waves: Waves | None = None

    @property
    def sizes(self) -> tuple[int, ...]:
        """The shape of W: the number of functions along each mode."""
        return tuple(len(basis.frequency) for basis in self.bases)

    @property
    def wavenumbers(self) -> Array:
        """The length of the frequency vector of each column of W."""
        squares = np.ix_(
            *(np.square(basis.frequency, dtype=np.float32) for basis in self.bases[1:])
        )
        return np.sqrt(sum(squares, np.zeros(1, np.float32))).ravel()

    @property
    def separable(self) -> Sequence[Basis]:
        return self.bases[: -self.waves.count] if self.waves else self.bases

    def analyse(self, cells: Array) -> Array:
        """X ×₁ Φ₁ᵀ … ×ₖ Φₖᵀ. It may overwrite `cells`."""
        tensor = cells.reshape(self.shape)
        if self.waves:
            tensor = self.waves.analyse(tensor)
        for mode, basis in enumerate(self.separable):
            tensor = basis.analyse(tensor, mode)
        return tensor.reshape(len(tensor), -1)

    def synthesise(self, coefficients: Array) -> Array:
        """W ×₁ Φ₁ … ×ₖ Φₖ. It may overwrite `coefficients`."""
        tensor = coefficients.reshape(self.sizes)
        for mode, basis in enumerate(self.separable):
            tensor = basis.synthesise(tensor, mode)
        if self.waves:
            tensor = self.waves.synthesise(tensor)
        return tensor.reshape(len(tensor), -1)
