"""Φₖ: functions that are orthonormal on an axis's nodes, from the smoothest to the roughest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, in_place, rotate, with_fixed_signs
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.bases.interpolation import nearest, polynomial
from xsmooth.numerics.bases.stencil import Dense, Stencil

FAMILIES = ("cosine", "fourier", "polynomial", "identity")
LONGEST_MATRIX = 64  # beyond this many nodes an FFT beats a matrix product
LONGEST_AWKWARD_MATRIX = 256  # likewise, on a circle or for a length with large prime factors
SHORTEST_STEP = 0.05  # of the median; a shorter one would tie two noisy nodes together
WORST_CONDITION = 1e4  # beyond it, functions are nearly dependent and swing between the nodes


@dataclass(frozen=True, eq=False)
class Basis:
    """The frequency of each function, in half cycles per step, and its values at the nodes.

    With no matrix, the functions are all those of an FFT, or the identity.
    """

    family: str
    frequency: Array
    matrix: Array | None = None

    def analyse(self, values: Array, mode: int) -> Array:
        """X ×ₖ Φᵀ. It may overwrite `values`."""
        if self.matrix is not None:
            return rotate(values, self.matrix.T, mode)
        return self._by_fft(values, mode, scipy.fft.dct, _to_circle)

    def synthesise(self, coefficients: Array, mode: int) -> Array:
        """W ×ₖ Φ. It may overwrite `coefficients`."""
        if self.matrix is not None:
            return rotate(coefficients, self.matrix, mode)
        return self._by_fft(coefficients, mode, scipy.fft.idct, _from_circle)

    def _by_fft(
        self, tensor: Array, mode: int, cosine: Callable[..., Array], circle: Callable[..., Array]
    ) -> Array:
        if self.family == "cosine":
            return cosine(tensor, axis=mode, norm="ortho", overwrite_x=True)
        return in_place(tensor, mode, circle) if self.family == "fourier" else tensor


def basis_of(axis: Axis, dtype: type = np.float32) -> Basis:
    """The basis that the axis asks for, or else the eigenvectors of its roughness."""
    family, size, length = _family(axis), _size(axis), len(axis)
    order = np.arange(size)
    if family == "identity":
        return Basis(family, np.zeros(length))
    if family == "roughness":
        roughness, vectors = _roughness_eigenpairs(axis)
        return Basis(family, np.sqrt(roughness[:size]) / np.pi, vectors[:, :size].astype(dtype))
    quick = scipy.fft.next_fast_len(length) == length and family == "cosine"
    fast = axis.even and size == length > (LONGEST_MATRIX if quick else LONGEST_AWKWARD_MATRIX)
    frequency = as_roughness((order + order % 2 if family == "fourier" else order) / length)
    if fast and family != "polynomial":
        return Basis(family, frequency)
    return Basis(family, frequency, _orthonormal(axis)[0].astype(dtype))


def expansion(axis: Axis, targets: Array) -> Stencil:
    """Σ w φ(x) at the targets, as weights on the values at the nodes, whose coefficients are w."""
    if _family(axis) == "identity":
        return nearest(axis, targets)
    if _family(axis) == "roughness":  # its functions are linear between the nodes
        return polynomial(axis, targets, reach=1)
    vectors, triangle = _orthonormal(axis)
    functions = _functions(axis, axis.snap(targets))
    weights = vectors @ scipy.linalg.solve_triangular(
        triangle, functions.T, "T", check_finite=False
    )
    return Dense(np.broadcast_to(axis.position_of[:, None], weights.shape), weights)


def check_basis(axis: Axis, name: str) -> None:
    family, size = axis.basis
    if size is not None and size > len(axis):
        raise ValueError(
            f"n_basis is {size} for {name}, which has {len(axis)} nodes. Ask for fewer."
        )
    if axis.role == "label" and family not in (None, "identity"):
        raise ValueError(
            f"{name} holds labels, so its basis can only be 'identity', not {family!r}."
        )
    if _family(axis) == "identity" and size not in (None, len(axis)):
        raise ValueError(
            f"n_basis is {size} for {name}, whose basis is the identity. Leave it out."
        )
    unresolved = _size(axis) > _most_functions(axis)
    if unresolved and np.linalg.cond(_functions(axis, axis.nodes)) > WORST_CONDITION:
        raise ValueError(
            f"the nodes of {name} cannot tell {size} {family} functions apart. "
            f"Set its n_basis to {_most_functions(axis)} or less."
        )


def as_roughness(frequency: Array) -> Array:
    """A frequency as the roughness matrix sees it."""
    return 2 / np.pi * np.sin(np.pi / 2 * frequency)


def _to_circle(stack: Array) -> Array:
    """Along the middle mode, Fourier's coefficients in the order of `_functions`."""
    waves, result = scipy.fft.rfft(stack, axis=1, norm="ortho"), np.empty_like(stack)
    pairs = (stack.shape[1] - 1) // 2
    result[:, 0], result[:, -1] = waves[:, 0].real, waves[:, -1].real
    result[:, 1 : 2 * pairs : 2] = -(2**0.5) * waves[:, 1 : pairs + 1].imag
    result[:, 2::2] = 2**0.5 * waves[:, 1 : pairs + 1].real
    return result


def _from_circle(stack: Array) -> Array:
    length = stack.shape[1]
    pairs = (stack[:, 2::2] - 1j * stack[:, 1 : length - 1 : 2]) / 2**0.5
    waves = np.concatenate([stack[:, :1], pairs, stack[:, length - 1 + length % 2 :]], axis=1)
    return scipy.fft.irfft(waves, length, axis=1, norm="ortho")


def _family(axis: Axis) -> str:
    if axis.role == "label" or len(axis) == 1:
        return "identity"
    waves = "fourier" if axis.period else "cosine"
    return axis.basis[0] or (waves if axis.even else "roughness")


def _size(axis: Axis) -> int:
    return min(axis.basis[1] or _most_functions(axis), len(axis))


def _most_functions(axis: Axis) -> int:
    """How many functions of the family the widest step still resolves."""
    if _family(axis) in ("identity", "roughness"):
        return len(axis)
    resolved = len(axis) if axis.even else int(axis.steps.sum() / axis.steps.max())
    return min(resolved, int(2 * resolved**0.5)) if _family(axis) == "polynomial" else resolved


def _functions(axis: Axis, x: Array) -> Array:
    """The family's functions at snapped coordinates, one in each column."""
    length, order = len(axis), np.arange(_size(axis))
    if axis.even:  # count in steps, so that jitter in the coordinates changes nothing
        ends = np.arange(len(axis.steps) + 1)
        unit = (np.interp(x, axis.node_at(ends), ends) + 0.5) / length
    else:
        unit = (x - axis.edges[0]) / np.ptp(axis.edges)
    if _family(axis) == "polynomial":
        return np.polynomial.legendre.legvander(2 * unit - 1, order[-1]) * np.sqrt(2 * order + 1)
    if _family(axis) == "cosine":
        return np.cos(np.pi * np.outer(unit, order))
    # Sines come first, since the last cosine of an even circle is zero at every node.
    return np.cos(np.pi * (np.outer(unit, order + order % 2) - order % 2 / 2))


def _orthonormal(axis: Axis) -> tuple[Array, Array]:
    """Q and R, such that Q R is the family's functions at the nodes."""
    functions = _functions(axis, axis.nodes)
    if axis.even and _family(axis) != "polynomial":
        norms = np.linalg.norm(functions, axis=0)
        return functions / norms, np.diag(norms)
    return np.linalg.qr(functions)


def _roughness_eigenpairs(axis: Axis) -> tuple[Array, Array]:
    """Of the matrix whose quadratic form is the integral of the squared slope."""
    steps = np.maximum(axis.steps / np.median(axis.steps), SHORTEST_STEP)
    identity = np.eye(len(axis))
    slopes = (np.roll(identity, 1, axis=1) - identity)[: len(steps)] / np.sqrt(steps)[:, None]
    roughness, vectors = np.linalg.eigh(slopes.T @ slopes)
    roughness[0] = 0
    return roughness.clip(0), with_fixed_signs(vectors)
