"""The fitted field, as users hold it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import xarray as xr

from xsmooth.cf.metadata import derived_attrs
from xsmooth.cf.quantities import as_given
from xsmooth.cf.units import quotient
from xsmooth.compute.memory import require_memory
from xsmooth.compute.named import along_dims, elementwise
from xsmooth.compute.progress import progress_bar
from xsmooth.field import diagnostics, display, queries, storage, tucker
from xsmooth.field.data import FieldData
from xsmooth.field.evaluation import on_source_grid
from xsmooth.field.merging import fill_other
from xsmooth.field.regridding import regrid_field
from xsmooth.field.tucker import Rank
from xsmooth.files import PathLike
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

    _data: FieldData
    _progress: bool | None = None

    def fill(self, data: xr.DataArray) -> xr.DataArray:
        """Put the field in the gaps of an array.

        Parameters
        ----------
        data : DataArray
            On the source's grid or on any other, in the field's units and at times that it reaches.
            It is read by its own markers and range, so a dask array is read at the call.

        Returns
        -------
        DataArray
            `data`, filled. An observation that the fit rejected is replaced too, if `data` holds
            that same value.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.where(wave.x % 10 != 5).smooth_tucker.fit()
        >>> field.fill(wave.where(wave.x != 12)[11:14]).values.round(2)
        array([0.98, 1.  , 1.  ])
        """
        return as_given(fill_other(self._data, data), data)

    def to_dataarray(self) -> xr.DataArray:
        """Evaluate the field on the source's grid.

        Returns
        -------
        DataArray
            The smooth field. Unlike in a fill, it replaces the observations too.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.where(wave.x % 10 != 5).smooth_tucker.fit()
        >>> bool(abs(field.to_dataarray() - wave).max() < 0.01)
        True
        """
        return on_source_grid(self._data)

    def interp(self, coords: Mapping[Any, Any] | None = None, /, **more: Any) -> xr.DataArray:
        """Evaluate the field at new coordinates, which are given as to `xarray.DataArray.interp`.

        Parameters
        ----------
        coords : dict
            Coordinates by dimension. Scalars and arrays make a grid. DataArrays that share a
            dimension are points, such as a ship's track. Dates may be strings.
        **more
            The same, as keywords.

        Returns
        -------
        DataArray
            The values, with NaN on land and outside the source's cells.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.where(wave.x % 10 != 5).smooth_tucker.fit()
        >>> field.interp(x=[5, 12.5, 200]).values.round(2)
        array([0.59, 1.  ,  nan])
        """
        return queries.interp(self._data, dict(coords or {}, **more))

    def interp_like(self, other: xr.DataArray | xr.Dataset) -> xr.DataArray:
        """Evaluate the field at the coordinates of another object.

        Parameters
        ----------
        other : DataArray or Dataset
            Its coordinates that have the names of the field's dimensions are used.

        Returns
        -------
        DataArray
            As from `interp`.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.where(wave.x % 10 != 5).smooth_tucker.fit()
        >>> field.interp_like(wave[5:7]).values.round(2)
        array([0.59, 0.68])
        """
        grid, own = self._data.grid, self._data.values.coords
        shared = {dim: other.coords[dim] for dim in grid if dim in other.coords}
        if not shared:
            raise ValueError(
                f"none of the coordinates {list(other.coords)} is among the field's dimensions "
                f"{list(grid)}. Rename them, or use `regrid`, which also matches by meaning."
            )
        result = self.interp(shared)
        return result.drop_vars(n for n, c in result.coords.items() if not c.ndim and n not in own)

    def regrid(self, target: Target, how: How = "point") -> xr.DataArray:
        """Put the field on another grid.

        Parameters
        ----------
        target : DataArray, Dataset or dict
            The new grid, or its coordinates. Time, latitude and longitude are matched under any
            name. A frequency, as in ``{"time": "8D"}``, is a target too.
        how : {"point", "mean"}
            Values at the target's coordinates, or means by area over the unmasked part of its
            cells. Cells end at the target's CF bounds if it has them. Otherwise dates stand for
            the periods that `resample` labels so, and other cells end halfway between the labels.

        Returns
        -------
        DataArray
            On the target's coordinates, under the target's names.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.where(wave.x % 10 != 5).smooth_tucker.fit()
        >>> field.regrid({"x": [12, 37]}, how="mean").values.round(2)
        array([ 0.64, -0.64])
        """
        field = self._data
        return regrid_field(field, plan_for(field.values, field.grid, target, how))

    def differentiate(self, dim: Hashable) -> SmoothField:
        """Take the derivative.

        Parameters
        ----------
        dim : str
            The dimension along which it is taken.

        Returns
        -------
        SmoothField
            The derivative: per day on times, and else per unit of the coordinate.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.where(wave.x % 10 != 5).smooth_tucker.fit()
        >>> round(8 * field.differentiate("x").interp(x=8 * np.pi).item(), 1)
        -1.0
        """
        field = self._data
        grid, source = field.grid, field.values
        smooth = [name for name, d in grid.items() if d.kind != "label" and len(d.axis) > 1]
        require_dims([dim], smooth, "differentiate")
        field.transform.require_linear("a derivative")
        values = elementwise(field.transform.inverse, [source.variable], source.dtype)
        units = quotient(source.attrs.get("units"), grid[dim].units)
        attrs = derived_attrs(source, f"derivative of {{}} along {dim}", units)
        derivative = along_dims(values.astype(source.dtype), {dim: slope(grid[dim].axis)})
        return replace(self, _data=field.derived(derivative, f"d{source.name or ''}_d{dim}", attrs))

    @property
    def standard_error(self) -> SmoothField:
        """How far an observation is likely to lie from the field, its noise included.

        Returns
        -------
        SmoothField
            In the data's units. Under ``transform="log"`` it is that of the natural logarithm: a
            relative error.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.where(wave.x % 10 != 5).smooth_tucker.fit()
        >>> bool(0 < field.standard_error.interp(x=15) < 0.01)
        True
        """
        return replace(self, _data=self._data.standard_error())

    def tucker(self, rank: Rank = None) -> xr.Dataset:
        """Decompose the field's departures from its mean in time. Cells are not weighted.

        Parameters
        ----------
        rank : int or dict
            For all dimensions or by dimension. Ranks that are not given are chosen from the data,
            which computes a lazy field.

        Returns
        -------
        Dataset
            The Tucker decomposition, as ``core``, ``mean``, ``variance_explained``, and a
            ``<dim>_factor`` and ``<dim>_variance_explained`` for each dimension. The EOFs, as
            ``eof``, ``pc`` and ``eof_variance_explained``.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> time, x = np.ogrid[:40, :30]
        >>> drifting = xr.DataArray(np.sin(time / 4 - x / 6), dims=("time", "x"))
        >>> drifting.smooth_tucker.fit().tucker().core.shape
        (2, 2)
        """
        return tucker.tucker(self._data, rank)

    @property
    def diagnostics(self) -> xr.Dataset:
        """What was learned, and how the solver fared.

        Returns
        -------
        Dataset
            For each tile: ``noise``, ``rank``, ``n_basis``, ``rank_penalty``, ``volume_penalty``,
            ``iterations``, ``converged`` and ``spectrum``.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.where(wave.x % 10 != 5).smooth_tucker.fit()
        >>> field.diagnostics.converged.values
        array([ True])
        """
        return diagnostics.as_dataset(self._data)

    def persist(self) -> SmoothField:
        """Fit a lazy field once, and keep it as dask chunks, on the cluster if there is one.

        Returns
        -------
        SmoothField
            The same field.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.chunk().smooth_tucker.fit()
        >>> field.persist().to_dataarray().chunks
        ((100,),)
        """
        return self._holding(self._data.dataset.persist(**progress_bar(self._progress, "fit")))

    def compute(self) -> SmoothField:
        """Fit a lazy field once, and hold it in this process's memory.

        Returns
        -------
        SmoothField
            The same field.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.chunk().smooth_tucker.fit()
        >>> field.compute().to_dataarray().chunks is None
        True
        """
        dataset = self._data.dataset
        require_memory(dataset.nbytes, "The whole field", "Save it with `to_zarr` and open that.")
        return self._holding(dataset.compute(**progress_bar(self._progress, "fit")))

    def to_netcdf(self, path: PathLike) -> None:
        """Save the field for `open_field`.

        Parameters
        ----------
        path : str or Path
            The file. It replaces only another field, and only once it is whole.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.where(wave.x % 10 != 5).smooth_tucker.fit()
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     field.to_netcdf(f"{folder}/field.nc")
        ...     saved = xsmooth.open_field(f"{folder}/field.nc")
        >>> saved.to_dataarray().equals(field.to_dataarray())
        True
        """
        storage.write(self._data, path, zarr=False, **progress_bar(self._progress, "save"))

    def to_zarr(self, path: PathLike) -> None:
        """Save the field for `open_field`, as a zarr store.

        Parameters
        ----------
        path : str or Path
            A folder on a file system. It replaces only another field, and only once it is whole.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> field = wave.where(wave.x % 10 != 5).smooth_tucker.fit()
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     field.to_zarr(f"{folder}/field.zarr")
        ...     saved = xsmooth.open_field(f"{folder}/field.zarr")
        >>> saved.to_dataarray().equals(field.to_dataarray())
        True
        """
        storage.write(self._data, path, zarr=True, **progress_bar(self._progress, "save"))

    def __repr__(self) -> str:
        return display.as_text(self._data)

    def _repr_html_(self) -> str:
        return display.as_html(self._data)

    def _holding(self, dataset: xr.Dataset) -> SmoothField:
        return replace(self, _data=replace(self._data, dataset=dataset))


def open_field(path: PathLike, *, chunks: Any = None) -> SmoothField:
    """Open a saved field.

    Parameters
    ----------
    path : str or Path
        What `SmoothField.to_netcdf` or `SmoothField.to_zarr` wrote, in any release so far.
    chunks : int, dict or "auto"
        Open it lazily, in these chunks.

    Returns
    -------
    SmoothField
        Lazy if it was lazy when saved, or if `chunks` is given.

    Examples
    --------
    >>> import numpy as np, xarray as xr, xsmooth
    >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
    >>> field = wave.where(wave.x % 10 != 5).smooth_tucker.fit()
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     field.to_netcdf(f"{folder}/field.nc")
    ...     saved = xsmooth.open_field(f"{folder}/field.nc")
    >>> saved.to_dataarray().equals(field.to_dataarray())
    True
    """
    return SmoothField(storage.read(path, chunks))
