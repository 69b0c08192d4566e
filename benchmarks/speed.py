"""Time and memory of fits in memory.

python benchmarks/speed.py [features] [flat] [error_bars] [markers] [regrid]
                           [growth] [memory] [small]
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial

import dask
import numpy as np
import pandas as pd
import xarray as xr
import xarray_regrid  # noqa: F401
from distributed import Client
from synthetic import peak_bytes, sea, seconds

from xsmooth import SmoothTuckerWarning
from xsmooth.fitting.problem import pose
from xsmooth.fitting.source import prepare
from xsmooth.numerics.bases.axis import Axis
from xsmooth.numerics.estimate import estimate
from xsmooth.numerics.settings import Settings
from xsmooth.numerics.tile import Tile

IMPORT = """
import time, dask.array, scipy, xarray
start = time.perf_counter()
import xsmooth
print(time.perf_counter() - start)
"""


def series():
    time = xr.date_range("2020-01-01", periods=100)
    values = np.sin(np.arange(100) / 8) + 0.1 * np.random.default_rng(0).standard_normal(100)
    return xr.DataArray(values, {"time": time}).where(lambda s: s.time.dt.day % 7 > 1)


def shapes():
    depths = xr.DataArray(np.exp(-np.arange(8) / 5), {"depth": np.arange(8.0)})
    return {
        "series of 100": series(),
        "image 1000 × 2000": sea(1, 1000, 2000, land=False)[0].compute(),
        "20 years of 12 × 12": sea(7305, 24, 48, land=False)[:, :12, :12].compute(),
        "cube 120 × 90 × 180": sea(120, 90, 180).compute(),
        "4-D 30 × 8 × 60 × 120": (sea(30, 60, 120) * depths.astype("f4")).compute(),
    }


def fits(data):
    options = {} if "time" in data.dims else {"mask": True}
    smooth, pair = data.smooth_tucker, xr.Dataset({"a": data, "b": data**2})
    return {
        "fill": lambda: smooth.fill(**options).compute(),
        "fit": lambda: smooth.fit(**options).compute(),
        "reconstruct": lambda: smooth.reconstruct(**options).compute(),
        "cross_validate": lambda: smooth.cross_validate(**options).compute(),
        "bounds": lambda: smooth.fill(bounds=(-1, 25), **options).compute(),
        "robust": lambda: smooth.fill(robust=True, **options).compute(),
        "joint, two variables": lambda: pair.smooth_tucker.fill(joint=True, **options).compute(),
    }


def uses(field, data, folder):
    dim = data.dims[0]
    between = {dim: data[dim].values[:-1] + np.diff(data[dim]) / 2}
    return {
        "interp": lambda: field.interp(between).compute(),
        "regrid, mean": lambda: field.regrid({dim: data[dim].values[::4]}, "mean").compute(),
        "tucker": lambda: field.tucker(3).compute(),
        "to_netcdf": lambda: field.to_netcdf(f"{folder}/field.nc"),
    }


def timed(data):
    """Fits go first, since a cluster would reuse the tiles of a field that it holds."""
    times = {name: seconds(call) for name, call in fits(data).items()}
    field = data.smooth_tucker.fit(mask=None if "time" in data.dims else True).persist()
    field.to_dataarray().compute()
    with tempfile.TemporaryDirectory() as folder:
        return times | {name: seconds(call) for name, call in uses(field, data, folder).items()}


def features():
    arrays = shapes()
    table = {name: timed(data) for name, data in arrays.items()}
    chunked = arrays["cube 120 × 90 × 180"].chunk(time=10)
    table["cube, threads"] = timed(chunked)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None):
        table["cube, cluster"] = timed(chunked)
    print(pd.DataFrame(table).to_string(float_format="{:.2f}".format))


def flat():
    data = sea(40, 60, 120).compute()
    given = {"rank_penalty": 1e-4, "volume_penalty": 0}
    default = seconds(data.smooth_tucker.fill, 2)
    for name, options in {"searched": {}, "given": given}.items():
        took = seconds(partial(data.smooth_tucker.fill, spectrum="flat", **options))
        print(
            f"the flat model, settings {name}: {took:.1f} s, {took / default:.0f} times the default"
        )


def error_bars():
    smooth = sea(60, 90, 180).compute().smooth_tucker
    calls = smooth.fill, lambda: smooth.fit().standard_error.to_dataarray(), smooth.reconstruct
    fill, *others = np.min([[seconds(call) for call in calls] for _ in range(5)], axis=0)
    print("standard errors, and reconstruct, over fill:", *(f"× {t / fill:.2f}" for t in others))


def markers():
    """All of the survey, in which markers are found, and what −9999 in every gap adds."""

    def survey(data, options):
        return pose(prepare(data, options))

    warnings.simplefilter("ignore", SmoothTuckerWarning)
    arrays = shapes() | {"tiled 120 × 180 × 360": sea(120, 180, 360).compute()}
    for name, data in arrays.items():
        options = {} if "time" in data.dims else {"mask": True}
        fill = seconds(partial(data.smooth_tucker.fill, **options), 3)
        plain, marked = (
            seconds(partial(survey, given, options), 9) for given in (data, data.fillna(-9999))
        )
        print(f"{name}: {plain / fill:.1%} of a fill, and {marked / fill:.1%} with markers")


def regrid():
    """Data with no gaps, against cubic interpolation and conservative regridding."""
    data = sea(120, 180, 360, land=False).compute().fillna(15)
    finer = {"lat": np.arange(-89.25, 89.5, 0.5), "lon": np.arange(0.25, 359, 0.5)}
    coarser = data[0].drop_vars("time").coarsen(lat=4, lon=4).mean().to_dataset()
    peers = {
        "point": lambda: data.interp(lon=finer["lon"], method="cubic").interp(
            lat=finer["lat"], method="cubic"
        ),
        "mean": lambda: data.regrid.conservative(coarser, latitude_coord="lat").compute(),
    }
    coast = data.where(sea(120, 180, 360).notnull().any("time").compute())
    for how, target in {"point": finer, "mean": coarser}.items():
        ours, landed = (
            seconds(partial(d.smooth_tucker.regrid, target, how), 3) for d in (data, coast)
        )
        theirs = seconds(peers[how], 3)
        print(f"{how}: {ours:.2f} s, with land {landed:.2f} s; the peer × {theirs / ours:.1f}")


def growth():
    """One thread, since more tiles would put a second core to work."""

    def cost(shape):
        data = sea(*shape).compute()
        with dask.config.set(num_workers=1):
            return seconds(data.smooth_tucker.fill, 1 + (data.size < 1e7))

    for base in ((40, 60, 120), (100, 90, 180)):
        longer = (np.multiply(base, 1 + 9 * along).tolist() for along in np.eye(3, dtype=int))
        small = cost(base)
        print(f"ten times {base}, by axis:", *(f"× {cost(shape) / small:.1f}" for shape in longer))


def memory():
    values = sea(120, 120, 200).values[None]
    axes = [
        Axis.of(np.arange(n), role)
        for n, role in zip(values.shape[1:], ("time", "space", "space"), strict=True)
    ]
    peak = peak_bytes(
        lambda: estimate(Tile(values, None, axes, np.array([[0, np.inf]])), Settings())
    )
    print(
        f"a solve's peak memory: {1 + peak / values.nbytes:.1f} times its tile, which is included"
    )


def small():
    print(f"a series of 100: {1000 * seconds(series().smooth_tucker.fill, 10):.0f} ms")
    imports = (float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5))
    print(f"import xsmooth: {1000 * min(imports):.0f} ms")


if __name__ == "__main__":
    known = features, flat, error_bars, markers, regrid, growth, memory, small
    parts = {part.__name__: part for part in known}
    for name in sys.argv[1:] or parts:
        parts[name]()
