"""The penalties on G that need a copy of it. Each gives ADMM its proximal step."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, fold, unfold


class Penalty(Protocol):
    def prox(self, block: Array, eta: float) -> Array:
        """The Z that minimises penalty(Z) + (η/2) ‖Z − block‖², as a new array."""


@dataclass(eq=False)
class Rank:
    """λ ‖G₍ₖ₎‖_*, for a block that is an unfolded tensor of this shape."""

    weight: float
    shape: tuple[int, ...]
    mode: int = 0
    rank: int = field(default=0, init=False)  # after the latest step

    @staticmethod
    def balanced_weight(matrix: Array) -> float:
        """The λ at which the penalty pulls on this matrix as hard as (1/2) ‖·‖² would."""
        squares = scipy.linalg.eigvalsh(_gram(matrix), check_finite=False).clip(0)
        return float(squares.sum() / (np.sqrt(squares).sum() + 1e-30))

    def prox(self, block: Array, eta: float) -> Array:
        """Lower the singular values by λ/η, and drop those below it."""
        matrix = unfold(block.reshape(self.shape), self.mode)
        squares, vectors = eigenpairs(_gram(matrix))
        values = np.sqrt(squares.clip(0))
        kept = values > self.weight / eta
        self.rank, values, vectors = int(kept.sum()), values[kept], vectors[:, kept]
        vectors *= np.sqrt(1 - self.weight / eta / values)
        shrink = vectors @ vectors.T
        shrunk = shrink @ matrix if len(shrink) == len(matrix) else matrix @ shrink
        return fold(shrunk, self.mode, self.shape).reshape(block.shape)


@dataclass(eq=False)
class Volume:
    """(1/2) tr(Gᵀ P G), where P has these eigenvectors and eigenvalues."""

    vectors: Array
    precision: Array
    _filters: dict[float, Array] = field(default_factory=dict, init=False)

    def prox(self, block: Array, eta: float) -> Array:
        if eta not in self._filters:
            self._filters[eta] = (self.vectors * (eta / (eta + self.precision))) @ self.vectors.T
        return self._filters[eta] @ block


def _gram(matrix: Array) -> Array:
    """Along the shorter side. Its eigenvalues are the squared singular values."""
    wide = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
    return wide @ wide.T


def eigenpairs(symmetric: Array) -> tuple[Array, Array]:
    """In the matrix's own precision, where numpy would take twice as long in float64."""
    return scipy.linalg.eigh(symmetric, driver="evd", check_finite=False)
