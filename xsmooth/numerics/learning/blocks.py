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
POOLING = 3.0  # the weight of the other bands' covariance in a band's own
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
    covariances = (c for rows in groups for c in _covariances(core[rows], twin_core[rows], bands))
    volumes = (Volume(weight, *eigenpairs(covariance)) for covariance in covariances)
    return tuple(ranks), tuple(zip(blocks, volumes, strict=True)), weight


def _rank(block: Array, weight: float | None) -> Rank:
    """By default, a share of the λ at which the penalty pulls as hard as (1/2) ‖·‖² would."""
    if weight is None:
        values = singular_values(block)
        weight = RANK_SHARE * float(values @ values / (values.sum() + 1e-30))
    return Rank(weight, block.shape)


def _covariances(core: Array, twin_core: Array, bands: list[slice]) -> list[Array]:
    """For each band, between the rows: the data's covariance, over the twin's variances."""
    grams = [core[:, band] @ core[:, band].T for band in bands]
    energies = [np.einsum("ij,ij->i", twin_core[:, band], twin_core[:, band]) for band in bands]
    whole, twin_whole, covariances = sum(grams), sum(energies), []
    for band, gram, energy in zip(bands, grams, energies, strict=True):
        share = POOLING * energy.sum() / (np.sum(twin_whole) + 1e-30)
        ours, theirs = gram + share * whole, energy + share * twin_whole
        ridge = SHRINKAGE * len(core) / (band.stop - band.start)
        ours = ours / (ours.diagonal().mean() + 1e-30) + ridge * np.eye(len(core), dtype=np.float32)
        spread = np.sqrt(theirs / (theirs.mean() + 1e-30) + ridge)
        covariances.append(ours / np.outer(spread, spread))
    return covariances
