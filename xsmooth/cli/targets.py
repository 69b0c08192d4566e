"""The target that `--like` and `--step` describe."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xsmooth.cf.kinds import HORIZONTAL, holds_dates, kind_of
from xsmooth.cf.mappings import mapping_of
from xsmooth.cf.references import bounds_of, named_by
from xsmooth.grids import cells, periods
from xsmooth.grids.dimension import Dimension, distance
from xsmooth.grids.grid import read_grid, require_dims
from xsmooth.grids.targets import MAPPING, How, read_target


def horizontal(like: xr.Dataset) -> xr.Dataset:
    """The latitude and longitude, or y and x, of a file, with their bounds and grid mapping."""
    names = [n for n, c in like.coords.items() if c.ndim and kind_of(n, c.variable) in HORIZONTAL]
    if not names:
        raise ValueError(
            f"--like has no latitude, longitude, y or x among its coordinates {list(like.coords)}."
        )
    bounds = [held for name in names for held in named_by(like[name], "bounds") if held in like]
    variables = {name: like.variables[name] for name in bounds}
    variables["mapping"] = xr.Variable((), 0, mapping_of(like))
    return xr.Dataset(variables, {name: like.variables[name] for name in names}).compute()


def with_steps(
    target: xr.Dataset, dataset: xr.Dataset, name: Hashable, steps: Mapping[str, Any], how: How
) -> xr.Dataset:
    """Add to the target even steps along the dimensions of one of the Dataset's variables."""
    grid = read_grid(dataset[name])
    require_dims(steps, grid, "--step")
    for dim, given in steps.items():
        if not holds_dates(grid[dim].labels):
            spaced = _even(grid[dim], dataset, given)
        elif periods.is_frequency(given):
            spaced = read_target({dim: given}, grid, dataset, how).drop_vars(MAPPING)
        else:
            raise ValueError(f"--step {dim} must be a frequency such as 8D or MS, but is {given}.")
        target = target.drop_dims(dim, errors="ignore").merge(spaced, compat="override")
    return target


def _even(source: Dimension, dataset: xr.Dataset, given: Any) -> xr.Dataset:
    """Cells that start where the source's own start."""
    dim, axis, own = source.name, source.axis, bounds_of(dataset, source.name)
    step, (start, end) = distance(source.labels, given, f"--step {dim}"), axis.edges[[0, -1]]
    if axis.period:  # a circle keeps its convention, such as from −180
        start = source.values.min() - axis.steps[0] / 2
        end = start + axis.period
    elif own is not None and source.kind != "longitude":
        start, end = np.sort(source.as_numbers(own), axis=None)[[0, -1]]
    start, end = np.clip([start, end], -90, 90) if source.kind == "latitude" else (start, end)
    if not 0 < step <= (end - start) * (1 + 1e-6):
        raise ValueError(
            f"--step {dim} must be positive and no longer than the data, but is {given}."
        )
    count = int(np.ceil((end - start) / step - 0.5))
    periods.require_steps(count, "step")
    halves = start + step / 2 * np.arange(2 * count + 1)
    if source.kind == "latitude":
        halves = halves.clip(-90, 90)
    elif source.values.dtype.kind == "m":
        halves = source.values.min() + pd.to_timedelta(halves, "D").round("s")
    return cells.consecutive(dim, halves[1::2], pd.Index(halves[::2]))
