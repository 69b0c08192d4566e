"""Daily and yearly waves as basis functions, so that a cycle carries across an outage."""

from dataclasses import dataclass

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.bases.basis import Basis

HARMONICS = (1, 2)
LEAST_TURNS = 1.5  # a record must hold this many turns of a cycle to tell it from a trend
LEAST_STEPS = 2.5  # and a wave this many steps, to be resolved
LEAST_NOVELTY = 0.3  # of a wave's norm, which must be orthogonal to the waves before it


@dataclass(frozen=True, eq=False)
class CyclicBasis(Basis):
    """A basis of the first mode, rotated so that its functions at `pairs` are the cycles' waves.

    The rotation I − U Vᵀ leaves functions far from a cycle's frequency as they were, and costs far
    less than a dense basis would on a long record.
    """

    pairs: tuple[tuple[int, int], ...] = ()
    rotation: tuple[Array, Array] = (np.empty(0), np.empty(0))

    def analyse(self, values: Array, mode: int) -> Array:
        return _rotated(super().analyse(values, mode), *self.rotation)

    def synthesise(self, coefficients: Array, mode: int) -> Array:
        return super().synthesise(_rotated(coefficients, *self.rotation[::-1]), mode)


def with_cycles(basis: Basis, axis: Axis) -> Basis:
    """Give the cosine and the sine of each cycle the place of the function most like it."""
    u = v = np.zeros((len(axis), 1), np.float32)
    taken, pairs = [0], []
    for period in _periods(axis):
        phase = 2 * np.pi * (axis.nodes - axis.nodes[0]) / period
        waves = basis.analyse(np.stack([np.cos(phase), np.sin(phase)], 1).astype(np.float32), 0)
        novel = _rotated(waves.copy(), u, v)
        novel[taken] = 0
        if np.linalg.svd(novel, compute_uv=False)[-1] < LEAST_NOVELTY * (len(axis) / 2) ** 0.5:
            continue
        places = np.argsort(-(novel**2).sum(axis=1), kind="stable")[:2]
        for place, wave in zip(np.sort(places), waves.T, strict=True):
            # A Householder reflection, which takes what is new in the wave to its place.
            normal = _rotated(wave[:, None].copy(), u, v)
            normal[taken] = 0
            normal[place] += np.copysign(np.linalg.norm(normal), normal[place])
            normal *= 2**0.5 / np.linalg.norm(normal)
            u, v = np.hstack([u - normal @ (normal.T @ u), normal]), np.hstack([v, normal])
            taken.append(int(place))
        pairs.append((taken[-2], taken[-1]))
    if not pairs:
        return basis
    return CyclicBasis(basis.family, basis.frequency, basis.matrix, tuple(pairs), (u, v))


def _periods(axis: Axis) -> list[float]:
    if len(axis) < 2 or axis.period or axis.basis != (None, None):
        return []
    return [
        cycle / harmonic
        for cycle in axis.cycles
        for harmonic in HARMONICS
        if np.ptp(axis.nodes) >= LEAST_TURNS * cycle
        and cycle / harmonic > LEAST_STEPS * np.median(axis.steps)
    ]


def _rotated(tensor: Array, u: Array, v: Array) -> Array:
    rows = tensor.reshape(len(tensor), -1)
    subtract = scipy.linalg.blas.sgemm  # numpy cannot add a product in place
    return subtract(-1, (v.T @ rows).T, u.T, 1, rows.T, overwrite_c=True).T.reshape(tensor.shape)
