"""An array's dimensions in canonical order: by kind, then by name."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import starmap
from typing import Any, get_args

import xarray as xr

from xsmooth.cf.kinds import HORIZONTAL, Kind, kind_of, kinds
from xsmooth.cf.mappings import is_geographic, mapping_of, require_same_projection
from xsmooth.grids.dimension import Dimension, distance
from xsmooth.numerics.bases.axis import leading

type Grid = Mapping[Hashable, Dimension]
type Periodic = bool | Hashable | Iterable[Hashable] | Mapping[Hashable, object] | None


def read_grid(array: xr.DataArray, periodic: Periodic = None) -> Grid:
    if not array.ndim or not array.size:
        raise ValueError(
            f"the array has no cells along any dimension: its sizes are {dict(array.sizes)}."
        )
    kind_of, periods = kinds(array), _periods(array, periodic)
    canonical = get_args(Kind.__value__)
    order = sorted(array.dims, key=lambda dim: (canonical.index(kind_of[dim]), str(dim)))
    return {
        dim: Dimension.read(dim, array[dim].variable, kind_of[dim], periods.get(dim))
        for dim in order
    }


def lead_dim(grid: Grid) -> Hashable:
    """The dimension that plays the part of time, or else the first."""
    return list(grid)[min(leading(dimension.axis for dimension in grid.values()), default=0)]


def check_projection(
    array: xr.DataArray,
    grid: Grid,
    given: Mapping[Hashable, xr.DataArray],
    holder: xr.DataArray | xr.Dataset,
    what: str,
) -> None:
    """Coordinates under the `holder`'s grid mapping are no places under another."""

    def is_mapped(dim: Hashable, labels: xr.DataArray) -> bool:
        if {grid[dim].kind, kind_of(labels.name, labels.variable)}.isdisjoint({"y", "x"}):
            return False
        # Places that were worked out for each cell of another map are not in that map's system.
        axes = (other for other in labels.dims if other != labels.name and other in labels.coords)
        return not any(kind_of(other, labels[other].variable) in HORIZONTAL for other in axes)

    ours, theirs = mapping_of(array), mapping_of(holder)
    if not (is_geographic(ours) and is_geographic(theirs)) and any(
        starmap(is_mapped, given.items())
    ):
        require_same_projection(ours, theirs, ("the source", what))


def require_dims(names: Iterable[Hashable], dims: Iterable[Hashable], what: str) -> None:
    known = list(dims)
    unknown = [name for name in names if name not in known]
    if unknown:
        raise ValueError(f"{what} names {unknown[0]!r}, which is not among the dimensions {known}.")


def by_dim(given: Any, dims: list[Hashable], what: str) -> dict[Hashable, Any]:
    """An option that is one value for all dimensions, or a mapping from some of them."""
    if isinstance(given, Mapping):
        require_dims(given, dims, what)
        return dict(given)
    return {} if given is None else dict.fromkeys(dims, given)


def _periods(array: xr.DataArray, periodic: Periodic) -> dict[Hashable, bool | float | None]:
    if periodic is None or periodic is False:
        return dict.fromkeys(array.dims, periodic)
    if periodic is True:
        raise ValueError(f"periodic=True does not say along what. Name one of {list(array.dims)}.")
    if isinstance(periodic, str) or not isinstance(periodic, Iterable):
        periodic = [periodic]
    given = periodic if isinstance(periodic, Mapping) else dict.fromkeys(periodic, True)
    require_dims(given, array.dims, "periodic")
    return {
        dim: period
        if isinstance(period, bool)
        else distance(array[dim].variable, period, f"periodic[{dim!r}]")
        for dim, period in given.items()
    }
