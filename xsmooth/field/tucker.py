"""The Tucker decomposition of a field's anomalies, and their EOFs."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from xsmooth.cf.metadata import units_of
from xsmooth.compute.memory import require_memory
from xsmooth.field.data import ERROR, FieldData
from xsmooth.field.evaluation import on_source_grid
from xsmooth.grids.grid import by_dim, lead_dim
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.diagnostics import significant_rank

type Rank = int | Mapping[Hashable, int] | None


def tucker(field: FieldData, rank: Rank) -> xr.Dataset:
    """The higher-order SVD. EOFs are its factors along time, or else along the first dimension."""
    field.transform.require_linear("a Tucker decomposition")
    lead = lead_dim(field.grid)
    ranks = _given_ranks(rank, field.values.sizes)
    smooth = on_source_grid(field).drop_encoding().astype(float)
    values, present = smooth.variable, smooth.variable.notnull()
    mean = values.mean([lead]) if field.grid[lead].kind == "time" else 0 * values.sum([lead])
    anomaly = (values - mean).fillna(0)

    pairs = {dim: _eigenpairs(anomaly, dim) for dim in anomaly.dims}
    if len(ranks) < len(pairs):
        error, noise = field.dataset.variables.get(ERROR), 0.0
        if error is not None and not field.transform.error_of:
            noise = (error.astype(float) ** 2).where(present).mean().data
        pairs, noise = dask.compute(pairs, noise)
        ranks = {dim: significant_rank(pairs[dim][0], anomaly.size, noise) for dim in pairs} | ranks

    result, core = xr.Dataset(coords=smooth.coords), anomaly
    for dim, (energy, vectors) in pairs.items():
        mode, kept = f"{dim}_mode", slice(ranks[dim])
        factor = xr.Variable([dim, mode], vectors[:, kept])
        result[f"{dim}_factor"] = factor
        result[f"{dim}_variance_explained"] = mode, energy[kept] / _total(energy)
        core = _contract(core, factor, dim)
    energy, series = pairs[lead][0], xr.Variable([lead, "mode"], pairs[lead][1][:, : ranks[lead]])
    strength = xr.Variable(["mode"], energy[: ranks[lead]] ** 0.5)
    maps = _contract(anomaly, series, lead) / strength.where(strength > 0, 1)
    units = units_of(smooth)
    return result.assign(
        core=(core.dims, core.data, units),
        mean=(mean.dims, mean.data, units),
        variance_explained=(core**2).sum() / _total(energy),
        eof=maps.where(present.any(lead)).transpose("mode", ...),
        pc=(series.dims, (series * strength).data, units),
        eof_variance_explained=strength**2 / _total(energy),
    )


def _given_ranks(rank: Rank, sizes: Mapping[Hashable, int]) -> dict[Hashable, int]:
    given = by_dim(rank, list(sizes), "rank")
    if not all(isinstance(value, Integral) and int(value) > 0 for value in given.values()):
        raise ValueError(
            f"rank must be a positive integer, or such integers by dimension, but is {rank!r}."
        )
    return {dim: min(int(value), sizes[dim]) for dim, value in given.items()}


def _eigenpairs(anomaly: Variable, dim: Hashable) -> tuple[Any, Any]:
    """Of the Gram matrix along `dim`, or straight from the data if that is smaller."""
    length, rest = anomaly.sizes[dim], [k for k, other in enumerate(anomaly.dims) if other != dim]
    width = min(length, anomaly.size // length)
    require_memory(32 * length * width, f"The factor of {dim!r}", "Regrid the field coarser first.")
    if width < length:
        matrix, power = anomaly.transpose(dim, ...).data.reshape(length, -1), 2
    else:
        matrix, power = np.tensordot(anomaly.data, anomaly.data, (rest, rest)), 1
    if isinstance(matrix, da.Array):
        packed = matrix.rechunk(-1).map_blocks(
            _decompose, chunks=(length + 1, width), meta=matrix._meta
        )
    else:
        packed = _decompose(matrix)
    return packed[0] ** power, packed[1:]


def _decompose(matrix: Array) -> Array:
    """The singular values above their vectors, each with its largest entry positive."""
    vectors, values, _ = np.linalg.svd(matrix, full_matrices=False)
    signs = np.sign(vectors[abs(vectors).argmax(axis=0), np.arange(len(values))])
    return np.vstack([values, vectors * signs])


def _contract(tensor: Variable, factor: Variable, dim: Hashable) -> Variable:
    dims = [*(other for other in tensor.dims if other != dim), factor.dims[1]]
    return xr.Variable(dims, np.tensordot(tensor.data, factor.data, (tensor.get_axis_num(dim), 0)))


def _total(energy: Any) -> Any:
    return np.maximum(energy.sum(), np.finfo(float).tiny)
