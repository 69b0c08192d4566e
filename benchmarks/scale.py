"""Time and memory from disk to disk. Each run is a process of its own.

python benchmarks/scale.py [year] [growth] [workers] [graph] [memory] [command]
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import xarray as xr
from distributed import Client
from synthetic import sea, seconds

from xsmooth.fitting.problem import pose
from xsmooth.fitting.source import prepare
from xsmooth.products import filling

FILL = """
import dask, sys, xarray as xr, xsmooth
source, output, workers = sys.argv[1:]
with dask.config.set(num_workers=int(workers)):
    filled = xr.open_dataset(source, chunks={"time": 1}).sst.smooth_tucker.fill()
    if output.endswith("zarr"):
        filled.to_zarr(output, consolidated=False)
    else:
        filled.to_netcdf(output)
"""
IN_MEMORY = "import sys, xarray as xr, xsmooth; xr.load_dataarray(sys.argv[1]).smooth_tucker.fill()"


def run(*command):
    """Seconds and peak resident gigabytes."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def written(folder, *shape):
    path = folder / f"{'x'.join(map(str, shape))}.nc"
    if not path.exists():
        sea(*shape).to_netcdf(path, encoding={"sst": {"chunksizes": (1, *shape[1:])}})
    return path


def fill(source, workers=2, suffix=".zarr"):
    with tempfile.TemporaryDirectory() as scratch:
        return run(sys.executable, "-c", FILL, source, f"{scratch}/filled{suffix}", str(workers))


def year(folder):
    took, peak = fill(written(folder, 365, 720, 1440))
    print(f"365 × 720 × 1440: {took:.0f} s, {peak:.2f} GB")


def growth(folder):
    one, three = (fill(written(folder, days, 180, 360)) for days in (365, 1095))
    print(f"one year of 180 × 360: {one[0]:.1f} s, {one[1]:.2f} GB")
    print(f"three years: time × {three[0] / one[0]:.2f}, memory × {three[1] / one[1]:.2f}")


def workers(folder):
    source = written(folder, 730, 180, 360)
    one, two = (fill(source, count)[0] for count in (1, 2))
    print(f"threads: one takes {one:.1f} s, and two are {one / two:.2f} times as fast")

    def on_cluster(count):
        with Client(n_workers=count, threads_per_worker=1, dashboard_address=None):
            data = xr.open_dataset(source, chunks={"time": 1}).sst
            output = folder / f"cluster{count}.zarr"
            return seconds(lambda: data.smooth_tucker.fill().to_zarr(output, consolidated=False))

    one, two = on_cluster(1), on_cluster(2)
    print(f"distributed: one takes {one:.1f} s, and two are {one / two:.2f} times as fast")


def graph(folder):
    """Reading a decade would take hours, so the survey of its first day stands in for the whole."""
    decade, results = sea(3650, 3600, 7200), []
    source = prepare(decade, {})
    (parts,) = replace(source, cube=source.cube._replace(values=source.cube.values[:1])).read()

    def build():
        problem = pose(prepare(decade, {}), parts)
        problem.survey.pixels["seen"][:] = 1  # no tile is spared as land
        results.extend(filling.fill([problem]))

    took = seconds(build)
    keys = list(results[0].data.__dask_graph__())
    tiles = sum(key[0].startswith("solve") for key in keys)
    print(f"the graph of 3650 × 3600 × 7200: {took:.1f} s, {tiles} tiles, {len(keys)} tasks")


def memory(folder):
    took, peak = run(sys.executable, "-c", IN_MEMORY, written(folder, 482, 720, 1440))
    print(f"a 2.0 GB cube in memory: {took:.0f} s, {peak:.2f} GB in all")


def command(folder):
    source, program = written(folder, 184, 180, 360), Path(sys.executable).with_name("xsmooth")
    call = program, "fill", source, "-o", folder / "out.nc", "--overwrite"
    pairs = [(run(*call)[0], fill(source, suffix=".nc")[0]) for _ in range(3)]
    shell, python = map(min, zip(*pairs, strict=True))
    print(f"the command: {shell:.1f} s, {shell / python:.2f} times the Python call")
    print(f"xsmooth --help: {run(program, '--help')[0]:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (year, growth, workers, graph, memory, command)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
