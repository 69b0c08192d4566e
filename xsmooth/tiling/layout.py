"""Where the tiles lie. It follows from the cube's axes and the options, never from its chunks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, prod
from typing import NamedTuple

import numpy as np
import scipy
from dask.array.core import normalize_chunks

from xsmooth.compute.graph import Chunks
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.axis import Axis, leading

OVERLAP = 16  # an 8-cell halo on either side; wider ones gain little
TILE_CELLS = 3_000_000  # a solve of under 200 MB and a few seconds
SLAB_CELLS = 2**26  # a stream holds a few whole slabs of time, each about 250 MB
SHORTEST_SLAB = 48  # steps; below this the overlap in time costs too much
SEASON = 92  # steps. Time is cut to this first, since its penalties cost the most
LONGEST_DENSE = 512  # nodes on an axis that needs an eigendecomposition, whose cost is cubic
COARSE_CELLS = 500_000  # the coarse fit stays one small task
COARSE_SHARE = 1e-3  # of a cube so large that it can afford a coarse fit of up to one tile
LONGEST_COARSE = 2 * LONGEST_DENSE  # the same limit in the coarse fit, which is made only once
COARSE_FITS = 8  # times that size, for all labels and independent fits together


class Window(NamedTuple):
    """A tile's extent along one axis."""

    axis: Axis
    nodes: Array
    margin: Array
    taper: Array


@dataclass(frozen=True, eq=False)
class Cut:
    """One axis cut into `count` overlapping windows of equal size."""

    axis: Axis
    count: int
    overlap: int

    @property
    def step(self) -> int:
        shared = 0 if self.axis.period or self.count == 1 else self.overlap
        return max(1, ceil((len(self.axis) - shared) / self.count))

    @property
    def size(self) -> int:
        size = self.step + self.overlap
        return min(len(self.axis), scipy.fft.next_fast_len(size) if self.overlap else size)

    @cached_property
    def windows(self) -> list[Array]:
        """The nodes of each window. On a circle the last one counts on past the end."""
        length = len(self.axis)
        starts = np.arange(0, length if self.size < length else 1, self.step)
        if not self.axis.period:
            starts = np.unique(starts.clip(max=length - self.size))
        return [start + np.arange(self.size) for start in starts]

    @cached_property
    def margins(self) -> list[Array]:
        """How far each node of each window lies from an end at which the axis goes on."""
        steps, length = np.arange(self.size) + 0.5, len(self.axis)
        wraps = bool(self.axis.period) and self.size < length
        return [
            np.minimum(
                np.where(self.overlap and (wraps or window[0] > 0), steps, np.inf),
                np.where(self.overlap and (wraps or window[-1] < length - 1), steps[::-1], np.inf),
            )
            for window in self.windows
        ]

    @cached_property
    def tapers(self) -> list[Array]:
        """Smooth weights over each window that add up to one at every node."""
        ramps = [
            np.sin(np.pi / 2 * (m / (self.overlap or 1)).clip(max=1)) ** 2 for m in self.margins
        ]
        total = np.bincount(np.concatenate(self.nodes), np.concatenate(ramps))
        return [ramp / total[nodes] for ramp, nodes in zip(ramps, self.nodes, strict=True)]

    @property
    def nodes(self) -> list[Array]:
        return [window % len(self.axis) for window in self.windows]


@dataclass(frozen=True, eq=False)
class Layout:
    """The cuts of all axes. Each node of an axis that is not `fitted` is a window of its own."""

    cuts: tuple[Cut, ...]
    fitted: tuple[int, ...]

    @property
    def axes(self) -> list[Axis]:
        return [cut.axis for cut in self.cuts]

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(len(cut.windows) for cut in self.cuts)

    @property
    def tile_shape(self) -> tuple[int, ...]:
        return tuple(cut.size for cut in self.cuts)

    @property
    def tiled(self) -> bool:
        """Whether any one fit is cut into several tiles."""
        return any(self.counts[mode] > 1 for mode in self.fitted)

    @property
    def chunks(self) -> Chunks:
        """Regular chunks of the caller's points, each under two tiles or so along an axis."""
        steps = [cut.step if len(cut.windows) > 1 else -1 for cut in self.cuts]
        return normalize_chunks(tuple(steps), tuple(len(axis.points) for axis in self.axes))

    @cached_property
    def coarse_shape(self) -> tuple[int, ...]:
        """Blocks per axis for the coarse fit. Time keeps its steps, since weather changes fast."""
        axes, shape = self.axes, [len(axis) for axis in self.axes]
        room = min(max(COARSE_CELLS, prod(shape) * COARSE_SHARE), TILE_CELLS)
        free = [mode for mode in self.fitted if axes[mode].role != "label"]
        space = [mode for mode in free if axes[mode].role == "space"]
        for mode in space:
            shape[mode] = min(ceil(shape[mode] / 2), LONGEST_COARSE)
        while max(prod(shape[k] for k in free), prod(shape) / COARSE_FITS) > room:
            long = [k for k in space if shape[k] > 2]  # time loses steps only once no map is left
            long = long or [k for k in free if shape[k] > LONGEST_COARSE]
            if not long:
                break
            longest = max(long, key=shape.__getitem__)
            shape[longest] = int(0.9 * shape[longest])
        return tuple(shape)


def plan(axes: Sequence[Axis], fitted: Sequence[int], sizes: Mapping[int, int]) -> Layout:
    """Cut the axes in `sizes` as asked, and the other fitted ones until a tile is small."""
    own = [axes[mode] for mode in fitted]

    def cut(mode: int, size: int) -> Cut:
        overlap = min(OVERLAP, size) if mode in fitted and axes[mode].role != "label" else 0
        return Cut(axes[mode], ceil(len(axes[mode]) / size), overlap)

    def longest(axis: Axis) -> int:
        across = prod(map(len, own)) // len(axis)
        if axis.role == "time":
            cheap = axis.even and across <= LONGEST_DENSE
            limit = max(SHORTEST_SLAB, SLAB_CELLS // across)
            return limit if cheap else min(limit, LONGEST_DENSE)
        leads = any(axis is own[k] for k in leading(own)) and across > LONGEST_DENSE
        return len(axis) if axis.even and axis.role == "space" and not leads else LONGEST_DENSE

    cuts = [
        cut(mode, sizes.get(mode, longest(axis)) if mode in fitted else 1)
        for mode, axis in enumerate(axes)
    ]
    free = [mode for mode in fitted if mode not in sizes]
    while prod(c.size for c in cuts) > TILE_CELLS:
        free = [mode for mode in free if cuts[mode].step > OVERLAP]
        if not free:
            break
        long = [k for k in free if axes[k].role == "time" and cuts[k].step > SEASON]
        mode = max(long or free, key=lambda mode: cuts[mode].size)
        cuts[mode] = Cut(axes[mode], cuts[mode].count + 1, cuts[mode].overlap)
    return Layout(tuple(cuts), tuple(fitted))
