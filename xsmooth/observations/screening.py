"""What counts as an observation. Every method and every command asks here.

Declared markers are NaN by now. Left to decide, from the survey's strata, are the declared range,
which may be stale, and the markers that nobody declared.
"""

from collections.abc import Iterable
from typing import NamedTuple

import xarray as xr
from dask.array.core import normalize_chunks

from xsmooth.cf.ranges import declared_ranges, packing_of, with_rounding
from xsmooth.compute.named import as_blocks, compute_beside
from xsmooth.numerics.arrays import UNBOUNDED, Range
from xsmooth.numerics.screening.distribution import Distribution, total
from xsmooth.numerics.screening.strata import Strata, Stratifier, lies_in
from xsmooth.observations.markers import undeclared_markers
from xsmooth.observations.stale_ranges import range_in_force
from xsmooth.tiling.cube import Cube, ObservationFilter
from xsmooth.tiling.survey import distributions, survey


class Screening(NamedTuple):
    filter: ObservationFilter
    declared: Range  # the valid range that is in force, with no allowance for rounding
    markers: set[Range]  # the strata of the undeclared ones
    observations: Distribution

    def observed(self, strata: Iterable[Range]) -> set[Range]:
        return set(strata) - self.flags(strata) - self.markers

    def flags(self, strata: Iterable[Range]) -> set[Range]:
        return {stratum for stratum in strata if not lies_in(self.filter.valid, stratum)}


def stratifier_of(data: xr.DataArray) -> Stratifier:
    ranges = tuple(with_rounding(valid, data) for valid in declared_ranges(data))
    return Stratifier(ranges, packing_of(data))


def screen_array(data: xr.DataArray) -> Screening:
    """For decoded data that is not going to be fitted. It takes a pass of its own."""
    chunks = data.chunks or normalize_chunks("auto", data.shape, dtype=data.dtype)
    cube = Cube(as_blocks(data.variable, data.dims, chunks), None, None, tuple(range(data.ndim)))
    (parts,) = compute_beside(data, survey(cube, stratifier_of(data)))
    return screen(distributions(parts), data)


def screen(strata: Strata, data: xr.DataArray, bounds: Range = UNBOUNDED) -> Screening:
    """Values within the caller's `bounds` are never taken for markers."""
    declared = range_in_force(strata, data)
    valid = with_rounding(declared, data)
    inside = {stratum: found for stratum, found in strata.items() if lies_in(valid, stratum)}
    markers = undeclared_markers(inside, data, (valid, bounds))
    found = total(strata[stratum] for stratum in markers)
    rest = total(inside[stratum] for stratum in inside.keys() - markers)
    return Screening(
        ObservationFilter(valid, tuple(found.levels.tolist())), declared, markers, rest
    )
