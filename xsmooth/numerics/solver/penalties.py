"""The penalties on G that need a copy of it.

Each has a proximal step: the Z that minimises penalty(Z) + (η/2) ‖Z − block‖², as a new array.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, fold, unfold
from xsmooth.numerics.bases.patches import Patches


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


class Covariance(NamedTuple):
    """Eigenvalues and eigenvectors, of one matrix or of a stack."""

    variances: Array
    vectors: Array

    def wiener(self, noise: float) -> Array:
        """The matrix C (C + noise)⁻¹."""
        return (self.vectors * _gain(self.variances, noise)) @ self.vectors.T


class Scale(NamedTuple):
    """The covariance of a coarse map: in each patch, that of the rows ⊗ that of its places."""

    patches: Patches
    rows: Covariance
    places: Covariance | None

    def filtered(self, corner: Array, noise: float) -> Array:
        """C (C + noise)⁻¹ times the patches' corner of G."""
        columns = corner.reshape(len(corner), -1)
        if self.places is None:
            return (self.rows.wiener(noise) @ columns).reshape(corner.shape)
        pieces = self.places.vectors.mT @ self.patches.cut(columns.T @ self.rows.vectors)
        pieces *= _gain(self.places.variances[..., None] * self.rows.variances, noise)
        pieces = self.places.vectors @ pieces
        return (self.rows.vectors @ self.patches.join(pieces).T).reshape(corner.shape)


class Volume(NamedTuple):
    """(μ/2) gᵀ C⁻¹ g for the cells g of a block, whose proximal step is a Wiener filter.

    Where scales share columns, their filters are averaged. The average is symmetric and lies
    between 0 and 1, so for a given η it is the proximal step of one convex quadratic.
    """

    weight: float
    sizes: tuple[int, ...]  # of the modes along the columns
    rows: Covariance  # for the columns that are in no scale
    scales: Sequence[Scale] = ()

    def prox(self, block: Array, eta: float) -> Array:
        noise, covers = self.weight / eta, np.zeros(self.sizes, block.dtype)
        folded = block.reshape(-1, *self.sizes)
        result = (self.rows.wiener(noise) @ block).reshape(folded.shape)
        for scale in self.scales:
            covers[scale.patches.corner] += 1
        result *= covers == 0
        for scale in self.scales:
            corner = scale.patches.corner
            share = covers[corner] ** -0.5
            result[corner] += share * scale.filtered(share * folded[corner], noise)
        return result.reshape(block.shape)


def _gain(variances: Array, noise: float) -> Array:
    return variances / (variances + noise)


def singular_values(matrix: Array) -> Array:
    return np.sqrt(scipy.linalg.eigvalsh(_gram(matrix), check_finite=False).clip(0))


def _gram(matrix: Array) -> Array:
    """Along the shorter side. Its eigenvalues are the squared singular values."""
    wide = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
    return wide @ wide.T


def eigenpairs(symmetric: Array) -> tuple[Array, Array]:
    """In the matrix's own precision, where numpy would take twice as long in float64."""
    return scipy.linalg.eigh(symmetric, driver="evd", check_finite=False)
