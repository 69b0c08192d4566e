"""Types of other libraries, as our annotations use them."""

from typing import Any

import xarray as xr

type Variable = xr.Variable[Any, Any]  # of any shape and dtype
