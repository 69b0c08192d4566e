"""The observations of one solve, and the order in which the solver takes their modes."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple, Self

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, others
from xsmooth.numerics.bases.axis import Axis, is_map, leading
from xsmooth.numerics.bases.basis import LONGEST_MATRIX

# Between the ends of an axis that is closed to a circle: a share of it, or some steps of drift.
MARGIN, MARGIN_STEPS = 0.15, 2


class Tile(NamedTuple):
    """The first mode of each array counts channels: the quantities that are fitted together."""

    values: Array  # NaN in the gaps
    weights: Array | None
    axes: Sequence[Axis]  # of the other modes
    bounds: Array  # the lower and the upper of each channel
    unseen_share: float = 0.0  # of the pixels that are never observed, the share that is not land

    def channels(self, which: Array) -> Self:
        weights = None if self.weights is None else self.weights[which]
        return self._replace(values=self.values[which], weights=weights, bounds=self.bounds[which])

    def without(self, cells: Array) -> Self:
        return self._replace(values=np.where(cells, np.nan, self.values))


class ModeOrder(NamedTuple):
    """Unfolds a tile's arrays along their leading axis, and folds the results back."""

    shape: tuple[int, ...]  # of the tile
    order: tuple[int, ...]
    axes: tuple[Axis, ...]  # as the solver sees them: the leading one, the channels, the rest

    @classmethod
    def of(cls, tile: Tile, padded: bool) -> Self:
        axes = [Axis.of(np.arange(len(tile.values)), "label"), *tile.axes]
        lead = [] if is_map(axes) else leading(axes)
        rest = others(lead, len(axes))
        first = axes[lead[0]] if lead else Axis.of(np.zeros(1))
        later = (_padded(axes[k]) if padded else axes[k] for k in rest)
        return cls(tile.values.shape, (*lead, *rest), (first, *later))

    def closed(self, velocity: Array) -> Self:
        """With the last modes as circles, whose ends are kept apart by unobserved nodes."""
        count, axes = len(velocity), list(self.axes)
        for mode, speed in enumerate(abs(velocity), -count):
            if not axes[mode].period:
                length = self.shape[self.order[mode]]
                margin = min(max(MARGIN * length, MARGIN_STEPS * speed), length / 3)
                length = scipy.fft.next_fast_len(length + ceil(margin))
                axes[mode] = Axis.of(np.arange(length), period=length)
        return self._replace(axes=tuple(axes))

    @property
    def modes(self) -> Array:
        """The solver's mode for each of the tile's axes."""
        return np.argsort(self.order)[1:] + len(self.axes) - len(self.order)

    def unfold(self, array: Array) -> Array:
        array = array.transpose(self.order)
        widths = [(0, n - m) for n, m in zip(self._padded_shape, array.shape, strict=True)]
        return np.pad(array, widths, constant_values=np.nan).reshape(len(self.axes[0]), -1)

    def fold(self, matrix: Array) -> Array:
        tensor = matrix.reshape(self._padded_shape).transpose(*np.argsort(self.order))
        return tensor[tuple(map(slice, self.shape))]

    @property
    def _padded_shape(self) -> list[int]:
        return [len(axis) for axis in self.axes[-len(self.order) :]]


def _padded(axis: Axis) -> Axis:
    """The axis with a few more, unobserved nodes, if they make its FFT fast."""
    plain = axis.role != "label" and axis.even and not axis.period and axis.basis == (None, None)
    if not plain or len(axis) <= LONGEST_MATRIX:
        return axis
    return Axis.of(np.arange(scipy.fft.next_fast_len(len(axis), real=True)), axis.role)
