"""`.smooth_tucker` on DataArrays and Datasets."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, Unpack

import xarray as xr

from xsmooth.cf.quantities import as_given
from xsmooth.field.smooth_field import SmoothField
from xsmooth.fitting.fit import fit
from xsmooth.fitting.options import Options, shows_options
from xsmooth.fitting.problem import pose
from xsmooth.fitting.source import prepare
from xsmooth.grids.plans import plan_for
from xsmooth.grids.targets import How, Target
from xsmooth.products import datasets, filling, reconstruction, regridding, validation
from xsmooth.products.delivery import deliver


@xr.register_dataarray_accessor("smooth_tucker")
class DataArrayAccessor:
    """``da.smooth_tucker``. A dask array is read at the call, to check it, and stays lazy."""

    def __init__(self, array: xr.DataArray) -> None:
        self._array = array

    @shows_options
    def fill(self, **options: Unpack[Options]) -> xr.DataArray:
        """Fill the gaps. `reconstruct` also gives flags and standard errors.

        Parameters
        ----------
        **options
            See `Options`.

        Returns
        -------
        DataArray
            The array with its gaps filled. Land stays NaN. Observations are unchanged, but for
            those that `weights` or `robust` reject.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> gappy = wave.where(wave.x % 10 != 5)
        >>> bool(abs(gappy.smooth_tucker.fill() - wave).max() < 0.01)
        True
        """
        problem = pose(prepare(self._array, options))
        return as_given(filling.fill([problem])[0], self._array)

    @shows_options
    def fit(self, **options: Unpack[Options]) -> SmoothField:
        """Fit the continuous field.

        Parameters
        ----------
        **options
            See `Options`.

        Returns
        -------
        SmoothField
            The field, to evaluate, regrid, differentiate or save.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> gappy = wave.where(wave.x % 10 != 5)
        >>> field = gappy.smooth_tucker.fit()
        >>> round(field.interp(x=4 * np.pi).item(), 2)
        1.0
        """
        problem = pose(prepare(self._array, options))
        (field,) = fit([problem])
        (dataset,) = deliver([field.dataset], [problem])
        return SmoothField(replace(field, dataset=dataset), problem.options["progress"])

    @shows_options
    def regrid(
        self, target: Target, how: How = "point", **options: Unpack[Options]
    ) -> xr.DataArray:
        """Fill the gaps, and put the result on another grid.

        It goes through the observations, so data with no gaps needs no fit. With `smooth` or
        `noise`, the smooth field is regridded instead.

        Parameters
        ----------
        target : DataArray, Dataset or dict
            The new grid, as for `SmoothField.regrid`.
        how : {"point", "mean"}
            Values at the target's coordinates, or means by area over its cells.
        **options
            See `Options`.

        Returns
        -------
        DataArray
            What `fill` returns, inside the mask, on the target's coordinates.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> gappy = wave.where(wave.x % 10 != 5)
        >>> gappy.smooth_tucker.regrid({"x": [5, 12.5]}).values.round(2)
        array([0.59, 1.  ])
        """
        source = prepare(self._array, options)
        plan = plan_for(source.data, source.grid, target, how)
        return as_given(regridding.regrid([pose(source)], [plan])[0], self._array)

    @shows_options
    def reconstruct(self, **options: Unpack[Options]) -> xr.Dataset:
        """Fill the gaps, and say what is known about each value.

        Parameters
        ----------
        **options
            See `Options`.

        Returns
        -------
        Dataset
            ``filled``, ``smooth``, ``standard_error``, ``flag`` and ``distance``, and under
            ``transform="log"`` the 95% limits ``lower`` and ``upper``.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> gappy = wave.where(wave.x % 10 != 5)
        >>> result = gappy.smooth_tucker.reconstruct()
        >>> result.flag.flag_meanings.split()[result.flag[5].item()]
        'filled'
        """
        return reconstruction.reconstruct(pose(prepare(self._array, options)))

    @shows_options
    def cross_validate(self, hide: Any = "clouds", **options: Unpack[Options]) -> xr.Dataset:
        """Score the fill on hidden observations, beside linear interpolation and climatology.

        Parameters
        ----------
        hide : {"clouds", "scenes"} or boolean DataArray
            ``"clouds"`` lays the gaps of another time step over a fifth of each scene, and
            ``"scenes"`` hides every tenth step; `seed` shifts which. An array names the cells.
        **options
            See `Options`.

        Returns
        -------
        Dataset
            ``rmse``, ``bias``, ``coverage`` and ``count``, each also ``_by_distance``.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> rmse = wave.smooth_tucker.cross_validate(hide="scenes").rmse
        >>> bool(rmse.sel(estimator="xsmooth") < rmse.sel(estimator="linear"))
        True
        """
        source = prepare(self._array, options)
        return deliver([validation.cross_validate(source, hide, *source.read())], [source])[0]


@xr.register_dataset_accessor("smooth_tucker")
class DatasetAccessor:
    """``ds.smooth_tucker``."""

    def __init__(self, dataset: xr.Dataset) -> None:
        self._dataset = dataset

    @shows_options
    def fill(
        self,
        *,
        joint: bool = False,
        variables: Iterable[Hashable] | None = None,
        **options: Unpack[Options],
    ) -> xr.Dataset:
        """Fill every gridded variable.

        Parameters
        ----------
        joint : bool
            Let variables with the same dimensions inform each other.
        variables : list of str
            The variables to work on, where the choice by their attributes is not the one you want.
        **options
            See `Options`.

        Returns
        -------
        Dataset
            With the gaps filled. Flags, classes, counts, bounds and grid mappings pass through.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> gappy = wave.where(wave.x % 10 != 5)
        >>> both = xr.Dataset({"wave": gappy, "square": gappy**2})
        >>> both.smooth_tucker.fill(joint=True).square.count().item()
        100
        """
        return datasets.fill(self._dataset, variables, joint, options)

    @shows_options
    def regrid(
        self,
        target: Target,
        how: How = "point",
        *,
        joint: bool = False,
        variables: Iterable[Hashable] | None = None,
        **options: Unpack[Options],
    ) -> xr.Dataset:
        """Regrid the variables that `fill` would fill, as `DataArrayAccessor.regrid` does.

        The Dataset's CF bounds are the source's cells.

        Parameters
        ----------
        target : DataArray, Dataset or dict
            The new grid, as for `SmoothField.regrid`.
        how : {"point", "mean"}
            Values at the target's coordinates, or means by area over its cells.
        joint : bool
            Let variables with the same dimensions inform each other.
        variables : list of str
            The variables to work on, where the choice by their attributes is not the one you want.
        **options
            See `Options`.

        Returns
        -------
        Dataset
            On the target, with its bounds. Other variables pass through unless they lie on the old
            cells, which a warning then says.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
        >>> gappy = wave.where(wave.x % 10 != 5)
        >>> means = gappy.to_dataset().smooth_tucker.regrid({"x": [24.5, 74.5]}, how="mean")
        >>> means.x_bnds.values.tolist()
        [[-0.5, 49.5], [49.5, 99.5]]
        """
        return datasets.regrid(self._dataset, target, how, variables, joint, options)
