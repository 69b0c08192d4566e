"""The field on another grid: at its points, or as means over its cells."""

from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from xsmooth.cf import cell_methods
from xsmooth.cf.metadata import describe, on_new_grid, query_coordinate
from xsmooth.cf.references import with_mappings_left
from xsmooth.compute.named import along_dims, elementwise
from xsmooth.field import queries
from xsmooth.field.data import Contents, Settings
from xsmooth.field.evaluation import on_source_grid
from xsmooth.grids.plans import Plan
from xsmooth.numerics.arrays import Array, ratio


def regrid(field: Contents, plan: Plan) -> xr.DataArray:
    source = field.values
    if not plan.moving:
        result = on_source_grid(field)
    elif plan.how == "point":
        result = queries.interp(field, _points(plan))
    else:
        result = _mean(field, plan)
    # The target's coordinates take the place of the source's, under the target's names.
    requests = plan.requests.items()
    result = result.drop_vars(list(plan.requests), errors="ignore")
    result = result.rename({dim: name for dim, name in plan.renamed.items() if dim in result.dims})
    coords = {name: c for name, c in plan.coords.items() if name not in result.coords}
    for dim, request in requests:
        labels, own = request.labels, source[dim].variable
        coords[request.name] = query_coordinate(own, labels)
        if request.unchanged and labels.attrs.get("units") == own.attrs.get("units"):
            coords[request.name].attrs = own.attrs  # which name bounds that still hold
            coords[request.name].encoding = own.encoding
    averaged = [request.name for request in plan.moving.values() if plan.how == "mean"]
    names = {dim: request.name for dim, request in requests}
    methods = cell_methods.regridded(source, names, averaged)
    return with_mappings_left(result.assign_coords(coords).assign_attrs(methods), names)


def _points(plan: Plan) -> queries.Targets:
    """An unchanged dimension needs no interpolation, unless a track runs along it."""
    along = {dim for request in plan.moving.values() for dim in request.labels.dims}
    return {
        dim: request.labels
        for dim, request in plan.requests.items()
        if not request.unchanged or request.name in along
    }


def _mean(field: Contents, plan: Plan) -> xr.DataArray:
    """The mean over the unmasked part of each cell, with the source constant within its own."""
    source, settings = field.values, field.settings
    shares = {dim: r.shares for dim, r in plan.requests.items() if r.shares is not None}
    queries.require_room(field, {**source.sizes, **{dim: len(s) for dim, s in shares.items()}})
    averaged = replace(settings, transform=settings.scale.averaged.name)
    totals = [
        elementwise(partial(_inside, settings, k), [field.mask, *field.components], source.dtype)
        for k in range(averaged.scale.components)
    ]
    parts = [
        along_dims(variable, shares) for variable in (field.mask.astype(source.dtype), *totals)
    ]
    mean = elementwise(partial(_divide, averaged), parts, settings.dtype).transpose(*source.dims)
    result = xr.DataArray(mean, queries.coords_beside(source, shares))
    return on_new_grid(describe(result, source, "averaged over new cells"))


def _inside(settings: Settings, component: int, mask: Array, *components: Array) -> Array:
    scale = settings.scale
    return np.where(mask, scale.averaged.component(scale.physical(*components), component), 0)


def _divide(settings: Settings, area: Array, *totals: Array) -> Array:
    return settings.physical(*(ratio(total, area, np.nan) for total in totals))
