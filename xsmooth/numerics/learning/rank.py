"""The rank penalty's weight λ, for data in which a few patterns keep coming back."""

import numpy as np

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.learning.covariance import row_groups
from xsmooth.numerics.solver.admm import Term
from xsmooth.numerics.solver.penalties import Rank, singular_values

LARGEST_SHARE = 0.5  # of the prior; the volume penalty keeps the rest
# The data's effective rank over the twin's, where the penalty has that share and where it has none.
# On data of a higher rank it costs time, and dilutes the covariances.
LOW_RANK = (0.6, 0.72)


def share_of(core: Array, twin: Array) -> float:
    """Of the prior, that the rank penalty takes, from G of the data and the twin."""
    if min(core.shape) == 1:
        return 0.0
    ours, theirs = (
        np.mean([_effective(each[rows]) for rows in row_groups(len(each))]) for each in (core, twin)
    )
    return float(np.interp(ours / theirs, LOW_RANK, (LARGEST_SHARE, 0)))


def penalties(core: Array, weight: float | None, share: float) -> Term:
    """By default, a share of the λ at which the penalty pulls as hard as (1/2) ‖·‖² would."""
    if min(core.shape) == 1 or not (share if weight is None else weight):
        return ()

    def rank(block: Array) -> Rank:
        values = singular_values(block)
        return Rank(weight or share * float(values @ values / (values.sum() + 1e-30)), block.shape)

    return tuple((rows, rank(core[rows])) for rows in row_groups(len(core)))


def _effective(block: Array) -> float:
    """The rank, if all singular values were equal or zero."""
    values = singular_values(block) + 1e-15
    return float(values.sum() ** 2 / (values @ values))
