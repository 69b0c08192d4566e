"""The solver against an independent convex solver."""

from functools import reduce

import cvxpy as cp
import numpy as np
import pytest
import xarray as xr
from scipy import fft

from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.bases.basis import basis_of
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.solver.admm import Objective, State, minimise
from xsmooth.numerics.solver.penalties import Rank, Volume

SHAPE = 6, 5, 4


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


@pytest.mark.parametrize("limit", [100.0, 0.6])
def test_a_fixed_spectrum_with_weights_bounds_and_both_penalties(observed, limit):
    values, seen = observed
    rng, rows = np.random.default_rng(1), (SHAPE[0], -1)
    weights, noise = seen * rng.uniform(0.5, 2, SHAPE), 0.02
    amplitude = 3 / (1 + np.indices(SHAPE).sum(axis=0)) ** 1.5
    vectors, precision = np.linalg.qr(rng.standard_normal((6, 6)))[0], rng.uniform(0.1, 2, 6)
    bands = slice(0, 8), slice(8, 20)
    objective = Objective(
        values.reshape(rows),
        weights.reshape(rows),
        [np.array(noise)],
        TensorBasis([basis_of(Axis.of(np.arange(n)), np.float64) for n in SHAPE], SHAPE),
        amplitude.reshape(rows),
        volume=0.1,
        terms=[
            [((slice(None), band), Rank(1.5, (6, band.stop - band.start))) for band in bands],
            [(np.s_[:, :], Volume(1.0, 1 / precision, vectors))],
        ],
        bounds=(np.full(20, -limit), np.full(20, limit)),
    )
    state = State(*np.zeros((3, 6, 20)))
    assert minimise(
        objective, state, rho=10, max_iter=20_000, tol=1e-10, watched=range(120), in_turn=True
    ).converged

    g = cp.Variable(values.size)
    fit, core = cosines(SHAPE) * amplitude.ravel() @ g, unfolded(g, SHAPE, 0)
    cost = (
        weights.ravel() @ (values.ravel() - fit) ** 2 / (2 * noise)
        + 1.5 * sum(cp.normNuc(core[:, band]) for band in bands)
        + cp.sum_squares((vectors * precision**0.5).T @ core) / 2
        + 0.1 * cp.sum_squares(g) / 2
    )
    assert_optimal(cost, g, state.core.ravel(), [cp.abs(fit) <= limit])


def test_a_solve_that_is_cut_short_says_so(gappy):
    assert gappy.smooth_tucker.fit().diagnostics.converged.all()
    report = gappy.smooth_tucker.fit(max_iter=2, tol=1e-9).diagnostics
    assert (report.iterations.item(), report.converged.item()) == (2, False)
