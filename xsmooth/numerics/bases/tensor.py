"""Φ₁ … Φₖ together: between the cells X and the coefficients W, both unfolded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xsmooth.numerics.arrays import Array, runs
from xsmooth.numerics.bases.basis import Basis


@dataclass(frozen=True, eq=False)
class TensorBasis:
    """The bases of all modes. With an `order`, the columns of W come in that order."""

    bases: Sequence[Basis]
    shape: tuple[int, ...]
    order: Array | None = None

    @property
    def sizes(self) -> tuple[int, ...]:
        """The shape of W: the number of functions along each mode."""
        return tuple(len(basis.frequency) for basis in self.bases)

    @cached_property
    def wavenumbers(self) -> Array:
        """The length of the frequency vector of each column of W, before any `order`."""
        squares = np.ix_(*(basis.frequency**2 for basis in self.bases[1:]))
        return np.sqrt(sum(squares, np.zeros(1))).ravel()

    def analyse(self, cells: Array) -> Array:
        """X ×₁ Φ₁ᵀ … ×ₖ Φₖᵀ. It may overwrite `cells`."""
        tensor = cells.reshape(self.shape)
        for mode, basis in enumerate(self.bases):
            tensor = basis.analyse(tensor, mode)
        return reorder_in_place(tensor.reshape(len(tensor), -1), self.order)

    def synthesise(self, coefficients: Array) -> Array:
        """W ×₁ Φ₁ … ×ₖ Φₖ. It may overwrite `coefficients`."""
        tensor = reorder_in_place(coefficients, self.inverse_order).reshape(self.sizes)
        for mode, basis in enumerate(self.bases):
            tensor = basis.synthesise(tensor, mode)
        return tensor.reshape(len(tensor), -1)

    @cached_property
    def inverse_order(self) -> Array | None:
        return None if self.order is None else np.argsort(self.order)


def reorder_in_place(matrix: Array, order: Array | None) -> Array:
    """Permute the columns."""
    if order is not None:
        for rows in runs(*matrix.shape):
            matrix[rows] = matrix[rows].take(order, axis=1, mode="clip")
    return matrix
