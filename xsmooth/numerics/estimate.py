"""One tile, from its observations to an estimate of every cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xsmooth.numerics import diagnostics as report
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.learning import haze, relations, uncertainty
from xsmooth.numerics.learning.twin import learn
from xsmooth.numerics.screening import outliers
from xsmooth.numerics.settings import Model
from xsmooth.numerics.solver import flat, learned
from xsmooth.numerics.tile import Frame


class Estimate(NamedTuple):
    """The "values" and, if asked for, their "error" and the "outliers"; and a diagnostic record."""

    arrays: dict[str, Array]
    report: Array


def bytes_per_cell(model: Model, modes: int) -> int:
    """Roughly, at the peak of a solve."""
    return 8 * (14 + modes) if model.flat else 4 * (20 if model.robust else 13)


def estimate(
    values: Array, weights: Array | None, axes: Sequence[Axis], model: Model, bounds: Array
) -> Estimate:
    """`values` has NaN in its gaps. Its first mode counts variables, each a row of `bounds`."""
    if np.isnan(values).all():
        arrays = {name: values.copy() for name in model.outputs}
        return Estimate(arrays, report.blank(len(axes)))
    if weights is not None and model.noise is None:
        weights = weights / float(weights.mean(where=~np.isnan(values), dtype=float))
    frame = Frame.around(values.shape, axes, model)
    families = relations.families(frame.tabulate(values, weights)) if len(values) > 1 else []
    if len(families) < 2:
        return _screened(values, weights, frame, model, bounds)
    # Unrelated variables would only disturb each other's solve.
    parts = [
        estimate(values[f], weights if weights is None else weights[f], axes, model, bounds[f])
        for f in families
    ]
    back = np.argsort(np.concatenate(families))
    arrays = {name: np.concatenate([p.arrays[name] for p in parts])[back] for name in model.outputs}
    return Estimate(arrays, parts[0].report)


def _screened(
    values: Array, weights: Array | None, frame: Frame, model: Model, bounds: Array
) -> Estimate:
    fit = _flat if model.flat else _learned
    if not model.robust:
        return fit(values, weights, frame, model, bounds)
    suspect = frame.restore(outliers.suspects(frame.tabulate(values, weights)))
    trial = np.where(suspect, np.nan, values)
    arrays = _learned(trial, weights, frame, model.as_guide(), bounds).arrays
    guilty = suspect & (abs(values - arrays["values"]) > outliers.GUILTY * arrays["error"])
    result = fit(np.where(guilty, np.nan, values), weights, frame, model, bounds)
    result.arrays["outliers"] = guilty.astype(np.float32)
    return result


def _learned(
    values: Array, weights: Array | None, frame: Frame, model: Model, bounds: Array
) -> Estimate:
    rng, table = np.random.default_rng(model.seed), frame.tabulate(values, weights)
    clear = haze.cleared(table)
    lesson, twin = learn(clear, model.noise, rng)
    record = report.of_lesson(table, lesson, frame.modes)
    twin_error = twin.fit.take(clear.sample)
    energy = learned.band_energy(twin.core, lesson.transform)
    del twin  # makes room for the penalties
    solution = learned.solve(table, lesson, energy, model, table.limits(bounds))
    arrays = {"values": table.physical(solution.fit)}
    if model.with_error:
        error = uncertainty.standard_error(clear, twin_error, lesson)
        arrays["error"] = np.multiply(error, table.scale, dtype=values.dtype)
    arrays = {name: frame.restore(array) for name, array in arrays.items()}
    return Estimate(arrays, report.with_solution(record, solution, frame))


def _flat(
    values: Array, weights: Array | None, frame: Frame, model: Model, bounds: Array
) -> Estimate:
    """The learned fit gives the paper's model its start, its settings and its error."""
    guide, record = _learned(values, weights, frame, model.as_guide(), bounds)
    exact = model.rank_penalty is not None or model.volume_penalty is not None
    table = frame.tabulate(values, weights, centred=not exact)
    start, error = (frame.unfold(guide[name]) for name in ("values", "error"))
    solution = flat.solve(table, start, error, model, table.limits(bounds))
    fit = frame.restore(table.physical(solution.fit))
    arrays = {"values": fit, "error": np.hypot(guide["error"], fit - guide["values"])}
    return Estimate(arrays, report.with_solution(record, solution, frame))
