"""The filled data, on its own grid or on another."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from xsmooth.cf.metadata import Labelled
from xsmooth.compute.named import along_dims, elementwise, in_memory
from xsmooth.compute.progress import progress_bar
from xsmooth.field import evaluation as filling
from xsmooth.field import regridding
from xsmooth.field.data import MASK, NOTHING, Contents
from xsmooth.fitting import fit as fitting
from xsmooth.fitting.problem import Problem
from xsmooth.fitting.source import Source
from xsmooth.grids.grid import Grid
from xsmooth.grids.nearness import pooled
from xsmooth.grids.plans import Plan
from xsmooth.numerics.arrays import Array, float_type, ratio
from xsmooth.numerics.bases.interpolation import REACH, fading
from xsmooth.numerics.transforms import Scale


def fill(problems: Sequence[Problem]) -> list[xr.DataArray]:
    """Lazily, with variables that are fitted together."""
    fields = fitting.fit(problems, with_error=False)
    return [_filled(problem, field) for problem, field in zip(problems, fields, strict=True)]


def regrid(problems: Sequence[Problem], plans: Sequence[Plan]) -> list[xr.DataArray]:
    """What `fill` returns, inside the mask; or the smooth field, if the options ask for less."""
    options, results = problems[0].options, []
    smooth = bool(options.smooth) or options.noise is not None
    fields = fitting.fit(problems, with_error=smooth)
    if not smooth:
        fields = list(map(_through_observations, problems, fields, plans))
    parts = {
        (k, name): field.dataset.variables[name]
        for k, field in enumerate(fields)
        for name in field.essentials
    }
    # All at once, so that a joint fit is solved once.
    ready = deliver(xr.Dataset(parts), problems).variables
    for k, (field, plan) in enumerate(zip(fields, plans, strict=True)):
        dataset = xr.Dataset({n: ready[k, n] for n in field.essentials}, field.dataset.coords)
        results.append(regridding.regrid(replace(field, dataset=dataset), plan))
    return results


def deliver(result: Labelled, sources: Sequence[Source]) -> Labelled:
    """Every result is built lazily, and computed here if the input was in memory."""
    if any(source.lazy for source in sources):
        return result
    with progress_bar(sources[0].options.progress, "fit"):
        return in_memory(result)


def _filled(problem: Problem, field: Contents) -> xr.DataArray:
    data = problem.data
    estimate = filling.on_source_grid(field, data).variable if problem.needs_solve else NOTHING
    return filling.fill(data, problem.cube.screen, estimate, field.rejected)


def _through_observations(problem: Problem, field: Contents, plan: Plan) -> Contents:
    """A field whose nodes hold the filled data."""
    data, grid = problem.data, problem.grid
    between = [
        dim
        for dim, request in plan.moving.items()
        if plan.how == "point" and not grid[dim].axis.holds(grid[dim].locate(request.labels))
    ]
    scale = _scale(problem, bool(between), bool(plan.moving) and plan.how == "mean")
    mask = inside = field.mask if problem.needs_solve else problem.domain
    if problem.has_repeats:
        mask = pooled(inside, {dim: grid[dim] for dim in plan.moving}) > 0
    filled, dtype, components = _filled(problem, field).variable, float_type(data), []
    for k in range(scale.components):
        parts = inside, filled
        values = filling.combine(partial(_inside, scale, k), parts, data, dtype).variable
        values = _merged(values, problem, plan)
        if not between:
            values = values.fillna(0)
        elif problem.needs_solve and len(problem.layout.fitted) == len(grid):
            parts = values, field.components[k]
            values = filling.combine(_or_else, parts, data, dtype).variable
        elif problem.survey.used.count < data.size:
            values = _under_land(values, mask, {dim: grid[dim] for dim in between})
        components.append(values)
    problem = replace(problem, cube=replace(problem.cube, scale=scale))
    return fitting.holding(problem, components, {MASK: mask})


def _scale(problem: Problem, interpolates: bool, averages: bool) -> Scale:
    """The fit's own where it is needed. Values that are only picked keep every bit without it."""
    scale, used = problem.cube.scale, problem.survey.used
    if scale.name == "angle":
        return scale if interpolates or averages else Scale()
    # The caller's bounds are for the fills, and do not clip observations.
    bounds = min(scale.bounds[0], used.low), max(scale.bounds[1], used.high)
    return replace(scale, bounds=bounds) if interpolates else Scale(bounds)


def _merged(values: xr.Variable, problem: Problem, plan: Plan) -> xr.Variable:
    """Points that share a node all count, so each gets their mean."""
    if not problem.has_repeats:
        return values
    grid = {dim: problem.grid[dim] for dim in plan.moving}
    count = pooled(values.notnull(), grid)
    return pooled(values.fillna(0), grid) / count.where(count > 0)


def _under_land(values: xr.Variable, mask: xr.Variable, grid: Grid) -> xr.Variable:
    """With no fit under the mask, the coast's values are held as far as a curve reaches."""
    near = {dim: fading(dimension.axis, REACH) for dim, dimension in grid.items()}
    weight = mask.set_dims({**{dim: values.sizes[dim] for dim in grid}, **mask.sizes})
    parts = [along_dims(part, near) for part in (values.fillna(0), weight)]
    return elementwise(_or_ratio, [values, *parts], values.dtype)


def _inside(scale: Scale, component: int, mask: Array, values: Array) -> Array:
    inside = np.where(mask, values.astype(float_type(values), copy=False), np.nan)
    return scale.component(inside, component)


def _or_ratio(values: Array, total: Array, weight: Array) -> Array:
    return _or_else(values, ratio(total, weight))


def _or_else(values: Array, others: Array) -> Array:
    return np.where(np.isnan(values), others, values)
