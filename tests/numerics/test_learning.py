"""The seam between learning and solving."""

import pickle
from copy import deepcopy
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from tests import made
from xsmooth.numerics.arrays import UNBOUNDED
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.learning.twin import learn
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.solver import flat, learned
from xsmooth.numerics.solver.admm import State
from xsmooth.numerics.tile import ModeOrder, Tile
from xsmooth.numerics.unfolding import UnfoldedTile

SHAPE = 12, 16, 18


@pytest.fixture(scope="module")
def tile():
    values = made.cloudy(made.turbulent(SHAPE), size=1).values[None]
    axes = [Axis.of(np.arange(n), "space" if k else "time") for k, n in enumerate(SHAPE)]
    tile = Tile(values, None, axes, np.array([UNBOUNDED]))
    return UnfoldedTile.of(tile, ModeOrder.of(tile, padded=False))


def test_solving_changes_only_its_start_and_so_repeats_exactly(tile):
    given, start, _ = learn(tile, Settings())

    def inputs():
        arrays = tile.values, tile.weights, given.amplitude, *given.noise
        return pickle.dumps((arrays, given.ranks, given.volumes))

    before = inputs()
    first, second = (learned.solve(tile, given, deepcopy(start), Settings()).fit for _ in range(2))
    flat.solve(tile, flat.FlatHyperparameters(1.0, 0.1, (None,) * 4), start.fit, 5, 0)
    assert inputs() == before
    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first, start.fit)


def test_hyperparameters_are_immutable(tile):
    given = learn(tile, Settings())[0]
    with pytest.raises(FrozenInstanceError):
        given.gap_errors = (1,)
    with pytest.raises(ValueError, match="read-only"):
        given.amplitude[0] *= 2


def test_stored_hyperparameters_decide_the_answer_whatever_the_start(tile):
    given, warm, _ = learn(tile, Settings())
    cold, exact = State.at(*np.zeros((2, *warm.fit.shape), "f4")), Settings(tol=1e-6, max_iter=2000)
    np.testing.assert_allclose(
        learned.solve(tile, pickle.loads(pickle.dumps(given)), cold, exact).fit,
        learned.solve(tile, given, warm, exact).fit,
        atol=2e-3,
    )
