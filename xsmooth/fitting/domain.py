"""The domain: which cells are to be filled. The rules about masks are here, and a mask's path is:

1. `source.prepare` aligns the caller's array to the grid, as `Cube.mask`. No observation outside it
   is surveyed or fitted.
2. `find_domain` checks it against the survey. With no mask, the domain is every pixel that was ever
   observed, since the rest is land.
3. `Problem.field_mask` takes away what is not `within_max_gap`, and the field holds the rest.
4. `field.evaluation.evaluated` writes NaN outside that.
"""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import xarray as xr

from xsmooth.cf.kinds import HORIZONTAL
from xsmooth.compute.named import along_dims
from xsmooth.fitting.options import Options
from xsmooth.grids.grid import Grid
from xsmooth.grids.nearness import pooled
from xsmooth.hints import Variable
from xsmooth.numerics.bases.interpolation import within
from xsmooth.tiling.cube import Cube
from xsmooth.tiling.survey import Survey


class Domain(NamedTuple):
    cells: Variable  # True where cells are to be filled, `max_gap` aside
    has_gaps: bool  # whether any of them lacks an observation that is fitted
    unseen_share: float  # of the pixels that are never observed, the share that it includes


def is_mask_array(options: Options) -> bool:
    """Whether the caller gave cells. `mask=True` gives none, and excludes no observation."""
    return not any(options["mask"] is other for other in (None, True, np.True_))


def record_dims(grid: Grid, fitted: Iterable[Hashable]) -> list[Hashable]:
    """The dimensions along which a pixel gets further chances to be observed."""
    long = {dim: dimension.kind for dim, dimension in grid.items() if len(dimension.axis) > 1}
    if "time" in long.values():
        return [dim for dim, kind in long.items() if kind == "time"]
    if not _is_map(grid):
        return list(fitted)
    if sum(dimension.kind in HORIZONTAL for dimension in grid.values()) < 2:
        return []
    return [dim for dim, kind in long.items() if kind in ("label", "other")]


def find_domain(cube: Cube, grid: Grid, found: Survey, options: Options, name: str) -> Domain:
    single_map, seen = _is_map(grid) and not cube.record_modes, found.pixels["seen"] > 0
    _check(found, name, single_map and options["mask"] is None and not options["max_gap"])
    if cube.mask is not None:
        pixels, size = found.pixels["wanted"] > 0, found.counts["in_mask"]
        cells = xr.Variable(list(grid), cube.mask == 1).squeeze()
    else:
        pixels = seen
        if (options["mask"] is not None or single_map) and seen.any():
            pixels = seen | (found.pixels["flagged"] == 0)  # everywhere, but a flag marks land
        index = {
            d: 0 if k in cube.record_modes else grid[d].axis.node_of for k, d in enumerate(grid)
        }
        cells = xr.Variable(list(grid), pixels).isel(index)
        size = int(cells.sum()) * (cube.values.size // cells.size)
    unseen_share = float(pixels[~seen].sum() / ((~seen).sum() or 1))
    return Domain(cells, found.used.count < size, unseen_share)


def within_max_gap(seen: Variable, grid: Grid, max_gap: Mapping[Hashable, float]) -> Variable:
    """Whether an observation lies in the box that reaches this far along these dimensions."""
    boxes = {dim: within(grid[dim].axis, gap) for dim, gap in max_gap.items()}
    return along_dims(pooled(seen, grid), boxes) > 0


def _check(found: Survey, name: str, needs_mask: bool) -> None:
    observed, inside = found.counts["observed"], found.counts["observed_in_mask"]
    if found.counts["bad_mask"]:
        raise ValueError(
            "mask must hold True and False, or 1 and 0, but holds other values. "
            "Say which cells are to be filled, as in `mask == 2`."
        )
    if inside < observed / 2:
        raise ValueError(
            f"mask excludes {observed - inside} of the {observed} "
            f"observations of {name}. Is it inverted? True means 'fill here'. If it is right, "
            "drop the other observations first, with `.where(mask)`."
        )
    if needs_mask and found.used.count and inside < found.counts["in_mask"]:
        raise ValueError(
            f"{name} is a single map, on which land and cloud look alike. Say what to fill: "
            "`mask=` (True where cells are to be filled, or `mask=True` for everywhere), or "
            "`max_gap=` (such as {'lat': 1, 'lon': 1}, for gaps that near an observation)."
        )


def _is_map(grid: Grid) -> bool:
    """Whether the cells are places, so that one that is never observed may be land."""
    found = [d.kind for d in grid.values() if len(d.axis) > 1 or d.kind == "time"]
    horizontal = sum(kind in HORIZONTAL for kind in found)
    return horizontal >= 2 or ("time" in found and horizontal + found.count("other") >= 2)
