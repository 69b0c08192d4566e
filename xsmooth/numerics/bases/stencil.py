"""Stencils: how each target along an axis is made from a few of the source's points."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, float_type, fold, mode_product, ratio, runs, unfold

BATCH = 2**17  # taps at a time


@dataclass(frozen=True, eq=False)
class Stencil:
    """Weighted sums. Both arrays are (tap, target); NaN weights mark a target with no value."""

    index: Array
    weights: Array

    def __len__(self) -> int:
        return self.index.shape[1]

    def __getitem__(self, targets: Array | slice) -> Self:
        return replace(self, index=self.index[:, targets], weights=self.weights[:, targets])

    def within(self, positions: Array) -> Self:
        """The same stencil on a source that holds only these ascending positions."""
        return replace(self, index=np.searchsorted(positions, self.index))

    def combine(self, taps: Array) -> Array:
        """Reduce gathered values, (tap, ..., target), to (..., target)."""
        return np.einsum("k...m,km->...m", taps, self.weights.astype(float_type(taps)))

    def apply(self, values: Array, mode: int) -> Array:
        """Replace one mode of `values` with the targets."""
        rows = np.arange(len(self) + 1) * len(self.index)
        entries = (self.weights.T.ravel().astype(float_type(values)), self.index.T.ravel(), rows)
        matrix = scipy.sparse.csr_array(entries, shape=(len(self), values.shape[mode]))
        return fold(matrix @ unfold(values, mode), mode, values.shape)


class Dense(Stencil):
    """A stencil whose taps are the same points for every target, as in a basis expansion."""

    def apply(self, values: Array, mode: int) -> Array:
        if not len(self):
            return super().apply(values, mode)
        taps = values.take(self.index[:, 0], mode)
        return mode_product(taps, self.weights.T.astype(values.dtype), mode)


class Nonlinear(Stencil):
    """A stencil that is no matrix: it gathers its taps and leaves the rest to `combine`."""

    def apply(self, values: Array, mode: int) -> Array:
        rows = unfold(values, mode)
        result = np.empty((len(self), rows.shape[1]), float_type(values))
        for columns in runs(rows.shape[1], len(self.index)):
            some = np.ascontiguousarray(rows[:, columns])
            for batch in runs(len(self), len(self.index) * some.shape[1]):
                part = self[batch]
                result[batch, columns] = part.combine(some[part.index].swapaxes(1, 2)).T
        return fold(result, mode, values.shape)


class Monotone(Nonlinear):
    """PCHIP on four taps. Its `weights` are the three steps and the share of the middle one."""

    def combine(self, taps: Array) -> Array:
        before, step, after, t = self.weights.astype(taps.dtype, copy=False)
        rise = taps[2] - taps[1]
        start = _monotone_slope(taps[1] - taps[0], before, rise, step) - rise
        end = _monotone_slope(taps[3] - taps[2], after, rise, step) - rise
        return taps[1] + t * (rise + (1 - t) * ((1 - t) * start - t * end))


class Least(Nonlinear):
    """The smallest sum of a tap and its weight: one axis of a distance transform."""

    def combine(self, taps: Array) -> Array:
        return (taps + self.weights[:, None].astype(taps.dtype)).min(axis=0)


def at_points(values: Array, stencils: Mapping[int, Stencil]) -> Array:
    """Apply stencils that share their targets. Their modes give way to one last mode of points."""
    # The shape-preserving curves go last, as they do on a grid, so that both agree.
    modes = sorted(stencils, key=lambda mode: (isinstance(stencils[mode], Nonlinear), -mode))
    kept = [n for mode, n in enumerate(values.shape) if mode not in stencils]
    if all(isinstance(stencil, Dense) for stencil in stencils.values()):
        evaluate, cost = _expand, values.size // values.shape[modes[0]]
    else:
        evaluate, cost = _gather, prod(kept) * prod(len(s.index) for s in stencils.values())
    values = np.ascontiguousarray(values)
    result = np.empty((*kept, len(stencils[modes[0]])), float_type(values))
    for batch in runs(result.shape[-1], cost, BATCH):
        result[..., batch] = evaluate(values, {mode: stencils[mode][batch] for mode in modes})
    return result


def _gather(values: Array, stencils: Mapping[int, Stencil]) -> Array:
    """`values` is contiguous, since one flat index is far quicker than one for each mode."""
    steps = [prod(values.shape[mode + 1 :]) for mode in range(values.ndim)]
    kept = (np.arange(n) * steps[k] for k, n in enumerate(values.shape) if k not in stencils)
    index = sum(np.ix_(*kept, np.zeros(1, int)), np.zeros(1, int))
    for mode, stencil in reversed(list(stencils.items())):
        index = index + steps[mode] * np.expand_dims(stencil.index, list(range(1, np.ndim(index))))
    taps = values.ravel().take(index, mode="clip")
    for stencil in stencils.values():
        taps = stencil.combine(taps)
    return taps


def _expand(values: Array, stencils: Mapping[int, Stencil]) -> Array:
    (mode, first), *rest = stencils.items()
    taps = np.moveaxis(first.apply(values, mode), mode, -1)
    for mode, stencil in rest:  # descending, so that the modes still to come keep their numbers
        taps = stencil.combine(np.moveaxis(taps, mode, 0)[stencil.index[:, 0]])
    return taps


def _monotone_slope(outer_rise: Array, outer_step: Array, rise: Array, step: Array) -> Array:
    """Fritsch and Butland's harmonic mean of two slopes, as a rise over the middle step."""
    outer = np.where(outer_step > 0, outer_rise * ratio(step, outer_step), rise)
    share = (2 * step + outer_step) / (3 * (step + outer_step))
    harmonic = rise * ratio(outer, share * rise + (1 - share) * outer)
    return np.where(np.sign(outer) == np.sign(rise), harmonic, 0)
