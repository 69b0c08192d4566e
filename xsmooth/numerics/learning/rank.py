"""The rank penalty's weight λ, for data in which a few patterns keep coming back."""

from math import ceil

import numpy as np

from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.learning.covariance import row_groups
from xsmooth.numerics.solver.admm import Term
from xsmooth.numerics.solver.penalties import Rank, singular_values

COLUMNS = 4000  # of G, which show its rank well enough
LOUD = 0.75  # the quantile of the scenes' sizes at which they are capped
LARGEST_SHARE = 0.5  # of the prior; the volume penalty keeps the rest
# The data's effective rank over the twin's, where the penalty has that share and where it has none.
# On data of a higher rank it costs time, and dilutes the covariances.
LOW_RANK = (0.6, 0.72)


def share_of(basis: TensorBasis, core: Array, twin: Array) -> float:
    """Of the prior, that the rank penalty takes, from G of the data and the twin."""
    ours, theirs = (_effective(basis, each) for each in (core, twin))
    return float(np.interp(ours / theirs, LOW_RANK, (LARGEST_SHARE, 0)))


def penalties(core: Array, weight: float | None, share: float) -> Term:
    """By default, a share of the λ at which the penalty pulls as hard as (1/2) ‖·‖² would."""
    if not (share if weight is None else weight):
        return ()

    def usual(block: Array) -> float:
        values = singular_values(block)
        return share * float(values @ values / (values.sum() + 1e-30))

    blocks = ((rows, core[rows]) for rows in row_groups(len(core)))
    return tuple((rows, Rank(weight or usual(block), block.shape)) for rows, block in blocks)


def _effective(basis: TensorBasis, core: Array) -> float:
    """The rank of the scenes, were all its singular values equal.

    The loudest scenes are turned down, since a few noisy ones would pass for a low rank.
    """
    scenes = basis.bases[0].synthesise(core[:, :: ceil(core.shape[1] / COLUMNS)].copy(), 0)
    sizes = np.linalg.norm(scenes, axis=1, keepdims=True)
    scenes = ratio(scenes, sizes.clip(np.quantile(sizes, LOUD)))
    spectra = (singular_values(scenes[rows]) + 1e-15 for rows in row_groups(len(scenes)))
    return float(np.mean([values.sum() ** 2 / (values @ values) for values in spectra]))
