"""From a fit that goes on beyond a bound, such as rain below zero, to the values to expect.

Clipping alone would lose the rain that may fall where the fit predicts none. A cell's *spill* is
what it gains when the fit's error is averaged over before clipping. A channel's *lift* adds or
takes a number of spills, so that its gaps have the total of an uncensored fit. That fit is linear
in the observations, so it keeps their total however skewed they are.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np

from xsmooth.numerics.arrays import Array, patches, random_sample, ratio, runs
from xsmooth.numerics.solver.admm import State
from xsmooth.numerics.unfolding import UnfoldedTile

STEPS, CELLS = 3, 11  # the neighbourhood in which the share of cells off the bound is taken
REACH = 3**0.5  # standard errors to either side, over which errors are taken as evenly spread
CLEAR = 0.3  # standard errors, from where a fit counts as off the bound
LIFTS = np.sinh(np.linspace(-3, 3, 25))  # that are tried, in spills
MOST_SPILLS = 2  # more would put a lower fit above a higher one


class Uncensored(NamedTuple):
    """The learning's fit, which knows no bounds, in some gaps. Take it before the solve."""

    cells: Array
    values: Array

    @classmethod
    def of(cls, tile: UnfoldedTile, state: State) -> Self | None:
        if tile.censored is None:
            return None
        wanted = (tile.per_column > 0) | (tile.unseen_share > 0)
        cells = random_sample(np.flatnonzero(~tile.seen & wanted))
        return cls(cells, state.at_cells(cells))


def expect(
    tile: UnfoldedTile, fit: Array, target: Uncensored | None, standard_error: Callable[[], Array]
) -> None:
    """Bring the fit within the bounds, in place."""
    spills, lifts = {}, np.zeros(len(tile.bounds), np.float32)
    if target is not None:
        sides = (side for side in (-1, 1) if np.any(tile.censored == side))
        spills = {side: _spill(tile, fit, standard_error(), side) for side in sides}
        lifts[:] = _lifts(tile, fit, spills, target)
    for columns in runs(fit.shape[1], len(fit)):
        parts = {side: spill[:, columns] for side, spill in spills.items()}
        lift = lifts[tile.channels(columns)] * ~tile.seen[:, columns]
        fit[:, columns] = _mean(fit[:, columns], parts, lift, tile.bounds_of(columns))


def _mean(
    fit: Array, spills: Mapping[int, Array], lift: Array, bounds: tuple[Array, Array]
) -> Array:
    """With no lift, that of the clipped values within the fit's error."""
    moves = (-side * np.minimum(1 - side * lift, MOST_SPILLS) * spills[side] for side in spills)
    return np.clip(sum(moves, fit.clip(*bounds)), *bounds)


def _lifts(
    tile: UnfoldedTile, fit: Array, spills: Mapping[int, Array], target: Uncensored
) -> list[float]:
    """For each channel, the lift that gives its gaps the uncensored fit's total."""
    cells, columns = target.cells, target.cells % fit.shape[1]
    parts = {side: spill.take(cells) for side, spill in spills.items()}
    means = _mean(fit.take(cells), parts, LIFTS[:, None], tile.bounds_of(columns))
    excess = (means - target.values) * tile.scale[columns]
    members = tile.channels(columns) == np.arange(len(tile.bounds))[:, None]
    return [np.interp(0, totals, LIFTS) for totals in members @ excess.T]


def _spill(tile: UnfoldedTile, fit: Array, error: Array, side: int) -> Array:
    """How far the mean of the clipped values within the fit's error lies from the clipped fit.

    Errors arise where it rains, so their variance follows the share of wet cells nearby.
    """
    bound = tile.bounds_of(np.s_[:])[side > 0]
    wet = (side * (bound - fit) > CLEAR * error).astype(np.float32)
    share = tile.blurred(tile.blurred(wet, STEPS, [0]), CELLS, tile.space)
    share[share < 1e-5] = 0  # the filter's running sums leave rounding behind
    usual, spill = share.take(tile.sample).mean() or 1, wet  # whose memory is free now
    for patch in patches(fit.shape):
        reach = error[patch] * REACH * np.sqrt(share[patch] / usual)
        spill[patch] = ratio((reach - abs(bound[patch[1]] - fit[patch])).clip(0) ** 2, 4 * reach)
    return spill
