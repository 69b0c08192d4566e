import dask.array as da
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from xsmooth.compute.graph import regroup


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
