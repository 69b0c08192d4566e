"""A DataArray and the options, decoded and checked as far as is possible without the values."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from xsmooth.cf.measurements import require_measurement
from xsmooth.cf.metadata import name_of
from xsmooth.cf.values import as_floats
from xsmooth.compute.memory import require_memory
from xsmooth.compute.named import as_blocks, compute_beside
from xsmooth.compute.progress import progress_bar
from xsmooth.fitting.bounds import scale_of
from xsmooth.fitting.options import Options
from xsmooth.grids.alignment import companion
from xsmooth.grids.dimension import distance
from xsmooth.grids.grid import Grid, by_dim, read_grid, record_dims, require_dims
from xsmooth.numerics.bases.basis import check_basis
from xsmooth.numerics.estimate import bytes_per_cell
from xsmooth.observations.screening import stratifier_of
from xsmooth.tiling.cube import Cube, Screen
from xsmooth.tiling.layout import Layout, plan
from xsmooth.tiling.survey import survey


@dataclass(frozen=True, eq=False)
class Source:
    """One variable. Arrays with no labels are in `grid`'s order."""

    data: xr.DataArray
    options: Options
    grid: Grid
    layout: Layout
    cube: Cube
    mask: xr.Variable | None  # the caller's
    record: tuple[int, ...]  # the modes along which a pixel gets further chances to be observed
    max_gap: Mapping[Hashable, float]
    smooth: Mapping[Hashable, float]

    @property
    def lazy(self) -> bool:
        return self.data.chunks is not None

    def observations(self, component: int = 0) -> xr.Variable:
        """What is fitted, on the fitted scale, and NaN elsewhere."""
        return xr.Variable(list(self.grid), self.cube.observations(component))

    def read(self, *more: da.Array) -> tuple[Any, ...]:
        """One pass over the data, which gives the parts of the survey, and computes `more` too."""
        parts = survey(self.cube, stratifier_of(self.data), self.record, self.layout)
        with progress_bar(self.options.progress, f"survey {name_of(self.data)}"):
            return compute_beside(self.data, parts, *more)


def prepare(array: xr.DataArray, options: Options) -> Source:
    data = as_floats(array)
    require_measurement(data)
    grid = read_grid(data, options.periodic)
    fitted = _fitted_dims(grid, options)
    grid = _with_bases(grid, fitted, options)
    max_gap = _distances(grid, options.max_gap, "max_gap")
    smooth = _distances(grid, options.smooth, "smooth")
    layout = _layout(grid, fitted, options)
    everywhere = options.mask is True or options.mask is np.True_
    mask, weights = (
        None if given is None else companion(given, data, grid, what)
        for given, what in (
            (None if everywhere else options.mask, "mask"),
            (options.weights, "weights"),
        )
    )
    chunks = tuple(data.variable.chunksizes[dim] for dim in grid) if data.chunks else layout.chunks
    cube = Cube(
        as_blocks(data.variable, grid, chunks),
        None if mask is None else as_blocks(mask, grid, chunks),
        None if weights is None else as_blocks(weights, grid, chunks),
        scale_of(data, options),
        Screen(),
    )
    record = _modes(grid, record_dims(grid, fitted))
    return Source(data, options, grid, layout, cube, mask, record, max_gap, smooth)


def _fitted_dims(grid: Grid, options: Options) -> list[Hashable]:
    given = list(grid) if options.dims is None else options.dims
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    require_dims(names, grid, "dims")
    if not names:
        raise ValueError(f"dims is empty. Name at least one of {list(grid)}.")
    return [dim for dim in grid if dim in names]


def _with_bases(grid: Grid, fitted: list[Hashable], options: Options) -> Grid:
    families = by_dim(options.basis, fitted, "basis")
    sizes = by_dim(options.n_basis, fitted, "n_basis")
    chosen = dict(grid)
    for dim in fitted:
        axis, family, size = grid[dim].axis, families.get(dim), sizes.get(dim)
        # One choice for all dimensions is a ceiling, and passes the labels by.
        if not isinstance(options.n_basis, Mapping) and size is not None:
            size = None if axis.role == "label" else min(size, len(axis))
        if not isinstance(options.basis, Mapping) and axis.role == "label":
            family = None
        chosen[dim] = grid[dim].with_basis(family, size)
        check_basis(chosen[dim].axis, repr(dim))
    return chosen


def _distances(
    grid: Grid, given: Mapping[Hashable, Any] | None, what: str
) -> dict[Hashable, float]:
    require_dims(given or (), (dim for dim in grid if grid[dim].kind != "label"), what)
    return {
        dim: distance(grid[dim].labels, length, f"{what}[{dim!r}]")
        for dim, length in (given or {}).items()
    }


def _layout(grid: Grid, fitted: list[Hashable], options: Options) -> Layout:
    axes = [dimension.axis for dimension in grid.values()]
    sizes = by_dim(options.tile, fitted, "tile")
    if options.is_global:
        sizes = {dim: len(grid[dim].axis) for dim in fitted}
    by_mode = dict(zip(_modes(grid, sizes), sizes.values(), strict=True))
    layout = plan(axes, _modes(grid, fitted), by_mode)
    shape = layout.tile_shape
    dense = sum(cut.size**2 for cut in layout.cuts if not cut.axis.even or options.is_global)
    require_memory(
        prod(shape) * bytes_per_cell(options.model(with_error=True), len(fitted)) + 32 * dense,
        f"One solve of {' × '.join(map(str, shape))} cells",
        "Pass `tile=`, such as tile=128, to fit it in tiles, each with a model of its own."
        if options.is_global
        else "Pass a smaller `tile=`, or leave it out.",
    )
    return layout


def _modes(grid: Grid, dims: Iterable[Hashable]) -> tuple[int, ...]:
    return tuple(map(list(grid).index, dims))
