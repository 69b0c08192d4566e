"""From posed problems to their fields, which are lazy until they are delivered."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import reduce
from operator import or_

import numpy as np
import xarray as xr

from xsmooth.cf.metadata import grid_mapping
from xsmooth.compute.named import along_dims, elementwise, elementwise_like
from xsmooth.compute.sampling import bridged
from xsmooth.field import diagnostics
from xsmooth.field.data import COMPONENTS, ERROR, MASK, OUTLIERS, REJECTED, VALUES, FieldData
from xsmooth.fitting.options import is_global, settings_of
from xsmooth.fitting.problem import Problem
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array, float_type
from xsmooth.numerics.bases.interpolation import REACH, gaussian
from xsmooth.tiling.survey import Channel
from xsmooth.tiling.tiles import Tiles, build_graph


def fit(problems: Sequence[Problem], *, with_error: bool = True) -> list[FieldData]:
    """Fit variables on one grid together, so that each informs the others."""
    channels = [
        Channel(problem.cube, component, problem.survey)
        for problem in problems
        for component in range(problem.cube.transform.components)
    ]
    settings = settings_of(problems[0].options, with_error)
    tiles = build_graph(channels, problems[0].layout, settings)
    return [_fitted_field(problem, tiles, with_error) for problem in problems]


def field_of(
    problem: Problem,
    components: Sequence[Variable],
    others: Mapping[str, Variable],
    expanded: Collection[Hashable] = (),
) -> FieldData:
    """The field with these components on the problem's grid."""
    data = problem.data
    dataset = xr.Dataset({**dict(zip(COMPONENTS, components, strict=False)), **others}, data.coords)
    dataset[VALUES].attrs, dataset[VALUES].encoding = data.attrs, grid_mapping(data.encoding)
    transform = problem.cube.transform
    return FieldData(dataset, problem.grid, data.name, data.dtype.name, transform, expanded)


def _fitted_field(problem: Problem, tiles: Tiles, with_error: bool) -> FieldData:
    data, grid, dtype = problem.data, problem.grid, float_type(problem.data)
    widths = {dim: width for dim, width in problem.smooth.items() if width and data.sizes[dim] > 1}
    kernels = {dim: gaussian(grid[dim].axis, width) for dim, width in widths.items()}
    apart = [dim for mode, dim in enumerate(grid) if mode not in tiles.layout.fitted]

    def blended(quantity: str) -> list[Variable]:
        arrays = tiles.blend(quantity, problem.cube, dtype)
        return [xr.Variable(list(grid), array).transpose(*data.dims) for array in arrays]

    def finite(variable: Variable) -> Variable:
        """An independent fit with no data is NaN, which must not spread to those beside it."""
        array = variable.data
        for dim in reversed(apart):
            if grid[dim].kind != "label" and (with_error or kernels):  # a fill never interpolates
                reach = REACH + (len(kernels[dim].index) if dim in kernels else 0)
                array = bridged(array, variable.get_axis_num(dim), grid[dim].axis, reach)
        return variable.copy(data=array).fillna(0) if apart else variable

    def error_of(error: Variable, rough: Variable, smooth: Variable) -> Variable:
        """An observation also differs by what was smoothed away."""
        if not kernels:
            return finite(error)
        lost = along_dims(((rough - smooth).astype(float)) ** 2, kernels) ** 0.5
        return elementwise(np.hypot, [finite(error), lost.astype(dtype)], dtype)

    solved, mask = blended("values"), problem.field_mask()
    rough = [finite(component) for component in solved]
    smooth = [along_dims(component, kernels) for component in rough]
    variables = {MASK: solved[0].notnull() & mask if apart else mask}
    if with_error:
        errors = map(error_of, blended("error"), rough, smooth, strict=True)
        error = elementwise(problem.cube.transform.standard_error, [*smooth, *errors], dtype)
        variables |= {ERROR: error, **diagnostics.as_stored(tiles.records())}
    rejected = []
    if problem.survey.counts["rejected"]:
        rejected.append(xr.Variable(list(grid), problem.cube.rejected()))
    if problem.options["robust"]:
        variables[OUTLIERS] = reduce(or_, (found > 0.5 for found in blended("outliers")))
        rejected.append(variables[OUTLIERS])
    if rejected:
        variables[REJECTED] = elementwise_like(
            data, _where_any, data.variable, *rejected, dtype=dtype
        )
    expanded = grid.keys() - apart if is_global(problem.options) and not kernels else ()
    return field_of(problem, smooth, variables, expanded)


def _where_any(values: Array, *conditions: Array) -> Array:
    return np.where(reduce(or_, conditions), values.astype(float_type(values), copy=False), np.nan)
