"""A field in the gaps of data that it may not have been fitted to."""

from dataclasses import replace

import numpy as np
import xarray as xr

from xsmooth.cf.kinds import holds_dates
from xsmooth.cf.measurements import require_measurement
from xsmooth.cf.units import are_same
from xsmooth.cf.values import as_floats
from xsmooth.compute.named import along_dims
from xsmooth.field import evaluation as filling
from xsmooth.field import queries
from xsmooth.field.data import Contents
from xsmooth.fitting.bounds import in_convention
from xsmooth.grids.dimension import Dimension
from xsmooth.grids.grid import check_projection
from xsmooth.grids.plans import require_overlap
from xsmooth.numerics.bases.interpolation import nearest
from xsmooth.numerics.bases.stencil import Stencil
from xsmooth.numerics.transforms import Circle
from xsmooth.observations.screening import read_verdict


def fill(field: Contents, array: xr.DataArray) -> xr.DataArray:
    data, grid = as_floats(array), field.grid
    _check(field, data)
    labelled = {dim: data[dim].variable for dim in data.dims if dim in data.coords}
    moved = {
        dim: labels for dim, labels in labelled.items() if not labels.identical(grid[dim].labels)
    }
    cells = {dim: _cells(grid[dim], labels) for dim, labels in moved.items()}
    verdict, scale = read_verdict(data), field.settings.scale
    if isinstance(scale, Circle):
        bounds = in_convention(scale, verdict.observations).bounds
        field = replace(field, settings=replace(field.settings, bounds=bounds))
    if field.lazy and not data.chunks:  # the result must not follow later changes to the data
        data = data.copy()
    estimate = queries.interp(field, moved) if moved else filling.on_source_grid(field, data)
    return filling.fill(data, verdict.screen, estimate.variable, along_dims(field.rejected, cells))


def _check(field: Contents, data: xr.DataArray) -> None:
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


def _cells(source: Dimension, labels: xr.Variable) -> Stencil:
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
