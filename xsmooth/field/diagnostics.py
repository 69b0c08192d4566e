"""The tiles' diagnostics, as a field stores them and as users see them."""

import dask.array as da
import numpy as np
import xarray as xr

from xsmooth.field.data import PREFIX, FieldData
from xsmooth.hints import Variable

DIMS = tuple(PREFIX + name for name in ("tile", "mode", "octave"))


def as_stored(records: da.Array) -> dict[str, Variable]:
    columns = {PREFIX + name: records[name] for name in records.dtype.names}
    return {name: xr.Variable(DIMS[: column.ndim], column) for name, column in columns.items()}


def as_dataset(field: FieldData) -> xr.Dataset:
    found = xr.Dataset({n: v for n, v in field.dataset.variables.items() if DIMS[0] in v.dims})
    found = found.rename({name: str(name).removeprefix(PREFIX) for name in (*found, *DIMS)})
    wavelengths = 2.0 ** (1 + np.arange(found.sizes["octave"]))
    return found.copy(deep=True).assign_coords(
        mode=list(map(str, field.grid)),
        wavelength=("octave", wavelengths, {"long_name": "shortest wavelength in cells"}),
    )
