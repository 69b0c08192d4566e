"""Arrays that carry their units as pint quantities."""

from typing import Any

import xarray as xr

from xsmooth.labels.metadata import Labelled


def without_pint(labelled: Labelled) -> Labelled:
    """Each quantity as its magnitude, with its unit in the attribute `units`."""
    coords = {
        name: plain(c.variable)
        for name, c in labelled.coords.items()
        if _holds_quantity(c.variable)
    }
    if coords:
        labelled = labelled.drop_vars(list(coords)).assign_coords(coords)
    if isinstance(labelled, xr.Dataset):
        variables = {name: array.variable for name, array in labelled.data_vars.items()}
        return labelled.assign({n: plain(v) for n, v in variables.items() if _holds_quantity(v)})
    if not _holds_quantity(labelled.variable):
        return labelled
    variable = plain(labelled.variable)
    return labelled.copy(deep=False, data=variable.data).assign_attrs(variable.attrs)


def plain(variable: xr.Variable) -> xr.Variable:
    if not _holds_quantity(variable):
        return variable
    attrs = {**variable.attrs, "units": str(variable.data.units)}
    return xr.Variable(variable.dims, variable.data.magnitude, attrs, variable.encoding)


def as_given(result: xr.DataArray, given: xr.DataArray) -> xr.DataArray:
    """A result of the same quantity as `given`, which is a pint quantity again if that was one."""
    if not _holds_quantity(given.variable):
        return result
    result = result.copy(deep=False, data=type(given.data)(result.data, given.data.units))
    result.attrs.pop("units", None)
    return result


def is_quantity(data: Any) -> bool:
    return hasattr(data, "magnitude") and hasattr(data, "units")


def _holds_quantity(variable: xr.Variable) -> bool:
    return is_quantity(variable._data)  # `.data` would read a variable that is still on disk
