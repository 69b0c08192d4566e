"""The larger scales of a map as a coarse map of their own, cut into patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, prod
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xsmooth.numerics.arrays import Array, mode_product, with_fixed_signs
from xsmooth.numerics.bases.basis import Basis

PATCH_CELLS = 64  # of the coarse map. Larger patches gain nothing
SHORTEST, LONGEST = 32, 512  # an axis counts as this long at least, and at most


@dataclass(frozen=True, eq=False)
class Patches:
    """An orthonormal change of basis, from the smoothest columns of G to places in patches."""

    rotations: tuple[Array, ...]  # along each mode, from its first functions to places
    places: Array  # a row for each patch, with −1 beyond the map

    @classmethod
    def of(cls, bases: Sequence[Basis], share: float, offset: float) -> Self:
        """For a share of the functions along each mode, with borders at an offset, in patches."""
        rotations = tuple(_localiser(basis, share) for basis in bases)
        return cls(rotations, _tiling(tuple(map(len, rotations)), offset))

    @property
    def corner(self) -> tuple[Any, ...]:
        """The part of the folded G that the patches hold."""
        return ..., *(slice(len(rotation)) for rotation in self.rotations)

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self.places, axis=None)[np.count_nonzero(self.places < 0) :]

    def cut(self, coefficients: Array) -> Array:
        """From a row for each function to a matrix for each patch, with a row for each place."""
        pieces = _rotated(coefficients, self.rotations).take(self.places, axis=0)
        pieces[self.places < 0] = 0
        return pieces

    def join(self, pieces: Array) -> Array:
        """Undo `cut`."""
        by_place = pieces.reshape(self.places.size, -1).take(self._order, axis=0)
        return _rotated(by_place, tuple(rotation.T for rotation in self.rotations))


def _rotated(matrix: Array, rotations: tuple[Array, ...]) -> Array:
    tensor = matrix.reshape(*map(len, rotations), -1)
    for mode, rotation in enumerate(rotations):
        if len(rotation) > 1:
            tensor = mode_product(tensor, rotation, mode)
    return tensor.reshape(matrix.shape)


def _localiser(basis: Basis, share: float) -> Array:
    """The eigenvectors of position among the first functions, each of which lies at one place."""
    size = len(basis.frequency)
    if basis.family == "identity":
        return np.eye(min(size, LONGEST), dtype=np.float32)
    count = min(size, ceil(share * np.clip(size, SHORTEST, LONGEST)))
    pulses = np.eye(size, count, dtype=np.float32)
    values = basis.synthesise(pulses, 0).astype(float)
    vectors = np.linalg.eigh(values.T * np.arange(len(values)) @ values)[1]
    return with_fixed_signs(vectors).T.astype(np.float32)


def _tiling(shape: tuple[int, ...], offset: float) -> Array:
    """Patches that are as nearly square as the shape allows."""
    sides = [1] * len(shape)
    for done, mode in enumerate(np.argsort(shape, kind="stable")):
        side = (PATCH_CELLS / prod(sides)) ** (1 / (len(shape) - done))
        sides[mode] = min(shape[mode], round(side))
    before = [int(offset * side) * (side < n) for side, n in zip(sides, shape, strict=True)]
    widths = [(b, -(b + n) % side) for b, n, side in zip(before, shape, sides, strict=True)]
    places = np.pad(np.arange(prod(shape)).reshape(shape), widths, constant_values=-1)
    windows = sliding_window_view(places, sides)
    return windows[tuple(np.s_[::side] for side in sides)].reshape(-1, prod(sides))
