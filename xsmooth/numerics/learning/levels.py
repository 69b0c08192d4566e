"""The levels: what sets a pixel apart from its neighbours at all times.

On a full map that stands still, the spectrum's constant in time holds them just as well.
"""

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.unfolding import UnfoldedTile

SPARSE = 0.2  # of the pixels: a map on which fewer are ever observed is one of lakes or stations
NEIGHBOURS = 4


def first_share(tile: UnfoldedTile, basis: TensorBasis) -> float:
    """Of the pixel effects, that the levels start with. At zero there are no levels."""
    observed = tile.per_column > 0
    count = int(observed.sum())
    if len(tile.values) == 1 or count < 3 or basis.sizes != basis.shape:
        return 0.0
    if basis.waves:  # which move, while the ground stays put
        return 1.0
    if count >= SPARSE * len(observed):
        return 0.0
    places = np.argwhere(observed.reshape(tile.shape[1:])) * tile.spacing
    effects, k = tile.own_effects[1][observed], min(NEIGHBOURS, count - 1)
    neighbours = scipy.spatial.KDTree(places).query(places, k + 1)[1][:, 1:]
    missed = np.mean((effects - effects[neighbours].mean(axis=1)) ** 2) / (1 + 1 / k)
    # Squared, since on a smooth map most of what the neighbours miss is smooth too.
    return float(np.clip(missed / (effects.var() + 1e-30), 0.01, 1)) ** 2


def first_variance(tile: UnfoldedTile, share: float) -> Array | None:
    """τ², by column."""
    if not share:
        return None
    effects = tile.own_effects[1]
    return np.full_like(effects, share * effects[tile.per_column > 0].var() + 1e-10)


def change(tile: UnfoldedTile, data: Array, twin: Array, step: float) -> Array:
    """For each label, the factor of τ² that goes a step of the way to levels of equal energy."""
    return tile.ratio_by_label(data**2, twin**2, 1) ** step
