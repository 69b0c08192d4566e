"""From a source and its survey to all that a fit needs."""

from dataclasses import dataclass, replace

import xarray as xr

from xsmooth.cf.metadata import name_of
from xsmooth.fitting.bounds import bounded, clipped
from xsmooth.fitting.checks import check
from xsmooth.fitting.source import Source
from xsmooth.grids.grid import is_map
from xsmooth.numerics.arrays import Array, Range
from xsmooth.observations.screening import Verdict, judge
from xsmooth.tiling.survey import Survey, distributions, join


@dataclass(frozen=True, eq=False)
class Problem(Source):
    """A source whose cube knows its observations and its bounds."""

    survey: Survey
    domain: xr.Variable  # where cells are to be filled, `max_gap` aside
    pixels: Array  # those of the survey that are ever in the domain
    constraint: Range  # the bounds inside the solver, on the fitted scale

    @property
    def has_gaps(self) -> bool:
        """Whether any cell of the domain lacks an observation that is fitted."""
        if self.mask is not None:
            return self.survey.used.count < self.survey.counts["in_mask"]
        cells = int(self.domain.sum()) * (self.data.size // self.domain.size)
        return self.survey.used.count < cells

    @property
    def needs_solve(self) -> bool:
        return self.has_gaps or self.options.robust

    @property
    def has_repeats(self) -> bool:
        return any(len(d.axis) < len(d.axis.points) for d in self.grid.values())

    @property
    def holes(self) -> float:
        """The share of the pixels that were never observed which are to be filled."""
        unseen = self.pixels[self.survey.pixels["seen"] == 0]
        return float(unseen.mean()) if unseen.size else 0.0


def pose(source: Source, parts: Array | None = None, verdict: Verdict | None = None) -> Problem:
    """Make the one pass over the data, unless its `parts` are given, and check what it finds."""
    data, options, grid, record = source.data, source.options, source.grid, source.record
    parts = source.read()[0] if parts is None else parts
    strata = distributions(parts)
    verdict = verdict or judge(strata, data, options.limits)
    found = join(parts, verdict.observed(strata), verdict.flags(strata), source.layout, record)
    single_map = is_map(grid) and not record
    check(found, source.cube.scale, options, name_of(data), single_map)

    if source.mask is None:
        pixels = _pixels_to_fill(found, options.mask is not None or single_map)
        index = {d: 0 if k in record else grid[d].axis.node_of for k, d in enumerate(grid)}
        domain = xr.Variable(list(grid), pixels).isel(index)
    else:
        pixels, domain = found.pixels["wanted"] > 0, source.mask == 1
    held = bounded(source.cube.scale, found.used, verdict.declared, data, options)
    scale = clipped(held, found.used, data, options)
    source = replace(source, cube=replace(source.cube, scale=scale, screen=verdict.screen))
    return Problem(
        **vars(source), survey=found, domain=domain, pixels=pixels, constraint=held.fitted_bounds
    )


def _pixels_to_fill(found: Survey, everywhere: bool) -> Array:
    """Pixels that were observed; or all of them, but for those that only ever hold a flag."""
    seen = found.pixels["seen"] > 0
    return seen | (found.pixels["flagged"] == 0) if everywhere and seen.any() else seen
