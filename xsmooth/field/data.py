"""What a field holds: one Dataset on the source's grid, and what is needed to evaluate it."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from xsmooth.cf.metadata import derived_attrs
from xsmooth.grids.grid import Grid
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import UNBOUNDED, Range
from xsmooth.numerics.transforms import Transform

PREFIX = "xsmooth_"  # keeps the field's own names apart from those of the user's coordinates
VALUES, ERROR, MASK, OUTLIERS = (PREFIX + name for name in ("values", "error", "mask", "outliers"))
REJECTED = PREFIX + "rejected"
COMPONENTS = VALUES, PREFIX + "sine"  # of a direction, the first is the cosine
NOTHING = xr.Variable((), np.float32("nan"))


@dataclass(frozen=True, eq=False)
class FieldData:
    """`docs/format.md` lists the variables of the Dataset."""

    dataset: xr.Dataset
    grid: Grid
    name: Hashable
    dtype: str  # of results
    transform: Transform
    expanded: Collection[Hashable] = ()  # the dimensions along which it is evaluated by its basis

    @cached_property
    def values(self) -> xr.DataArray:
        """The first component, with the source's labels and attributes."""
        return self.dataset[VALUES].rename(self.name)

    @property
    def components(self) -> list[Variable]:
        """Transformed, and finite under the mask, so that coasts interpolate cleanly."""
        return [self.dataset.variables[name] for name in COMPONENTS[: self.transform.components]]

    @property
    def rejected(self) -> Variable:
        """The values of the observations that were left out of the fit, and NaN elsewhere."""
        return self.dataset.variables.get(REJECTED, NOTHING)

    @property
    def mask(self) -> Variable:
        return self.dataset.variables[MASK]

    @property
    def lazy(self) -> bool:
        return self.values.chunks is not None

    def standard_error(self) -> FieldData:
        if ERROR not in self.dataset:
            raise ValueError("only a fitted field has a standard error, and this one is derived.")
        source, other = self.values, self.transform.error_of
        units = "1" if other else source.attrs.get("units")
        attrs = derived_attrs(source, f"standard error of {other or '{}'}", units)
        if "standard_name" in source.attrs and not other:
            attrs["standard_name"] = f"{source.attrs['standard_name']} standard_error"
        return self.derived(self.dataset.variables[ERROR], "standard_error", attrs, (0, np.inf))

    def derived(
        self, values: Variable, name: str, attrs: Mapping[Any, Any], bounds: Range = UNBOUNDED
    ) -> FieldData:
        """Another quantity on the same cells, with no transform and no error of its own."""
        variable = xr.Variable(values.dims, values.data, attrs, self.values.encoding)
        others = ERROR, OUTLIERS, REJECTED, *COMPONENTS[1:]
        dataset = self.dataset.drop_vars(others, errors="ignore").assign({VALUES: variable})
        return FieldData(dataset, self.grid, name, self.dtype, Transform(bounds))
