"""A tile's observations as a standardised matrix: a row for each scene, a column for each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np
import scipy

from xsmooth.numerics.arrays import SAMPLE, UNBOUNDED, Array, others, ratio
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.tile import ModeOrder, Tile

LEAST_WEIGHT = 0.01  # in a mean error, of cells that do not matter, so that none goes unwatched
PILE = 1e-3  # of the observations, beside the two extremes, that make a bound one that censors
GLANCE = 2000  # cells, by which a solve's progress is followed
DEEPEST = 8  # cells, beyond which a deeper gap asks for no other pace
SWEEPS = 5  # of backfitting, after which the scene and pixel effects have settled


@dataclass(frozen=True, eq=False)
class UnfoldedTile:
    """The data is offset + scale × values. The first axis runs down the rows."""

    axes: Sequence[Axis]
    values: Array  # zero in the gaps. A hazy scene that is left out loses only its weights
    weights: Array  # zero in the gaps; booleans where all observations count alike
    offset: Array  # by column
    scale: Array  # by column
    unseen_share: float
    bounds: tuple[Array, Array] | None = None  # by column, in the units of the values
    censored: Array | None = None  # 1 for an observation on the upper bound, −1 on the lower

    @classmethod
    def of(cls, tile: Tile, order: ModeOrder, centred: bool = True) -> Self:
        """Centre and scale each label's values, or else only give them all one scale."""
        data = order.unfold(tile.values)
        seen, zeros = ~np.isnan(data), np.zeros(data.shape[1], data.dtype)
        weights = seen
        if tile.weights is not None:
            weights = np.where(seen, order.unfold(tile.weights), 0).astype(np.float32)
        raw = cls(order.axes, np.where(seen, data, 0), weights, zeros, zeros, tile.unseen_share)
        offset = raw._mean(raw.values).astype(data.dtype) if centred else zeros
        anomaly = np.where(seen, data - offset, 0)
        scale = raw._mean(abs(anomaly)) if centred else zeros + abs(anomaly).sum() / seen.sum()
        scale[scale <= 4 * np.finfo(data.dtype).eps * abs(offset)] = 0  # it is only rounding
        anomaly *= ratio(np.ones(1), scale).astype(data.dtype)
        ends = np.repeat(tile.bounds, len(scale) // len(tile.bounds), axis=0).T
        low, high = ratio(ends - offset, scale).astype(np.float32)
        bounds = (low, high) if np.isfinite(tile.bounds).any() else None
        values = anomaly.astype(np.float32, copy=False)
        low, high = ends.astype(data.dtype)
        sides = (data >= high).view(np.int8) - (data <= low).view(np.int8)
        censored = sides if np.count_nonzero(sides) > 2 + PILE * raw.count else None
        return cls(order.axes, values, weights, offset, scale, raw.unseen_share, bounds, censored)

    def rescaled(self, offset: Array, scale: Array) -> Self:
        """The same data, with values less this offset and over this scale, both by column."""
        offset, scale = offset.astype(np.float32), scale.astype(np.float32)
        values = self.values - offset
        values /= scale
        values *= self.seen
        bounds = self.bounds and (
            (self.bounds[0] - offset) / scale,
            (self.bounds[1] - offset) / scale,
        )
        offset, scale = self.in_data_units(offset), self.scale * scale
        return replace(self, values=values, offset=offset, scale=scale, bounds=bounds)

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

    @property
    def count(self) -> int:
        return int(self.per_row.sum())

    @property
    def cover(self) -> float:
        return self.count / self.values.size

    @cached_property
    def sample(self) -> Array:
        """The flat positions of cells that stand for all those whose error matters."""
        rng, size = np.random.default_rng(0), min(SAMPLE, 4 * self.values.size)
        observed = self.per_column > 0
        matters = np.where(observed, 1, max(self.unseen_share, LEAST_WEIGHT * observed.mean()))
        rows = rng.integers(len(self.values), size=size)
        columns = rng.choice(len(matters), size, p=matters / matters.sum())
        return np.sort(rows * len(matters) + columns)

    @cached_property
    def gap_sample(self) -> Array:
        """Those that lie in gaps, and a few observed ones, in case there are no gaps."""
        cells = self.sample
        land = (self.per_column == 0) & (self.unseen_share == 0)
        wet = ~land[cells % len(land)]
        few = np.cumsum(wet) % round(1 / LEAST_WEIGHT) == 1
        return cells[wet & (few | ~self.seen.take(cells))]

    @cached_property
    def depth(self) -> float:
        """How many cells a gap's cells lie from the nearest observation, on average."""
        gaps = np.atleast_1d(~self.seen.reshape(self.shape).squeeze())
        distance = scipy.ndimage.distance_transform_cdt(gaps, "taxicab")
        return float(np.clip(distance.take(self.gap_sample).mean(), 1, DEEPEST))

    def glance(self, fit: Array, level: Array) -> Array:
        """A fit in some of the gaps, within the bounds."""
        cells = self.gap_sample[:: ceil(len(self.gap_sample) / GLANCE)]
        columns = cells % len(level)
        low, high = (end[columns] for end in self.bounds) if self.bounds else UNBOUNDED
        return np.clip(fit.take(cells) + level[columns], low, high)

    def in_data_units(self, fit: Array) -> Array:
        values = np.multiply(fit, self.scale, dtype=self.offset.dtype)
        values += self.offset
        return values

    def by_label(self, columns: Array) -> Array:
        """For each column, the sum over all columns with the same labels."""
        labels = [k for k, axis in enumerate(self.axes[1:]) if axis.role == "label"]
        rest = others(labels, len(self.axes) - 1)
        summed = columns.reshape(self.shape[1:]).sum(rest, keepdims=True)
        return np.broadcast_to(summed, self.shape[1:]).ravel()

    def _mean(self, values: Array) -> Array:
        """By column, over its label, or over all of them for a label that is never seen."""
        sums = values.sum(axis=0, dtype=float)
        overall = sums.sum() / self.count
        return ratio(self.by_label(sums), self.by_label(self.per_column), overall)

    @cached_property
    def own_effects(self) -> tuple[Array, Array]:
        return self.effects(self.values)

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
