"""The penalties on G that need a copy of it.

Each has a proximal step: the Z that minimises penalty(Z) + (η/2) ‖Z − block‖², as a new array.
"""

from typing import NamedTuple

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, fold, unfold


class Rank(NamedTuple):
    """λ ‖G₍ₖ₎‖_*, for a block that is an unfolded tensor of this shape."""

    weight: float
    shape: tuple[int, ...]
    mode: int = 0

    def prox(self, block: Array, eta: float) -> Array:
        """Lower the singular values by λ/η, and drop those below it."""
        matrix = unfold(block.reshape(self.shape), self.mode)
        squares, vectors = eigenpairs(_gram(matrix))
        values = np.sqrt(squares.clip(0))
        kept = values > self.weight / eta
        vectors = vectors[:, kept] * np.sqrt(1 - self.weight / eta / values[kept])
        shrink = vectors @ vectors.T
        shrunk = shrink @ matrix if len(shrink) == len(matrix) else matrix @ shrink
        return fold(shrunk, self.mode, self.shape).reshape(block.shape)


class Volume(NamedTuple):
    """(μ/2) tr(Gᵀ C⁻¹ G), where C has these eigenvalues and eigenvectors."""

    weight: float
    variances: Array
    vectors: Array

    def prox(self, block: Array, eta: float) -> Array:
        gain = eta * self.variances / (eta * self.variances + self.weight)
        return (self.vectors * gain) @ self.vectors.T @ block


def singular_values(matrix: Array) -> Array:
    return np.sqrt(scipy.linalg.eigvalsh(_gram(matrix), check_finite=False).clip(0))


def _gram(matrix: Array) -> Array:
    """Along the shorter side. Its eigenvalues are the squared singular values."""
    wide = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
    return wide @ wide.T


def eigenpairs(symmetric: Array) -> tuple[Array, Array]:
    """In the matrix's own precision, where numpy would take twice as long in float64."""
    return scipy.linalg.eigh(symmetric, driver="evd", check_finite=False)
