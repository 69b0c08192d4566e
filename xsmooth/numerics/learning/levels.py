"""The variance τ² of the levels: what sets a pixel apart from its neighbours at all times.

On a full map that stands still, the spectrum's constant in time holds the levels just as well.
"""

import numpy as np

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.unfolding import UnfoldedTile

SPARSE = 0.2  # of the pixels: a map on which fewer are ever observed is one of lakes or stations


def first_variance(tile: UnfoldedTile, basis: TensorBasis) -> Array | None:
    """By column, as if the levels were all of the pixel effects."""
    pixels, (scenes, width) = tile.own_effects[1][tile.per_column > 0], tile.values.shape
    possible = scenes > 1 and len(pixels) > 2 and basis.sizes == basis.shape
    if not possible or not (basis.waves or len(pixels) < SPARSE * width):
        return None
    return np.full(width, pixels.var() + 1e-10, np.float32)


def change(tile: UnfoldedTile, data: Array, twin: Array, step: float) -> Array:
    """For each label, the factor of τ² that goes a step of the way to levels of equal energy."""
    ours, theirs = (tile.by_label(np.square(each, dtype=float)) + 1e-30 for each in (data, twin))
    return ((ours / theirs) ** step).astype(np.float32)
