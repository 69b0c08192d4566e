"""A tile's observations as a standardised table: one row for each scene, one column a pixel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from xsmooth.numerics.arrays import Array, others, ratio
from xsmooth.numerics.bases.axis import Axis

SAMPLE = 20_000  # cells, which settle a mean or a handful of slopes well enough
FAINT = 0.01  # the weight of cells that do not matter, so that a fit cannot run wild there
SWEEPS = 5  # of the two-way table, whose effects settle quickly


@dataclass(frozen=True, eq=False)
class Table:
    """values = offset + scale × data. The first axis runs along the rows, and the rest are flat."""

    axes: Sequence[Axis]
    data: Array  # zero in the gaps of a scene that has any weight
    weights: Array  # zero in the gaps; booleans where all observations count alike
    offset: Array  # by column
    scale: Array  # by column
    holes: float = 0.0  # the share of the pixels never seen that are wanted, and so are not land

    @classmethod
    def of(cls, values: Array, weights: Array | None, axes: Sequence[Axis], centred: bool) -> Self:
        """Centre and scale each label's values, or else only give them all one scale."""
        seen, zeros = ~np.isnan(values), np.zeros(values.shape[1])
        precision = seen if weights is None else np.where(seen, weights, 0).astype(np.float32)
        raw = cls(axes, np.where(seen, values, 0), precision, zeros, zeros + 1)
        offset = raw.mean(raw.data).astype(values.dtype) if centred else zeros.astype(values.dtype)
        anomaly = np.where(seen, values - offset, 0)
        scale = raw.mean(abs(anomaly)) if centred else zeros + abs(anomaly).sum() / seen.sum()
        scale[scale <= 4 * np.finfo(values.dtype).eps * abs(offset)] = 0  # it is only rounding
        anomaly *= ratio(np.ones(1), scale).astype(values.dtype)
        return replace(raw, data=anomaly.astype(np.float32, copy=False), offset=offset, scale=scale)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @property
    def weighted(self) -> bool:
        return self.weights.dtype != bool

    @cached_property
    def seen(self) -> Array:
        return self.weights.astype(bool, copy=False)

    @cached_property
    def per_row(self) -> Array:
        return self.seen.sum(axis=1, dtype=np.int32)

    @cached_property
    def per_column(self) -> Array:
        return self.seen.sum(axis=0, dtype=np.int32)

    @cached_property
    def sample(self) -> Array:
        """The flat positions of cells that stand for all those whose error matters."""
        rng, size = np.random.default_rng(0), min(SAMPLE, 4 * self.data.size)
        matters = np.where(self.per_column > 0, 1, max(self.holes, FAINT))
        rows = rng.integers(len(self.data), size=size)
        return np.sort(
            rows * len(matters) + rng.choice(len(matters), size, p=matters / matters.sum())
        )

    def physical(self, fit: Array) -> Array:
        values = np.multiply(fit, self.scale, dtype=self.offset.dtype)
        values += self.offset
        return values

    def limits(self, bounds: Array) -> tuple[Array, Array] | None:
        """Each variable's bounds, by column and in the table's units."""
        if not np.isfinite(bounds).any():
            return None
        ends = np.repeat(bounds, len(self.scale) // len(bounds), axis=0).T
        low, high = ratio(ends - self.offset, self.scale).astype(np.float32)
        return low, high

    def by_label(self, columns: Array) -> Array:
        """For each column, the sum over all columns with the same labels."""
        labels = [k for k, axis in enumerate(self.axes[1:]) if axis.role == "label"]
        rest = others(labels, len(self.axes) - 1)
        summed = columns.reshape(self.shape[1:]).sum(rest, keepdims=True)
        return np.broadcast_to(summed, self.shape[1:]).ravel()

    def mean(self, values: Array) -> Array:
        """By column, over its label, or over all of them for a label that is never seen."""
        sums = values.sum(axis=0, dtype=float)
        overall = sums.sum() / self.per_row.sum()
        return ratio(self.by_label(sums), self.by_label(self.per_column), overall)

    def effects(self, values: Array) -> tuple[Array, Array]:
        """values ≈ scene effect + pixel effect, for values that are zero in the gaps.

        An empty scene takes its effect from its neighbours.
        """
        seen = self.seen.astype(np.float32)
        by_row, by_column = values.sum(axis=1), (self.per_row > 0) @ values
        rows, columns = (n.clip(1).astype(np.float32) for n in (self.per_row, self.per_column))
        scene = np.zeros(len(values), np.float32)
        for _ in range(SWEEPS):
            pixel = (by_column - scene @ seen) / columns
            scene = (by_row - seen @ pixel) / rows
        level = np.float32(np.average(pixel, weights=self.per_column))
        times, known = self.axes[0].nodes, self.per_row > 0
        scene = np.interp(times, times[known], scene[known]).astype(np.float32)
        return scene + level, pixel - level
