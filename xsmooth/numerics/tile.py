"""How a tile's modes, the first of which counts its variables, are laid out in a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, others
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.bases.basis import LONGEST_MATRIX
from xsmooth.numerics.settings import Model
from xsmooth.numerics.unfolding import Table


@dataclass(frozen=True, eq=False)
class Frame:
    shape: tuple[int, ...]  # of the tile
    order: tuple[int, ...]
    axes: tuple[Axis, ...]  # of the table
    holes: float

    @classmethod
    def around(cls, shape: tuple[int, ...], axes: Sequence[Axis], model: Model) -> Self:
        """The first smooth axis leads. It is time, if there is one."""
        axes = [Axis.of(np.arange(shape[0]), "label"), *axes]
        lead = [k for k, axis in enumerate(axes) if axis.role != "label" and len(axis) > 1][:1]
        rest = others(lead, len(axes))
        first = axes[lead[0]] if lead else Axis.of(np.zeros(1))
        later = (axes[k] if model.flat else _quickened(axes[k]) for k in rest)
        return cls(shape, (*lead, *rest), (first, *later), model.holes)

    @property
    def modes(self) -> Array:
        """The table's mode for each of the tile's axes."""
        return np.argsort(self.order)[1:] + len(self.axes) - len(self.order)

    def tabulate(self, values: Array, weights: Array | None, centred: bool = True) -> Table:
        unfolded = None if weights is None else self.unfold(weights)
        return replace(
            Table.of(self.unfold(values), unfolded, self.axes, centred), holes=self.holes
        )

    def restore(self, matrix: Array) -> Array:
        tensor = matrix.reshape(self._padded_shape).transpose(np.argsort(self.order))
        return tensor[tuple(map(slice, self.shape))]

    @property
    def _padded_shape(self) -> list[int]:
        return [len(axis) for axis in self.axes[-len(self.order) :]]

    def unfold(self, array: Array) -> Array:
        array = array.transpose(self.order)
        widths = [(0, n - m) for n, m in zip(self._padded_shape, array.shape, strict=True)]
        return np.pad(array, widths, constant_values=np.nan).reshape(len(self.axes[0]), -1)


def _quickened(axis: Axis) -> Axis:
    """The axis with a few more, unobserved nodes, if they allow a fast cosine transform."""
    plain = axis.role != "label" and axis.even and not axis.period and axis.basis == (None, None)
    if not plain or len(axis) <= LONGEST_MATRIX:
        return axis
    index = np.arange(scipy.fft.next_fast_len(len(axis), real=True))
    return replace(axis, points=index, nodes=index.astype(float), node_of=index)
