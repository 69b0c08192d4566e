"""Small operations on arrays with any number of modes."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Range = tuple[float, float]
UNBOUNDED: Range = (-np.inf, np.inf)
CACHE_CELLS = 2**16  # work done this many cells at a time needs no large temporaries
SAMPLE = 20_000  # cells, which settle a mean, a quantile or a handful of slopes well enough


def random_sample(array: Array) -> Array:
    """The same cells each time, and enough of them to stand for all in a quantile."""
    if array.size <= SAMPLE:
        return array.ravel()
    return array.take(np.random.default_rng(0).integers(array.size, size=SAMPLE))


def along(vector: Array, mode: int, ndim: int) -> Array:
    """View a vector so that it broadcasts along one mode."""
    return vector.reshape([-1 if k == mode else 1 for k in range(ndim)])


def float_type(array: Any) -> np.dtype[Any]:
    """The type in which to compute with an array: its own, but no less than float32."""
    return np.result_type(array.dtype, np.float32)


def is_within(values: Array, ends: Range) -> Array:
    """The ends count as inside, and are not rounded to the type of the values."""
    return (values >= np.float64(ends[0])) & (values <= np.float64(ends[1]))


def others(modes: Iterable[int], ndim: int) -> tuple[int, ...]:
    """The modes that are not among `modes`."""
    return tuple(sorted(set(range(ndim)) - set(modes)))


def unfold(tensor: Array, mode: int) -> Array:
    """The matrix X₍ₖ₎, with one row for each index of the mode."""
    across = prod(tensor.shape[:mode] + tensor.shape[mode + 1 :])
    return np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], across)


def fold(matrix: Array, mode: int, shape: Sequence[int]) -> Array:
    """Undo `unfold`. The mode takes its length from the matrix."""
    return np.moveaxis(matrix.reshape(len(matrix), *shape[:mode], *shape[mode + 1 :]), 0, mode)


def mode_product(tensor: Array, matrix: Array, mode: int) -> Array:
    """X ×ₖ M, with no transposed copy of X."""
    before, length, after = tensor.shape[:mode], tensor.shape[mode], tensor.shape[mode + 1 :]
    if prod(after) == 1:
        result = tensor.reshape(-1, length) @ matrix.T
    else:
        result = matrix @ tensor.reshape(prod(before), length, prod(after))
    return result.reshape(*before, len(matrix), *after)


def rotate(tensor: Array, matrix: Array, mode: int) -> Array:
    """X ×ₖ M, written over a contiguous X if M is square."""
    if len(matrix) != tensor.shape[mode]:
        return mode_product(tensor, matrix, mode)
    cells = max(CACHE_CELLS, 8 * matrix.size)  # enough to pay for reading the matrix
    return in_place(tensor, mode, lambda piece: mode_product(piece, matrix, 1), cells)


def in_place(
    tensor: Array, mode: int, function: Callable[[Array], Array], cells: int = CACHE_CELLS
) -> Array:
    """Apply a function of the middle one of three modes along `mode`, a piece at a time."""
    stack = tensor.reshape(prod(tensor.shape[:mode]), tensor.shape[mode], -1)
    for rows in runs(len(stack), stack[0].size, cells):
        for columns in runs(stack.shape[2], stack.shape[1], cells):
            stack[rows, :, columns] = function(stack[rows, :, columns])
    return stack.reshape(tensor.shape)


def mode_products(tensor: Array, matrices: Iterable[Array]) -> Array:
    """X ×₁ M₁ … ×ₖ Mₖ."""
    for mode, matrix in enumerate(matrices):
        tensor = mode_product(tensor, matrix, mode)
    return tensor


def runs(length: int, cells_each: int, cells: int = CACHE_CELLS) -> list[slice]:
    """Cut a range into runs of about `cells` cells."""
    size = max(1, cells // max(cells_each, 1))
    return [slice(start, start + size) for start in range(0, length, size)]


def patches(shape: Sequence[int]) -> list[tuple[slice, slice]]:
    """Cut a matrix into contiguous pieces that fit in the processor's cache."""
    return list(product(runs(shape[0], shape[1]), runs(shape[1], 1)))


def sum_by(tensor: Array, groups: Sequence[Array]) -> Array:
    """Add up the indices of each mode that share a group number. Groups come out ascending."""
    for mode, group in enumerate(groups):
        if (np.diff(group) < 0).any():
            order = np.argsort(group, kind="stable")
            tensor, group = tensor.take(order, mode), group[order]
        starts = np.unique(group, return_index=True)[1]
        if len(starts) < len(group):
            tensor = np.add.reduceat(tensor, starts, axis=mode)
    return tensor


def with_fixed_signs(vectors: Array) -> Array:
    """Eigenvectors have arbitrary signs, and the twin's draws must not depend on them."""
    return vectors * np.where(np.cos(np.arange(len(vectors))) @ vectors < 0, -1, 1)


def ratio(numerator: Array, denominator: Array, otherwise: float = 0.0) -> Array:
    """Divide, with `otherwise` where the denominator is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator != 0, numerator / denominator, otherwise)
