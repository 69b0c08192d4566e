"""A filled array with all that a paper needs beside it, as one CF Dataset."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from xsmooth.cf.metadata import derived_attrs, units_of, with_history
from xsmooth.cf.references import without_dangling
from xsmooth.compute.named import elementwise_like
from xsmooth.field.data import ERROR, OUTLIERS
from xsmooth.field.evaluation import evaluated, on_source_grid
from xsmooth.field.merging import fill_gaps, is_kept
from xsmooth.fitting.fit import fit
from xsmooth.fitting.problem import Problem
from xsmooth.grids.nearness import FARTHEST, distance_in_cells
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array
from xsmooth.products.delivery import deliver
from xsmooth.tiling.cube import ObservationFilter

FLAGS = ("observed", "filled", "outlier", "masked", "never_observed", "beyond_max_gap", "rejected")
Z_95 = 1.96  # standard errors on either side that hold 95% of a normal distribution


def reconstruct(problem: Problem) -> xr.Dataset:
    (field,) = fit([problem])
    data, rule, variables = problem.data, problem.cube.filter, field.dataset.variables

    def combined(
        function: partial[Array], *parts: Variable, dtype: Any, quantity: str, **attrs: Any
    ) -> Variable:
        result = elementwise_like(data, function, *parts, dtype=dtype)
        result.attrs = derived_attrs(data, quantity, None) | attrs
        return result

    outliers = variables.get(OUTLIERS, xr.Variable((), False))
    seen, smooth = problem.seen() & ~outliers, on_source_grid(field, data).variable
    filled = fill_gaps(data, rule, smooth, field.rejected)
    result = {
        "filled": filled.assign_attrs(ancillary_variables="standard_error flag distance").variable,
        "smooth": smooth,
        "standard_error": on_source_grid(field.standard_error(), data).variable,
        "flag": combined(
            partial(_flag, rule, problem.cube.mask is not None, bool(problem.max_gap)),
            *(data.variable, problem.domain.cells, field.mask, outliers, field.rejected),
            dtype=np.int8,
            quantity="origin of each value of {}",
            standard_name="status_flag",
            flag_values=np.arange(len(FLAGS), dtype=np.int8),
            flag_meanings=" ".join(FLAGS),
        ),
        "distance": combined(
            partial(np.asarray),
            distance_in_cells(seen, problem.grid),
            dtype=np.float32,
            quantity="distance to the nearest observation of {}",
            units="1",
            comment=f"In steps of the grid, time included. {FARTHEST} means {FARTHEST} or more.",
        ),
    }
    # A standard error in other units does not give the limits at a glance.
    for name, z in {"lower": -Z_95, "upper": Z_95}.items() if field.transform.error_of else ():
        result[name] = combined(
            partial(_limit, partial(evaluated, field.transform, field.dtype), z),
            *(field.values.variable, variables[ERROR], field.mask),
            dtype=field.dtype,
            quantity=f"{name} 95% limit of {{}}",
            **units_of(data),
        )
    attrs = with_history({"Conventions": "CF-1.11"}, f"reconstructed {data.name or 'an array'}")
    dataset = xr.Dataset(result, data.coords, attrs)
    dataset = without_dangling(dataset, ["bounds", "climatology", "ancillary_variables"])
    return deliver([dataset], [problem])[0]


def _flag(
    rule: ObservationFilter,
    by_user: bool,
    limited: bool,
    data: Array,
    domain: Array,
    mask: Array,
    outliers: Array,
    rejected: Array,
) -> Array:
    observed = rule.is_observed(data)
    first_that_holds = {
        "masked": ~domain & by_user,
        "observed": is_kept(rule, data, rejected),
        "never_observed": ~(domain if limited else mask),
        "beyond_max_gap": ~mask,
        "outlier": observed & outliers,
        "rejected": observed,
    }
    codes = [np.int8(FLAGS.index(name)) for name in first_that_holds]
    return np.select(list(first_that_holds.values()), codes, np.int8(FLAGS.index("filled")))


def _limit(evaluate: partial[Array], z: float, values: Array, error: Array, mask: Array) -> Array:
    return evaluate(mask, values + z * error)
