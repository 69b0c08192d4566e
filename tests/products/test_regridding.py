"""Cells, targets, and regridding through the observations."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests import made
from xsmooth import SmoothTuckerWarning


def ramp(count, freq, start="2001-01-01", **how):
    time = xr.date_range(start, periods=count, freq=freq, **how)
    return xr.DataArray(np.arange(count) + 0.0, {"time": time}, name="v")


def with_bounds(array, dim, lower, upper):
    dataset = array.to_dataset() if isinstance(array, xr.DataArray) else array
    dataset = dataset.assign({f"{dim}_edges": ((dim, "side"), np.c_[lower, upper])})
    return dataset.assign_coords({dim: dataset[dim].assign_attrs(bounds=f"{dim}_edges")})


def cells(dim, labels, lower, upper, **attrs):
    return with_bounds(xr.Dataset(coords={dim: (dim, labels, attrs)}), dim, lower, upper)


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
@pytest.mark.parametrize(
    ("step", "count", "period"),
    [("D", 200, "MS"), ("D", 200, "QE"), ("D", 70, "8D"), ("6h", 42, "D"), ("h", 50, "5h")],
)
def test_means_over_periods_are_those_of_resample(calendar, step, count, period):
    series = ramp(count, step, "2001-01-17", calendar=calendar)
    expected = series.resample(time=period).mean()
    for target in ({"time": period}, expected, expected[::-1]):
        result = series[::-1].chunk(31).smooth_tucker.regrid(target, "mean")
        made.assert_same(result.sortby("time").compute(), expected, share=1e-9)


@pytest.mark.parametrize(("step", "period"), [("MS", "YE"), ("ME", "YS"), ("ME", "QS-DEC")])
def test_months_count_by_their_days(step, period):
    series = ramp(36, step)
    days = series.time.dt.days_in_month
    expected = (series * days).resample(time=period).sum() / days.resample(time=period).sum()
    made.assert_same(series.smooth_tucker.regrid(expected, "mean"), expected, share=1e-9)


def test_instants_and_other_dates_have_cells_that_end_halfway():
    instants = ramp(12, "6h").assign_attrs(cell_methods="area: mean time: point")
    result = instants.smooth_tucker.regrid({"time": "D"}, "mean")
    assert result[1] == pytest.approx(6)  # from step 4 to step 8
    assert result.cell_methods == "area: mean time: mean"
    noon = ramp(12, "D", "2001-01-01T12:00")
    assert noon.smooth_tucker.regrid({"time": "3D"}, "mean")[1] == pytest.approx(4)


def test_steps_of_seven_days_are_refused_with_the_way_out():
    daily = ramp(70, "D")
    weekly = daily.resample(time="W").mean()
    with pytest.raises(ValueError, match=r"target's 'time' has steps of 7 days.*frequency"):
        daily.smooth_tucker.regrid(weekly, "mean")
    with pytest.raises(ValueError, match=r"source's 'time' has steps of 7 days.*bounds"):
        weekly.smooth_tucker.regrid({"time": "MS"}, "mean")
    made.assert_same(daily.smooth_tucker.regrid({"time": "W"}, "mean"), weekly, share=1e-9)
    xr.testing.assert_equal(weekly.smooth_tucker.regrid(weekly, "mean"), weekly)
    xr.testing.assert_equal(daily.smooth_tucker.regrid(weekly), daily.sel(time=weekly.time))


def test_a_lone_first_of_january_is_a_month_or_a_year_only_by_its_frequency():
    daily = ramp(365, "D")
    with pytest.raises(ValueError, match=r"size of its cell.*frequency"):
        daily.smooth_tucker.regrid({"time": daily.time.values[:1]}, "mean")
    for freq, mean in {"MS": 15, "YS": 182}.items():
        target = {"time": pd.date_range("2001", periods=1, freq=freq)}
        assert daily.smooth_tucker.regrid(target, "mean").item() == pytest.approx(mean)


def test_periods_are_those_of_the_time_zone():
    hourly = ramp(96, "h", "2020-03-27", tz="Europe/Paris")  # one of its days has 23 hours
    result = hourly.smooth_tucker.regrid({"time": "D"}, "mean")
    np.testing.assert_allclose(result, hourly.to_series().resample("D").mean())
    assert result.time.dtype == hourly.time.dtype


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
@pytest.mark.parametrize("decoded_as", ["variable", "coordinate"])
def test_a_dataset_takes_its_cells_from_its_bounds_and_gives_the_targets(calendar, decoded_as):
    edges = xr.date_range("2001", periods=25, freq="MS", calendar=calendar)
    stamped_last = xr.DataArray(np.repeat([1.0, 5], 12), {"time": edges[1:]}, name="v")
    dataset = with_bounds(stamped_last, "time", edges[:-1], edges[1:])
    if decoded_as == "coordinate":
        dataset = dataset.set_coords("time_edges")
        dataset.time.encoding["bounds"] = dataset.time.attrs.pop("bounds")
    result = dataset.chunk(time=5).smooth_tucker.regrid({"time": "YS"}, "mean")
    np.testing.assert_allclose(result.v, [1, 5])
    np.testing.assert_array_equal(result[result.time.bounds], np.c_[edges[:-1:12], edges[12::12]])
    assert "time_edges" not in result.variables
    with pytest.warns(SmoothTuckerWarning, match="source names bounds.*use the Dataset"):
        dataset.v.smooth_tucker.regrid({"time": "YS"}, "mean")


def test_source_cells_may_be_uneven_and_leave_gaps():
    layers = xr.DataArray([1.0, 2, 4], {"depth": [5.0, 15, 70]}, name="v")
    source = with_bounds(layers, "depth", [0, 10, 50], [10, 30, 100])
    target = cells("depth", [30.0, 40, 80], [0, 35, 60], [60, 45, 100])
    result = source.smooth_tucker.regrid(target, "mean")
    np.testing.assert_allclose(result.v, [(10 + 40 + 40) / 40, np.nan, 4])
    xr.testing.assert_equal(result.depth_edges, target.depth_edges)


@pytest.mark.parametrize(
    ("label", "west", "east"), [(180, 0, 360), (0, -180, 180), (0, 0, 360), (0, 180, -180)]
)
@pytest.mark.parametrize("columns", [slice(None), slice(15, 22)], ids=["globe", "box"])
def test_a_cell_as_wide_as_the_circle_is_a_zonal_mean(label, west, east, columns):
    source = made.globe(days=2).isel(lon=columns)
    result = source.smooth_tucker.regrid(cells("lon", [label], [west], [east]), "mean")
    np.testing.assert_allclose(result.squeeze("lon"), source.mean("lon"))


def test_a_cell_may_be_wider_than_half_the_circle_and_wrap():
    source = made.globe(days=2, west=5)
    result = source.smooth_tucker.regrid(cells("lon", [20, 200], [230, 170], [170, 230]), "mean")
    narrow = abs(source.lon - 200) < 30
    np.testing.assert_allclose(result[..., 0], source.where(~narrow).mean("lon"))
    np.testing.assert_allclose(result[..., 1], source.where(narrow).mean("lon"))


@pytest.mark.parametrize(
    ("mapping", "by_area"),
    [("rotated_latitude_longitude", True), ("latitude_longitude", True), ("mercator", False)],
)
def test_the_grid_mapping_says_whether_rows_differ_in_area(mapping, by_area):
    rows = np.arange(0.5, 60)
    values = xr.DataArray(np.tile(rows[:, None], 4), {"y": rows, "x": np.arange(4.0)})
    crs = xr.Variable((), 0, {"grid_mapping_name": mapping, "GeoTransform": "0 1 0 0 0 1"})
    dataset = xr.Dataset({"v": values.assign_attrs(grid_mapping="crs: x y"), "crs": crs})
    result = dataset.smooth_tucker.regrid(cells("y", [30], [0], [60]), "mean")
    np.testing.assert_allclose(
        result.v, np.average(rows, weights=np.cos(np.radians(rows)) ** by_area)
    )
    assert (result.v.grid_mapping, result.crs.attrs) == ("crs: x y", {"grid_mapping_name": mapping})


@pytest.mark.parametrize(
    ("own", "asked", "labels"),
    [
        ("m", "km", [0.002, 0.0055]),
        ("Pa", "millibars", [0.02, 0.055]),
        ("metres", "m", [2, 5.5]),
        ("days since 2000-01-01", "hours since 2000-01-02", [24, 108]),
    ],
)
def test_a_target_in_other_units_is_converted_and_keeps_them(own, asked, labels):
    line = xr.DataArray(np.arange(10.0), {"s": ("s", np.arange(10.0), {"units": own})})
    target = xr.Dataset(coords={"s": ("s", labels, {"units": asked})})
    field = line.smooth_tucker.fit()
    for result in (line.smooth_tucker.regrid(target), field.interp(s=target.s)):
        np.testing.assert_allclose(result, [2, 5.5], atol=0.02)
        assert result.s.identical(target.s)
    means = cells("s", labels[:1], labels[:1], labels[1:], units=asked)
    assert line.smooth_tucker.regrid(means, "mean").item() == pytest.approx(13 / 3.5)


@pytest.mark.parametrize(
    ("own", "asked", "message"),
    [
        ({"units": "m"}, {"units": "hPa"}, "in m, but was given in hPa"),
        ({"units": "months since 1955-1"}, {"units": "months since 1960-1"}, "1955.*1960"),
        ({"units": "days since 1-1-1"}, {"units": "days since 1-1-1", "calendar": "noleap"}, "nol"),
    ],
)
def test_units_that_do_not_convert_are_refused_by_name(own, asked, message):
    line = xr.DataArray(np.arange(10.0), {"s": ("s", np.arange(10.0), own)})
    with pytest.raises(ValueError, match=message):
        line.smooth_tucker.regrid({"s": ("s", [2.0, 3.0], asked)})


def test_of_two_grid_mappings_that_of_the_axes_counts_and_stays():
    rows = np.arange(0.5, 60)
    values = xr.DataArray(np.tile(rows[:, None], 4), {"y": rows, "x": np.arange(4.0)})
    source = values.assign_attrs(grid_mapping="wgs: lat lon pole: x y").assign_coords(
        lat=values,
        lon=values,
        wgs=((), 0, {"grid_mapping_name": "latitude_longitude"}),
        pole=((), 0, {"grid_mapping_name": "rotated_latitude_longitude"}),
    )
    result = source.smooth_tucker.regrid(cells("y", [30], [0], [60]), "mean")
    np.testing.assert_allclose(result, np.average(rows, weights=np.cos(np.radians(rows))))
    assert result.grid_mapping == "pole: x y"


def test_another_projection_is_never_matched_as_bare_numbers(truth):
    def zone(meridian):
        crs = {
            "grid_mapping_name": "transverse_mercator",
            "longitude_of_central_meridian": meridian,
        }
        return truth.drop_attrs().rename(lat="y", lon="x").assign_coords(crs=((), 0, crs))

    field = zone(15.0).smooth_tucker.fit()
    for ask in (
        field.regrid,
        field.interp_like,
        field.fill,
        zone(15.0).smooth_tucker.regrid,
        lambda other: field.interp(x=other.x.rename(x="p").drop_vars("p")[:3], y=35),
        lambda other: zone(15.0).smooth_tucker.fill(mask=other.notnull()),
    ):
        with pytest.raises(ValueError, match=r"meridian = 15.*meridian = 9"):
            ask(zone(9.0))
        assert ask(zone(15)).notnull().all()


@pytest.mark.parametrize("how", ["point", "mean"])
def test_a_targets_scalars_do_not_relabel_the_result(truth, how):
    source = truth[10].assign_coords(depth=100.0)
    target = truth[0, 1::2, 1::2].assign_coords(depth=0.0, member=3)
    for given in (target, target.to_dataset(), {"lat": target.lat}):
        result = source.smooth_tucker.regrid(given, how)
        assert set(result.coords) == set(source.coords)
        assert (result.depth, result.time) == (100, source.time)


@pytest.mark.parametrize("how", ["point", "mean"])
@pytest.mark.parametrize(
    "target", [{"lon": [100, 110]}, {"time": pd.date_range("2021", periods=3)}], ids=["lon", "time"]
)
def test_a_target_that_misses_the_source_fails_before_any_read(gappy, target, how):
    lazy, reads = made.counting_reads(gappy, 7)
    with pytest.raises(
        ValueError, match=f"misses the source altogether: its '{next(iter(target))}'"
    ):
        lazy.smooth_tucker.regrid(target, how)
    assert not reads


@pytest.mark.parametrize("how", ["point", "mean"])
@pytest.mark.parametrize("options", [{}, {"transform": "log"}, {"bounds": (14, 15)}, {"tile": 14}])
def test_the_sources_own_cells_in_any_order_give_the_fill_bit_for_bit(gappy, how, options):
    data = gappy.astype("f4").where(~made.land(gappy)).drop_isel(time=[4, 9, 10])
    expected = data.smooth_tucker.fill(**options)
    for target in (expected, expected[::-1, ::-1]):
        result = data.smooth_tucker.regrid(target, how, **options)
        xr.testing.assert_equal(result.where(data.notnull()), target.where(data.notnull()))
        made.assert_same(result, target, share=1e-5)


@pytest.mark.parametrize("how", ["point", "mean"])
def test_data_with_land_and_no_gaps_is_regridded_without_a_solve(truth, how):
    fine = made.ocean(lat=np.arange(30.1, 41, 0.2), lon=np.arange(-19.9, -7, 0.2))
    land = made.land(truth)
    result = truth.where(~land).chunk(time=7).smooth_tucker.regrid(fine, how)
    assert not made.solves(result.data.__dask_graph__())
    dry = land.reindex(lat=fine.lat, lon=fine.lon, method="nearest")
    assert made.rmse(result, fine, ~dry) < (0.005 if how == "point" else 0.07)
    assert result.where((fine.lat > 39) & (fine.lon > -10)).isnull().all()


def test_noise_and_smooth_ask_for_the_smooth_field(truth):
    noisy = truth + 0.3 * np.random.default_rng(0).standard_normal(truth.shape)
    for options in ({"noise": 0.3}, {"smooth": {"lon": 1}}):
        result = noisy.smooth_tucker.regrid(truth, **options)
        made.assert_same(result, noisy.smooth_tucker.fit(**options).to_dataarray())
        assert made.rmse(result, truth) < 0.2


def test_repeated_times_all_count_in_a_mean():
    series = ramp(8, "D")
    doubled = xr.concat([series, series[[2]] + 4], "time")
    assert doubled.smooth_tucker.regrid({"time": "4D"}, "mean")[0] == pytest.approx(2)


def test_each_dimension_is_named_once_in_cell_methods(truth):
    source = truth.assign_attrs(cell_methods="lat: lon: mean time: maximum (interval: 1 hour)")
    target = {"time": "5D", "latitude": [32, 36]}
    assert source.smooth_tucker.regrid(target, "mean").cell_methods == (
        "lon: mean time: latitude: mean (of the source's maximum)"
    )


@pytest.mark.parametrize("joint", [False, True])
def test_a_dataset_keeps_what_it_can_and_names_what_it_cannot(truth, gappy, joint):
    dataset = xr.Dataset(
        {"sst": gappy, "air": gappy + 3, "qc": gappy.isnull(), "orbit": ("time", np.arange(20))},
        attrs={"title": "mine", "geospatial_lat_resolution": 0.5},
    )
    dataset = with_bounds(dataset, "time", truth.time, truth.time + np.timedelta64(1, "D"))
    target = made.ocean(lat=[33.3, 34.1, 38]).rename(lat="latitude")
    with pytest.warns(SmoothTuckerWarning, match="lacks qc,"):
        result = dataset.smooth_tucker.regrid(target, joint=joint)
    assert made.rmse(result.air, target + 3) < 0.03
    for name in ("orbit", "time_edges"):
        xr.testing.assert_identical(result[name], dataset[name])
    assert set(result.attrs) == {"title", "history"}


def test_a_variable_that_lacks_the_targets_dimension_stays_as_it_is(truth):
    layers = xr.concat([truth, truth - 4], "depth").assign_coords(depth=[0.0, 20])
    result = xr.Dataset({"water": layers, "air": truth}).smooth_tucker.regrid({"depth": [5.0]})
    np.testing.assert_allclose(result.water.squeeze("depth"), truth - 1)
    xr.testing.assert_equal(result.air, truth)


@pytest.mark.parametrize(
    ("name", "labels", "attrs"),
    [("z", [-4.0], {"positive": "down"}), ("level", [400.0], {"units": "cm", "axis": "Z"})],
)
def test_levels_are_matched_by_what_they_measure(truth, name, labels, attrs):
    z = xr.DataArray(np.arange(-9.0, 9), dims="z", attrs={"units": "m", "positive": "up"})
    source = (truth[0] + z).assign_coords(z=z)
    result = source.smooth_tucker.regrid(xr.Dataset(coords={name: (name, labels, attrs)}))
    np.testing.assert_allclose(result.squeeze(name), truth[0] + 4)


def test_a_targets_absent_bounds_are_named():
    source = xr.DataArray([1.0, 2, 3], {"depth": [5.0, 55, 550]})
    with pytest.warns(SmoothTuckerWarning, match="target names bounds along 'depth'"):
        source.smooth_tucker.regrid(cells("depth", [50, 550], [0, 100], [100, 1000]).depth, "mean")


def test_a_duration_is_a_frequency():
    series = ramp(16, "D")
    result = series.smooth_tucker.regrid({"time": np.timedelta64(8, "D")}, "mean")
    made.assert_same(result, series.resample(time="8D").mean(), share=1e-9)


@pytest.mark.parametrize("how", ["point", "mean"])
@pytest.mark.parametrize(("freq", "units"), [("2D", "days"), ("5h", "seconds")])
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_regridded_dataset_is_saved_exactly_and_as_cf_asks(truth, tmp_path, how, freq, units):
    truth.time.encoding = {"units": "days since 1900-01-01", "dtype": "i4"}
    result = truth.to_dataset().smooth_tucker.regrid({"time": freq, "lat": [33.0, 35]}, how)
    result.to_netcdf(tmp_path / "out.nc")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "out.nc"), result)
    raw = xr.load_dataset(tmp_path / "out.nc", decode_cf=False)
    assert raw.time.units.startswith(f"{units} since 1900-01-01")
    assert "_FillValue" not in raw.lat.attrs
