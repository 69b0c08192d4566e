import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from xsmooth.numerics.screening.distribution import EMPTY, Distribution


@given(st.integers(0, 99), st.integers(0, 3), st.integers(1, 9), st.sampled_from([50, 40_000]))
def test_blocks_add_up_to_the_summary_of_the_whole(seed, digits, blocks, count):
    values = np.random.default_rng(seed).standard_normal(count).round(digits)
    whole = Distribution.of(values)
    added = sum(map(Distribution.of, np.array_split(values, blocks)), EMPTY)
    levels, frequencies = np.unique(values, return_counts=True)
    np.testing.assert_array_equal(added.levels, levels[: len(whole.levels)])
    np.testing.assert_array_equal(added.frequencies, frequencies[: len(whole.levels)])
    assert added.has_few_levels == (len(levels) <= 48)
    assert (added.count, added.low, added.high) == (count, values.min(), values.max())
    assert added.support() == whole.support()


def test_the_support_ends_near_a_hard_edge_and_far_beyond_a_thin_tail():
    rng = np.random.default_rng(0)
    np.testing.assert_allclose(Distribution.of(rng.random(10**4)).support(), (0, 1), atol=0.02)
    low, high = Distribution.of(rng.exponential(size=10**4)).support()
    assert -0.02 < low < 0
    assert high > rng.exponential(size=10**5).max()
