"""One tile, from its observations to an estimate of every cell: screen, learn, then solve."""

from functools import cache
from typing import NamedTuple

import numpy as np

from xsmooth.numerics import censoring, diagnostics, evening
from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.learning import direction, relations, search, twin
from xsmooth.numerics.screening import outliers
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.solver import flat, learned
from xsmooth.numerics.tile import ModeOrder, Tile
from xsmooth.numerics.unfolding import UnfoldedTile


class Estimate(NamedTuple):
    """The "values" and, if asked for, their "error" and the "outliers"; and a diagnostic record."""

    arrays: dict[str, Array]
    diagnostics: Array


def bytes_per_cell(settings: Settings, modes: int) -> int:
    """Roughly, at the peak of a solve."""
    return 8 * (14 + modes) if settings.flat else 4 * (22 if settings.robust else 15)


def estimate(tile: Tile, settings: Settings) -> Estimate:
    values, weights, outputs = tile.values, tile.weights, settings.outputs
    if np.isnan(values).all():
        return Estimate({k: values.copy() for k in outputs}, diagnostics.blank(len(tile.axes)))
    if weights is not None and settings.noise is None:
        mean = weights.mean(where=~np.isnan(values), dtype=float)
        tile = tile._replace(weights=weights / float(mean))
    order = ModeOrder.of(tile, padded=not settings.flat)
    groups = relations.channel_groups(UnfoldedTile.of(tile, order)) if len(values) > 1 else []
    if len(groups) < 2:
        return _without_outliers(tile, order, settings)
    # Unrelated channels would only disturb each other's solve.
    parts = [estimate(tile.channels(group), settings) for group in groups]
    back = np.argsort(np.concatenate(groups))
    arrays = {name: np.concatenate([p.arrays[name] for p in parts])[back] for name in outputs}
    return Estimate(arrays, parts[0].diagnostics)


def _without_outliers(tile: Tile, order: ModeOrder, settings: Settings) -> Estimate:
    fit = _flat if settings.flat else _learned
    if not settings.robust:
        return fit(tile, order, settings)
    suspects = order.fold(outliers.suspects(UnfoldedTile.of(tile, order)))
    trial = _learned(tile.without(suspects), order, settings.preliminary()).arrays
    rejected = suspects & outliers.is_far(tile.values, trial["values"], trial["error"])
    result = fit(tile.without(rejected), order, settings)
    result.arrays["outliers"] = rejected.astype(np.float32)
    return result


def _evened(tile: Tile, order: ModeOrder) -> tuple[UnfoldedTile, ModeOrder, Array | None]:
    """The tile as the learned model takes it, its order, and the velocity of its pattern."""
    unfolded = UnfoldedTile.of(tile, order)
    axes = order.axes
    sloped = [k for k in unfolded.space if axes[k].role == "space" and not axes[k].period]
    velocity = direction.velocity(unfolded)
    if velocity is not None:
        order = order.closed(velocity)
        unfolded = UnfoldedTile.of(tile, order)
    if velocity is not None or len(unfolded.values) == 1:
        unfolded = evening.without_slope(unfolded, sloped)
    if len(unfolded.values) > 1:
        unfolded = evening.with_calm_pixels_magnified(unfolded)
    return unfolded, order, velocity


def _learned(tile: Tile, order: ModeOrder, settings: Settings) -> Estimate:
    unfolded, order, velocity = _evened(tile, order)
    hyperparameters, start, twin_error = twin.learn(unfolded, settings, velocity)
    uncensored = censoring.Uncensored.of(unfolded, start)
    solution = learned.solve(unfolded, hyperparameters, start, settings)
    del start
    standard_error = cache(twin_error.standard_error)
    censoring.expect(unfolded, solution.fit, uncensored, standard_error)
    arrays = {"values": order.fold(unfolded.in_data_units(solution.fit))}
    if not settings.with_error:
        return Estimate(arrays, diagnostics.blank(len(tile.axes)))
    error = standard_error()
    arrays["error"] = order.fold(np.multiply(error, unfolded.scale, dtype=tile.values.dtype))
    record = diagnostics.of_learned(unfolded, order, hyperparameters, solution, error)
    return Estimate(arrays, record)


def _flat(tile: Tile, order: ModeOrder, settings: Settings) -> Estimate:
    """The learned fit gives the paper's model its start, its hyperparameters and its error."""
    guide, record = _learned(tile, order, settings.preliminary())
    centred = settings.rank_penalty is None and settings.volume_penalty is None
    unfolded = UnfoldedTile.of(tile, order, centred)
    start = ratio(order.unfold(guide["values"]) - unfolded.offset, unfolded.scale)
    error = ratio(order.unfold(guide["error"]), unfolded.scale)
    chosen, start = search.choose(unfolded, settings, start, error)
    stop = settings.max_iter or flat.MAX_ITER, settings.tol or flat.TOLERANCE
    solution = flat.solve(unfolded, chosen, start, *stop)
    fit = order.fold(unfolded.in_data_units(solution.fit))
    arrays = {"values": fit, "error": np.hypot(guide["error"], fit - guide["values"])}
    return Estimate(arrays, diagnostics.of_flat(record, unfolded, order, chosen, solution))
