"""The coarse fit of the whole cube, which gives a tile what lies beyond it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import scipy

from xsmooth.compute.graph import Index, array_of
from xsmooth.compute.threads import one_blas_thread
from xsmooth.numerics.arrays import Array, along, ratio
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.bases.interpolation import curve
from xsmooth.numerics.estimate import estimate
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.tile import Tile
from xsmooth.tiling.layout import LONGEST_COARSE, Layout, Window
from xsmooth.tiling.survey import Channel

DETAIL_PRIOR = 2  # observations with no detail, added to those of each pixel
FEW = 0.1  # of a tile's pixels: too few to give a scene's level
NEAR = 2  # cells from an observation within which a tile always knows better than the coarse fit
HANDOVER = 4  # cells beyond that, or a quarter of the way to the tile's border, until it does not
RESOLVED = 4  # blocks, the width of the narrowest feature that the coarse fit gets right


class _Counted(Axis):
    """An axis too long for an eigendecomposition, whose steps therefore count alike."""

    even = True


class CoarseFit(NamedTuple):
    """The fit of the block means, and each pixel's lasting difference from it."""

    axes: Sequence[Axis]
    arrays: Mapping[str, Array]
    detail: Array

    def correct(self, fit: Mapping[str, Array], seen: Array, windows: Sequence[Window]) -> None:
        """Change a tile's own fit in place, wherever the whole cube knows better."""
        axes, nodes, margins, _ = zip(*windows, strict=True)
        share = _own_share(seen, margins) if seen.any() else np.zeros(())
        coarse = {
            k: _refine(array, self.axes, axes) for k, array in self.arrays.items() if k in fit
        }
        index = (n if size > 1 else [0] for n, size in zip(nodes, self.detail.shape, strict=True))
        coarse["values"] = coarse["values"] + self.detail[np.ix_(*index)]
        has_steps = axes[0].role == "time" and np.isin(axes[0].nodes, self.axes[0].nodes).all()
        if seen.any() and has_steps:
            align_scenes(fit["values"], coarse["values"], seen)
        for name in coarse if share.min() < 1 else ():
            excess = np.nan_to_num(fit[name] - coarse[name])
            broad = self._resolved(excess, axes) if name == "values" else excess
            fit[name][...] = coarse[name] + excess - (1 - share) * broad

    def _resolved(self, values: Array, fine: Sequence[Axis]) -> Array:
        """The scales that the blocks can show. Finer ones are always the tile's own."""
        widths = [
            round(RESOLVED * coarse.steps.mean() / axis.steps.mean()) | 1
            if axis.role == "space" and min(len(axis), len(coarse)) > 1
            else 1
            for coarse, axis in zip(self.axes, fine, strict=True)
        ]
        return np.asarray(scipy.ndimage.uniform_filter(values, widths))


def coarse_fits(channel: Channel, layout: Layout, settings: Settings) -> da.Array:
    """One `CoarseFit` for each independent fit, as a dask array of objects."""
    found, moments = channel.survey, np.zeros((3, *layout.coarse_shape))
    for where, piece in found.blocks:
        for whole, part in zip(moments, piece[channel.component], strict=True):
            whole[where] += part
    count, total, squares = moments
    means, scatter = ratio(total, count, np.nan), squares - ratio(total**2, count)
    pixel_mean = ratio(found.pixels[f"sum {channel.component}"], found.pixels["weight"])
    arrays = [means, count.astype(np.float32), scatter.astype(np.float32)]
    # A pixel's mean over independent fits would let them inform each other.
    if all(pixel_mean.shape[k] == n for k, n in enumerate(means.shape) if k not in layout.fitted):
        arrays += [pixel_mean, found.pixels["seen"]]
    settings = Settings(robust=settings.robust, seed=settings.seed)
    bounds, share = np.array([channel.cube.transform.fitted_bounds]), channel.cube.unseen_share

    def call(index: Index) -> tuple[Any, ...]:
        part = [np.s_[:] if k in layout.fitted else np.s_[i : i + 1] for k, i in enumerate(index)]
        axes = [a.window(np.arange(len(a))[p])[1] for a, p in zip(layout.axes, part, strict=True)]
        return _fit, axes, bounds, share, settings, *(array[*part] for array in arrays)

    counts = [1 if k in layout.fitted else n for k, n in enumerate(layout.counts)]
    token = arrays, [axis.key for axis in layout.axes], bounds, share, settings
    return array_of("coarse", token, call, counts, object)


def align_scenes(own: Array, coarse: Array, observed: Array) -> None:
    """Shift the gaps of scenes that a tile hardly saw to the level that the whole map gives."""
    wet = observed.any(axis=0)
    share = np.exp(-observed[:, wet].mean(axis=1) / FEW)
    shift = (share * (coarse - own)[:, wet].mean(axis=1)).astype(own.dtype)
    own += along(shift, 0, own.ndim) * ~observed


def _own_share(observed: Array, margins: Sequence[Array]) -> Array:
    """The share of a tile's own fit, which falls where data beyond the tile may lie nearer."""
    distance = scipy.ndimage.distance_transform_cdt(~observed).astype(np.float32)
    if distance.max() <= NEAR:
        return np.ones((), np.float32)
    reach: Array = np.full((), np.inf, np.float32)
    for mode, margin in enumerate(margins):
        reach = np.minimum(reach, along(margin.astype(np.float32), mode, observed.ndim))
    depth = ((distance - NEAR) / np.maximum(reach / 4, HANDOVER)).clip(0, 1)
    return 1 - depth**2 * (3 - 2 * depth)


def _fit(
    axes: Sequence[Axis], bounds: Array, unseen_share: float, settings: Settings, *moments: Array
) -> CoarseFit:
    means, count, scatter, *pixels = moments
    coarse = [_coarsen(axis, blocks) for axis, blocks in zip(axes, means.shape, strict=True)]
    with one_blas_thread():
        fit = estimate(Tile(means[None], count[None], coarse, bounds, unseen_share), settings)
    values, detail = fit.arrays["values"][0], np.zeros((1,) * means.ndim)
    record = tuple(k for k, axis in enumerate(axes) if pixels and pixels[0].shape[k] < len(axis))
    if record:
        pixel_mean, seen = pixels
        weight = count + 1e-6 * (count.max() or 1)  # a block never seen takes its plain mean
        expected = np.average(values, record, weight, keepdims=True)
        detail = (pixel_mean - _refine(expected, coarse, axes)) * seen / (seen + DETAIL_PRIOR)
    within_blocks = ratio(scatter.sum(), count.sum()).clip(0)
    error = np.sqrt(fit.arrays["error"][0].astype(float) ** 2 + within_blocks)
    return CoarseFit(coarse, {"values": values, "error": error}, detail)


def _coarsen(axis: Axis, blocks: int) -> Axis:
    centres = (np.arange(blocks) + 0.5) * len(axis) / blocks - 0.5
    nodes = np.interp(centres, np.arange(len(axis)), axis.nodes)
    kind = _Counted if blocks > LONGEST_COARSE else Axis
    return kind(nodes, nodes, np.arange(blocks), axis.role, axis.period, cycles=axis.cycles)


def _refine(values: Array, coarse: Sequence[Axis], fine: Sequence[Axis]) -> Array:
    for mode, (source, target) in enumerate(zip(coarse, fine, strict=True)):
        if values.shape[mode] > 1:
            nodes = target.nodes if source.period else target.nodes.clip(*source.nodes[[0, -1]])
            values = curve(source, nodes).apply(values, mode)
    return values
