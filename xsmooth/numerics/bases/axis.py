"""One axis of a grid, as numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xsmooth.numerics.arrays import Array

type Role = Literal["time", "label", "space"]

EVEN_STEP_RATIO = 1.12  # calendar months, 28 to 31 days, still count as even
MERGE_SHARE = 0.01  # points nearer than this share of the steps around them are one node
EDGE_SLACK = 1e-3  # of a cell: more than the rounding of float32 coordinates


@dataclass(frozen=True, eq=False)
class Axis:
    """The points of an axis in the caller's order, and the ascending nodes that they fall on."""

    points: Array
    nodes: Array
    node_of: Array
    role: Role = "space"
    period: float | None = None
    basis: tuple[str | None, int | None] = (None, None)  # family and size, where the user chose
    cycles: tuple[float, ...] = ()  # periods at which the data may repeat, such as a day and a year

    @classmethod
    def of(cls, points: Array, role: Role = "space", period: float | None = None) -> Self:
        """Sort the points, start a circle at zero, and merge those that nearly repeat."""
        points = np.asarray(points, float)
        if period:
            slack = MERGE_SHARE * period / len(points)
            points = (points + slack) % period - slack
        distinct, which = np.unique(points, return_inverse=True)
        group = np.cumsum(np.r_[0, ~_negligible(np.diff(distinct))])
        nodes = np.bincount(group, distinct) / np.bincount(group)
        return cls(points, nodes, group[which], role, period)

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def steps(self) -> Array:
        """The distances between neighbouring nodes, the one that closes a circle included."""
        return np.diff(self.node_at(np.arange(len(self) + bool(self.period))))

    @cached_property
    def even(self) -> bool:
        return len(self) < 2 or bool(self.steps.max() <= EVEN_STEP_RATIO * self.steps.min())

    @cached_property
    def edges(self) -> Array:
        """The borders of the nodes' cells, halfway between them."""
        if self.period:
            padded = self.node_at(np.arange(-1, len(self) + 1))
        else:
            padded = np.pad(self.nodes, 1, mode="reflect", reflect_type="odd")
        return (padded[:-1] + padded[1:]) / 2

    @property
    def cells(self) -> tuple[Array, ...]:
        """Where each node's cell starts, and where it ends."""
        return self.edges[:-1], self.edges[1:]

    @cached_property
    def position_of(self) -> Array:
        """For each node, the first of the caller's points that falls on it."""
        return np.unique(self.node_of, return_index=True)[1]

    @property
    def key(self) -> tuple[object, ...]:
        """All that sets it apart from another axis."""
        return self.points, self.role, self.period, self.basis, self.cycles

    def slack(self, share: float) -> float:
        """A share of the narrowest cell, or on a single node the rounding of float32."""
        return share * self.steps.min() if len(self) > 1 else 1e-6 * abs(self.nodes[0])

    def node_at(self, index: Array) -> Array:
        """The coordinate of node `index`, which on a circle may count on past either end."""
        if not self.period:
            return self.nodes[index]
        turns, within = np.divmod(index, len(self))
        return self.nodes[within] + turns * self.period

    def inside(self, index: Array) -> Array:
        """Node numbers held to the ends of a line. On a circle they count on."""
        return index if self.period else index.clip(0, len(self) - 1)

    def positions(self, index: Array) -> Array:
        """Where the first point on each of these nodes stands in the caller's order."""
        return self.position_of.take(index, mode="wrap")

    def wrap(self, coordinates: Array) -> Array:
        """Bring coordinates on a circle into the turn that starts at the first node."""
        if not self.period:
            return coordinates
        return coordinates - np.floor((coordinates - self.nodes[0]) / self.period) * self.period

    def snap(self, coordinates: Array) -> Array:
        """Move coordinates between the nodes, or to NaN if they lie outside every cell.

        The caller's own points land exactly on their nodes, merged ones too.
        """
        distinct, first = np.unique(self.points, return_index=True)
        if len(distinct) > len(self):
            shift = self.nodes[self.node_of[first]] - distinct
            coordinates = coordinates + np.interp(coordinates, distinct, shift, period=self.period)
        if self.period:
            return self.wrap(coordinates)
        slack = self.slack(EDGE_SLACK)
        inside = (coordinates >= self.edges[0] - slack) & (coordinates <= self.edges[-1] + slack)
        return np.where(inside, coordinates.clip(self.nodes[0], self.nodes[-1]), np.nan)

    def holds(self, coordinates: Array) -> bool:
        """Whether all these coordinates lie on nodes, or else outside every cell."""
        snapped = self.snap(coordinates)
        return bool((np.isin(snapped, self.nodes) | np.isnan(snapped)).all())

    def window(self, index: Array) -> tuple[Array, Self]:
        """The positions of the points on a run of nodes, and the axis that they form."""
        rank = np.full(len(self), -1)
        rank[index % len(self)] = np.arange(len(index))
        positions = np.flatnonzero(rank[self.node_of] >= 0)
        positions = positions[np.argsort(rank[self.node_of[positions]], kind="stable")]
        nodes, node_of = self.node_at(index), rank[self.node_of[positions]]
        period = self.period if len(index) == len(self) else None
        axis = replace(self, points=nodes[node_of], nodes=nodes, node_of=node_of, period=period)
        return positions, axis


def leading(axes: Iterable[Axis]) -> list[int]:
    """The place of the axis that plays the part of time, if any can. Time itself sorts first."""
    return [k for k, axis in enumerate(axes) if axis.role != "label" and len(axis) > 1][:1]


def is_map(axes: Iterable[Axis]) -> bool:
    """Whether these are the axes of a single map, whose rows are no scenes."""
    return [axis.role for axis in axes if axis.role != "label" and len(axis) > 1] == ["space"] * 2


def _negligible(steps: Array) -> Array:
    """Steps far below both the usual step and those nearby, which spares a stretched axis."""
    if len(steps) < 2:
        return np.zeros(len(steps), bool)
    longest = sliding_window_view(np.pad(steps, 3, mode="reflect"), 3).max(axis=1)
    nearby = np.minimum(longest[:-4], longest[4:])
    return steps < MERGE_SHARE * np.minimum(nearby, np.quantile(steps, 0.75, method="lower"))
