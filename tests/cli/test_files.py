"""What the command reads, joins, copies and writes."""

import os
import resource
import subprocess
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr
from distributed import Client, WorkerPlugin

from tests import made
from tests.cli.shell import COMMAND, load, run


def succeed(line):
    result = run(line)
    assert not result.exit_code, result.stderr
    return result


def fail(line):
    before, result = sorted(os.listdir()), run(line)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1), result.stderr
    assert sorted(os.listdir()) == before
    return result.stderr


def stored(path, name):
    """All that netCDF keeps of a variable."""
    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        variable = file[name]
        attrs = {key: repr(variable.getncattr(key)) for key in variable.ncattrs()}
        return variable.dtype, variable.dimensions, attrs, variable.filters(), variable[:].tolist()


@pytest.fixture
def product(gappy):
    """A file with companions that xarray would not write back as they are."""
    dataset = gappy.assign_attrs(grid_mapping="crs", ancillary_variables="qc lost").to_dataset()
    dataset = dataset.assign(qc=gappy.isnull().astype("i1"), crs=0).assign_coords(height=2.0)
    dataset.to_netcdf("in.nc", encoding={"sst": {"zlib": True}, "lon": {"_FillValue": None}})
    with netCDF4.Dataset("in.nc", "a") as file:
        file["crs"].setncatts({"grid_mapping_name": "latitude_longitude", "GeoTransform": "0 1"})
        file.createDimension("letters", 3)
        file.createVariable("sensor", "S1", ["letters"])[:] = np.array(list("abc"), "S1")
        file.createVariable("granule", str, ["time"])[:] = np.array(list("g" * 20), object)
        orbit = file.createVariable("orbit", "i8", ["time"], fill_value=-1, zlib=True, complevel=7)
        orbit[:19] = 2**60 + np.arange(19)
        tilt = file.createVariable("tilt", "i2", ["time"], fill_value=-5)
        tilt[:] = np.r_[-5, -6, 2:20]
        tilt.setncatts({"missing_value": np.int16(-6), "scale_factor": 0.1})
        file.createVariable("gain", "f4", ["time"])[:] = 1


@pytest.mark.usefixtures("product")
@pytest.mark.parametrize("command", ["fill", "regrid --step lat=1 --how mean"])
def test_what_is_only_copied_stays_as_it_was(command):
    succeed(f"{command} in.nc -o out.nc")
    copies = ["time", "lon", "height", "sensor", "granule", "orbit", "tilt", "gain"]
    for name in copies + ["qc", "crs", "lat"] * (command == "fill"):
        assert stored("out.nc", name) == stored("in.nc", name)
    with netCDF4.Dataset("out.nc") as file:
        sst = file["sst"]
        assert (sst.filters()["zlib"], sst.coordinates, sst.grid_mapping) == (True, "height", "crs")
        assert getattr(sst, "ancillary_variables", None) == ("qc" if command == "fill" else None)
        assert ("GeoTransform" in file["crs"].ncattrs()) == (command == "fill")


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
def test_new_cells_are_written_as_cf_wants_them(gappy, calendar, output):
    time = xr.date_range("2020-01-21", periods=20, calendar=calendar)
    data = gappy.assign_coords(time=time)
    data.to_netcdf("in.nc", encoding={"time": {"units": "days since 2000-01-01", "dtype": "i4"}})
    succeed(f"regrid in.nc --step time=MS --step lon=14 --how mean -o {output}")
    expected = data.smooth_tucker.fill().resample(time="MS").mean().mean("lon")
    made.assert_same(load(output).sst.squeeze("lon", drop=True), expected)
    raw = load(output, decode_cf=False)
    assert raw[raw.lon.bounds].values.tolist() == [[-20.25, -6.25]]
    assert (raw[raw.time.bounds][:, 0] == raw.time).all()
    assert raw.time.units.startswith("days since 2000-01-01")
    assert not any("_FillValue" in raw[name].attrs for name in ("time", "lon", "lon_bnds"))


def test_markers_and_classes_are_read_as_by_the_accessor(truth, gappy):
    cover = gappy.round().fillna(0).astype("u1").drop_attrs(deep=False).assign_attrs(nodata=0)
    xr.Dataset({"sst": gappy.fillna(-9999), "cover": cover}).to_netcdf("in.nc")
    result, gaps = succeed("fill in.nc -o out.nc"), int(gappy.isnull().sum())
    assert f"-9999 in {gaps} cells" in result.stderr
    assert "`--var`" in result.stderr
    assert f"{gaps:,} filled" in result.stdout
    assert made.rmse(load("out.nc").sst, truth) < 0.03
    assert stored("out.nc", "cover") == stored("in.nc", "cover")
    assert "cover" not in succeed("validate in.nc").stdout


def test_each_file_is_read_by_its_own_attributes(truth, gappy):
    land = made.land(truth)
    for k, (scale, units) in enumerate([(0.01, "degC"), (0.001, "degree_Celsius")]):
        part = (gappy[10 * k : 10 * k + 10] / scale).round().fillna(-1 - k).where(~land, 30000)
        attrs = {"scale_factor": scale, "_FillValue": -1 - k, "valid_max": np.int16(20 / scale)}
        dataset = part.astype("i2").assign_attrs(attrs, units=units).to_dataset()
        dataset = dataset.assign(
            orbit=100 + k, sea=~land, ice=(truth[0].drop_vars("time") > 14 + k)
        )
        epoch = {"units": ["days since 2020-01-01", "hours since 1990-01-01"][k]}
        dataset.to_netcdf(f"{k}.nc", encoding={"time": epoch, "sst": {"zlib": True}})
    succeed("fill 1.nc 0.nc -o out.nc")
    out = load("out.nc")
    assert made.rmse(out.sst, truth, ~land) < 0.03
    assert out.sst.where(land).isnull().all()
    succeed("fill 0.nc 1.nc --mask all -o everywhere.nc")
    assert (load("everywhere.nc").sst.isnull() == land).all()
    assert out.time.equals(truth.time)
    assert (out.sst.units, out.sst.encoding["zlib"]) == ("degree_Celsius", True)
    assert out.orbit.values.tolist() == [100] * 10 + [101] * 10
    assert (out.sea.dims, out.ice.dims) == (("lat", "lon"), truth.dims)


def test_scalar_dates_join_with_their_bounds_in_any_calendar(gappy):
    edges = xr.date_range("2020-02-28", periods=7, calendar="360_day")
    data = gappy[:6].assign_coords(time=edges[1:])
    for k, day in enumerate(data):
        dataset = day.to_dataset().assign(span=("side", edges[k : k + 2]))
        dataset.time.attrs["bounds"] = "span"
        dataset.to_netcdf(f"{k}.nc", encoding={"time": {"units": f"days since {edges[k]}"}})
    succeed("regrid 3.nc 4.nc 5.nc 0.nc 1.nc 2.nc --step time=MS --how mean -o out.nc")
    expected = data.smooth_tucker.fill().coarsen(time=3).mean()
    np.testing.assert_allclose(load("out.nc").sst, expected)


def test_interleaved_and_repeated_times_are_all_kept(gappy):
    gappy[::2].to_netcdf("a.nc")
    gappy[[1, 2, 3]].transpose().to_netcdf("b.nc")
    succeed("fill a.nc b.nc -o out.nc")
    assert load("out.nc").time.dt.day.values.tolist() == [1, 2, 3, 3, 4, *range(5, 20, 2)]


def test_tiles_and_other_variables_make_one_dataset(gappy):
    gappy[..., :12].to_netcdf("west.nc", encoding={"sst": {"_FillValue": -1}})
    gappy[..., 12:].to_netcdf("east.nc", encoding={"sst": {"_FillValue": -2}})
    (gappy + 3).rename("air").to_netcdf("air.nc")
    succeed("fill east.nc air.nc west.nc -o out.nc")
    made.assert_same(
        load("out.nc"), xr.Dataset({"sst": gappy, "air": gappy + 3}).smooth_tucker.fill()
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: (d + 273.15).assign_attrs(units="K"), "units K in"),
        (lambda d: d.drop_attrs(deep=False), "units None in"),
        (lambda d: d.assign_coords(lat=d.lat + 0.1), "grids differ in 'lat'"),
        (lambda d: d[..., 1:], "size of 'lon'"),
        (lambda d: d.assign_coords(depth=5.0), "depth is 5.0 in"),
        (lambda d: d.assign_coords(angle=d.angle + 1), "grids differ in 'angle'"),
        (lambda d: d.convert_calendar("noleap"), "calendars"),
        (lambda d: d.rename("sst2"), "only one of them has sst, sst2"),
    ],
)
def test_files_that_differ_are_refused_by_name(gappy, change, message):
    data = gappy.assign_coords(depth=0.0, angle=gappy.lat * gappy.lon)
    data[:10].to_netcdf("a.nc")
    change(data[10:]).to_netcdf("b.nc")
    said = fail("fill a.nc b.nc -o out.nc")
    assert message in said
    assert "b.nc" in said


def test_tiles_keep_their_own_scalars(gappy):
    for k in range(2):
        gappy[:, 12 * k : 12 * k + 12].to_dataset().assign(orbit=k).to_netcdf(f"{k}.nc")
    succeed("fill 0.nc 1.nc -o out.nc")
    assert load("out.nc").orbit.values.tolist() == [0] * 12 + [1] * 12


@pytest.mark.parametrize("name", ["in.nc", "in.zarr"])
def test_text_variables_are_copied(gappy, name):
    dataset = gappy.to_dataset().assign(sensor=("time", np.array(["a", "bb"] * 10, object)))
    if name == "in.nc":
        dataset.to_netcdf(name, format="NETCDF3_CLASSIC")
    else:
        dataset.to_zarr(name, consolidated=False)
    for output in ("out.nc", "out.zarr"):
        succeed(f"fill {name} -o {output}")
        assert load(output).sensor.values.tolist() == ["a", "bb"] * 10


def test_a_file_with_no_map_is_no_target(gappy):
    gappy.to_netcdf("in.nc")
    gappy[:, 0, 0].to_netcdf("like.nc")
    assert "--like has no" in fail("regrid in.nc --like like.nc --step time=2D -o out.nc")


def test_files_with_no_time_are_not_joined(gappy):
    for k in range(2):
        gappy[k].drop_vars("time").to_netcdf(f"{k}.nc")
    assert "no time to be joined along" in fail("fill 0.nc 1.nc --mask all -o out.nc")


def grouped(data, orbit=7):
    groups = {
        "/": xr.Dataset(coords=data.coords, attrs={"title": "mine"}),
        "ocean/skin": xr.Dataset({"sst": data.variable}),
        "flags": xr.Dataset({"sea": ~made.land(data).variable}),
        "platform": xr.Dataset({"orbit": orbit}),
    }
    return xr.DataTree.from_dict(groups)


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
def test_a_variable_in_a_group_uses_the_coordinates_above_it(gappy, output):
    gappy = gappy.drop_isel(time=[3, 4, 9])
    grouped(gappy[:9]).to_netcdf("a.nc")
    grouped(gappy[9:], orbit=8).to_netcdf("b.nc")
    assert "--var: ocean/skin/sst" in fail(f"fill a.nc b.nc -o {output}")
    result = succeed(f"fill a.nc b.nc --var ocean/skin/sst --mask flags/sea -o {output}")
    assert "ocean/skin/sst: " in result.stdout
    expected = gappy.smooth_tucker.fill(mask=~made.land(gappy))
    made.assert_same(load(output, group="ocean/skin").sst.variable, expected.variable)
    assert load(output).title == "mine"
    assert load(output, group="platform").orbit.values.tolist() == [7] * 9 + [8] * 8


def test_regridding_a_group_leaves_no_other_on_the_old_cells(gappy):
    grouped(gappy).to_netcdf("in.nc")
    result = succeed("regrid in.nc --var ocean/skin/sst --step lat=1 --how mean -o out.nc")
    assert "flags/sea" in result.stderr
    with xr.open_datatree("out.nc") as out:
        expected = gappy.smooth_tucker.fill().coarsen(lat=2).mean()
        made.assert_same(out["ocean/skin/sst"].compute(), expected, share=0.01)
        assert out["platform/orbit"] == 7


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_keeps_its_version_and_goes_to_netcdf(gappy, version):
    dataset = gappy.to_dataset().assign_attrs(nested={"a": None}).assign(qc=gappy.isnull())
    dataset.chunk(time=7).to_zarr("in.zarr", zarr_format=version, consolidated=False)
    for output in ("out.zarr", "out.nc"):
        succeed(f"fill in.zarr -o {output}")
        made.assert_same(load(output), dataset.smooth_tucker.fill())
    assert Path("out.zarr/.zgroup").exists() == (version == 2)
    assert load("out.zarr").qc.encoding["compressors"] == load("in.zarr").qc.encoding["compressors"]
    assert (load("out.nc").nested, load("out.nc").sst.encoding["zlib"]) == ('{"a": null}', True)


def test_months_since_are_numbers_in_every_command(truth, gappy):
    months = xr.Variable("time", np.arange(20) + 0.5, {"units": "months since 0000-01-01"})
    for k in range(2):
        gappy.assign_coords(time=months)[10 * k : 10 * k + 10].to_netcdf(f"{k}.nc")
    succeed("fill 0.nc 1.nc -o out.nc")
    out = load("out.nc", decode_times=False)
    assert out.time.variable.identical(months)
    np.testing.assert_allclose(out.sst, truth, atol=0.3)
    succeed("regrid out.nc --step time=10 --how mean -o means.nc")
    np.testing.assert_allclose(
        load("means.nc", decode_times=False).sst[0], out.sst[:10].mean("time")
    )


def test_control_characters_in_a_name_stay_text(gappy):
    name = "sst\x1b[2J\r\x07"
    gappy.fillna(-999).rename(name).to_zarr("in.zarr", consolidated=False)
    for line in ("fill in.zarr -o out.zarr", "validate in.zarr"):
        result = run(line)
        assert r"sst\x1b[2J\r\x07: " in result.stdout
        assert (result.stdout + result.stderr).replace("\n", "").isprintable()


@pytest.mark.parametrize("name", ["in.nc", "in.zarr"])
def test_a_damaged_chunk_is_one_line(name):
    data = made.cloudy(made.turbulent())
    if name == "in.nc":
        data.to_netcdf(name, encoding={"anomaly": {"zlib": True}})
    else:
        data.to_zarr(name, consolidated=False)
    path = max([Path(name), *Path(name).rglob("*")], key=lambda path: path.stat().st_size)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2 if name == "in.nc" else 0)
        file.write(bytes(2000))
    assert name in fail(f"fill {name} -o out.nc")


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
def test_a_full_disk_is_one_line(gappy, output):
    gappy.to_netcdf("in.nc")
    result = subprocess.run(
        [*COMMAND, "fill", "in.nc", "-o", output],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
    )
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    assert os.listdir() == ["in.nc"]


def test_a_worker_that_keeps_dying_is_one_line(gappy):
    class DiesOnSolving(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing" and "solve" in str(key):
                os._exit(1)

    gappy.to_netcdf("in.nc")
    settings = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"allowed_failures": 0}}
    with Client(n_workers=1, set_as_default=False, **settings) as client:
        client.register_plugin(DiesOnSolving())
        said = fail(f"fill in.nc -o out.nc --scheduler {client.scheduler.address}")
    assert "KilledWorker" in said
