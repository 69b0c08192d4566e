"""The coarse fit, which fills a gap that reaches beyond a tile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
import scipy
from dask.base import tokenize

from xsmooth.compute.graph import Index, array_of
from xsmooth.compute.threads import one_blas_thread
from xsmooth.numerics.arrays import UNBOUNDED, Array, along, ratio
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.bases.interpolation import curve
from xsmooth.numerics.estimate import estimate
from xsmooth.numerics.settings import Model
from xsmooth.tiling.layout import Layout
from xsmooth.tiling.survey import Survey

DETAIL_PRIOR = 2  # observations' worth of doubt about a pixel's own mean
FEW = 0.1  # of a tile's pixels: too few to give a scene's level
NEAR = 4  # cells from an observation within which a tile always knows better than the coarse fit


@dataclass(frozen=True, eq=False)
class Background:
    """The fit of the block means, and each pixel's lasting difference from it."""

    axes: Sequence[Axis]
    arrays: Mapping[str, Array]
    detail: Array

    def knows_scenes(self, lead: Axis) -> bool:
        """Whether a tile's first axis is time, and the coarse fit has kept each of its steps."""
        return lead.role == "time" and bool(np.isin(lead.nodes, self.axes[0].nodes).all())

    def on(self, quantity: str, axes: Sequence[Axis], nodes: Sequence[Array]) -> Array:
        """The "values" or the "error" on a tile with these axes, which lies on these nodes."""
        refined = _refine(self.arrays[quantity], self.axes, axes)
        index = (n if size > 1 else [0] for n, size in zip(nodes, self.detail.shape, strict=True))
        return refined + self.detail[np.ix_(*index)] if quantity == "values" else refined


def backgrounds(found: Survey, component: int, layout: Layout, model: Model) -> da.Array:
    """One `Background` for each independent fit, as a dask array of objects."""
    moments = np.zeros((3, *layout.coarse_shape))
    for where, piece in found.blocks:
        for whole, part in zip(moments, piece[component], strict=True):
            whole[where] += part
    count, total, squares = moments
    means, scatter = ratio(total, count, np.nan), squares - ratio(total**2, count)
    pixel_mean = ratio(found.pixels[f"sum {component}"], found.pixels["weight"])
    arrays = means, count.astype(np.float32), scatter.astype(np.float32)
    # A pixel's mean over independent fits would let them inform each other.
    own = all(pixel_mean.shape[k] == n for k, n in enumerate(means.shape) if k not in layout.fitted)
    pixels = (pixel_mean, found.pixels["seen"]) if own else None
    axes = [cut.axis for cut in layout.cuts]

    def call(index: Index) -> tuple[Any, ...]:
        part = tuple(
            slice(None) if k in layout.fitted else slice(i, i + 1) for k, i in enumerate(index)
        )
        own_axes = [
            axis.window(np.arange(len(axis))[p])[1] for axis, p in zip(axes, part, strict=True)
        ]
        own_pixels = pixels and [array[part] for array in pixels]
        return (
            _fit,
            *(array[part] for array in arrays),
            own_pixels,
            own_axes,
            replace(model.as_guide(), noise=None, robust=model.robust),
        )

    ones = tuple((1,) * (1 if k in layout.fitted else n) for k, n in enumerate(layout.counts))
    name = f"coarse-{tokenize(arrays, pixels, [axis.key for axis in axes], model)}"
    return array_of(name, call, ones, object)


def align_scenes(own: Array, coarse: Array, observed: Array) -> None:
    """Shift the gaps of scenes that a tile hardly saw to the level that the whole map gives."""
    wet = observed.any(axis=0)
    doubt = np.exp(-observed[:, wet].mean(axis=1) / FEW)
    shift = (doubt * (coarse - own)[:, wet].mean(axis=1)).astype(own.dtype)
    own += along(shift, 0, own.ndim) * ~observed


def trust(observed: Array, margins: Sequence[Array]) -> Array:
    """The share of a tile's own fit, which falls where data beyond the tile may lie nearer."""
    distance = scipy.ndimage.distance_transform_cdt(~observed).astype(np.float32)
    if distance.max() <= NEAR:
        return np.ones((), np.float32)
    reach: Array = np.full((), np.inf, np.float32)
    for mode, margin in enumerate(margins):
        reach = np.minimum(reach, along(margin.astype(np.float32), mode, observed.ndim))
    doubt = ((distance - NEAR) / np.maximum(reach, 2 * NEAR)).clip(0, 1)
    return 1 - doubt**2 * (3 - 2 * doubt)


def _fit(
    means: Array,
    count: Array,
    scatter: Array,
    pixels: Sequence[Array] | None,
    axes: Sequence[Axis],
    model: Model,
) -> Background:
    coarse = [_coarsen(axis, blocks) for axis, blocks in zip(axes, means.shape, strict=True)]
    with one_blas_thread():
        fit = estimate(means[None], count[None], coarse, model, np.array([UNBOUNDED]))
    values, detail = fit.arrays["values"][0], np.zeros((1,) * means.ndim)
    record = tuple(k for k, axis in enumerate(axes) if pixels and pixels[0].shape[k] < len(axis))
    if pixels and record:
        pixel_mean, seen = pixels
        weight = count + 1e-6 * (
            count.max() or 1
        )  # a block that was never seen takes its plain mean
        expected = np.average(values, record, weight, keepdims=True)
        detail = (pixel_mean - _refine(expected, coarse, axes)) * seen / (seen + DETAIL_PRIOR)
    within_blocks = ratio(scatter.sum(), count.sum()).clip(0)
    error = np.sqrt(fit.arrays["error"][0].astype(float) ** 2 + within_blocks)
    return Background(coarse, {"values": values, "error": error}, detail)


def _coarsen(axis: Axis, blocks: int) -> Axis:
    centres = (np.arange(blocks) + 0.5) * len(axis) / blocks - 0.5
    nodes = np.interp(centres, np.arange(len(axis)), axis.nodes)
    return Axis(nodes, nodes, np.arange(blocks), axis.role, axis.period, cycles=axis.cycles)


def _refine(values: Array, coarse: Sequence[Axis], fine: Sequence[Axis]) -> Array:
    for mode, (source, target) in enumerate(zip(coarse, fine, strict=True)):
        if values.shape[mode] > 1:
            nodes = target.nodes if source.period else target.nodes.clip(*source.nodes[[0, -1]])
            values = curve(source, nodes).apply(values, mode)
    return values
