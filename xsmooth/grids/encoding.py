"""How new coordinates are to be saved."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from xsmooth.cf.kinds import holds_dates
from xsmooth.grids.dimension import values_of
from xsmooth.hints import Variable


def for_cells(cells: Sequence[Variable], source: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
    """One encoding for a coordinate and its bounds, as CF asks, given that of the source's.

    Dates keep the source's units if they are exact in them, and otherwise go to seconds.
    """
    encoding: dict[Hashable, Any] = {"_FillValue": None}
    if not holds_dates(cells[0]):
        return encoding
    units = str(source.get("units", "days since 1970-01-01"))
    encoding |= {key: source[key] for key in {"calendar"} & {*source}}
    encoding |= {"units": units, "dtype": np.dtype(float)}
    dates = np.concatenate([values_of(variable).ravel() for variable in cells])
    numbers = xr.coders.CFDatetimeCoder().encode(xr.Variable(["date"], dates, encoding=encoding))
    if (4 * numbers.values % 1).any():
        encoding["units"] = "seconds since " + units.partition(" since ")[2]
    return encoding
