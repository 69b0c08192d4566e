"""Whole Datasets, filled or regridded, with all else that they hold passed through."""

from collections.abc import Hashable, Iterable, Mapping

import xarray as xr

from xsmooth.cf.metadata import on_new_grid, with_history
from xsmooth.cf.quantities import as_given, without_pint
from xsmooth.cf.references import named_by, without_dangling
from xsmooth.errors import warn
from xsmooth.fitting.options import Options, names_in
from xsmooth.grids.encoding import for_cells
from xsmooth.grids.plans import Plan, match
from xsmooth.grids.targets import How, Target, read_target
from xsmooth.products import filling, regridding
from xsmooth.products.selection import groups_of, sources_of

type Names = Iterable[Hashable] | None


def fill(dataset: xr.Dataset, variables: Names, joint: bool, options: Options) -> xr.Dataset:
    sources = sources_of(without_pint(dataset), variables, options, joint)
    arrays = (a for g in groups_of(sources, variables is not None, joint) for a in filling.fill(g))
    filled = {array.name: as_given(array, dataset[array.name]).variable for array in arrays}
    attrs = with_history(dataset.attrs, f"filled the gaps of {_listed(filled)}")
    return dataset.assign(filled).assign_attrs(attrs)


def regrid(
    given: xr.Dataset, target: Target, how: How, variables: Names, joint: bool, options: Options
) -> xr.Dataset:
    dataset, results = without_pint(given), {}
    sources = sources_of(dataset, variables, options, joint)
    grid = {dim: dimension for source in sources for dim, dimension in source.grid.items()}
    cells = read_target(target, grid, dataset, how)
    plans = {s.data.name: match(s.data, s.grid, cells, dataset, how) for s in sources}
    for group in groups_of(sources, variables is not None, joint):
        for array in regridding.regrid(group, [plans[problem.data.name] for problem in group]):
            results[array.name] = as_given(array, given[array.name])
    result = _assembled(dataset, results, map(plans.__getitem__, results))
    if variables is None:
        _warn_of_lost(dataset, result, options)
    return result.assign_attrs(with_history(result.attrs, f"regridded {_listed(results)} by {how}"))


def _assembled(
    dataset: xr.Dataset, results: Mapping[Hashable, xr.DataArray], plans: Iterable[Plan]
) -> xr.Dataset:
    """The results, the bounds of their cells, and all that did not lie on the old ones."""
    requests = {dim: request for plan in plans for dim, request in plan.requests.items()}
    whole = Plan(requests, {}, "point")
    rest = dataset.drop_vars(list(results)).drop_dims(list(whole.moving), errors="ignore")
    if whole.moving:
        times = any(request.labels.dtype.kind in "MO" for request in whole.moving.values())
        rest = on_new_grid(rest, times)
    rest = rest.rename({dim: new for dim, new in whole.renamed.items() if dim in rest.dims})
    # A grid mapping that was a variable stays one.
    coords = {
        name: c.variable
        for array in results.values()
        for name, c in array.coords.items()
        if name not in rest.data_vars
    }
    result = rest.assign_coords(coords).assign({n: array.variable for n, array in results.items()})
    for dim, request in requests.items():
        name, own = request.name, dataset[dim]
        if request.bounds is not None:
            held = next(iter(named_by(request.labels, "bounds")), f"{name}_bnds")
            result = result.drop_vars(named_by(own, "bounds"), errors="ignore")
            result[held] = request.bounds.dims, request.bounds.data
            result.variables[name].attrs["bounds"] = held
        if request.bounds is not None or not request.unchanged:
            cells = [result.variables[n] for n in (name, *named_by(result[name], "bounds"))]
            for variable in cells:
                variable.encoding = for_cells(cells, own.encoding)
    return without_dangling(result, ["bounds", "climatology"])


def _warn_of_lost(dataset: xr.Dataset, result: xr.Dataset, options: Options) -> None:
    """Name the variables that regridding left behind, but for those that had a part in it."""
    keys = "bounds", "climatology", "cell_measures"
    used = {name for v in dataset.variables.values() for key in keys for name in named_by(v, key)}
    if lost := [
        name
        for name in dataset
        if name not in {*result.variables, *used, *names_in(options, dataset)}
    ]:
        warn(
            f"the result lacks {_listed(lost)}, which cannot be passed through to other cells. "
            "To regrid a measurement among them, name it with `variables=`."
        )


def _listed(names: Iterable[Hashable]) -> str:
    return ", ".join(map(str, names))
