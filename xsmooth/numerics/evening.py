"""What is taken out of a tile first, so that one spectrum can describe all of its pixels."""

from collections.abc import Sequence

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.unfolding import UnfoldedTile

CONTRAST = 4  # a pixel that varies this many times less than is usual gets an amplitude of its own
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
    spread = abs(tile.values - level).sum(axis=0, where=tile.seen, dtype=float)
    count = (tile.per_column - 1.0).clip(0)
    usual = tile.ratio_by_label(spread, count)
    space = [mode - 1 for mode in tile.space]
    spread, count = (
        scipy.ndimage.uniform_filter(each.reshape(tile.shape[1:]), 3, axes=space).ravel()
        for each in (spread, count)
    )
    # A few dry days do not make a desert.
    own = np.maximum(ratio(spread, count * usual, 1), 1 / count.clip(1) ** 2)
    amplitude = (CONTRAST * own).clip(CALMEST, 1).astype(np.float32)
    return tile.rescaled(level * (1 - amplitude), amplitude) if amplitude.min() < 1 else tile
