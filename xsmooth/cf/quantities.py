"""Arrays that carry their units as pint quantities."""

from operator import attrgetter
from typing import Any

import dask.array as da
import xarray as xr

from xsmooth.hints import Variable


def without_pint[Labelled: (xr.DataArray, xr.Dataset)](labelled: Labelled) -> Labelled:
    """Each quantity as its magnitude, with its unit in the attribute `units`."""
    if coords := _plain_ones(labelled.coords.variables):
        labelled = labelled.drop_vars(list(coords)).assign_coords(coords)
    if isinstance(labelled, xr.Dataset):
        return labelled.assign(_plain_ones(labelled.variables))
    if _quantity_in(labelled.variable) is None:
        return labelled
    variable = plain(labelled.variable)
    return labelled.copy(deep=False, data=variable.data).assign_attrs(variable.attrs)


def plain(variable: Variable) -> Variable:
    quantity = _quantity_in(variable)
    if quantity is None:
        return variable
    data, magnitude = variable.data, attrgetter("magnitude")
    if isinstance(data, da.Array):
        data = data.map_blocks(magnitude, meta=magnitude(quantity))
    attrs = {**variable.attrs, "units": str(quantity.units)}
    return xr.Variable(variable.dims, getattr(data, "magnitude", data), attrs, variable.encoding)


def as_given(result: xr.DataArray, given: xr.DataArray) -> xr.DataArray:
    """A result of the same quantity as `given`, with pint's units wherever that had them."""
    for name, labels in _plain_ones(given.coords.variables).items():
        if name in result.coords and labels.equals(result[name].variable):
            index = {name: given.xindexes[name]} if name in given.xindexes else {}
            result = result.assign_coords(xr.Coordinates({name: given[name].variable}, index))
    quantity = _quantity_in(given.variable)
    if quantity is not None:
        result = result.copy(deep=False, data=type(quantity)(result.data, quantity.units))
        result.attrs.pop("units", None)
    return result


def _plain_ones(variables: Any) -> dict[Any, Variable]:
    return {name: plain(v) for name, v in variables.items() if _quantity_in(v) is not None}


def _quantity_in(variable: Variable) -> Any:
    """The data if it is a quantity, or an empty one if dask's blocks are; else None."""
    data = variable._data  # `.data` would read a variable that is still on disk
    data = data._meta if isinstance(data, da.Array) else data
    return data if hasattr(data, "magnitude") and hasattr(data, "units") else None
