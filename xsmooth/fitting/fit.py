"""From posed problems to the lazy contents of their fields."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np
import xarray as xr

from xsmooth.cf.metadata import grid_mapping
from xsmooth.compute.named import along_dims, elementwise, in_tiles
from xsmooth.field import data as contents
from xsmooth.field.data import AxisSettings, Contents, Settings
from xsmooth.field.evaluation import combine
from xsmooth.fitting.problem import Problem
from xsmooth.grids.nearness import is_within
from xsmooth.numerics.arrays import Array, float_type
from xsmooth.numerics.bases.interpolation import REACH, bridge, gaussian
from xsmooth.tiling.tiles import Channel, Tiles, solve


def fit(problems: Sequence[Problem], *, with_error: bool = True) -> list[Contents]:
    """Fit variables on one grid together, so that each informs the others."""
    holes = max(problem.holes for problem in problems)
    model = replace(problems[0].options.model(with_error), holes=holes)
    channels: list[Channel] = []
    numbers = []
    for problem in problems:
        components = range(problem.cube.scale.components)
        numbers.append([len(channels) + k for k in components])
        channels += [
            Channel(problem.cube, problem.survey, k, problem.constraint) for k in components
        ]
    tiles = solve(channels, problems[0].layout, model)
    return [
        _contents(problem, tiles, own, with_error)
        for problem, own in zip(problems, numbers, strict=True)
    ]


def _contents(problem: Problem, tiles: Tiles, channels: list[int], with_error: bool) -> Contents:
    data, grid, dtype = problem.data, problem.grid, float_type(problem.data)
    widths = {dim: width for dim, width in problem.smooth.items() if width and data.sizes[dim] > 1}
    kernels = {dim: gaussian(grid[dim].axis, width) for dim, width in widths.items()}
    apart = [dim for mode, dim in enumerate(grid) if mode not in tiles.layout.fitted]

    def blended(quantity: str) -> list[xr.Variable]:
        arrays = (tiles.blend(quantity, channel, dtype) for channel in channels)
        return [xr.Variable(list(grid), array).transpose(*data.dims) for array in arrays]

    def finite(variable: xr.Variable) -> xr.Variable:
        """An independent fit with no data is NaN, which must not spread to those beside it."""
        reaches = {
            dim: REACH + (len(kernels[dim].index) if dim in kernels else 0)
            for dim in apart
            if grid[dim].kind != "label" and (with_error or kernels)
        }
        bridges = {dim: bridge(grid[dim].axis, reach) for dim, reach in reaches.items()}
        return along_dims(variable, bridges).fillna(0) if apart else variable

    def error_of(error: xr.Variable, rough: xr.Variable, smooth: xr.Variable) -> xr.Variable:
        """An observation also differs by what was smoothed away."""
        if not kernels:
            return finite(error)
        lost = along_dims(((rough - smooth).astype(float)) ** 2, kernels) ** 0.5
        return elementwise(np.hypot, [finite(error), lost.astype(dtype)], dtype)

    solved, mask = blended("values"), _mask(problem)
    rough = [finite(component) for component in solved]
    smooth = [along_dims(component, kernels) for component in rough]
    variables = {contents.MASK: solved[0].notnull() & mask if apart else mask}
    if with_error:
        errors = map(error_of, blended("error"), rough, smooth)
        error = elementwise(problem.cube.scale.standard_error, [*smooth, *errors], dtype)
        variables |= {contents.ERROR: error} | _diagnostics(tiles)
    rejected = []
    if problem.survey.counts["rejected"]:
        rejected.append(xr.Variable(list(grid), problem.cube.rejected()))
    if problem.options.robust:
        outliers = reduce(or_, (found > 0.5 for found in blended("outliers")))
        rejected.append(variables.setdefault(contents.OUTLIERS, outliers))
    if rejected:
        parts = data.variable, *rejected
        variables[contents.REJECTED] = xr.Variable(
            data.dims, combine(_where_any, parts, data, dtype).data
        )
    return holding(problem, smooth, variables, problem.options.is_global and not kernels)


def holding(
    problem: Problem,
    components: Sequence[xr.Variable],
    others: Mapping[str, xr.Variable],
    expand: bool = False,
) -> Contents:
    """The field with these components on the problem's grid."""
    data, scale, fitted = problem.data, problem.cube.scale, problem.layout.fitted
    variables = dict(zip(contents.COMPONENTS, components, strict=False))
    first = components[0]
    variables[contents.VALUES] = xr.Variable(
        first.dims, first.data, data.attrs, grid_mapping(data.encoding)
    )
    axes = tuple(
        AxisSettings(dim, d.kind, d.axis.period, *d.axis.basis, expand and mode in fitted)
        for mode, (dim, d) in enumerate(problem.grid.items())
    )
    settings = Settings(data.name, data.dtype.name, axes, scale.name, scale.bounds)
    return Contents(xr.Dataset({**variables, **others}, data.coords), settings)


def _where_any(values: Array, *conditions: Array) -> Array:
    return np.where(reduce(or_, conditions), values.astype(float_type(values), copy=False), np.nan)


def _mask(problem: Problem) -> xr.Variable:
    grid, layout = problem.grid, problem.layout
    mask = in_tiles(problem.domain, grid, layout)
    if problem.max_gap:
        seen = in_tiles(problem.observations().notnull(), grid, layout)
        mask = is_within(seen, grid, problem.max_gap) & mask
    return mask.transpose(*problem.data.dims, missing_dims="ignore")


def _diagnostics(tiles: Tiles) -> dict[str, xr.Variable]:
    reports, dims = tiles.reports(), (contents.TILE, contents.MODE, contents.OCTAVE)
    columns = {name: reports[name] for name in reports.dtype.names}
    return {
        contents.PREFIX + name: xr.Variable(dims[: column.ndim], column)
        for name, column in columns.items()
    }
