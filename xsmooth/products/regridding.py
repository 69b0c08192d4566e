"""The filled data on another grid."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from xsmooth.compute.named import along_dims, elementwise, elementwise_like
from xsmooth.field.data import COMPONENTS, MASK, FieldData
from xsmooth.field.regridding import regrid_field
from xsmooth.fitting.fit import field_of, fit
from xsmooth.fitting.problem import Problem
from xsmooth.grids.grid import Grid
from xsmooth.grids.nearness import pooled
from xsmooth.grids.plans import Plan
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array, float_type, ratio
from xsmooth.numerics.bases.interpolation import REACH, fading
from xsmooth.numerics.transforms import Transform
from xsmooth.products.delivery import deliver
from xsmooth.products.filling import filled


def regrid(problems: Sequence[Problem], plans: Sequence[Plan]) -> list[xr.DataArray]:
    """What `fill` returns, inside the mask; or the smooth field, if the options ask for less."""
    options = problems[0].options
    smooth = bool(options["smooth"]) or options["noise"] is not None
    fields = fit(problems, with_error=smooth)
    if not smooth:
        fields = list(map(_through_observations, problems, fields, plans, strict=True))
    needed = [field.dataset[[MASK, *COMPONENTS[: len(field.components)]]] for field in fields]
    ready = zip(fields, deliver(needed, problems), plans, strict=True)
    return [regrid_field(replace(field, dataset=dataset), plan) for field, dataset, plan in ready]


def _through_observations(problem: Problem, field: FieldData, plan: Plan) -> FieldData:
    """A field whose nodes hold the filled data."""
    data, grid, used = problem.data, problem.grid, problem.survey.used
    moving = {dim: grid[dim] for dim in plan.moving}
    repeats = any(len(d.axis) < len(d.axis.points) for d in grid.values())
    between = {
        dim: own
        for dim, own in moving.items()
        if plan.how == "point" and not own.axis.holds(own.locate(plan.requests[dim].labels))
    }
    # The caller's bounds are for the fills, and do not clip observations.
    transform = problem.cube.transform.admitting(used.low, used.high)
    if not between:  # values that are only picked keep every bit with no transform
        transform = transform.for_means if moving and plan.how == "mean" else Transform()
    inside = field.mask if problem.needs_solve else problem.domain.cells
    mask = pooled(inside, moving) > 0 if repeats else inside
    parts, dtype, components = (inside, filled(problem, field).variable), float_type(data), []
    for k in range(transform.components):
        values = elementwise_like(data, partial(_inside, transform, k), *parts, dtype=dtype)
        if repeats:  # points that share a node all count, so each gets their mean
            count = pooled(values.notnull(), moving)
            values = pooled(values.fillna(0), moving) / count.where(count > 0)
        if not between:
            values = values.fillna(0)
        elif problem.needs_solve and len(problem.layout.fitted) == len(grid):
            values = elementwise_like(data, _or_else, values, field.components[k], dtype=dtype)
        elif used.count < data.size:
            values = _under_land(values, mask, between)
        components.append(values)
    return replace(field_of(problem, components, {MASK: mask}), transform=transform)


def _under_land(values: Variable, mask: Variable, grid: Grid) -> Variable:
    """With no fit under the mask, the coast's values are held as far as a curve reaches."""
    near = {dim: fading(dimension.axis, REACH) for dim, dimension in grid.items()}
    weight = mask.set_dims({**{dim: values.sizes[dim] for dim in grid}, **mask.sizes})
    parts = [along_dims(part, near) for part in (values.fillna(0), weight)]
    return elementwise(_or_ratio, [values, *parts], values.dtype)


def _inside(transform: Transform, component: int, mask: Array, values: Array) -> Array:
    inside = np.where(mask, values.astype(float_type(values), copy=False), np.nan)
    return transform.forward(inside, component)


def _or_ratio(values: Array, total: Array, weight: Array) -> Array:
    return _or_else(values, ratio(total, weight))


def _or_else(values: Array, others: Array) -> Array:
    return np.where(np.isnan(values), others, values)
