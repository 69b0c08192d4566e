"""The fitted field, as users hold it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from xsmooth.cf.metadata import derived_attrs
from xsmooth.cf.quantities import as_given
from xsmooth.cf.units import quotient
from xsmooth.compute.memory import require_memory
from xsmooth.compute.named import along_dims, elementwise
from xsmooth.compute.progress import progress_bar
from xsmooth.field import data as contents
from xsmooth.field import display, queries, regridding, storage, tucker
from xsmooth.field import evaluation as filling
from xsmooth.field import filling as others
from xsmooth.field.data import Contents
from xsmooth.field.files import PathLike
from xsmooth.grids.grid import require_dims
from xsmooth.grids.plans import plan_for
from xsmooth.grids.targets import How, Target
from xsmooth.numerics.bases.interpolation import slope


@dataclass(frozen=True, eq=False, repr=False)
class SmoothField:
    """A function of the coordinates, made by ``da.smooth_tucker.fit()`` or `open_field`.

    It is NaN on land and outside the source's cells, and stays within its bounds everywhere.
    The field of a dask array is lazy: each use repeats the fit until you `persist` or `compute` it.
    """

    _contents: Contents
    _progress: bool | None = None

    def fill(self, data: xr.DataArray) -> xr.DataArray:
        """`data` with the field in its gaps. It may lie on the source's grid or on any other.

        It is read by its own markers and range, so a dask array is read at the call. It must have
        the field's units, and times that the field reaches. An observation that the fit rejected is
        replaced if `data` holds that same value.
        """
        return as_given(others.fill(self._contents, data), data)

    def to_dataarray(self) -> xr.DataArray:
        """The smooth field on the source's grid. Unlike `fill`, it replaces observations too."""
        return filling.on_source_grid(self._contents)

    def interp(self, coords: Mapping[Any, Any] | None = None, /, **more: Any) -> xr.DataArray:
        """The field at new coordinates, which are given as to `xarray.DataArray.interp`.

        Scalars and arrays make a grid. DataArrays that share a dimension are points, such as a
        ship's track. Dates may be strings.
        """
        return queries.interp(self._contents, dict(coords or {}, **more))

    def interp_like(self, other: xr.DataArray | xr.Dataset) -> xr.DataArray:
        """The field at the coordinates of `other` that have the names of its dimensions."""
        grid = self._contents.grid
        shared = {dim: other.coords[dim] for dim in grid if dim in other.coords}
        if not shared:
            raise ValueError(
                f"none of the coordinates {list(other.coords)} is among the field's dimensions "
                f"{list(grid)}. Rename them, or use `regrid`, which also matches by meaning."
            )
        result, own = self.interp(shared), self._contents.values.coords
        return result.drop_vars(
            [n for n, c in result.coords.items() if not c.ndim and n not in own]
        )

    def regrid(self, target: Target, how: How = "point") -> xr.DataArray:
        """The field on the grid of a DataArray, a Dataset or a mapping of coordinates.

        Time, latitude and longitude are matched under any name. ``how="point"`` evaluates the
        field at the target's coordinates. ``how="mean"`` averages it by area over the unmasked
        part of each cell. Cells end at the target's CF bounds if it has them. Otherwise dates stand
        for the periods that `resample` labels so, and other cells end halfway between the labels.
        A frequency, as in ``{"time": "8D"}``, is a target too.
        """
        field = self._contents
        return regridding.regrid(field, plan_for(field.values, field.grid, target, how))

    def differentiate(self, dim: Hashable) -> "SmoothField":
        """The derivative along `dim`: per day on times, and else per unit of the coordinate."""
        field = self._contents
        grid, source = field.grid, field.values
        smooth = [name for name, d in grid.items() if d.kind != "label" and len(d.axis) > 1]
        require_dims([dim], smooth, "differentiate")
        field.require_line("a derivative")
        unrounded = replace(field.settings, dtype=source.dtype.name)
        values = elementwise(unrounded.physical, [source.variable], source.dtype)
        units = quotient(source.attrs.get("units"), grid[dim].units)
        attrs = derived_attrs(source, f"derivative of {{}} along {dim}", units)
        derivative = along_dims(values, {dim: slope(grid[dim].axis)})
        name = f"d{source.name or ''}_d{dim}"
        return replace(self, _contents=field.derived(derivative, name, attrs))

    @property
    def standard_error(self) -> "SmoothField":
        """How far an observation is likely to lie from the field, its noise included.

        Under ``transform="log"`` it is that of the natural logarithm: a relative error.
        """
        return replace(self, _contents=self._contents.standard_error())

    def tucker(self, rank: tucker.Rank = None) -> xr.Dataset:
        """The Tucker decomposition and the EOFs of the field's departures from its mean in time.

        `rank` is one number or numbers by dimension. Ranks that are not given are chosen from the
        data, which computes a lazy field. The result holds ``core``, ``mean``,
        ``variance_explained``, a ``<dim>_factor`` and ``<dim>_variance_explained`` for each
        dimension, and ``eof``, ``pc`` and ``eof_variance_explained``. Cells are not weighted.
        """
        return tucker.tucker(self._contents, rank)

    @property
    def diagnostics(self) -> xr.Dataset:
        """For each tile: the noise, ranks, penalties, iterations, convergence and spectrum."""
        dataset = self._contents.dataset
        dims = contents.TILE, contents.MODE, contents.OCTAVE
        found = xr.Dataset({n: v for n, v in dataset.variables.items() if contents.TILE in v.dims})
        names = {name: str(name).removeprefix(contents.PREFIX) for name in (*found, *dims)}
        found = found.rename(names).copy(deep=True)
        wavelengths = 2.0 ** (1 + np.arange(found.sizes["octave"]))
        return found.assign_coords(
            mode=list(map(str, self._contents.grid)),
            wavelength=("octave", wavelengths, {"long_name": "shortest wavelength in cells"}),
        )

    def persist(self) -> "SmoothField":
        """The same field, fitted once and kept as dask chunks, on the cluster if there is one."""
        with progress_bar(self._progress, "fit"):
            return self._holding(self._contents.dataset.persist())

    def compute(self) -> "SmoothField":
        """The same field, fitted once and held in this process's memory."""
        dataset = self._contents.dataset
        require_memory(dataset.nbytes, "The whole field", "Save it with `to_zarr` and open that.")
        with progress_bar(self._progress, "fit"):
            return self._holding(dataset.compute())

    def to_netcdf(self, path: PathLike) -> None:
        """Save the field for `open_field`. It replaces only another field, once it is whole."""
        with progress_bar(self._progress, "save"):
            storage.to_netcdf(self._contents, path)

    def to_zarr(self, path: PathLike) -> None:
        """Save the field as `to_netcdf` does, in a zarr store on a file system."""
        with progress_bar(self._progress, "save"):
            storage.to_zarr(self._contents, path)

    def __repr__(self) -> str:
        return display.as_text(self._contents)

    def _repr_html_(self) -> str:
        return display.as_html(self._contents)

    def _holding(self, dataset: xr.Dataset) -> "SmoothField":
        return replace(self, _contents=replace(self._contents, dataset=dataset))


def open_field(path: PathLike, *, chunks: Any = None) -> SmoothField:
    """Open a saved field. It is lazy if it was lazy when saved, or if `chunks` is given."""
    return SmoothField(storage.read(path, chunks))
