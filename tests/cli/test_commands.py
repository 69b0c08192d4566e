import signal
import subprocess
import time

import numpy as np
import pytest
import xarray as xr

from tests import made
from tests.cli.shell import COMMAND, load, run


@pytest.fixture
def dataset(truth, gappy):
    sea = ~made.land(truth)
    dataset = xr.Dataset({"sst": gappy.where(sea), "air": gappy + 3, "sea": sea.astype("i1")})
    dataset.to_netcdf("in.nc")
    return dataset


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
def test_fill_is_the_accessor_and_prints_a_summary(dataset, output):
    result, expected = run(f"fill in.nc -o {output}"), dataset.smooth_tucker.fill()
    xr.testing.assert_allclose(load(output), expected)
    observed, left = int(dataset.sst.count()), int(expected.sst.isnull().sum())
    summary = (
        f"sst: {observed:,} observed, {dataset.sst.size - observed - left:,} filled, {left:,} left"
    )
    assert summary in result.stdout
    assert not result.stderr


def test_options_reach_the_accessor(dataset):
    dataset[["sea"]].to_netcdf("mask.nc")
    run(
        "fill in.nc -o out.nc --var air --mask mask.nc#sea --transform log --bounds 17 inf"
        " --max-gap time=1D --max-gap lat=0.5"
    )
    expected = dataset.air.smooth_tucker.fill(
        mask=dataset.sea, transform="log", bounds=(17, None), max_gap={"time": "1D", "lat": 0.5}
    )
    xr.testing.assert_allclose(load("out.nc"), dataset.assign(air=expected))


@pytest.mark.parametrize("scalar_time", [False, True])
def test_many_files_each_with_its_own_packing_are_one_record(dataset, scalar_time):
    for day in range(20):
        packing = {
            "dtype": "i2",
            "scale_factor": 2e-4,
            "add_offset": 14 + day / 10,
            "_FillValue": -32768,
        }
        dataset.isel(time=day if scalar_time else [day]).to_netcdf(
            f"day{day}.nc", encoding={"sst": packing}
        )
    run(f"fill {' '.join(f'day{day}.nc' for day in range(19, -1, -1))} -o out.zarr")
    made.assert_same(load("out.zarr").sst, dataset.sst.smooth_tucker.fill(), share=0.02)
    run("fill out.zarr -o again.nc")
    xr.testing.assert_equal(load("again.nc"), load("out.zarr"))


def test_a_running_cluster_does_the_work(dataset, workers):
    done = workers.scheduler.n_tasks
    result = run(
        f"fill in.nc -o out.nc --var sst --progress --scheduler {workers.scheduler_address}"
    )
    assert "100%" in result.stdout
    assert workers.scheduler.n_tasks > done
    made.assert_same(load("out.nc").sst, dataset.sst.smooth_tucker.fill())


def test_regrid_takes_another_files_grid_or_new_steps(dataset):
    target = made.ocean(days=2, lat=[32, 33.3], lon=[-15, -14.2]).rename(lat="latitude")
    target.to_netcdf("like.nc")
    run("regrid in.nc -o like_out.nc --like like.nc")
    expected = dataset.air.smooth_tucker.regrid(target[0])
    made.assert_same(load("like_out.nc").air, expected)
    run("regrid in.nc -o steps.nc --var air --step lat=1 --step time=5D --how mean")
    expected = dataset.air.smooth_tucker.fill().coarsen(lat=2).mean().resample(time="5D").mean()
    made.assert_same(load("steps.nc").air, expected, share=0.01)


def test_validate_prints_the_scores(dataset):
    lines = run("validate in.nc --var sst").stdout.splitlines()
    printed = [float(line.split()[1]) for line in lines[2:]]
    np.testing.assert_allclose(printed, dataset.sst.smooth_tucker.cross_validate().rmse, rtol=1e-3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fill absent.nc -o out.nc", "absent.nc does not exist"),
        ("fill notes.txt -o out.nc", "cannot be read as netCDF"),
        ("fill in.nc -o in.nc --overwrite", "would overwrite the input"),
        ("fill in.nc -o link.nc --overwrite", "would overwrite the input"),
        ("fill in.nc -o . --overwrite", "would overwrite the input"),
        ("fill in.nc -o notes.txt", "--overwrite"),
        ("fill in.nc -o nowhere/out.nc", "folder"),
        ("fill in.nc -o out.nc --var chl", "no variable 'chl'"),
        ("fill in.nc -o out.nc --mask land", "no variable 'land'"),
        ("fill in.nc -o out.nc --max-gap 5D", "DIM=SIZE"),
        ("fill map.nc -o out.nc", "`--mask all`"),
        ("regrid in.nc -o out.nc", "--like or --step"),
        ("regrid in.nc -o map.nc --like map.nc --overwrite", "would overwrite the input"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(dataset, tmp_path, line, message):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "link.nc").symlink_to("in.nc")
    dataset.isel(time=0).to_netcdf("map.nc")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(line)
    assert result.exit_code == 1
    assert len(result.stderr.splitlines()) == 1
    assert message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_overwrite_replaces_an_output(dataset):
    run("fill in.nc -o out.zarr --var sst")
    run("fill in.nc -o out.zarr --overwrite")
    assert load("out.zarr").air.notnull().all()


@pytest.mark.parametrize(
    ("interrupt", "output"), [(signal.SIGINT, "out.zarr"), (signal.SIGTERM, "out.nc")]
)
def test_an_interrupt_leaves_nothing_behind(tmp_path, interrupt, output):
    made.cloudy(made.turbulent((60, 150, 150))).to_netcdf(tmp_path / "in.nc")
    with subprocess.Popen(
        [*COMMAND, "fill", "in.nc", "-o", output, "--tile", "20"], cwd=tmp_path
    ) as process:
        while process.poll() is None and not list(tmp_path.glob(".out*/new")):
            time.sleep(0.01)
        time.sleep(0.3)
        process.send_signal(interrupt)
    assert process.returncode == 1
    assert [path.name for path in tmp_path.iterdir()] == ["in.nc"]


def test_help_lists_the_options():
    result = subprocess.run(
        [*COMMAND, "fill", "--help"], capture_output=True, text=True, check=True
    )
    assert "--max-gap" in result.stdout
