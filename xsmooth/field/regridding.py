"""The field on another grid: at its points, or as means over its cells."""

from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from xsmooth.cf import cell_methods
from xsmooth.cf.metadata import describe, on_new_grid, query_coordinate
from xsmooth.cf.references import with_mappings_left
from xsmooth.compute.named import along_dims, elementwise
from xsmooth.field import queries
from xsmooth.field.data import FieldData
from xsmooth.field.evaluation import evaluated, on_source_grid
from xsmooth.grids.plans import Plan
from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.transforms import Transform


def regrid_field(field: FieldData, plan: Plan) -> xr.DataArray:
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


def _mean(field: FieldData, plan: Plan) -> xr.DataArray:
    """The mean over the unmasked part of each cell, with the source constant within its own."""
    source, averaged = field.values, field.transform.for_means
    shares = {dim: r.shares for dim, r in plan.requests.items() if r.shares is not None}
    queries.require_room(field, {**source.sizes, **{dim: len(s) for dim, s in shares.items()}})
    terms = (partial(_inside, field.transform, k) for k in range(averaged.components))
    totals = [elementwise(term, [field.mask, *field.components], source.dtype) for term in terms]
    parts = [along_dims(each, shares) for each in (field.mask.astype(source.dtype), *totals)]
    divide = partial(_divide, averaged, field.dtype)
    mean = elementwise(divide, parts, field.dtype).transpose(*source.dims)
    result = xr.DataArray(mean, queries.coords_beside(source, shares))
    return on_new_grid(describe(result, source, "averaged over new cells"))


def _inside(transform: Transform, k: int, mask: Array, *components: Array) -> Array:
    return np.where(mask, transform.for_means.forward(transform.inverse(*components), k), 0)


def _divide(transform: Transform, dtype: DTypeLike, area: Array, *totals: Array) -> Array:
    return evaluated(transform, dtype, area != 0, *(ratio(total, area) for total in totals))
