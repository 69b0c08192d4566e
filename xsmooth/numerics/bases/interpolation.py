"""The stencils of an axis: interpolation, slopes, smoothing and cell averages."""

from collections.abc import Callable

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.axis import EDGE_SLACK, Axis
from xsmooth.numerics.bases.stencil import Least, Monotone, Stencil

REACH = 3  # nodes on either side: as accurate as a cubic spline, where 2 is up to 4% worse
DECAY = 0.05  # of a weight, from one node to the next
FWHM = 2.355  # a Gaussian's full width at half maximum, in standard deviations


def curve(axis: Axis, targets: Array) -> Stencil:
    """A polynomial through the nearest nodes of an even axis, or PCHIP on an uneven one."""
    if axis.role == "label" or len(axis) == 1:
        return nearest(axis, targets)
    if axis.even:
        return polynomial(axis, targets, REACH)
    if axis.holds(targets):  # exactly, with no rounding
        return nearest(axis, targets)
    left, share = _interval(axis, axis.snap(targets))
    index = axis.inside(left + np.arange(-1, 3)[:, None])
    return Monotone(axis.positions(index), np.vstack([np.diff(axis.node_at(index), axis=0), share]))


def polynomial(axis: Axis, targets: Array, reach: int) -> Stencil:
    """The polynomial through `reach` nodes on either side of each target, counted as even steps.

    Towards an end it narrows, since a lopsided polynomial rings.
    """
    left, share = _interval(axis, axis.snap(targets))
    taps, powers = np.arange(1 - reach, reach + 1), np.ones((2 * reach, len(left)))
    for power in range(1, 2 * reach):
        np.multiply(powers[power - 1], share, out=powers[power])
    weights = _lagrange(taps, -reach, reach) @ powers
    last = len(axis) - 2
    for node in () if axis.period else {*range(reach - 1), *range(last, last + 1 - reach, -1)}:
        room, here = min(node, last - node), left == node
        first, final = (-room, room + 1) if room else (max(-1, -node), min(2, last + 1 - node))
        if here.any():
            weights[:, here] = _lagrange(taps, first, final) @ powers[:, here]
    on_node = share == np.round(share)  # exactly, with no rounding
    weights[:, on_node] = taps[:, None] == share[on_node]
    return _stencil(axis, axis.inside(left + taps[:, None]), weights)


def nearest(axis: Axis, targets: Array) -> Stencil:
    """The cell that holds each target. A target on a border takes half of either cell."""
    x = axis.snap(targets)
    if len(axis) == 1:
        return _stencil(axis, np.zeros((1, len(x)), int), 1 + 0 * x[None])
    left, share = _interval(axis, x)
    index = np.stack([left + (share > 0.5 + EDGE_SLACK), left + (share > 0.5 - EDGE_SLACK)])
    if (index[0] == index[1]).all():
        index = index[:1]
    return _stencil(axis, index, np.broadcast_to(1 / len(index) + 0 * x, index.shape))


def slope(axis: Axis) -> Stencil:
    """The derivative at the axis's own points, from five nodes, or three on an uneven axis."""
    width = 5 if axis.even else 3
    first = axis.node_of - width // 2
    if not axis.period:
        width = min(width, len(axis))
        first = first.clip(0, len(axis) - width)
    index = first + np.arange(width)[:, None]
    unit = axis.steps.mean()
    offsets = (axis.node_at(index) - axis.nodes[axis.node_of]) / unit
    powers = offsets.T[:, None, :] ** np.arange(len(index))[:, None]
    return _stencil(axis, index, np.linalg.inv(powers)[:, :, 1].T / unit)


def gaussian(axis: Axis, width: float) -> Stencil:
    """A Gaussian average around the axis's own points, `width` wide at half its height."""
    x, sigma = axis.nodes[axis.node_of], width / FWHM

    def share_below(edges: Array) -> Array:
        return scipy.special.ndtr((edges - x) / sigma)

    total = overlap(axis, axis.cells, x - 4 * sigma, x + 4 * sigma, share_below)
    return Stencil(total.index, total.weights / total.weights.sum(axis=0))


def overlap(
    axis: Axis,
    cells: tuple[Array, ...],
    lower: Array,
    upper: Array,
    measure: Callable[[Array], Array],
) -> Stencil:
    """How much of each node's cell lies between `lower` and `upper`, by a cumulative `measure`.

    The cells may overlap each other, or leave gaps.
    """
    starts, ends = cells
    if len(axis) == 1 and starts[0] == ends[0]:
        just_below = np.nextafter(lower, -np.inf)
        holds = _count_below(axis, starts, upper) > _count_below(axis, ends, just_below)
        return _stencil(axis, np.zeros((1, len(lower)), int), holds[None].astype(float))
    first = axis.inside(_count_below(axis, np.maximum.accumulate(ends), lower))
    last = axis.inside(_count_below(axis, np.minimum.accumulate(starts[::-1])[::-1], upper) - 1)
    index = first + np.arange((last - first).max(initial=0) + 1)[:, None]
    wanted, index = index <= last, np.minimum(index, np.maximum(first, last))
    turns, cell = np.divmod(index, len(axis))
    start, end = (edges[cell] + turns * (axis.period or 0) for edges in cells)
    low, high = start.clip(lower, upper), end.clip(lower, upper)
    sliver = high - low < EDGE_SLACK * np.minimum(end - start, upper - lower)
    return _stencil(axis, index, (measure(high) - measure(low)) * (wanted & ~sliver))


def within(axis: Axis, distance: float) -> Stencil:
    """Ones for the nodes no farther than `distance` from each of the axis's own points."""
    x = axis.nodes[axis.node_of]
    reach = min(distance, axis.period or np.inf) + EDGE_SLACK * axis.steps.min(initial=distance)
    first, last = _cell(axis, x - reach), _cell(axis, x + reach)
    index = np.minimum(first + np.arange((last - first).max() + 1)[:, None], last)
    return _stencil(axis, index, (abs(axis.node_at(index) - x) <= reach).astype(float))


def pooled(axis: Axis) -> Stencil:
    """Ones for all the points that share a node with each of the axis's own points."""
    sharing = np.bincount(axis.node_of)
    rank = np.arange(sharing.max())[:, None]
    count, first = sharing[axis.node_of], (np.cumsum(sharing) - sharing)[axis.node_of]
    index = np.argsort(axis.node_of, kind="stable")[first + np.minimum(rank, count - 1)]
    return Stencil(index, (rank < count).astype(float))


def squared_steps(axis: Axis, reach: int) -> Stencil:
    """Carries a squared distance in cells along the axis, from up to `reach` nodes away."""
    index = _around(axis, reach)
    return Least(axis.positions(index), (index - axis.node_of) ** 2)


def bridge(values: Array, seen: Array, nodes: Array, reach: int) -> Array:
    """Join the seen cells of each column by straight lines, and hold its ends.

    Only cells up to `reach` rows away count. A cell that has none keeps its own value.
    """
    count, width = seen.shape
    row, x = np.arange(count, dtype=np.int32)[:, None], (nodes - nodes[0]).astype(values.dtype)
    far = count + reach
    before = np.maximum.accumulate(seen * (row + far)) - far
    after = far - np.maximum.accumulate((seen * (far - row))[::-1])[::-1]
    has_after = after <= row + reach
    before = np.where(before >= row - reach, before, np.where(has_after, after, row))
    after = np.where(has_after, after, before)
    first, last = (values.take(k * width + np.arange(width)) for k in (before, after))
    start, end = x.take(before), x.take(after)
    return first + (last - first) * (x[:, None] - start) / (end - start + (end == start))


def fading(axis: Axis, reach: int) -> Stencil:
    """Weights that fall so fast, up to `reach` nodes away, that the nearest all but decides."""
    index = _around(axis, reach)
    return _stencil(axis, index, DECAY ** abs(index - axis.node_of))


def _around(axis: Axis, reach: int) -> Array:
    reach = min(reach, len(axis) - 1)
    return axis.inside(axis.node_of + np.arange(-reach, reach + 1)[:, None])


def _stencil(axis: Axis, index: Array, weights: Array) -> Stencil:
    return Stencil(axis.positions(index), weights)


def _interval(axis: Axis, x: Array) -> tuple[Array, Array]:
    """The node before each snapped coordinate, and the share of the way to the next."""
    ends = np.arange(len(axis.steps) + 1)
    place = np.interp(x, axis.node_at(ends), ends)
    left = np.fmin(place, len(axis.steps) - 1).astype(int)
    return left, place - left


def _cell(axis: Axis, x: Array) -> Array:
    """The cell at each coordinate, counting on around a circle."""
    return axis.inside(_count_below(axis, axis.edges[:-1], x) - 1)


def _count_below(axis: Axis, edges: Array, x: Array) -> Array:
    """How many of the edges, one for each node, lie at or below each x, turn after turn."""
    x = np.nan_to_num(x)
    turns = np.floor((x - edges[0]) / axis.period) if axis.period else np.zeros_like(x)
    below = np.searchsorted(edges, x - turns * (axis.period or 0), side="right")
    return below + turns.astype(int) * len(axis)


def _lagrange(taps: Array, first: int, last: int) -> Array:
    """From the powers of a place to the weights of the polynomial through these of the taps."""
    used = (taps >= first) & (taps <= last)
    matrix = np.zeros((len(taps), len(taps)))
    matrix[used, : used.sum()] = np.linalg.inv(np.vander(taps[used], increasing=True)).T
    return matrix
