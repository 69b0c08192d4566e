import os
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests import made
from xsmooth import open_field

FORMATS = pytest.mark.parametrize("name", ["field.nc", "field.zarr"])


def save(field, path):
    (field.to_zarr if path.suffix == ".zarr" else field.to_netcdf)(path)
    return path


def assert_same_field(first, second):
    for look in (
        lambda field: field.to_dataarray(),
        lambda field: field.interp(lat=[33.3, 38.1], lon=350.4),
        lambda field: field.standard_error.to_dataarray(),
        lambda field: field.diagnostics,
    ):
        xr.testing.assert_identical(look(first).compute(), look(second).compute())


@FORMATS
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"transform": "log", "max_gap": {"time": "1D"}, "robust": True},
        {"n_basis": 8},
        {"tile": 12},
    ],
)
def test_a_saved_field_opens_as_the_same_field(gappy, tmp_path, name, options):
    gappy = gappy.where(~made.land(gappy)).astype("f4").convert_calendar("noleap")
    gappy = gappy.assign_coords(mask=made.land(gappy), height=2.0)
    field = (gappy.chunk(time=3) if "tile" in options else gappy).smooth_tucker.fit(**options)
    opened = open_field(save(field, tmp_path / name))
    assert_same_field(opened, field)
    assert repr(opened) == repr(field)
    assert_same_field(open_field(save(opened, tmp_path / name), chunks={}), field)


@FORMATS
def test_a_cluster_saves_and_opens_fields(gappy, cluster, tmp_path, name):
    field = gappy.chunk(time=4).smooth_tucker.fit(tile=14).persist()
    assert_same_field(open_field(save(field, tmp_path / name)), field)


def test_format_one_still_opens():
    field = open_field(Path(__file__).with_name("format_1.nc"))
    result = field.interp(time="2020-01-03T12:00", lat=[-20.0, 70.0], lon=[-3.0, 300.0])
    exact = made.planet(result.time, result.lat, result.lon)
    assert result.isnull().values.tolist() == [[False, False], [False, True]]
    assert abs(result - exact).max() < 0.1
    assert (field.standard_error.to_dataarray() > 0).any()
    assert field.diagnostics.sizes["tile"] == 1


def test_format_one_keeps_its_logarithm():
    result = open_field(Path(__file__).with_name("format_1_log.nc")).interp(depth=[2.5, 9.25])
    np.testing.assert_allclose(result, np.exp(result.depth / 4), rtol=0.01)


def test_format_two_still_opens():
    field = open_field(Path(__file__).with_name("format_2.nc"))
    time = pd.date_range("2020-01-01", periods=24, freq="h", tz="Asia/Tokyo")
    wind = xr.DataArray((300 + 5.0 * np.arange(24)) % 360, {"time": time})
    assert field.interp(time="2020-01-01T11:30") == pytest.approx(357.5, abs=1)
    wind[7] = 90  # which the fit was told to reject
    assert field.fill(wind)[7] == pytest.approx(335, abs=1)


@FORMATS
def test_a_failed_write_leaves_the_old_file_whole(gappy, tmp_path, name):
    good = gappy.smooth_tucker.fit()
    path = save(good, tmp_path / name)
    gappy.to_netcdf(tmp_path / "source.nc")
    with xr.open_dataarray(tmp_path / "source.nc", chunks={"time": 5}) as source:
        doomed = source.smooth_tucker.fit()
    os.remove(tmp_path / "source.nc")
    with pytest.raises(FileNotFoundError):
        save(doomed, path)
    assert_same_field(open_field(path), good)
    assert list(tmp_path.iterdir()) == [path]


def test_saving_never_replaces_a_folder_of_other_things(gappy, tmp_path):
    field = gappy.smooth_tucker.fit()
    gappy.to_zarr(tmp_path / "data.zarr", consolidated=False)
    for path in (tmp_path, tmp_path / "data.zarr"):
        for write in (field.to_zarr, field.to_netcdf):
            with pytest.raises(FileExistsError):
                write(path)
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "data.zarr", consolidated=False).sst, gappy)


@pytest.mark.parametrize("name", ["source.nc", "notes.txt"])
def test_saving_never_replaces_a_file_of_other_things(gappy, tmp_path, name):
    gappy.to_netcdf(tmp_path / "source.nc")
    (tmp_path / "notes.txt").write_text("mine")
    before = (tmp_path / name).read_bytes()
    with xr.open_dataarray(tmp_path / "source.nc", chunks={}) as source:
        field = source.smooth_tucker.fit()
        with pytest.raises(FileExistsError, match="other than a saved field"):
            field.to_netcdf(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
        (tmp_path / "empty.nc").touch()
        assert_same_field(open_field(save(field, tmp_path / "empty.nc")), field)


@FORMATS
def test_attributes_that_a_format_cannot_hold_are_saved_as_text(gappy, tmp_path, name):
    odd = {"none": None, "nested": {"a": np.float32(1)}, "grid": np.eye(2), 7: {1}, "NAME": True}
    gappy = gappy.assign_attrs(odd).assign_coords(lat=gappy.lat.assign_attrs(odd))
    result = open_field(save(gappy.smooth_tucker.fit(), tmp_path / name)).to_dataarray()
    for attrs in (result.attrs, result.lat.attrs):
        assert (attrs["nested"], attrs["grid"]) == ('{"a": 1.0}', "[[1.0, 0.0], [0.0, 1.0]]")
    assert result.units == "degC"


def test_newer_formats_and_other_files_are_refused(gappy, tmp_path):
    path = save(gappy.smooth_tucker.fit(), tmp_path / "field.nc")
    with netCDF4.Dataset(path, "a") as file:
        file.xsmooth_format = 99
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        open_field(path)
    gappy.to_netcdf(tmp_path / "data.nc")
    (tmp_path / "notes.txt").write_text("not a field")
    for name, message in {"data.nc": "not a saved field", "notes.txt": "cannot be read"}.items():
        with pytest.raises(ValueError, match=message):
            open_field(tmp_path / name)


def test_reprs_describe_the_field_and_keep_users_text_as_text(gappy):
    named = gappy.rename("<b>sst</b>").rename(lat="<i>").assign_attrs(units="<script>&")
    field = named.astype(np.float32).smooth_tucker.fit()
    assert "24, from 30.0 to 41.5, even" in repr(field)
    assert "<script>&" in repr(field)
    html = field._repr_html_()
    assert "&lt;script&gt;&amp;" in html
    assert not any(tag in html for tag in ("<b>", "<i>", "<script>"))
