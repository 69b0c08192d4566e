"""A filled array with all that a paper needs beside it, as one CF Dataset."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from xsmooth.cf.metadata import derived_attrs, units_of, with_history
from xsmooth.cf.references import without_dangling
from xsmooth.compute.named import in_tiles
from xsmooth.field import evaluation as filling
from xsmooth.field.data import ERROR, OUTLIERS, Contents, Settings
from xsmooth.fitting.problem import Problem
from xsmooth.grids.nearness import FARTHEST, distance_in_cells
from xsmooth.numerics.arrays import Array
from xsmooth.tiling.cube import Screen

FLAGS = ("observed", "filled", "outlier", "masked", "never_observed", "beyond_max_gap", "rejected")
Z_95 = 1.96  # standard errors on either side that hold 95% of a normal distribution


def reconstruct(problem: Problem, field: Contents) -> xr.Dataset:
    data, settings, variables = problem.data, field.settings, field.dataset.variables

    def combined(
        function: partial[Array], *parts: xr.Variable, dtype: Any, quantity: str, **attrs: Any
    ) -> xr.DataArray:
        result = filling.combine(function, parts, data, dtype).drop_encoding()
        result.attrs = derived_attrs(data, quantity, None) | attrs
        return result

    outliers = variables.get(OUTLIERS, xr.Variable((), False))
    seen = in_tiles(problem.observations().notnull(), problem.grid, problem.layout) & ~outliers
    smooth, screen = filling.on_source_grid(field, data), problem.cube.screen
    result = {
        "filled": filling.fill(data, screen, smooth.variable, field.rejected).assign_attrs(
            ancillary_variables="standard_error flag distance"
        ),
        "smooth": smooth,
        "standard_error": filling.on_source_grid(field.standard_error(), data),
        "flag": combined(
            partial(_flag, screen, problem.mask is not None, bool(problem.max_gap)),
            *(data.variable, problem.domain, field.mask, outliers, field.rejected),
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
    for name, z in {"lower": -Z_95, "upper": Z_95}.items() if settings.transform == "log" else ():
        result[name] = combined(
            partial(_limit, settings, z),
            *(field.values.variable, variables[ERROR], field.mask),
            dtype=settings.dtype,
            quantity=f"{name} 95% limit of {{}}",
            **units_of(data),
        )
    attrs = with_history(
        {"Conventions": "CF-1.11"}, "reconstructed " + str(data.name or "an array")
    )
    dataset = xr.Dataset({name: a.variable for name, a in result.items()}, data.coords, attrs)
    return without_dangling(dataset, ["bounds", "climatology", "ancillary_variables"])


def _flag(
    screen: Screen,
    by_user: bool,
    limited: bool,
    data: Array,
    domain: Array,
    mask: Array,
    outliers: Array,
    rejected: Array,
) -> Array:
    observed = screen.is_observed(data)
    first_that_holds = {
        "masked": ~domain & by_user,
        "observed": filling.is_kept(screen, data, rejected),
        "never_observed": ~(domain if limited else mask),
        "beyond_max_gap": ~mask,
        "outlier": observed & outliers,
        "rejected": observed,
    }
    codes = [np.int8(FLAGS.index(name)) for name in first_that_holds]
    return np.select(list(first_that_holds.values()), codes, np.int8(FLAGS.index("filled")))


def _limit(settings: Settings, z: float, values: Array, error: Array, mask: Array) -> Array:
    return filling.evaluated(settings, mask, values + z * error)
