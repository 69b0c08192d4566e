"""The solver against an independent convex solver."""

from functools import reduce

import cvxpy as cp
import numpy as np
import pytest
import xarray as xr
from scipy import fft

from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.bases.basis import basis_of
from xsmooth.numerics.bases.patches import Patches
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.solver.admm import Objective, State, minimise
from xsmooth.numerics.solver.penalties import Covariance, Rank, Scale, Volume

SHAPE, NOISE = (6, 5, 4), 0.02


def cosines(sizes):
    """Φ₁ ⊗ Φ₂ ⊗ Φ₃, from scipy's transform."""
    factors = (
        fft.idct(np.eye(n), axis=0, norm="ortho")[:, :m] for n, m in zip(SHAPE, sizes, strict=True)
    )
    return reduce(np.kron, factors)


def unfolded(vector, sizes, mode):
    index = np.moveaxis(np.arange(vector.size).reshape(sizes), mode, 0)
    return cp.reshape(vector[index.ravel()], (sizes[mode], -1), order="C")


def assert_optimal(cost, variable, ours, constraints=()):
    best = cp.Problem(cp.Minimize(cost), list(constraints)).solve(cp.CLARABEL)
    np.testing.assert_allclose(ours, variable.value, atol=2e-3 * abs(ours).max())
    variable.value = ours
    assert cost.value == pytest.approx(best, rel=1e-4)


@pytest.fixture
def observed():
    rng = np.random.default_rng(0)
    t, y, x = np.ix_(*(np.linspace(0, 3, n) for n in SHAPE))
    values = np.sin(t + y) * np.cos(x) + 0.5 * t - 1 + 0.1 * rng.standard_normal(SHAPE)
    return values, rng.random(SHAPE) < 0.6


@pytest.mark.parametrize("sizes", [SHAPE, (4, 3, 3)])
@pytest.mark.parametrize(("rank", "volume"), [(0.01, 1e-4), (0.002, 0), (0, 1e-3)])
def test_the_flat_model_minimises_the_papers_objective(observed, sizes, rank, volume):
    values, seen = observed
    field = xr.DataArray(np.where(seen, values, np.nan), dims=tuple("abc")).smooth_tucker.fit(
        spectrum="flat",
        n_basis=dict(zip("abc", sizes, strict=True)),
        rank_penalty=rank,
        volume_penalty=volume,
        mask=True,
        tol=1e-8,
        max_iter=20_000,
    )
    phi, w = cosines(sizes), cp.Variable(np.prod(sizes))
    cost = (
        cp.sum_squares(values[seen] - phi[seen.ravel()] @ w) / (2 * seen.sum())
        + rank * sum(cp.normNuc(unfolded(w, sizes, mode)) for mode in range(3)) / 3
        + volume * cp.sum_squares(w)
    )
    assert field.diagnostics.converged.all()
    assert_optimal(cost, w, phi.T @ field.to_dataarray().values.ravel())


def fixed_spectrum(values, weights, **parts):
    """An objective, and for cvxpy its G and X."""
    amplitude, g = 3 / (1 + np.indices(SHAPE).sum(axis=0)) ** 1.5, cp.Variable(values.size)
    basis = TensorBasis([basis_of(Axis.of(np.arange(n)), np.float64) for n in SHAPE], SHAPE)
    values, weights, unfolded_amplitude = (x.reshape(6, 20) for x in (values, weights, amplitude))
    objective = Objective(values, weights, [np.array(NOISE)], basis, unfolded_amplitude, **parts)
    return objective, g, cosines(SHAPE) * amplitude.ravel() @ g


def solved(objective):
    state = State.at(*np.zeros((2, 6, 20)))
    stop = {"max_iter": 20_000, "tol": 1e-7, "watch": lambda fit, level: fit + level}
    assert minimise(objective, state, rho=10, **stop).converged
    return state


def covariance(rng, *shape):
    vectors = np.linalg.qr(rng.standard_normal((*shape, shape[-1])))[0]
    return Covariance(rng.uniform(0.5, 10, shape), vectors)


def dense(variances, vectors):
    return vectors * variances @ vectors.T


@pytest.mark.parametrize("limit", [100.0, 0.6])
def test_a_fixed_spectrum_with_weights_bounds_and_both_penalties(observed, limit):
    values, seen = observed
    rng, runs = np.random.default_rng(1), (slice(0, 2), slice(2, 6))
    weights, rows = seen * rng.uniform(0.5, 2, SHAPE), covariance(rng, 6)
    objective, g, fit = fixed_spectrum(
        values,
        weights,
        volume=0.1,
        terms=[
            [(run, Rank(1.5, (run.stop - run.start, 20))) for run in runs],
            [(np.s_[:], Volume(1.0, SHAPE[1:], rows))],
        ],
        bounds=(np.full(20, -limit), np.full(20, limit)),
    )
    core = unfolded(g, SHAPE, 0)
    cost = (
        weights.ravel() @ (values.ravel() - fit) ** 2 / (2 * NOISE)
        + 1.5 * sum(cp.normNuc(core[run]) for run in runs)
        + cp.sum_squares((rows.vectors / rows.variances**0.5).T @ core) / 2
        + 0.1 * cp.sum_squares(g) / 2
    )
    assert_optimal(cost, g, solved(objective).core.ravel(), [cp.abs(fit) <= limit])


def test_levels_and_censored_observations(observed):
    values, seen = observed
    variance, level = np.linspace(0.01, 0.2, 20), cp.Variable(20)
    side = ((values > 0.6) * 1 - (values < -0.6)) * seen
    values = values.clip(-0.6, 0.6)
    objective, g, fit = fixed_spectrum(
        values, seen, level_variance=variance, censored=side.reshape(6, 20)
    )
    miss, side = values.ravel() - fit - cp.hstack([level] * 6), side.ravel()
    misses = miss[seen.ravel() & (side == 0)], cp.pos(cp.multiply(side, miss))
    cost = sum(map(cp.sum_squares, misses)) / NOISE + cp.sum_squares(g) + level**2 @ (1 / variance)
    cp.Problem(cp.Minimize(cost)).solve(cp.CLARABEL)
    state = solved(objective)
    np.testing.assert_allclose(state.core.ravel(), g.value, atol=1e-3)
    np.testing.assert_allclose(state.level, level.value, atol=1e-3)


def test_patches_penalise_by_the_kronecker_product_of_their_covariances(observed):
    values, seen = observed
    rng = np.random.default_rng(2)
    rotations = tuple(covariance(rng, n).vectors for n in SHAPE[1:])
    patches = Patches(rotations, rng.permutation(20).reshape(2, 10))
    rows, places = covariance(rng, 6), covariance(rng, 2, 10)
    volume = Volume(0.7, SHAPE[1:], rows, [Scale(patches, rows, places)])
    objective, g, fit = fixed_spectrum(values, seen, volume=0, terms=[[(np.s_[:], volume)]])
    cost = seen.ravel() @ (values.ravel() - fit) ** 2 / (2 * NOISE)
    for own, *eigenpairs in zip(patches.places, *places, strict=True):
        in_patch = np.kron(np.eye(6), np.kron(*rotations)[own])
        root = np.linalg.cholesky(np.kron(dense(*rows), dense(*eigenpairs)))
        cost += 0.7 * cp.sum_squares(np.linalg.solve(root, in_patch) @ g) / 2
    assert_optimal(cost, g, solved(objective).core.ravel())


def test_scales_that_overlap_are_still_the_step_of_a_convex_quadratic():
    rng, sizes = np.random.default_rng(3), (20, 14)
    bases = [basis_of(Axis.of(np.arange(n))) for n in sizes]
    layouts = Patches.of(bases, 0.5, 0), Patches.of(bases, 0.3, 0.5)
    scales = [Scale(p, covariance(rng, 2), covariance(rng, *p.places.shape)) for p in layouts]
    volume = Volume(1.0, sizes, covariance(rng, 2), scales)
    step = np.array([volume.prox(pulse.reshape(2, -1), 0.5).ravel() for pulse in np.eye(560)])
    np.testing.assert_allclose(step, step.T, atol=1e-6)
    assert 0 < np.linalg.eigvalsh(step).min() < np.linalg.eigvalsh(step).max() < 1


def test_a_solve_that_is_cut_short_says_so(gappy):
    assert gappy.smooth_tucker.fit().diagnostics.converged.all()
    report = gappy.smooth_tucker.fit(max_iter=2, tol=1e-9).diagnostics
    assert (report.iterations.item(), report.converged.item()) == (2, False)
