"""Several variables at once: which they are, and the Dataset that their results make."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import xarray as xr

from xsmooth.cf.measurements import may_hold_classes, nothing_gridded, select
from xsmooth.cf.metadata import on_new_grid
from xsmooth.cf.references import named_by, without_dangling
from xsmooth.errors import warn
from xsmooth.fitting.options import Options
from xsmooth.fitting.problem import Problem, pose
from xsmooth.fitting.source import Source, prepare
from xsmooth.grids.encoding import for_cells
from xsmooth.grids.plans import Plan
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.screening.distribution import total
from xsmooth.tiling.survey import distributions


def sources_of(
    dataset: xr.Dataset, variables: Iterable[Hashable] | None, options: Options, joint: bool = False
) -> list[Source]:
    """The variables that are named, or else those whose attributes do not rule them out."""
    given = {"mask": options.mask, "weights": options.weights}
    given |= {key: dataset[v] for key, v in given.items() if isinstance(v, str) and v in dataset}
    options = replace(options, **given)
    arrays = [dataset[name] for name in select(dataset, variables, skip=given.values())]
    if joint and any(array.chunks for array in arrays):  # all is lazy then, so all needs a copy
        arrays = [array if array.chunks else array.chunk() for array in arrays]
    return [prepare(_with_mapping(array, dataset), options) for array in arrays]


def measurements(sources: Sequence[Source], named: bool) -> Iterator[tuple[Source, Array]]:
    """Each with the parts of its survey. Unless they were `named`, classes are left out."""
    classes = []
    for source in sources:
        (parts,) = source.read()
        guessed = not named and may_hold_classes(source.data)
        if guessed and total(distributions(parts).values()).has_few_levels:
            classes.append(source.data.name)
        else:
            yield source, parts
    if classes:
        warn(
            f"{', '.join(map(str, classes))}: few distinct integers with neither units nor a "
            "standard name are taken for classes, and not filled. If they are a measurement, name "
            "it with `variables=`."
        )
    if len(classes) == len(sources):
        raise nothing_gridded(classes)


def groups_of(sources: Sequence[Source], named: bool, joint: bool) -> list[list[Problem]]:
    """The variables that are fitted together."""
    groups: dict[Hashable, list[Problem]] = {}
    for source, parts in measurements(sources, named):
        key = tuple(source.grid) if joint else source.data.name
        groups.setdefault(key, []).append(pose(source, parts))
    return list(groups.values())


def regridded(
    dataset: xr.Dataset, results: Mapping[Hashable, xr.DataArray], plans: Iterable[Plan]
) -> xr.Dataset:
    """The results, the bounds of their cells, and all that did not lie on the old ones."""
    requests = {dim: request for plan in plans for dim, request in plan.requests.items()}
    whole = Plan(requests, {}, "point")
    rest = dataset.drop_vars(list(results)).drop_dims(list(whole.moving), errors="ignore")
    if whole.moving:
        rest = on_new_grid(
            rest, times=any(r.labels.dtype.kind in "MO" for r in whole.moving.values())
        )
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


def warn_of_lost(dataset: xr.Dataset, result: xr.Dataset, options: Options) -> None:
    """Name the variables that regridding left behind, but for those that had a part in it."""
    keys = "bounds", "climatology", "cell_measures"
    used = {name for v in dataset.variables.values() for key in keys for name in named_by(v, key)}
    used |= {str(getattr(given, "name", "")) for given in (options.mask, options.weights)}
    if lost := [str(name) for name in dataset if name not in result and name not in used]:
        warn(
            f"the result lacks {', '.join(lost)}, which cannot be passed through to other cells. "
            "To regrid a measurement among them, name it with `variables=`."
        )


def _with_mapping(array: xr.DataArray, dataset: xr.Dataset) -> xr.DataArray:
    names = (name for name in named_by(array, "grid_mapping") if name in dataset.data_vars)
    return array.assign_coords({n: dataset.variables[n] for n in names if not dataset[n].ndim})
