"""The graph of a fit: cut the cube into tiles, solve each in one task, and blend them."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import List

from xsmooth.compute.graph import Index, array_of, block, positions, regroup
from xsmooth.compute.threads import one_blas_thread
from xsmooth.numerics.arrays import Array, along, ratio, sum_by
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.diagnostics import blank
from xsmooth.numerics.estimate import Estimate, estimate
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.tile import Tile
from xsmooth.tiling.coarse import CoarseFit, coarse_fits
from xsmooth.tiling.cube import Cube
from xsmooth.tiling.layout import Layout, Window
from xsmooth.tiling.survey import Channel


class Tiles(NamedTuple):
    """The solved tiles, as a dask array with one `Estimate` in each block."""

    estimates: da.Array
    layout: Layout
    cubes: Sequence[Cube]  # of each channel

    def blend(self, quantity: str, cube: Cube, dtype: Any) -> Iterator[da.Array]:
        """For each component of one cube, an array of the estimates on the caller's points."""
        estimates, cuts = self.estimates, self.layout.cuts
        have = {mode: cut.nodes for mode, cut in enumerate(cuts)}
        want = {
            mode: [cuts[mode].axis.node_of[chunk] for chunk in positions(sizes)]
            for mode, sizes in enumerate(self.layout.chunks)
        }

        def call(channel: int, index: Index) -> tuple[Any, ...]:
            return _pick, block(estimates, index), quantity, channel, dtype

        chunks = [(cut.size,) * len(cut.windows) for cut in cuts]
        for k in (k for k, own in enumerate(self.cubes) if own is cube):
            pieces = array_of(quantity, k, partial(call, k), chunks, dtype, estimates)
            yield regroup(pieces, want, have)

    def records(self) -> da.Array:
        """One record of diagnostics for each tile."""
        indices, dtype = list(np.ndindex(*self.layout.counts)), blank(self.estimates.ndim).dtype

        def call(index: Index) -> tuple[Any, ...]:
            return getattr, block(self.estimates, indices[index[0]]), "diagnostics"

        return array_of("diagnostics", None, call, [len(indices)], dtype, self.estimates)


def build_graph(channels: Sequence[Channel], layout: Layout, settings: Settings) -> Tiles:
    """Nothing is computed until a result is."""
    gathered, windows = {}, []
    for mode, cut in enumerate(layout.cuts):
        gathered[mode], axes = zip(*map(cut.axis.window, cut.windows), strict=True)
        windows.append(list(map(Window, axes, cut.nodes, cut.margins, cut.tapers, strict=True)))
    cubes = [channel.cube for channel in channels]
    values = [regroup(c.cube.observations(c.component), gathered) for c in channels]
    weights = [regroup(_weights(cube), gathered) for cube in cubes if cube.weights is not None]
    coarse = [coarse_fits(channel, layout, settings) for channel in channels if layout.tiled]
    occupied = _occupied(np.any([channel.survey.pixels["seen"] for channel in channels], 0), layout)
    bounds, share = (
        np.array([cube.transform.fitted_bounds for cube in cubes]),
        max(c.unseen_share for c in cubes),
    )
    counts = [layout.counts[mode] for mode in layout.fitted]
    strides = {mode: prod(counts[:k]) for k, mode in enumerate(layout.fitted)}

    def call(index: Index) -> tuple[Any, ...]:
        number = sum(index[mode] * stride for mode, stride in strides.items())
        task = _Task(
            [along_axis[i] for along_axis, i in zip(windows, index, strict=True)],
            settings._replace(seed=(*settings.seed, number)),
            bounds,
            share,
        )
        fit_index = [0 if mode in layout.fitted else i for mode, i in enumerate(index)]
        inputs = (values, weights) if occupied[index] else ((), ())
        return (
            task.solve,
            *(List(*(block(array, index) for array in arrays)) for arrays in inputs),
            List(*(block(array, fit_index) for array in coarse)),
        )

    token = [axis.key for axis in layout.axes], settings, bounds, share
    estimates = array_of("solve", token, call, layout.counts, object, *values, *weights, *coarse)
    return Tiles(estimates, layout, cubes)


class _Task(NamedTuple):
    windows: Sequence[Window]
    settings: Settings
    bounds: Array
    unseen_share: float

    def solve(
        self, blocks: Sequence[Array], weights: Sequence[Array], coarse: Sequence[CoarseFit]
    ) -> Estimate:
        """Fit one tile and taper it. A tile that is all land is given no blocks."""
        axes, _, _, tapers = zip(*self.windows, strict=True)
        if blocks:
            values, precision = _on_nodes(blocks, weights, axes)
        else:
            values, precision = np.full((len(self.bounds), *map(len, axes)), np.nan), None
        tile = Tile(values, precision, axes, self.bounds, self.unseen_share)
        with one_blas_thread():
            fit = estimate(tile, self.settings)
        if not coarse:
            return fit
        for channel, whole in enumerate(coarse):
            own = {name: array[channel] for name, array in fit.arrays.items()}
            whole.correct(own, ~np.isnan(values[channel]), self.windows)
        taper = prod(along(t.astype(values.dtype), k, len(axes)) for k, t in enumerate(tapers))
        for array in fit.arrays.values():
            array *= taper
        return fit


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
