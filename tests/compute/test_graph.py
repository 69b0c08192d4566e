import dask.array as da
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from xsmooth.compute.graph import regroup
from xsmooth.compute.sampling import bridged
from xsmooth.numerics.bases.axis import Axis


@given(st.integers(0, 10**6))
def test_regroup_equals_indexing(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((9, 11, 7))
    want = {
        mode: [rng.integers(0, values.shape[mode], rng.integers(1, 6)) for _ in range(3)]
        for mode in (0, 2)
    }
    result = regroup(da.from_array(values, chunks=tuple(rng.integers(1, 8, 3).tolist())), want)
    np.testing.assert_array_equal(
        result, values[np.concatenate(want[0])][:, :, np.concatenate(want[2])]
    )


def test_regroup_adds_cells_that_share_a_label():
    array = da.from_array(np.array([1.0, 2, 3, 10, 20, 30]), chunks=3)
    result = regroup(array, {0: [np.arange(4)]}, have={0: [np.arange(3), np.array([2, 3, 0])]})
    assert result.compute().tolist() == [31, 2, 13, 20]


@given(st.integers(0, 10**6), st.integers(1, 30))
def test_bridging_equals_linear_interpolation_on_uneven_shuffled_times(seed, chunk):
    rng = np.random.default_rng(seed)
    times, values = rng.permutation(rng.uniform(0.5, 3, 30).cumsum()), rng.standard_normal((4, 30))
    values[:, 1:][rng.random((4, 29)) < 0.6] = np.nan
    lines = bridged(da.from_array(values, (2, chunk)), 1, Axis.of(times), reach=30).compute()
    for row, line in zip(values[:, times.argsort()], lines, strict=True):
        seen = ~np.isnan(row)
        np.testing.assert_allclose(line, np.interp(times, np.sort(times)[seen], row[seen]))


def test_bridging_keeps_to_its_reach_around_a_circle():
    values = da.from_array(np.array([np.nan, 4, *[np.nan] * 6, 1]), 2)
    lines = bridged(values, 0, Axis.of(np.arange(9), period=9), reach=2)
    np.testing.assert_array_equal(lines, [2.5, 4, 4, 4, np.nan, np.nan, 1, 1, 1])
