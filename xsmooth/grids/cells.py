"""Where cells begin and end, in a source and in a target alike."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xsmooth.cf.kinds import Kind, holds_dates
from xsmooth.grids import periods
from xsmooth.grids.dimension import CIRCLE, Dimension, values_of
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.bases.interpolation import overlap
from xsmooth.numerics.bases.stencil import Stencil

ENDS = "bnds"  # the dimension of the bounds that are made here


def period_bounds(labels: Variable, name: str, way_out: str) -> Variable | None:
    """The periods that dates stand for, if `resample` would label periods so."""
    if not holds_dates(labels) or not labels.size:
        return None
    index = labels.to_index()
    ascending = index if len(index) == 1 else index.unique().sort_values()
    frequency = None if pd.isna(index).any() else periods.frequency_of(ascending, name, way_out)
    if frequency is None:
        return None
    bounds = _between(periods.edges_of(ascending, frequency), labels.dims[0])
    return bounds[ascending.get_indexer(index)]


def consecutive(name: Hashable, labels: Any, edges: pd.Index) -> xr.Dataset:
    """A target of cells that follow each other."""
    held = f"{name}_{ENDS}"
    return xr.Dataset({held: _between(edges, name)}, {name: (name, labels, {"bounds": held})})


def halfway_bounds(labels: Variable, kind: Kind) -> Variable:
    """Cells that end halfway between the labels, or at a pole."""
    own = Dimension.read(labels.dims[0], labels, kind)
    axis, values = own.axis, own.values[:, None]
    offsets = axis.edges[axis.node_of[:, None] + [0, 1]] - axis.points[:, None]
    if labels.dtype.kind not in "iuf":
        offsets = (offsets * (periods.DAY / pd.Timedelta(1, "us"))).round().astype("m8[us]")
    ends = values + (offsets.astype(object) if values.dtype == object else offsets)
    ends = ends.clip(-90, 90) if kind == "latitude" else ends
    descending = len(axis.points) > 1 and axis.node_of[0] == axis.node_of[1] + 1
    return xr.Variable([*labels.dims, ENDS], ends[:, ::-1] if descending else ends, labels.attrs)


def shares(
    source: Dimension,
    source_bounds: Variable | None,
    labels: Variable,
    bounds: Variable,
    on_sphere: bool,
) -> Stencil:
    """The share of each source cell in each target cell. NaN for one that holds none of them."""
    axis, cells = source.axis, source.axis.cells
    if source_bounds is not None:
        before, after = _reach(source, source.labels, source.parse(source_bounds))
        if (before < after).any():
            cells = tuple((axis.points + side)[axis.position_of] for side in (before, after))
    if source.kind == "longitude":  # a cell may reach a regional source from either side
        axis = replace(axis, period=axis.period or CIRCLE)
    lower, upper = source.locate(labels) + _reach(source, labels, source.parse(bounds))
    sizes = overlap(axis, cells, lower, upper, _area_south_of if on_sphere else lambda x: x)
    return Stencil(sizes.index, ratio(sizes.weights, sizes.weights.sum(axis=0), np.nan))


def _between(edges: pd.Index, dim: Hashable) -> Variable:
    values = values_of(xr.Variable([dim], edges))
    return xr.Variable([dim, ENDS], np.stack([values[:-1], values[1:]], axis=-1))


def _reach(source: Dimension, labels: Variable, bounds: Variable) -> Array:
    """How far each cell reaches before and after its label, along the source's axis."""
    ends = np.sort(source.as_numbers(bounds).T - source.as_numbers(labels), axis=0)
    if source.kind != "longitude":
        return ends
    # Two meridians bound two arcs. The cell is the one that holds the label, or else the shorter.
    width = ends[1] - ends[0]
    inward = np.round(-ends[0], 4) % CIRCLE  # from the lower meridian to the label
    on_edge = np.isclose(inward, 0) | np.isclose(inward, width)
    other_arc = np.where(on_edge, width > CIRCLE / 2, inward > width) & (width < CIRCLE - 1e-3)
    ends = np.where(other_arc, [ends[1], ends[0] + CIRCLE], ends)
    return ends - CIRCLE * np.round(ends.mean(axis=0) / CIRCLE)


def _area_south_of(latitude: Array) -> Array:
    return np.sin(np.radians(latitude.clip(-90, 90)))
