"""The graph of a fit: cut the cube into tiles, solve each in one task, and blend them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.task_spec import List

from xsmooth.compute.graph import Index, array_of, block, positions, regroup
from xsmooth.compute.threads import one_blas_thread
from xsmooth.numerics import diagnostics as report
from xsmooth.numerics.arrays import Array, Range, along, ratio, sum_by
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.estimate import Estimate, estimate
from xsmooth.numerics.settings import Model
from xsmooth.tiling.coarse import Background, align_scenes, backgrounds, trust
from xsmooth.tiling.cube import Cube
from xsmooth.tiling.layout import Layout
from xsmooth.tiling.survey import Survey


class Channel(NamedTuple):
    """One of the quantities that are fitted together: a component of a variable."""

    cube: Cube
    survey: Survey
    component: int
    constraint: Range  # on the fitted scale


class Window(NamedTuple):
    """A tile's extent along one axis."""

    axis: Axis
    nodes: Array
    margin: Array
    taper: Array


@dataclass(frozen=True, eq=False)
class Tiles:
    """The solved tiles, as a dask array with one `Estimate` in each block."""

    estimates: da.Array
    layout: Layout

    def blend(self, quantity: str, channel: int, dtype: Any) -> da.Array:
        """One array of the estimates, on the caller's points."""
        cuts, estimates = self.layout.cuts, self.estimates
        pieces = array_of(
            f"{quantity}-{tokenize(estimates.name, channel)}",
            lambda index: (_pick, block(estimates, index), quantity, channel, dtype),
            tuple((cut.size,) * len(cut.windows) for cut in cuts),
            dtype,
            estimates,
        )
        want = {
            mode: [cuts[mode].axis.node_of[chunk] for chunk in positions(sizes)]
            for mode, sizes in enumerate(self.layout.chunks)
        }
        return regroup(pieces, want, have={mode: cut.nodes for mode, cut in enumerate(cuts)})

    def reports(self) -> da.Array:
        """One record of diagnostics for each tile."""
        indices = list(np.ndindex(*self.layout.counts))
        return array_of(
            f"report-{tokenize(self.estimates.name)}",
            lambda index: (getattr, block(self.estimates, indices[index[0]]), "report"),
            ((1,) * len(indices),),
            report.blank(len(self.layout.cuts)).dtype,
            self.estimates,
        )


def solve(channels: Sequence[Channel], layout: Layout, model: Model) -> Tiles:
    """Build the graph. Nothing is computed."""
    gathered, windows = {}, []
    for mode, cut in enumerate(layout.cuts):
        gathered[mode], axes = zip(*map(cut.axis.window, cut.windows), strict=True)
        windows.append(list(map(Window, axes, cut.nodes, cut.margins, cut.tapers)))
    cubes = [channel.cube for channel in channels]
    values = [regroup(c.cube.observations(c.component), gathered) for c in channels]
    weights = [regroup(_weights(cube), gathered) for cube in cubes if cube.weights is not None]
    coarse = [backgrounds(c.survey, c.component, layout, model) for c in channels if layout.tiled]
    occupied = _occupied(np.any([channel.survey.pixels["seen"] for channel in channels], 0), layout)
    bounds = np.array([channel.constraint for channel in channels])
    counts = [layout.counts[mode] for mode in layout.fitted]
    strides = {mode: prod(counts[:k]) for k, mode in enumerate(layout.fitted)}

    def call(index: Index) -> tuple[Any, ...]:
        number = sum(index[mode] * stride for mode, stride in strides.items())
        tile = _Tile(
            [along_axis[i] for along_axis, i in zip(windows, index, strict=True)],
            replace(model, seed=(*model.seed, number)),
            bounds,
        )
        fit_index = [0 if mode in layout.fitted else i for mode, i in enumerate(index)]
        inputs = (values, weights) if occupied[index] else ((), ())
        return (
            tile.solve,
            *(List(*(block(array, index) for array in arrays)) for arrays in inputs),
            List(*(block(array, fit_index) for array in coarse)),
        )

    needs = *values, *weights, *coarse
    geometry = [cut.axis.key for cut in layout.cuts]
    name = f"solve-{tokenize([array.name for array in needs], geometry, model, bounds)}"
    ones = tuple((1,) * count for count in layout.counts)
    return Tiles(array_of(name, call, ones, object, *needs), layout)


@dataclass(frozen=True, eq=False)
class _Tile:
    windows: Sequence[Window]
    model: Model
    bounds: Array

    def solve(
        self, blocks: Sequence[Array], weights: Sequence[Array], coarse: Sequence[Background]
    ) -> Estimate:
        """Fit one tile and taper it. A tile that is all land is given no blocks."""
        axes = [window.axis for window in self.windows]
        if blocks:
            values, precision = _on_nodes(blocks, weights, axes)
        else:
            values, precision = np.full((len(self.bounds), *map(len, axes)), np.nan), None
        with one_blas_thread():
            fit = estimate(values, precision, axes, self.model, self.bounds)
        if not coarse:
            return fit
        for channel, background in enumerate(coarse):
            self._lean_on(background, fit, channel, ~np.isnan(values[channel]))
        taper = prod(
            along(w.taper.astype(values.dtype), k, len(axes)) for k, w in enumerate(self.windows)
        )
        for array in fit.arrays.values():
            array *= taper
        return fit

    def _lean_on(self, background: Background, fit: Estimate, channel: int, seen: Array) -> None:
        axes, nodes, margins, _ = zip(*self.windows, strict=True)
        share = trust(seen, margins) if seen.any() else np.zeros(())
        for quantity in fit.arrays.keys() & background.arrays.keys():
            own, coarse = fit.arrays[quantity][channel], background.on(quantity, axes, nodes)
            if quantity == "values" and seen.any() and background.knows_scenes(axes[0]):
                align_scenes(own, coarse, seen)
            if share.min() < 1:
                own[...] = coarse + share * np.nan_to_num(own - coarse)


def _on_nodes(
    blocks: Sequence[Array], weights: Sequence[Array], axes: Sequence[Axis]
) -> tuple[Array, Array | None]:
    """Stack the channels, and merge the points that share a node into their weighted mean."""
    values = blocks[0][None] if len(blocks) == 1 else np.stack(blocks)
    precision = np.stack(weights) if weights else None
    if values.shape[1:] == tuple(map(len, axes)):
        return values, precision
    seen = ~np.isnan(values)
    precision = np.where(seen, np.float32(1) if precision is None else precision, 0)
    groups = [np.arange(len(values)), *(axis.node_of for axis in axes)]
    total = sum_by(precision, groups)
    return ratio(sum_by(np.where(seen, values, 0) * precision, groups), total, np.nan), total


def _pick(fit: Estimate, quantity: str, channel: int, dtype: Any) -> Array:
    return fit.arrays[quantity][channel].astype(dtype, copy=False)


def _weights(cube: Cube) -> da.Array:
    return da.broadcast_to(cube.weights, cube.values.shape, cube.values.chunks)


def _occupied(seen: Array, layout: Layout) -> Array:
    """Whether each tile holds a pixel that was ever observed."""
    for mode, cut in enumerate(layout.cuts):
        if seen.shape[mode] > 1:
            seen = np.stack([seen.take(nodes, mode).any(mode) for nodes in cut.nodes], mode)
    return np.broadcast_to(seen, layout.counts)
