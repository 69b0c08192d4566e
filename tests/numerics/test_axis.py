import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import PchipInterpolator

from xsmooth.numerics.bases import interpolation
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.bases.basis import basis_of, expansion
from xsmooth.numerics.bases.stencil import at_points

UNEVEN = np.cumsum([0, 1, 3, 1, 1, 6, 2, 1, 1, 4, 2, 1.0])
AXES = {
    "even": Axis.of(np.arange(12)),
    "long": Axis.of(np.arange(96)),
    "uneven": Axis.of(UNEVEN),
    "even circle": Axis.of(np.arange(12), period=12),
    "long circle": Axis.of(np.arange(270), period=270),
    "odd circle": Axis.of(np.arange(11), period=11),
    "uneven circle": Axis.of(UNEVEN, period=25),
    "labels": Axis.of(np.arange(4), "label"),
    "single": Axis.of(np.array([3.0])),
}


def test_repeated_and_nearly_repeated_points_share_a_node():
    axis = Axis.of(np.array([30, 0, 10, 10, 20, 20.001, 40, 50]))
    assert axis.node_of.tolist() == [3, 0, 1, 1, 2, 2, 4, 5]
    assert axis.even


@pytest.mark.parametrize(
    "points", [np.geomspace(0.01, 1000, 30), np.r_[np.arange(24), 9000 + np.arange(24)]]
)
def test_stretched_axes_and_campaigns_keep_every_point(points):
    assert len(Axis.of(points)) == len(points)


@pytest.mark.parametrize("axis", AXES.values(), ids=AXES)
def test_a_basis_is_orthonormal_and_synthesis_undoes_analysis(axis):
    basis, identity = basis_of(axis, np.float64), np.eye(len(axis))
    functions = basis.synthesise(identity.copy(), 0)
    np.testing.assert_allclose(functions.T @ functions, identity, atol=1e-12)
    np.testing.assert_allclose(basis.analyse(functions, 0), identity, atol=1e-12)


@pytest.mark.parametrize(
    "name", ["even", "long", "long circle", "even circle", "odd circle", "uneven", "uneven circle"]
)
def test_a_basis_diagonalises_the_roughness(name):
    axis = AXES[name]
    basis = basis_of(axis, np.float64)
    functions = basis.synthesise(np.eye(len(axis)), 0)
    closed = np.vstack([functions, functions[:1]]) if axis.period else functions
    slopes = np.diff(closed, axis=0) / np.sqrt(axis.steps / np.median(axis.steps))[:, None]
    np.testing.assert_allclose(
        slopes.T @ slopes, np.diag((np.pi * basis.frequency) ** 2), atol=1e-9
    )


def test_the_expansion_of_a_circle_is_exact_for_its_own_waves():
    axis, x = AXES["even circle"], np.linspace(-20, 20, 101)
    values = expansion(axis, x).apply(np.sin(axis.nodes * np.pi * 2 / 3 + 1), 0)
    np.testing.assert_allclose(values, np.sin(x * np.pi * 2 / 3 + 1), atol=1e-10)


@pytest.mark.parametrize(
    ("length", "degree", "margin"), [(12, 5, 2), (12, 3, 1), (12, 2, 0), (3, 2, 0), (2, 1, 0)]
)
def test_the_curve_is_exact_for_polynomials_of_a_degree_that_falls_at_the_ends(
    length, degree, margin
):
    axis, x = Axis.of(np.arange(length)), np.linspace(margin, length - 1 - margin, 50)
    exact = np.polynomial.Polynomial(np.arange(1, degree + 2))
    np.testing.assert_allclose(interpolation.curve(axis, x).apply(exact(axis.nodes), 0), exact(x))


@given(st.integers(0, 10**6))
def test_uneven_axes_follow_scipys_pchip_and_never_overshoot(seed):
    values = np.random.default_rng(seed).standard_normal(len(UNEVEN))
    inner, whole = np.linspace(UNEVEN[1], UNEVEN[-2], 99), np.linspace(0, UNEVEN[-1], 199)
    curve = interpolation.curve(AXES["uneven"], inner).apply(values, 0)
    np.testing.assert_allclose(curve, PchipInterpolator(UNEVEN, values)(inner), atol=1e-12)
    curve = interpolation.curve(AXES["uneven"], whole).apply(values, 0)
    assert values.min() - 1e-12 <= curve.min() <= curve.max() <= values.max() + 1e-12


@given(st.integers(0, 10**6))
def test_points_equal_the_diagonal_of_a_grid(seed):
    rng = np.random.default_rng(seed)
    values, x = rng.standard_normal((12, 3, 12)), rng.uniform(0, 11, (2, 7))
    first, last = (
        interpolation.curve(AXES["uneven"], x[0]),
        interpolation.curve(AXES["even circle"], x[1]),
    )
    on_grid = first.apply(last.apply(values, 2), 0)
    np.testing.assert_allclose(
        at_points(values, {0: first, 2: last}), np.einsum("iki->ki", on_grid)
    )
