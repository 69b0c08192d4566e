"""Scores on observations that were hidden from the fit, beside simple baselines."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from xsmooth.cf.kinds import holds_dates
from xsmooth.cf.metadata import name_of, units_of
from xsmooth.compute.graph import from_memory, positions, regroup
from xsmooth.compute.named import as_blocks
from xsmooth.compute.sampling import bridged
from xsmooth.field.data import ERROR
from xsmooth.fitting.fit import fit
from xsmooth.fitting.options import limits_of
from xsmooth.fitting.problem import pose
from xsmooth.fitting.source import Source
from xsmooth.grids.dimension import Dimension
from xsmooth.grids.grid import lead_dim
from xsmooth.grids.nearness import FARTHEST, distance_in_cells
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.transforms import Transform
from xsmooth.observations.screening import screen
from xsmooth.products.hiding import hidden_cells
from xsmooth.products.reconstruction import Z_95
from xsmooth.tiling.survey import distributions

ESTIMATORS = ("xsmooth", "linear", "climatology")
DISTANCES = (1, 2, 4, 8, FARTHEST)  # the upper ends of the bins, in cells
TWO_YEARS = 690  # days: 24 monthly steps, in any calendar
LINEAR_REACH = 32  # steps that the linear baseline looks either way


def cross_validate(source: Source, hide: Any, parts: Array) -> xr.Dataset:
    """`parts` are those of the survey of all the data, which says what an observation is."""
    data, grid, layout, cube = source.data, source.grid, source.layout, source.cube
    screening = screen(distributions(parts), data, limits_of(source.options))
    source = replace(source, cube=cube._replace(filter=screening.filter))
    hidden = hidden_cells(source, hide) & source.observations().notnull()
    hidden = as_blocks(hidden, grid, cube.values.chunks)
    # Only this copy goes on, so that not even the bounds know a hidden value.
    rest = da.where(hidden, np.nan, cube.values)
    training = replace(source, cube=source.cube._replace(values=rest))
    lead, components = lead_dim(grid), range(cube.transform.components)
    seasons = _seasons(grid[lead])
    # Computed now: left lazy, it would make the whole record wait in memory for its own mean.
    parts, *usual = training.read(*(_climatology(training, k, lead, seasons) for k in components))
    problem = pose(training, parts, screening)
    if isinstance(hide, str) and hide == "clouds" and not problem.domain.has_gaps:
        raise ValueError(
            f"{name_of(data)} has no gaps to borrow. Pass hide='scenes', or the cells to hide."
        )
    (field,) = fit([problem])

    known = (problem.in_tiles(problem.observations(k)) for k in components)
    line = list(grid).index(lead), grid[lead].axis, LINEAR_REACH
    arrays = (
        xr.Variable(list(grid), da.where(hidden, cube.values, np.nan)),
        field.mask,
        distance_in_cells(problem.seen(), grid),
        field.dataset.variables[ERROR],
        *field.components,
        *(xr.Variable(each.dims, bridged(each.data, *line)) for each in known),
        *(_by_step(means, source, lead, seasons) for means in usual),
    )
    sums = da.map_blocks(
        partial(_sums, problem.cube.transform),
        *(as_blocks(array, grid, layout.chunks) for array in arrays),
        new_axis=[len(grid), len(grid) + 1],
        chunks=(1,) * len(grid) + (2 + 2 * len(ESTIMATORS), len(DISTANCES)),
        meta=np.empty((0,) * (len(grid) + 2)),
    ).sum(axis=tuple(range(len(grid))))
    return _scores(sums, data)


def _seasons(dimension: Dimension) -> Array:
    """A number for each step: of its calendar month if the record spans two years, or else 0."""
    labels = xr.DataArray(dimension.values)
    seasonal = holds_dates(dimension.labels) and np.ptp(dimension.axis.nodes) >= TWO_YEARS
    return np.unique(labels.dt.month if seasonal else np.zeros(labels.size), return_inverse=True)[1]


def _climatology(source: Source, component: int, lead: Hashable, seasons: Array) -> Any:
    """Each pixel's mean in each season."""
    known = xr.DataArray(source.observations(component))
    means = [known.isel({lead: seasons == season}).mean([lead]) for season in np.unique(seasons)]
    return xr.concat(means, lead).fillna(known.mean([lead])).transpose(*source.grid).data


def _by_step(means: Array, source: Source, lead: Hashable, seasons: Array) -> Variable:
    mode, chunks = list(source.grid).index(lead), source.layout.chunks
    blocks = from_memory(means, (*chunks[:mode], -1, *chunks[mode + 1 :]))
    steps = [seasons[chunk] for chunk in positions(chunks[mode])]
    return xr.Variable(list(source.grid), regroup(blocks, {mode: steps}))


def _sums(transform: Transform, truth: Array, mask: Array, *others: Array) -> Array:
    """By distance: the cells, those in their interval, and each estimator's errors and squares."""
    scored = ~np.isnan(truth) & mask
    truth, distance, error, *estimates = (
        np.broadcast_to(array, scored.shape)[scored].astype(float) for array in (truth, *others)
    )
    ours, linear, usual = np.split(np.array(estimates), len(ESTIMATORS))
    usual = np.where(np.isnan(usual), ours, usual)
    linear = np.where(np.isnan(linear), usual, linear)
    misses = [transform.difference(transform.inverse(*x), truth) for x in (ours, linear, usual)]
    covered = abs(transform.residual(truth, *ours)) <= Z_95 * error
    bins = np.searchsorted(DISTANCES, distance)
    terms = (None, covered, *misses, *(miss**2 for miss in misses))
    sums = np.stack([np.bincount(bins, term, len(DISTANCES)) for term in terms])
    return sums.reshape((1,) * scored.ndim + sums.shape)


def _scores(sums: da.Array, data: xr.DataArray) -> xr.Dataset:
    by_distance = xr.Dataset(
        {
            "count": ("distance", sums[0]),
            "coverage": ("distance", sums[1]),
            "bias": (("estimator", "distance"), sums[2 : 2 + len(ESTIMATORS)]),
            "rmse": (("estimator", "distance"), sums[2 + len(ESTIMATORS) :]),
        },
        {"estimator": list(ESTIMATORS), "distance": list(DISTANCES)},
    )
    units, scores = units_of(data), xr.Dataset()
    for totals, suffix in ((by_distance.sum("distance"), ""), (by_distance, "_by_distance")):
        means = totals / totals["count"].where(totals["count"] > 0)
        described = {
            "rmse": (means["rmse"] ** 0.5, "RMSE", units),
            "bias": (means["bias"], "mean of fill minus truth", units),
            "coverage": (means["coverage"], "share within 1.96 standard errors", {}),
            "count": (totals["count"].astype(int), "hidden observations", {}),
        }
        for name, (score, meaning, attrs) in described.items():
            scores[name + suffix] = score.assign_attrs(attrs, long_name=meaning)
    meaning = "distance to the nearest observation, at most"
    scores["distance"].attrs = {"long_name": meaning, "units": "cells"}
    return scores
