"""The penalties on G: its blocks, and for each the weight λ and the covariance C between rows."""

from itertools import pairwise, product
from math import ceil

import numpy as np

from xsmooth.numerics.arrays import Array, runs
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.solver.admm import Term
from xsmooth.numerics.solver.penalties import Rank, Volume, eigenpairs, singular_values

BAND_EDGES = (0, 1 / 16, 1 / 4, 1)  # large, middle and small scales each vary in time their own way
MOST_ROWS = 128  # penalised together. More gain 1 or 2%, but cost more for each cell
RANK_SHARE, VOLUME = 0.5, 0.4  # of the gradient of a unit Gaussian prior on G
SHRINKAGE = 4.0  # of a covariance towards the identity, in columns for each row


def penalties(core: Array, twin_core: Array, settings: Settings) -> tuple[Term, Term, float]:
    """The rank penalties, the volume penalties and μ. Columns are in order of wavenumber."""
    count, width = core.shape
    bands = [slice(*ends) for ends in pairwise(sorted({int(e * width) for e in BAND_EDGES}))]
    groups = runs(count, 1, ceil(count / ceil(count / MOST_ROWS)))
    blocks = list(product(groups, bands))
    ranks = [(b, _rank(core[b], settings.rank_penalty)) for b in blocks if min(core.shape) > 1]
    usual = VOLUME if ranks else 1.0
    weight = usual if settings.volume_penalty is None else settings.volume_penalty
    if not 1 < len(core[groups[0]]) <= width:  # a covariance needs more columns than rows
        return tuple(ranks), (), weight
    covariances = (_covariance(core[block], twin_core[block]) for block in blocks)
    volumes = (Volume(weight, *eigenpairs(covariance)) for covariance in covariances)
    return tuple(ranks), tuple(zip(blocks, volumes, strict=True)), weight


def _rank(block: Array, weight: float | None) -> Rank:
    """By default, a share of the λ at which the penalty pulls as hard as (1/2) ‖·‖² would."""
    if weight is None:
        values = singular_values(block)
        weight = RANK_SHARE * float(values @ values / (values.sum() + 1e-30))
    return Rank(weight, block.shape)


def _covariance(block: Array, twin: Array) -> Array:
    """Between the rows: the data's covariance, over the twin's variances."""
    ours, theirs = block @ block.T, np.einsum("ij,ij->i", twin, twin)
    ridge = SHRINKAGE * len(block) / block.shape[1]
    ours = ours / (ours.diagonal().mean() + 1e-30) + ridge * np.eye(len(block), dtype=np.float32)
    spread = np.sqrt(theirs / (theirs.mean() + 1e-30) + ridge)
    return ours / np.outer(spread, spread)
