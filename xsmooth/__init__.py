"""Fill the gaps in gridded geoscience data, and turn it into a continuous field.

Importing xsmooth gives xarray's DataArrays and Datasets the accessor ``.smooth_tucker``.
"""

from xsmooth import plot
from xsmooth.accessor import DataArrayAccessor, DatasetAccessor
from xsmooth.cf.metadata import VERSION
from xsmooth.errors import SmoothTuckerWarning
from xsmooth.field.smooth_field import SmoothField, open_field
from xsmooth.fitting.options import Options

__version__ = VERSION
__all__ = [
    "DataArrayAccessor",
    "DatasetAccessor",
    "Options",
    "SmoothField",
    "SmoothTuckerWarning",
    "open_field",
    "plot",
]
