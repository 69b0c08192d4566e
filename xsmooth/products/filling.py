"""`fill`: fit the problems, merge each field with its data, and deliver the results."""

from collections.abc import Sequence

import xarray as xr

from xsmooth.field.data import NOTHING, FieldData
from xsmooth.field.evaluation import on_source_grid
from xsmooth.field.merging import fill_gaps
from xsmooth.fitting.fit import fit
from xsmooth.fitting.problem import Problem
from xsmooth.products.delivery import deliver


def fill(problems: Sequence[Problem]) -> Sequence[xr.DataArray]:
    """Of variables that are fitted together."""
    fields = fit(problems, with_error=False)
    return deliver(list(map(filled, problems, fields, strict=True)), problems)


def filled(problem: Problem, field: FieldData) -> xr.DataArray:
    estimate = on_source_grid(field, problem.data).variable if problem.needs_solve else NOTHING
    return fill_gaps(problem.data, problem.cube.filter, estimate, field.rejected)
