"""The default model: Smooth Tucker in the learned spectrum, one band of wavenumbers at a time."""

from dataclasses import replace
from itertools import pairwise, product
from math import ceil

import numpy as np

from xsmooth.numerics.arrays import Array, runs
from xsmooth.numerics.bases.tensor import Transform, reordered
from xsmooth.numerics.learning import haze, spectrum
from xsmooth.numerics.learning.twin import Lesson
from xsmooth.numerics.settings import Model, Solution
from xsmooth.numerics.solver.admm import Objective, Term, minimise
from xsmooth.numerics.solver.penalties import Rank, Volume, eigenpairs
from xsmooth.numerics.unfolding import Table

BAND_EDGES = (0, 1 / 16, 1 / 4, 1)  # large, middle and small scales each vary in time their own way
MOST_ROWS = 128  # penalised together. More gain 1 or 2%, but cost more for each cell
RANK_SHARE, VOLUME = 0.5, 0.4  # of the pull of a unit Gaussian prior on G
BORROWING = 3.0  # the weight of the other bands' covariance in a band's own
DOUBT = 4.0  # columns' worth, for each row, of belief that the rows are unrelated
LEAST_DOUBT = 0.02  # however many columns there are, no row is penalised without limit
SHARPNESS = 1.5  # a fit's covariance is flatter than the truth's, so it is raised to this power
FOCUS, ETA = 0.3, 0.5  # the pace of ADMM; see `spectrum.rho`
TOLERANCE = 0.013  # of the twin's error: further change is lost in it
MAX_ITER = 200


def band_energy(core: Array, transform: Transform) -> Array:
    """The sum of squares of each row of G, in each band."""
    order, bands = _bands(transform)
    blocks = (core.take(order[band], axis=1) for band in bands)
    return np.stack([np.einsum("ij,ij->i", block, block) for block in blocks])


def solve(
    table: Table,
    lesson: Lesson,
    twin_energy: Array,
    model: Model,
    bounds: tuple[Array, Array] | None,
) -> Solution:
    """Spends the lesson: its arrays become the solver's."""
    order, bands = _bands(lesson.transform)
    transform, state = replace(lesson.transform, order=order), lesson.state
    core, amplitude = reordered(state.core, order), reordered(lesson.amplitude, order)
    groups = runs(len(core), 1, ceil(len(core) / ceil(len(core) / MOST_ROWS)))
    blocks = list(product(groups, bands))
    ranks = [_rank(core[b], model.rank_penalty) for b in blocks] if min(core.shape) > 1 else []
    usual = VOLUME if ranks else 1.0
    volume = usual if model.volume_penalty is None else model.volume_penalty
    volumes = []
    if 1 < len(core[groups[0]]) <= len(order):  # a covariance needs more columns than rows
        for rows in groups:
            volumes += _volumes([core[rows, band] for band in bands], twin_energy[:, rows], volume)
    terms: list[Term] = [list(zip(blocks, term, strict=True)) for term in (ranks, volumes) if term]
    noise = [*lesson.noise, haze.noise_factor(table, lesson.noise[0], lesson.anomaly)]
    objective = Objective(table.data, table.weights, noise, transform, amplitude)
    objective = replace(objective, volume=0.0 if volumes else volume, terms=terms, bounds=bounds)
    rho = spectrum.rho(amplitude, FOCUS * lesson.gap_error)
    tol = model.tol or TOLERANCE * lesson.gap_error**0.5
    most = model.max_iter or MAX_ITER
    outcome = minimise(objective, state, rho, most, ETA, tol, table.sample, in_turn=True)
    sizes = transform.ranks
    rank = max((penalty.rank for penalty in ranks), default=sizes[0])
    weight = max((penalty.weight for penalty in ranks), default=0.0)
    return Solution(state.fit, outcome, sizes, (rank, *sizes[1:]), weight, volume)


def _bands(transform: Transform) -> tuple[Array, list[slice]]:
    """G's columns from the largest scale to the smallest, and the runs that they are cut into."""
    order = np.argsort(transform.wavenumbers, kind="stable")
    edges = np.unique((np.array(BAND_EDGES) * len(order)).astype(int))
    return order, [slice(*ends) for ends in pairwise(edges)]


def _rank(block: Array, weight: float | None) -> Rank:
    if weight is None:
        weight = RANK_SHARE * Rank.balanced_weight(block)
    return Rank(weight, block.shape)


def _volumes(blocks: list[Array], twin_energy: Array, volume: float) -> list[Volume]:
    """For each band, a covariance between the rows: the data's, over the twin's variances."""
    count, grams = len(blocks[0]), [block @ block.T for block in blocks]
    whole, twin_whole, volumes = sum(grams), twin_energy.sum(axis=0), []
    for block, gram, energy in zip(blocks, grams, twin_energy, strict=True):
        share = BORROWING * energy.sum() / (twin_energy.sum() + 1e-30)
        ours, theirs = gram + share * whole, energy + share * twin_whole
        doubt = DOUBT * count / block.shape[1] + LEAST_DOUBT
        ours = ours / (ours.diagonal().mean() + 1e-30) + doubt * np.eye(count, dtype=np.float32)
        spread = np.sqrt(theirs / (theirs.mean() + 1e-30) + doubt)
        variance, vectors = eigenpairs(ours / np.outer(spread, spread))
        volumes.append(Volume(vectors, volume * variance**-SHARPNESS))
    return volumes
