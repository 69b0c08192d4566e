"""How near each cell lies to an observation."""

import numpy as np

from xsmooth.compute.named import along_dims, elementwise
from xsmooth.grids.grid import Grid
from xsmooth.hints import Variable
from xsmooth.numerics.bases import interpolation

FARTHEST = 16  # cells; the error hardly grows beyond it, and the cost of looking does


def distance_in_cells(seen: Variable, grid: Grid) -> Variable:
    """The Euclidean distance to an observation, in steps of the grid, up to `FARTHEST`."""
    squares = (pooled(seen, grid) == 0) * np.float32(FARTHEST**2)
    steps = {
        dim: interpolation.squared_steps(dimension.axis, FARTHEST - 1)
        for dim, dimension in grid.items()
        if dimension.kind != "label"
    }
    return elementwise(np.sqrt, [along_dims(squares, steps)], np.float32)


def pooled(variable: Variable, grid: Grid) -> Variable:
    """At each point, the sum over all the points on its node."""
    axes = {dim: dimension.axis for dim, dimension in grid.items()}
    merged = {dim: interpolation.pooled(a) for dim, a in axes.items() if len(a) < len(a.points)}
    return along_dims(variable, merged)
