"""How the labels of a mode, such as the variables of a joint fit, vary together."""

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, unfold, with_fixed_signs
from xsmooth.numerics.learning.start import bridge_gaps
from xsmooth.numerics.unfolding import UnfoldedTile

LEAST_CORRELATION = 0.25  # labels related less than this are better off on their own


def channel_groups(tile: UnfoldedTile) -> list[Array]:
    """The groups of channels that are correlated."""
    count, group = scipy.sparse.csgraph.connected_components(_correlation(tile, 1))
    return [np.flatnonzero(group == number) for number in range(count)]


def components(tile: UnfoldedTile, mode: int) -> Array:
    """The eigenvectors of the labels' correlation, the strongest first."""
    correlation = _correlation(tile, mode)
    # The tilt orders unrelated labels, whose eigenvectors would otherwise be any.
    tilt = np.diag(np.linspace(1e-3, 0, len(correlation)))
    return with_fixed_signs(np.linalg.eigh(correlation + tilt)[1][:, ::-1]).astype(np.float32)


def _correlation(tile: UnfoldedTile, mode: int) -> Array:
    guess = bridge_gaps(tile, tile.values.copy())
    anomaly = guess - guess.mean(axis=0) if len(guess) > 1 else guess
    rows = unfold((anomaly * (tile.per_column > 0)).reshape(tile.shape), mode)
    gram = (rows @ rows.T).astype(float)
    size = np.sqrt(np.diag(gram)) + 1e-30
    correlation = gram / np.outer(size, size)
    return np.where(abs(correlation) < LEAST_CORRELATION, 0, correlation)
