"""Errors on real cubes, each a netCDF file with `truth` and `hidden` on (time, y, x).

python benchmarks/accuracy.py FOLDER [PART ...]

The parts are fill, tiles, wide_tiles, error_bars, validation, robust and interpolation.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import ndimage

import xsmooth  # noqa: F401


def rmse(estimate, truth, where):
    return float(np.sqrt(np.mean((np.asarray(estimate) - truth.values)[where] ** 2)))


def fill(truth, gappy, hidden):
    return {"rmse": rmse(gappy.smooth_tucker.fill(), truth, hidden)}


def tiles(truth, gappy, hidden):
    halves = {dim: (size + 1) // 2 for dim, size in gappy.sizes.items()}
    tiled, whole = (rmse(gappy.smooth_tucker.fill(tile=t), truth, hidden) for t in (halves, None))
    return {"tiled / whole": tiled / whole}


def wide_tiles(truth, gappy, hidden):
    """The first 48 steps, half of them hidden by clouds that are half the map wide."""
    truth, width = truth[:48], 0.2 * np.sqrt(truth[0].size)
    white = np.random.default_rng(0).standard_normal(truth.shape)
    storms = ndimage.gaussian_filter(white, (1.5, width, width), mode="wrap")
    hidden, seen = storms > np.median(storms), truth.notnull().values
    hidden &= seen & (seen & ~hidden).any(axis=0)
    return tiles(truth, truth.where(~hidden), hidden)


def error_bars(truth, gappy, hidden):
    result = gappy.smooth_tucker.reconstruct()
    miss, error = abs(result.filled - truth).values[hidden], result.standard_error.values[hidden]
    fifths = [np.mean(part**2) for part in np.array_split(miss[error.argsort()], 5)]
    growth = {f"fifth {k + 1} / 1": fifths[k] / fifths[0] for k in range(1, 5)}
    return {"coverage": np.mean(miss <= 1.96 * error), **growth}


def validation(truth, gappy, hidden):
    estimated = gappy.smooth_tucker.cross_validate().rmse.sel(estimator="xsmooth").item()
    return {"estimated / true": estimated / rmse(gappy.smooth_tucker.fill(), truth, hidden)}


def robust(truth, gappy, hidden):
    """1% of the observations are made colder by 3 to 6 standard deviations of the anomalies."""
    rng = np.random.default_rng(0)
    depth = rng.uniform(3, 6, gappy.shape) * float((truth - truth.mean(truth.dims[0])).std())
    blobs = ndimage.gaussian_filter(rng.standard_normal(gappy.shape), (0, 2, 2))
    spikes = {
        "clean": False,
        "single": rng.random(gappy.shape) < 0.01,
        "patches": blobs > np.quantile(blobs[gappy.notnull()], 0.99),
    }
    clean = rmse(gappy.smooth_tucker.fill(), truth, hidden)
    return {
        name: rmse((gappy - depth * where).smooth_tucker.fill(robust=True), truth, hidden) / clean
        for name, where in spikes.items()
    }


def interpolation(truth, gappy, hidden):
    """Fit every second row and column, and score at the other cells."""
    _, y, x = truth.dims
    truth = truth.sortby([y, x])[:, : (truth.shape[1] - 1) | 1, : (truth.shape[2] - 1) | 1]
    coarse, places = truth[:, ::2, ::2], {y: truth[y], x: truth[x]}
    ours = coarse.smooth_tucker.fit().interp(places).values
    between = np.isfinite(truth.values) & np.isfinite(ours)
    between[:, ::2, ::2] = False
    # xarray's cubic takes no gaps: it gets them filled, and is scored only well away from them.
    cubic = (
        coarse.smooth_tucker.fill(mask=True)
        .interp({y: truth[y]}, "cubic")
        .interp({x: truth[x]}, "cubic")
    )
    clear = ndimage.minimum_filter(coarse.notnull().values, (1, 3, 3))
    clear = coarse.copy(data=np.where(clear, 0.0, np.nan)).interp(places)
    scores = {}
    for name, theirs in {"linear": coarse.interp(places), "cubic": cubic + clear}.items():
        scored = between & np.isfinite(theirs.values)
        scores[f"ours / {name}"] = rmse(ours, truth, scored) / rmse(theirs, truth, scored)
    return scores


if __name__ == "__main__":
    every = fill, tiles, wide_tiles, error_bars, validation, robust, interpolation
    parts = {part.__name__: part for part in every}
    cases = {path.stem: xr.load_dataset(path) for path in sorted(Path(sys.argv[1]).glob("*.nc"))}
    for name in sys.argv[2:] or parts:
        rows = {
            case: parts[name](cube.truth, cube.truth.where(~cube.hidden), cube.hidden.values)
            for case, cube in cases.items()
        }
        table = pd.DataFrame(rows).T
        table.loc["geometric mean"] = np.exp(np.log(table).mean())
        print(table.to_string(float_format="{:.3f}".format), end="\n\n")
