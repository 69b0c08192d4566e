import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from xsmooth.numerics.bases.axis import Axis
from xsmooth.tiling import layout


@settings(max_examples=200)
@given(st.integers(1, 200), st.integers(1, 220), st.booleans())
def test_tapers_add_up_to_one_at_every_node(length, size, periodic):
    axis = Axis.of(np.arange(length), period=length if periodic else None)
    (cut,) = layout.plan([axis], [0], {0: size}).cuts
    total = np.bincount(np.concatenate(cut.nodes), np.concatenate(cut.tapers))
    np.testing.assert_allclose(total, np.ones(length))
    assert all(len(set(nodes)) == len(nodes) for nodes in cut.nodes)


def test_tiles_of_a_global_decade_are_small_and_bounded_in_time():
    axes = [
        Axis.of(np.arange(3650), "time"),
        Axis.of(np.arange(3600)),
        Axis.of(np.arange(7200), period=7200),
    ]
    plan = layout.plan(axes, [0, 1, 2], {})
    assert np.prod(plan.tile_shape) <= layout.TILE_CELLS
    assert plan.tile_shape[0] <= layout.SHORTEST_SLAB + layout.OVERLAP
    assert np.prod(plan.coarse_shape) <= layout.TILE_CELLS
    assert plan.coarse_shape[0] == 3650
    assert plan.cuts[2].windows[-1][-1] >= 7200
