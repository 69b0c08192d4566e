"""Which variables of a Dataset are fitted, and which of them together."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

import xarray as xr

from xsmooth.cf.measurements import may_hold_classes, nothing_gridded, select
from xsmooth.cf.references import named_by
from xsmooth.errors import warn
from xsmooth.fitting.options import Options, names_in
from xsmooth.fitting.problem import Problem, pose
from xsmooth.fitting.source import Source, prepare
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.screening.distribution import total
from xsmooth.tiling.survey import distributions


def sources_of(
    dataset: xr.Dataset, variables: Iterable[Hashable] | None, options: Options, joint: bool = False
) -> list[Source]:
    """The variables that are named, or else those whose attributes do not rule them out."""
    arrays = [dataset[name] for name in select(dataset, variables, skip=names_in(options, dataset))]
    if joint and any(array.chunks for array in arrays):
        # Every result will be lazy. Chunking copies an array, which its owner may change meanwhile.
        arrays = [array if array.chunks else array.chunk() for array in arrays]
    return [prepare(_with_mapping(array, dataset), options, dataset) for array in arrays]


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


def _with_mapping(array: xr.DataArray, dataset: xr.Dataset) -> xr.DataArray:
    names = (name for name in named_by(array, "grid_mapping") if name in dataset.data_vars)
    return array.assign_coords({n: dataset.variables[n] for n in names if not dataset[n].ndim})
