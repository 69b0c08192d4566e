"""`.smooth_tucker` on DataArrays and Datasets."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import xarray as xr

from xsmooth.cf.metadata import with_history
from xsmooth.cf.quantities import as_given, without_pint
from xsmooth.field.smooth_field import SmoothField
from xsmooth.fitting import fit as fitting
from xsmooth.fitting.options import Options
from xsmooth.fitting.problem import pose
from xsmooth.fitting.source import Source, prepare
from xsmooth.grids.plans import match, plan_for
from xsmooth.grids.targets import How, Target, read_target
from xsmooth.products import datasets, reconstruction, validation
from xsmooth.products import regridding as products
from xsmooth.products.regridding import deliver


@xr.register_dataarray_accessor("smooth_tucker")
class DataArrayAccessor:
    """``da.smooth_tucker``. Every method takes the `Options` as keywords.

    A dask array is read at the call, to check it, and gives a lazy result.
    """

    def __init__(self, array: xr.DataArray) -> None:
        self._array = array

    def fill(self, **options: Any) -> xr.DataArray:
        """The array with its gaps filled. Observations are unchanged, and land stays NaN.

        Examples
        --------
        >>> import numpy as np, xarray as xr, xsmooth
        >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), dims="time")
        >>> filled = wave.where(wave.time % 10 != 5).smooth_tucker.fill()
        >>> bool(abs(filled - wave).max() < 0.01)
        True
        """
        problem = pose(self._source(options))
        return as_given(deliver(products.fill([problem])[0], [problem]), self._array)

    def fit(self, **options: Any) -> SmoothField:
        """The continuous field, to evaluate, regrid, differentiate or save."""
        problem = pose(self._source(options))
        (field,) = fitting.fit([problem])
        dataset = deliver(field.dataset, [problem])
        return SmoothField(replace(field, dataset=dataset), problem.options.progress)

    def regrid(self, target: Target, how: How = "point", **options: Any) -> xr.DataArray:
        """What `fill` returns, inside the mask, on a target as for `SmoothField.regrid`.

        It goes through the observations, so data with no gaps needs no fit. With `smooth` or
        `noise`, the smooth field is regridded instead.
        """
        source = self._source(options)
        plan = plan_for(source.data, source.grid, target, how)
        return as_given(products.regrid([pose(source)], [plan])[0], self._array)

    def reconstruct(self, **options: Any) -> xr.Dataset:
        """The filled array beside what is known about each of its values.

        The result holds ``filled``, ``smooth``, ``standard_error``, ``flag`` and ``distance``,
        and under ``transform="log"`` the 95% limits ``lower`` and ``upper``.
        """
        problem = pose(self._source(options))
        result = reconstruction.reconstruct(problem, *fitting.fit([problem]))
        return deliver(result, [problem])

    def cross_validate(self, hide: Any = "clouds", **options: Any) -> xr.Dataset:
        """Scores on observations hidden from the fit, beside linear interpolation and climatology.

        ``hide="clouds"`` lays the gaps of another time step over a fifth of each scene, and
        ``"scenes"`` hides every tenth step; `seed` shifts which. A boolean array names the cells.
        The result holds ``rmse``, ``bias``, ``coverage`` and ``count``, each also ``_by_distance``.
        """
        source = self._source(options)
        return deliver(validation.cross_validate(source, hide, source.read()[0]), [source])

    def _source(self, options: dict[str, Any]) -> Source:
        return prepare(self._array, Options.of(options))


@xr.register_dataset_accessor("smooth_tucker")
class DatasetAccessor:
    """``ds.smooth_tucker``."""

    def __init__(self, dataset: xr.Dataset) -> None:
        self._dataset = dataset

    def fill(
        self, *, joint: bool = False, variables: Iterable[Hashable] | None = None, **options: Any
    ) -> xr.Dataset:
        """Fill every gridded variable. Flags, classes, counts, bounds and mappings pass through.

        With ``joint=True``, variables with the same dimensions inform each other. `variables`
        names the variables to fill, where the choice by their attributes is not the one you want.
        """
        dataset, filled = self._dataset, {}
        sources = datasets.sources_of(without_pint(dataset), variables, Options.of(options), joint)
        for group in datasets.groups_of(sources, variables is not None, joint):
            arrays = xr.Dataset({array.name: array.variable for array in products.fill(group)})
            for name, array in deliver(arrays, group).items():
                filled[name] = as_given(array, dataset[name]).variable
        result = dataset.assign(filled)
        result.attrs = with_history(dataset.attrs, f"filled the gaps of {_listed(filled)}")
        return result

    def regrid(
        self,
        target: Target,
        how: How = "point",
        *,
        joint: bool = False,
        variables: Iterable[Hashable] | None = None,
        **options: Any,
    ) -> xr.Dataset:
        """Regrid the variables that `fill` would fill, as `DataArrayAccessor.regrid` does.

        The Dataset's CF bounds are the source's cells, and the result has the target's. Other
        variables pass through unless they lie on the old cells, which a warning then says.
        """
        dataset, named, results = without_pint(self._dataset), variables is not None, {}
        sources = datasets.sources_of(dataset, variables, Options.of(options), joint)
        grid = {dim: dimension for source in sources for dim, dimension in source.grid.items()}
        cells = read_target(target, grid, dataset, how)
        plans = {s.data.name: match(s.data, s.grid, cells, dataset, how) for s in sources}
        for group in datasets.groups_of(sources, named, joint):
            for array in products.regrid(group, [plans[problem.data.name] for problem in group]):
                results[array.name] = as_given(array, self._dataset[array.name])
        result = datasets.regridded(dataset, results, map(plans.__getitem__, results))
        if not named:
            datasets.warn_of_lost(dataset, result, sources[0].options)
        result.attrs = with_history(result.attrs, f"regridded {_listed(results)} by {how}")
        return result


def _listed(names: Iterable[Hashable]) -> str:
    return ", ".join(map(str, names))
