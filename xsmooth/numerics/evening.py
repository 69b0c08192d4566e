"""What is taken out of a tile first, so that one spectrum can describe all of its pixels."""

from collections.abc import Sequence

import numpy as np

from xsmooth.numerics.arrays import Array, ratio, sum_by
from xsmooth.numerics.learning.start import pyramid
from xsmooth.numerics.unfolding import UnfoldedTile

CONTRAST = 4  # a pixel that varies this many times less than is usual gets an amplitude of its own
SPELL = 6  # steps, in which the clouds over a pixel usually part
CALMEST = 1e-3  # amplitude, below which rounding would be magnified


def without_slope(tile: UnfoldedTile, modes: Sequence[int]) -> UnfoldedTile:
    """Less each label's plane along these modes. Cosines level off at an edge, and waves wrap."""
    sums, counts = tile.values.sum(axis=0), tile.per_column.astype(np.float32)
    terms: list[Array] = []

    def part_along(term: Array, totals: Array) -> Array:
        return term * tile.ratio_by_label(term * totals, term**2 * counts)

    nodes = (axis.nodes - axis.nodes[0] for axis in tile.axes[1:])
    places = np.meshgrid(*(x.astype(np.float32) for x in nodes), indexing="ij", copy=False)
    for term in (np.ones_like(sums), *(places[mode - 1].ravel() for mode in modes)):
        novel = term - sum(part_along(earlier, term * counts) for earlier in terms)
        terms.append(novel * (abs(novel) > 1e-5 * term.max()))  # what is less is rounding
    return tile.rescaled(np.asarray(sum(part_along(term, sums) for term in terms)))


def with_calm_pixels_magnified(tile: UnfoldedTile) -> UnfoldedTile:
    """About their own level, so that the errors of a rough region stay out of a calm one."""
    level = ratio(tile.values.sum(axis=0), tile.per_column).astype(np.float32)
    amplitude = (CONTRAST * _relative_spread(tile, level)).clip(CALMEST, 1).astype(np.float32)
    if amplitude.min() == 1:
        return tile
    return tile.rescaled(level[tile.shore.column] * (1 - amplitude), amplitude)


def _relative_spread(tile: UnfoldedTile, level: Array) -> Array:
    """Of each pixel and its neighbours about their levels, over that of the usual pixel.

    In a spell when they are never seen, they are taken to vary as the pixels around them do.
    """
    spells = [np.arange(len(tile.values)) // SPELL]
    spread = sum_by(abs(tile.values - level) * tile.seen, spells)
    count = sum_by(tile.seen * ratio(tile.per_column - 1.0, tile.per_column).astype("f4"), spells)
    usual = tile.ratio_by_label(spread.sum(axis=0), count.sum(axis=0))
    spread, count = (tile.blurred(each, 3, tile.space) for each in (spread, count))
    count[count < 1e-3] = 0  # the running sums leave rounding behind
    own = np.average(pyramid(tile, spread, count), 0, count.sum(axis=1) + 1e-30)
    # A few dry days do not make a desert.
    return np.maximum(ratio(own, usual, 1), 1 / count.sum(axis=0).clip(1) ** 2)
