"""A tile's observations as a standardised matrix: a row for each scene, a column for each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy

from xsmooth.numerics.arrays import SAMPLE, Array, ratio
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.tile import ModeOrder, Tile

LEAST_WEIGHT = 0.01  # in a mean error, of cells that do not matter, so that none goes unwatched
LEAST_CENSORED = 1e-3  # the share of the observations that must lie on a bound for it to censor
SWEEPS = 5  # of backfitting, after which the scene and pixel effects have settled
EPSILON = np.finfo(np.float32).eps
APART = 1e6  # cells between two labels, which no pixel's neighbourhood crosses


class Shore(NamedTuple):
    """For each pixel, the nearest one that is ever observed."""

    distance: Array  # in cells
    column: Array


@dataclass(frozen=True, eq=False)
class UnfoldedTile:
    """The data is offset + scale × values. The first axis runs down the rows."""

    axes: Sequence[Axis]
    values: Array  # zero in the gaps. A hazy scene that is left out loses only its weights
    weights: Array  # zero in the gaps; booleans where all observations count alike
    offset: Array  # by column
    scale: Array  # by column
    unseen_share: float
    bounds: Array  # of each channel, in the data's units
    censored: Array | None = None  # 1 for an observation on the upper bound, −1 on the lower

    @classmethod
    def of(cls, tile: Tile, order: ModeOrder, centred: bool = True) -> Self:
        """Centre and scale each label's values, or else only give them all one scale."""
        data = order.unfold(tile.values)
        seen, zeros = ~np.isnan(data), np.zeros(data.shape[1], data.dtype)
        weights = seen
        if tile.weights is not None:
            weights = np.where(seen, order.unfold(tile.weights), 0).astype(np.float32)
        values = np.where(seen, data, 0)
        raw = cls(order.axes, values, weights, zeros, zeros, tile.unseen_share, tile.bounds)
        offset = raw._mean(values) if centred else zeros
        values = np.where(seen, data - offset, 0)
        spread = raw._mean(abs(values)) if centred else zeros + abs(values).sum() / seen.sum()
        is_rounding = spread <= 4 * np.finfo(data.dtype).eps * abs(offset)
        scale = spread * ~is_rounding if is_rounding.any() else spread
        values *= ratio(np.ones(1, data.dtype), scale)
        by_channel = data.reshape(len(data), len(tile.bounds), -1)
        low, high = tile.bounds.T[..., None].astype(data.dtype)
        sides = (by_channel >= high).view(np.int8) - (by_channel <= low).view(np.int8)
        piled = np.count_nonzero(sides) > 2 + LEAST_CENSORED * raw.count
        return replace(
            raw,
            values=values.astype(np.float32, copy=False),
            offset=offset,
            scale=scale,
            censored=sides.reshape(data.shape) if piled else None,
        )

    def rescaled(self, offset: Array, scale: Array | None = None) -> Self:
        """The same data, with values less this offset and over this scale, both by column."""
        values = self.values - offset
        values *= self.seen
        shifted = replace(self, values=values, offset=self.in_data_units(offset))
        if scale is None:
            return shifted
        values /= scale
        return replace(shifted, scale=self.scale * scale)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @property
    def space(self) -> list[int]:
        """The modes along the columns that hold no labels."""
        return [mode for mode, axis in enumerate(self.axes) if mode and axis.role != "label"]

    @property
    def spacing(self) -> list[float]:
        """Along the columns' modes, how many cells a step counts for."""
        return [APART if axis.role == "label" else 1.0 for axis in self.axes[1:]]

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
        return self.seen.sum(axis=0, dtype=np.int32 if len(self.seen) > 1 else np.int8)

    @property
    def count(self) -> int:
        return int(self.per_row.sum())

    @property
    def cover(self) -> float:
        return self.count / self.values.size

    @cached_property
    def sample(self) -> Array:
        """The flat positions of cells that stand for all those whose error matters."""
        observed = self.per_column > 0
        unseen = max(self.unseen_share, LEAST_WEIGHT * observed.mean())
        return self.random_cells(np.where(observed, 1, np.float32(unseen)))

    def random_cells(self, odds: Array) -> Array:
        """Flat positions, the same each time, with these odds for each column."""
        rng, size = np.random.default_rng(0), min(SAMPLE, 4 * self.values.size)
        rows, totals = rng.integers(len(self.values), size=size), odds.astype(float)
        totals.cumsum(out=totals)  # `rng.choice` would copy a single map three times
        return np.sort(rows * len(odds) + totals.searchsorted(rng.uniform(0, totals[-1], size)))

    @cached_property
    def shore(self) -> Shore:
        land = self.per_column.reshape(self.shape[1:]) == 0
        distance, index = scipy.ndimage.distance_transform_edt(
            land, self.spacing, return_indices=True
        )
        return Shore(distance.ravel(), np.ravel_multi_index(index, land.shape).ravel())

    def blurred(self, array: Array, width: int, modes: Sequence[int]) -> Array:
        """The running mean along these modes, of an array with any number of rows."""
        edges = ["wrap" if self.axes[mode].period else "reflect" for mode in modes]
        folded = array.reshape(-1, *self.shape[1:])
        blurred: Array = scipy.ndimage.uniform_filter(folded, width, mode=edges, axes=modes)
        return blurred.reshape(array.shape)

    def channels(self, columns: Array | slice) -> Array:
        """The channel of each of these columns."""
        width = len(self.scale)
        numbers = np.arange(*columns.indices(width)) if isinstance(columns, slice) else columns
        return numbers * len(self.bounds) // width

    def bounds_of(self, columns: Array | slice) -> tuple[Array, Array]:
        """In the units of the values. Rounded outwards, so that a fit on one ends exactly on it."""
        ends, offset = self.bounds[self.channels(columns)].T, self.offset[columns]
        rounding = np.finfo(offset.dtype).eps * abs(offset) + EPSILON * abs(ends - offset)
        ends = ends + [[-2], [2]] * rounding
        low, high = ratio(ends - offset, self.scale[columns]).astype(np.float32)
        return low, high

    def in_data_units(self, fit: Array) -> Array:
        values = np.multiply(fit, self.scale, dtype=self.offset.dtype)
        values += self.offset
        return values

    def ratio_by_label(self, above: Array, below: Array, otherwise: float = 0.0) -> Array:
        """For each column, the ratio of these two's sums over all columns with its labels.

        With one label the result is a view of one number, which takes no memory.
        """
        modes, shape = tuple(mode - 1 for mode in self.space), self.shape[1:]
        sums = (each.reshape(shape).sum(modes, float, keepdims=True) for each in (above, below))
        ratios = ratio(next(sums), next(sums), otherwise).astype(above.dtype)
        return np.broadcast_to(ratios, shape).reshape(-1)

    def _mean(self, values: Array) -> Array:
        """By column, over its label, or over all of them for a label that is never seen."""
        sums = values.sum(axis=0, dtype=float).astype(values.dtype)
        return self.ratio_by_label(sums, self.per_column, sums.sum(dtype=float) / self.count)

    @cached_property
    def own_effects(self) -> tuple[Array, Array]:
        return self.effects(self.values)

    def effects(self, values: Array) -> tuple[Array, Array]:
        """values ≈ scene effect + pixel effect, for values that are zero in the gaps.

        An empty scene takes its effect from its neighbours.
        """
        if len(values) == 1:
            return np.zeros(1, np.float32), values[0]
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
