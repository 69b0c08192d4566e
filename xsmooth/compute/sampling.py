"""Stencils on arrays in memory or on dask, where they touch only the chunks that they need."""

from collections.abc import Iterable, Mapping
from math import ceil, prod
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks

from xsmooth.compute.graph import Index, array_of, block, positions, regroup
from xsmooth.numerics.arrays import Array, float_type, fold, others, unfold
from xsmooth.numerics.bases import stencil as kernels
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.bases.interpolation import bridge
from xsmooth.numerics.bases.stencil import Stencil

BLOCK_CELLS = 2**24  # however fine the target, a block of the result stays near 64 MB


def on_axis(array: Array | da.Array, mode: int, stencil: Stencil) -> Array | da.Array:
    """Replace one mode of the array with the stencil's targets."""
    if isinstance(array, np.ndarray):
        return stencil.apply(array, mode)
    if not len(stencil) or not array.size:
        shape = *array.shape[:mode], len(stencil), *array.shape[mode + 1 :]
        return np.empty(shape, float_type(array))
    groups = _groups(_home(array, mode, stencil), _room(array, others([mode], array.ndim)))
    windows = [np.unique(stencil.index[:, group]) for group in groups]
    parts = [stencil[group].within(window) for group, window in zip(groups, windows, strict=True)]
    source = regroup(array, {mode: windows})

    def call(index: Index) -> tuple[Any, ...]:
        return parts[index[mode]].apply, block(source, index), mode

    chunks = (*array.chunks[:mode], tuple(map(len, groups)), *array.chunks[mode + 1 :])
    result = array_of("sample", (mode, stencil, groups), call, chunks, float_type(array), source)
    return _in_order(result, mode, groups)


def bridged(array: da.Array, mode: int, axis: Axis, reach: int) -> da.Array:
    """Straight lines across NaN, from up to `reach` nodes away, with the ends held."""
    runs = positions(*normalize_chunks(array.chunksize[mode], (len(axis),)))
    windows = [np.unique(axis.inside(np.arange(r[0] - reach, r[-1] + reach + 1))) for r in runs]
    source = regroup(array, {mode: [axis.positions(window) for window in windows]})

    def call(index: Index) -> tuple[Any, ...]:
        return _bridged, block(source, index), mode, axis.node_at(windows[index[mode]]), reach

    lines = array_of("bridge", (mode, axis.key, reach), call, source.chunks, array.dtype, source)
    have = [np.where(np.isin(w, run), w, -1) for w, run in zip(windows, runs, strict=True)]
    want = [axis.node_of[chunk] for chunk in positions(array.chunks[mode])]
    return regroup(lines, {mode: want}, {mode: have})


def _bridged(values: Array, mode: int, nodes: Array, reach: int) -> Array:
    rows = unfold(values, mode)
    return fold(bridge(rows, ~np.isnan(rows), nodes, reach), mode, values.shape)


def neighbourly_order(axes: Iterable[Axis], places: Iterable[Array]) -> Array:
    """An order in which points read the same few cells in turn, whatever the size of the cube."""
    cell: Array = np.zeros(())
    for axis, x in zip(axes, places, strict=True):
        density = len(axis) / (np.ptp(axis.edges) or 1)
        cell = len(axis) * cell + np.floor((x - axis.nodes[0]) * density)
    return np.argsort(cell)


def at_points(
    array: Array | da.Array, stencils: Mapping[int, Stencil], order: Array
) -> Array | da.Array:
    """Replace the stencils' modes with one last mode of points. Target i is point `order[i]`."""
    if isinstance(array, np.ndarray):
        values = kernels.at_points(array, stencils)
        values[..., order] = values.copy()
        return values
    kept, count = others(stencils, array.ndim), len(next(iter(stencils.values())))
    if not count or not array.size:
        return np.empty((*(array.shape[mode] for mode in kept), count), float_type(array))
    windows, row_of, local = {}, {}, {}
    for mode, stencil in stencils.items():
        homes, row_of[mode] = np.unique(_home(array, mode, stencil), return_inverse=True)
        windows[mode] = [
            np.unique(stencil.index[:, row_of[mode] == row]) for row in range(len(homes))
        ]
    source = regroup(array, windows)
    cell = np.ravel_multi_index(list(row_of.values()), [len(rows) for rows in windows.values()])
    groups = _groups(cell, _room(array, kept))
    for number, group in enumerate(groups):
        rows = {mode: int(row[group[0]]) for mode, row in row_of.items()}
        local[number] = rows, {m: s[group].within(windows[m][rows[m]]) for m, s in stencils.items()}

    def call(index: Index) -> tuple[Any, ...]:
        rows, parts = local[index[-1]]
        where = rows | dict(zip(kept, index[:-1], strict=True))
        return kernels.at_points, block(source, [where[k] for k in range(array.ndim)]), parts

    chunks = (*(array.chunks[mode] for mode in kept), tuple(map(len, groups)))
    result = array_of("points", stencils, call, chunks, float_type(array), source)
    return _in_order(result, len(kept), [order[group] for group in groups])


def _room(array: da.Array, kept: tuple[int, ...]) -> int:
    """How many targets a block of the result can hold beside the modes that it keeps."""
    return max(1, int(BLOCK_CELLS // prod(array.chunksize[mode] for mode in kept)))


def _home(array: da.Array, mode: int, stencil: Stencil) -> Array:
    """The chunk under the middle tap of each target."""
    middle = stencil.index[len(stencil.index) // 2]
    return np.cumsum(array.chunks[mode]).searchsorted(middle, "right")


def _groups(home: Array, largest: int) -> list[Array]:
    """The targets that share a home, no more than `largest` at a time."""
    order = np.argsort(home, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(home[order])) + 1)
    return [part for g in groups for part in np.array_split(g, ceil(len(g) / largest))]


def _in_order(array: da.Array, mode: int, groups: list[Array]) -> da.Array:
    """Put the targets back in the caller's order, in the regular chunks that zarr asks for."""
    (sizes,) = normalize_chunks(array.chunksize[mode], (array.shape[mode],))
    return regroup(array, {mode: positions(sizes)}, have={mode: groups})
