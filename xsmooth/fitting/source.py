"""A DataArray and the options, decoded and checked as far as is possible without the values."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import dask.array as da
import xarray as xr

from xsmooth.cf.measurements import require_measurement
from xsmooth.cf.metadata import name_of
from xsmooth.cf.values import as_floats
from xsmooth.compute.memory import require_memory
from xsmooth.compute.named import as_blocks, compute_beside
from xsmooth.compute.progress import progress_bar
from xsmooth.fitting.bounds import transform_of
from xsmooth.fitting.domain import is_mask_array, record_dims
from xsmooth.fitting.options import Options, complete, is_global, settings_of
from xsmooth.grids.alignment import align_to_grid
from xsmooth.grids.dimension import distance
from xsmooth.grids.grid import Grid, by_dim, read_grid, require_dims
from xsmooth.hints import Variable
from xsmooth.numerics.bases.basis import check_basis
from xsmooth.numerics.estimate import bytes_per_cell
from xsmooth.observations.screening import stratifier_of
from xsmooth.tiling.cube import Cube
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
    max_gap: Mapping[Hashable, float]
    smooth: Mapping[Hashable, float]

    def observations(self, component: int = 0) -> Variable:
        """What is fitted, transformed, and NaN elsewhere."""
        return xr.Variable(list(self.grid), self.cube.observations(component))

    def in_tiles(self, variable: Variable) -> Variable:
        """In the grid's order and the field's chunks, along the dimensions that it has."""
        pairs = zip(self.grid, self.layout.chunks, strict=True)
        chunks = {dim: sizes for dim, sizes in pairs if dim in variable.dims}
        return xr.Variable(list(chunks), as_blocks(variable, chunks, tuple(chunks.values())))

    def read(self, *more: da.Array) -> tuple[Any, ...]:
        """One pass over the data, which gives the parts of the survey, and computes `more` too."""
        parts = survey(self.cube, stratifier_of(self.data), self.layout)
        bar = progress_bar(self.options["progress"], f"survey {name_of(self.data)}")
        return compute_beside(self.data, parts, *more, **bar)


def prepare(array: xr.DataArray, options: Options, holder: xr.Dataset | None = None) -> Source:
    """`holder` is the Dataset that the array came from, whose variables the options may name."""
    options, data = complete(options), as_floats(array)
    require_measurement(data)
    grid = read_grid(data, options["periodic"])
    fitted = _fitted_dims(grid, options)
    grid = _with_bases(grid, fitted, options)
    max_gap = _distances(grid, options["max_gap"], "max_gap")
    smooth = _distances(grid, options["smooth"], "smooth")
    layout = _layout(grid, fitted, options)
    chunks = tuple(data.variable.chunksizes[dim] for dim in grid) if data.chunks else layout.chunks

    def aligned(given: Any, what: str) -> da.Array:
        return as_blocks(align_to_grid(given, what, data, grid, holder), grid, chunks)

    cube = Cube(
        as_blocks(data.variable, grid, chunks),
        aligned(options["mask"], "mask") if is_mask_array(options) else None,
        None if options["weights"] is None else aligned(options["weights"], "weights"),
        _modes(grid, record_dims(grid, fitted)),
        transform_of(data, options),
    )
    return Source(data, options, grid, layout, cube, max_gap, smooth)


def _fitted_dims(grid: Grid, options: Options) -> list[Hashable]:
    given = list(grid) if options["dims"] is None else options["dims"]
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    require_dims(names, grid, "dims")
    if not names:
        raise ValueError(f"dims is empty. Name at least one of {list(grid)}.")
    return [dim for dim in grid if dim in names]


def _with_bases(grid: Grid, fitted: list[Hashable], options: Options) -> Grid:
    families = by_dim(options["basis"], fitted, "basis")
    sizes = by_dim(options["n_basis"], fitted, "n_basis")
    chosen = dict(grid)
    for dim in fitted:
        axis, family, size = grid[dim].axis, families.get(dim), sizes.get(dim)
        # One choice for all dimensions is a ceiling, and does not apply to labels.
        if not isinstance(options["n_basis"], Mapping) and size is not None:
            size = None if axis.role == "label" else min(size, len(axis))
        if not isinstance(options["basis"], Mapping) and axis.role == "label":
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
    sizes = by_dim(options["tile"], fitted, "tile")
    if is_global(options):
        sizes = {dim: len(grid[dim].axis) for dim in fitted}
    by_mode = dict(zip(_modes(grid, sizes), sizes.values(), strict=True))
    layout = plan(axes, _modes(grid, fitted), by_mode)
    shape = layout.tile_shape
    dense = sum(cut.size**2 for cut in layout.cuts if not cut.axis.even or is_global(options))
    require_memory(
        prod(shape) * bytes_per_cell(settings_of(options), len(fitted)) + 32 * dense,
        f"One solve of {' × '.join(map(str, shape))} cells",
        "Pass `tile=`, such as tile=128, to fit it in tiles, each with a model of its own."
        if is_global(options)
        else "Pass a smaller `tile=`, or leave it out.",
    )
    return layout


def _modes(grid: Grid, dims: Iterable[Hashable]) -> tuple[int, ...]:
    return tuple(map(list(grid).index, dims))
