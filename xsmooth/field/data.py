"""What a field holds: one Dataset on the source's grid, and the settings that give it meaning."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from xsmooth.cf.kinds import Kind
from xsmooth.cf.metadata import derived_attrs
from xsmooth.grids.dimension import Dimension
from xsmooth.grids.grid import Grid
from xsmooth.numerics.arrays import UNBOUNDED, Array, Range
from xsmooth.numerics.transforms import SCALES, Scale, TransformName

PREFIX = "xsmooth_"  # keeps the field's own names apart from those of the user's coordinates
VALUES, ERROR, MASK, OUTLIERS = (PREFIX + name for name in ("values", "error", "mask", "outliers"))
REJECTED = PREFIX + "rejected"
COMPONENTS = VALUES, PREFIX + "sine"  # of a direction, the first is the cosine
TILE, MODE, OCTAVE = (PREFIX + name for name in ("tile", "mode", "octave"))
NOTHING = xr.Variable((), np.float32("nan"))


class AxisSettings(NamedTuple):
    """How one dimension was read. With `expand`, it is evaluated by its basis."""

    name: Hashable
    kind: Kind
    period: float | None
    family: str | None
    size: int | None
    expand: bool


@dataclass(frozen=True)
class Settings:
    name: Hashable
    dtype: str
    axes: tuple[AxisSettings, ...]  # in canonical order
    transform: TransformName = None
    bounds: Range = UNBOUNDED

    @property
    def scale(self) -> Scale:
        return SCALES[self.transform](self.bounds)

    def physical(self, *components: Array) -> Array:
        """From the fitted scale to a new array in the data's units."""
        return np.asarray(self.scale.physical(*components)).astype(self.dtype, copy=False)


@dataclass(frozen=True, eq=False)
class Contents:
    dataset: xr.Dataset
    settings: Settings

    @cached_property
    def grid(self) -> Grid:
        return {
            axis.name: Dimension.read(
                axis.name, self.dataset[axis.name].variable, axis.kind, axis.period or False
            ).with_basis(axis.family, axis.size)
            for axis in self.settings.axes
        }

    @cached_property
    def values(self) -> xr.DataArray:
        """The first component, with the source's labels and attributes."""
        return self.dataset[VALUES].rename(self.settings.name)

    @property
    def components(self) -> list[xr.Variable]:
        """On the fitted scale, and finite under the mask, so that coasts interpolate cleanly."""
        return [self.dataset.variables[name] for name in self.essentials[1:]]

    @property
    def essentials(self) -> tuple[str, ...]:
        """The variables that an evaluation needs."""
        return MASK, *COMPONENTS[: self.settings.scale.components]

    @property
    def rejected(self) -> xr.Variable:
        """The values of the observations that were left out of the fit, and NaN elsewhere."""
        return self.dataset.variables.get(REJECTED, NOTHING)

    @property
    def mask(self) -> xr.Variable:
        return self.dataset.variables[MASK]

    @property
    def lazy(self) -> bool:
        return self.values.chunks is not None

    def require_line(self, action: str) -> None:
        if self.settings.transform == "angle":
            raise ValueError(
                f"{action} cannot be done on the circle, and this field is a direction. Fit its "
                "two components instead: sine and cosine, or the eastward and northward parts."
            )

    def standard_error(self) -> Self:
        if ERROR not in self.dataset:
            raise ValueError("only a fitted field has a standard error, and this one is derived.")
        source, log = self.values, self.settings.transform == "log"
        quantity = "standard error of " + "the natural logarithm of " * log + "{}"
        attrs = derived_attrs(source, quantity, "1" if log else source.attrs.get("units"))
        if "standard_name" in source.attrs and not log:
            attrs["standard_name"] = f"{source.attrs['standard_name']} standard_error"
        return self.derived(self.dataset.variables[ERROR], "standard_error", attrs, (0, np.inf))

    def derived(
        self,
        values: xr.Variable,
        name: str,
        attrs: Mapping[Hashable, Any],
        bounds: Range = UNBOUNDED,
    ) -> Self:
        """Another quantity on the same cells, with no transform and no error of its own."""
        variable = xr.Variable(values.dims, values.data, attrs, self.values.encoding)
        others = ERROR, OUTLIERS, REJECTED, *COMPONENTS[1:]
        dataset = self.dataset.drop_vars(others, errors="ignore").assign({VALUES: variable})
        axes = tuple(axis._replace(expand=False) for axis in self.settings.axes)
        settings = Settings(name, self.settings.dtype, axes, bounds=bounds)
        return replace(self, dataset=dataset, settings=settings)
