"""From a source and its survey to all that a fit needs."""

from dataclasses import dataclass, replace

from xsmooth.cf.metadata import name_of
from xsmooth.errors import warn
from xsmooth.fitting.bounds import is_skewed, with_bounds
from xsmooth.fitting.domain import Domain, find_domain, within_max_gap
from xsmooth.fitting.options import limits_of
from xsmooth.fitting.source import Source
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array
from xsmooth.observations.screening import Screening, screen
from xsmooth.tiling.survey import Survey, distributions, join


@dataclass(frozen=True, eq=False)
class Problem(Source):
    """A source whose cube now knows which values are observations, and its bounds."""

    survey: Survey
    domain: Domain

    @property
    def needs_solve(self) -> bool:
        return self.domain.has_gaps or self.options["robust"]

    def field_mask(self) -> Variable:
        """Where the field has a value."""
        mask = self.in_tiles(self.domain.cells)
        if self.max_gap:
            mask = within_max_gap(self.seen(), self.grid, self.max_gap) & mask
        return mask.transpose(*self.data.dims, missing_dims="ignore")

    def seen(self) -> Variable:
        """Where an observation is fitted."""
        return self.in_tiles(self.observations().notnull())


def pose(source: Source, parts: Array | None = None, screening: Screening | None = None) -> Problem:
    """Make the one pass over the data, unless its `parts` are given, and check what it finds."""
    data, options, cube = source.data, source.options, source.cube
    parts = source.read()[0] if parts is None else parts
    strata = distributions(parts)
    screening = screening or screen(strata, data, limits_of(options))
    observed, flags = screening.observed(strata), screening.flags(strata)
    found = join(parts, observed, flags, source.layout, cube.record_modes)
    domain = find_domain(cube, source.grid, found, options, name_of(data))
    _check(found, name_of(data), transformed=bool(cube.transform.name))
    bounded = with_bounds(cube.transform, found.used, screening.declared, data, options)
    cube = cube._replace(
        transform=bounded, filter=screening.filter, unseen_share=domain.unseen_share
    )
    return Problem(**vars(replace(source, cube=cube)), survey=found, domain=domain)


def _check(found: Survey, name: str, transformed: bool) -> None:
    """Raise what makes a fit meaningless, and warn of what changes its meaning."""
    counts, used = found.counts, found.used
    if counts["bad_weights"]:
        raise ValueError(
            f"weights are negative or infinite at {counts['bad_weights']} observations. "
            "Give a finite precision, such as 1 / error**2, or 0 to leave one out."
        )
    if counts["undefined"]:
        raise ValueError(
            f"transform='log' needs positive values, but {counts['undefined']} of {name} are "
            "zero or negative. Drop them with `.where(data > 0)`, or leave the transform out."
        )
    if not used.count:
        warn(f"{name} has no observations to fit, so nothing is filled: its gaps stay NaN.")
    elif is_skewed(used) and not transformed:
        warn(
            f"{name} is positive and strongly skewed, from {used.low:.3g} to {used.high:.3g}. "
            "transform='log' is likely to fill it better."
        )
