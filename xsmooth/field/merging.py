"""Merging a field with data: the observations are kept, and the field goes in their gaps."""

from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from xsmooth.cf.kinds import holds_dates
from xsmooth.cf.measurements import require_measurement
from xsmooth.cf.metadata import describe
from xsmooth.cf.units import are_same
from xsmooth.cf.values import as_floats
from xsmooth.compute.named import along_dims, elementwise_like
from xsmooth.field import queries
from xsmooth.field.data import FieldData
from xsmooth.field.evaluation import on_source_grid
from xsmooth.grids.dimension import Dimension
from xsmooth.grids.grid import check_projection
from xsmooth.grids.plans import require_overlap
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.interpolation import nearest
from xsmooth.numerics.bases.stencil import Stencil
from xsmooth.observations.screening import screen_array
from xsmooth.tiling.cube import ObservationFilter


def fill_gaps(
    data: xr.DataArray, rule: ObservationFilter, estimate: Variable, rejected: Variable
) -> xr.DataArray:
    """Decoded data with the estimate in its gaps, and wherever it holds a `rejected` value."""
    parts = data.variable, estimate, rejected
    result = elementwise_like(data, partial(_filled, rule), *parts, dtype=data.dtype)
    return describe(data.copy(deep=False, data=result.data), data, "filled the gaps")


def is_kept(rule: ObservationFilter, data: Array, rejected: Array) -> Array:
    """Observed, and not a value that was rejected, in whichever precision it comes."""
    with np.errstate(over="ignore"):
        return rule.is_observed(data) & np.not_equal(data, rejected, signature="ff->?")


def _filled(rule: ObservationFilter, data: Array, estimate: Array, rejected: Array) -> Array:
    return np.where(is_kept(rule, data, rejected), data, estimate.astype(data.dtype, copy=False))


def fill_other(field: FieldData, array: xr.DataArray) -> xr.DataArray:
    """Data that the field may not have been fitted to, which is screened by its own values."""
    data, grid = as_floats(array), field.grid
    _check(field, data)
    given = {dim: data[dim].variable for dim in data.dims if dim in data.coords}
    moved = {dim: labels for dim, labels in given.items() if not labels.identical(grid[dim].labels)}
    cells = {dim: _cells(grid[dim], labels) for dim, labels in moved.items()}
    screening = screen_array(data)
    found = screening.observations
    field = replace(field, transform=field.transform.in_convention(found.low, found.high))
    if field.lazy and not data.chunks:  # the result must not follow later changes to the data
        data = data.copy()
    estimate = queries.interp(field, moved) if moved else on_source_grid(field, data)
    return fill_gaps(data, screening.filter, estimate.variable, along_dims(field.rejected, cells))


def _check(field: FieldData, data: xr.DataArray) -> None:
    source = field.values
    require_measurement(data)
    if set(data.dims) != set(source.dims):
        raise ValueError(
            f"the data has the dimensions {list(data.dims)}, and the field has "
            f"{list(source.dims)}. Rename or expand the data's to match."
        )
    for dim in set(data.dims) - set(data.coords):
        if data.sizes[dim] != source.sizes[dim]:
            raise ValueError(
                f"the data has no coordinate {dim!r}, and {data.sizes[dim]} cells along it "
                f"where the field has {source.sizes[dim]}. Give it a coordinate."
            )
    units = [array.attrs.get("units") for array in (data, source)]
    if all(units) and not are_same(*units):
        raise ValueError(
            f"the data has the units {units[0]}, and the field has {units[1]}. Convert the data."
        )
    for name, own in source.coords.items():
        given = data.coords.get(name, own).variable
        if not own.ndim and holds_dates(own.variable) and not given.equals(own.variable):
            raise ValueError(
                f"the field holds for the time {name}={own.values} alone, and the data is for "
                f"{given.values}. Fit a record that includes it."
            )
    check_projection(source, field.grid, {dim: data[dim] for dim in data.dims}, data, "the data")


def _cells(source: Dimension, labels: Variable) -> Stencil:
    """The field's cell at each label. A map may reach beyond the field, but a record may not."""
    cells = nearest(source.axis, source.locate(source.parse(labels)))
    beyond = np.isnan(cells.weights).any(axis=0)
    if source.kind == "time" and beyond.any():
        raise ValueError(
            f"the field's {source.name!r} runs from {source.extent}, and does not reach "
            f"{beyond.sum()} of the data's times, such as {labels.values[beyond][0]}. "
            "Fit a record that includes them, or leave them out."
        )
    require_overlap(source, labels, cells)
    return cells
