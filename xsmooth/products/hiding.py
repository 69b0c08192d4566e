"""Which observations a cross-validation hides."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from xsmooth.compute.graph import positions, regroup
from xsmooth.fitting.source import Source
from xsmooth.grids.alignment import align_to_grid
from xsmooth.grids.grid import lead_dim
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array

SCENES = 10  # one scene in so many is hidden: few enough that the fit hardly misses them
PARTS = 4  # along each side of a scene
SHARE = 5  # one part in so many gets new clouds. Whole scenes of them would be too hard a test
BORROW_FROM = 7  # steps away: far enough for other weather, near enough to stream


def hidden_cells(source: Source, hide: Any) -> Variable:
    grid, seed = source.grid, source.options["seed"]
    if not isinstance(hide, str):
        return align_to_grid(hide, "hide", source.data, grid) == 1
    lead = lead_dim(grid)
    if hide == "clouds":
        return _borrowed_gaps(source, lead) & _parts_in_turn(source, lead)
    if hide != "scenes":
        raise ValueError(f"hide must be 'clouds', 'scenes' or a boolean array, but is {hide!r}.")
    every = min(SCENES, len(grid[lead].axis))
    return xr.Variable([lead], grid[lead].axis.node_of % every == (seed + every // 2) % every)


def _borrowed_gaps(source: Source, lead: Hashable) -> Variable:
    axis, gaps = source.grid[lead].axis, source.observations().isnull()
    shift = min(BORROW_FROM, len(axis) // 2)
    nodes = np.where(axis.node_of + shift < len(axis), axis.node_of + shift, axis.node_of - shift)
    donors = [axis.position_of[nodes[chunk]] for chunk in positions(gaps.chunksizes[lead])]
    return gaps.copy(data=regroup(gaps.data, {gaps.get_axis_num(lead): donors}))


def _parts_in_turn(source: Source, lead: Hashable) -> Variable:
    """True on a share of each scene's parts, and on others in the next scene."""
    grid, chunks = source.grid, dict(zip(source.grid, source.cube.values.chunks, strict=True))

    def along(dim: Hashable, numbers: Array) -> Variable:
        return xr.Variable([dim], (numbers % SHARE).astype(np.uint8)).chunk({dim: chunks[dim]})

    turn = along(lead, grid[lead].axis.node_of + source.options["seed"])
    for k, dim in enumerate(dim for dim in grid if dim != lead):
        axis = grid[dim].axis
        turn = turn + along(dim, (1 + k % 2) * (axis.node_of * PARTS // len(axis)))
    return turn % SHARE == 0
