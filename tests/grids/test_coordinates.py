import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from tests import made
from xsmooth import open_field
from xsmooth.cf.kinds import kinds


@pytest.fixture(scope="module", params=[None, 14], ids=["whole", "tiled"])
def world(request):
    """A rough, cloudy globe, how to fill it, and its fill."""
    globe = made.globe()
    gappy = made.cloudy(globe + 0.5 * made.turbulent(globe.shape).values)

    def fill(array, **options):
        tile = request.param and {"lon": request.param}
        return array.smooth_tucker.fill(tile=tile, **options)

    return gappy, fill, fill(gappy)


@given(
    st.permutations(["time", "lat", "lon"]),
    st.sets(st.sampled_from(["lat", "lon"])),
    st.integers(0, 35),
    st.permutations(range(12)),
)
def test_flips_rolls_shuffles_and_transposes_change_nothing(world, order, flipped, roll, shuffle):
    gappy, fill, filled = world

    def disturb(array):
        array = array.roll(lon=roll, roll_coords=True).isel(time=list(shuffle))
        return array.isel(dict.fromkeys(flipped, slice(None, None, -1))).transpose(*order)

    result = fill(disturb(gappy))
    made.assert_same(result, disturb(filled))
    assert result.coords.identical(disturb(gappy).coords)


@given(st.sampled_from([1e-12, 1e-3, 1.8, 1e12]), st.sampled_from([0, 273.15, -40]))
def test_a_change_of_units_changes_nothing(world, scale, shift):
    gappy, fill, filled = world
    made.assert_same(fill(scale * (gappy + shift)) / scale - shift, filled)


@given(st.floats(allow_nan=True, allow_infinity=True))
def test_what_lies_under_the_mask_changes_nothing(world, junk):
    gappy, fill, _ = world
    sea = ~made.land(gappy)
    xr.testing.assert_equal(
        fill(gappy.where(sea, junk), mask=sea).where(sea), fill(gappy.where(sea), mask=sea)
    )


@pytest.mark.parametrize("west", [-180, 20])
def test_any_convention_for_longitude_gives_the_same_fill(world, west):
    gappy, fill, filled = world

    def relabel(array):
        return array.assign_coords(lon=(array.lon - west) % 360 + west).sortby("lon")

    made.assert_same(fill(relabel(gappy)), relabel(filled))


@pytest.mark.parametrize("repeated", [False, True])
def test_a_circle_has_no_seam_in_value_or_slope(repeated):
    truth = made.sampled(
        made.planet, made.grid(8, np.arange(-85, 90, 10), np.arange(-180, 180 + repeated, 10))
    )
    field = truth.where((abs(truth.lon) < 160) | (truth.time.dt.day % 2 == 0)).smooth_tucker.fit()
    across = xr.DataArray(np.linspace(170, 190, 41), dims="lon")
    error = field.interp(lon=across.values) - made.planet(
        truth.time, truth.lat, across.assign_coords(lon=across)
    )
    assert abs(error).max() < 0.06
    assert abs(error.diff("lon", 2)).max() < 1e-3


@pytest.mark.parametrize("west", [173, 353])
def test_a_box_across_a_meridian_is_unwrapped_and_not_periodic(gappy, west):
    moved = gappy.assign_coords(lon=(gappy.lon + 20 + west + 180) % 360 - 180).sortby("lon")
    moved = moved.assign_coords(lon=moved.lon % 360).sortby("lon") if west == 353 else moved
    field = moved.smooth_tucker.fit()
    back = field.fill(moved).assign_coords(lon=(moved.lon - west) % 360 - 20).sortby("lon")
    made.assert_same(back, gappy.smooth_tucker.fill())
    assert field.interp(lon=[west - 1, west + 15, 90]).isnull().all()


def test_a_query_may_use_another_convention_for_longitude(gappy):
    field = gappy.assign_coords(lon=gappy.lon + 300).smooth_tucker.fit()
    west = field.interp(lon=[-70.3])
    np.testing.assert_allclose(west, field.interp(lon=[289.7]))
    assert west.lon.values.tolist() == [-70.3]
    assert west.notnull().all()


@pytest.mark.parametrize(
    "attrs", [{"standard_name": "grid_longitude", "units": "degrees"}, {"units": "km"}]
)
def test_projected_axes_never_wrap_and_keep_their_grid_mapping(attrs):
    projected = made.cloudy(made.globe()).assign_attrs(grid_mapping="crs", res=(10, 10))
    crs = xr.Variable((), 0, {"grid_mapping_name": "mercator", "GeoTransform": "0 10 0 0 0 10"})
    projected = projected.assign_coords(crs=crs, lon=("lon", projected.lon.values, attrs))
    field = projected.smooth_tucker.fit()
    assert field.fill(projected).crs.attrs == crs.attrs
    moved = field.interp(lon=[-30, 5, 365])
    assert moved.notnull().all(["time", "lat"]).values.tolist() == [False, True, False]
    assert (moved.grid_mapping, moved.crs.attrs) == ("crs", {"grid_mapping_name": "mercator"})
    assert "res" not in moved.attrs
    assert projected.crs.attrs == crs.attrs


def test_attributes_outrank_names():
    coords = {
        "a": ("a", [0, 1], {"units": "degrees_north"}),
        "lat": ("lat", [0, 1], {"standard_name": "longitude"}),
        "x": ("x", [0, 1], {"units": "days since 2000-01-01"}),
        "b": ("b", [0, 1], {"positive": "down"}),
    }
    found = kinds(xr.DataArray(np.zeros((2,) * 4), coords))
    assert found == {"a": "latitude", "lat": "longitude", "x": "time", "b": "vertical"}


def test_float32_jitter_is_an_even_grid_that_matches_float64_masks(gappy):
    exact = gappy.assign_coords(lat=60 + 0.01 * np.arange(24), lon=200 + 0.01 * np.arange(28))
    rounded = exact.assign_coords(lat=exact.lat.astype("f4"), lon=exact.lon.astype("f4"))
    sea = ~made.land(exact)
    filled = rounded.smooth_tucker.fill(
        mask=sea.sortby("lat", ascending=False), weights=1 + 0 * exact.lon
    )
    np.testing.assert_allclose(filled, exact.smooth_tucker.fill(mask=sea), atol=1e-3)
    with pytest.raises(ValueError, match="mask has no cell at lon=200"):
        rounded.smooth_tucker.fill(mask=sea.assign_coords(lon=sea.lon + 0.005))


TIMES = {
    "seconds": (pd.date_range("2020", periods=20).values.astype("M8[s]"), "2020-01-03T12:00"),
    "durations": (pd.to_timedelta(np.arange(20), "D"), "60h"),
    "360_day": (
        xr.date_range("2020", periods=20, calendar="360_day", use_cftime=True),
        "2020-01-03T12:00",
    ),
    "numbers": (1000 + 24 * np.arange(20), 1060),
}


@pytest.mark.parametrize(("times", "query"), TIMES.values(), ids=TIMES)
def test_every_kind_of_time_gives_the_same_answer(gappy, times, query):
    expected = gappy.smooth_tucker.fit().interp(time=np.datetime64("2020-01-03T12:00:00.000000000"))
    result = gappy.assign_coords(time=times).smooth_tucker.fit().interp(time=query)
    np.testing.assert_allclose(result, expected, atol=1e-3)


def test_a_query_in_another_calendar_names_convert_calendar(gappy):
    field = gappy.assign_coords(time=TIMES["360_day"][0]).smooth_tucker.fit()
    for other in (gappy.time, gappy.convert_calendar("noleap").time):
        with pytest.raises(ValueError, match="convert_calendar"):
            field.interp(time=other)


@pytest.mark.parametrize("seconds", [0, 5])
def test_repeated_times_all_count_and_nothing_overshoots(truth, seconds):
    later = truth[[10]].assign_coords(time=truth.time[[10]] + np.timedelta64(seconds, "s"))
    west = truth.lon < -13
    doubled = xr.concat(
        [truth.where(west | (truth.time != truth.time[10])), (later + 0.2).where(truth.lon > -15)],
        "time",
    )
    field = doubled.smooth_tucker.fit()
    filled = field.fill(doubled)
    assert filled.sizes["time"] == 21
    east = {"lon": slice(-10, None)}
    assert abs((filled[10] - truth[10]).sel(east).mean() - 0.2) < 0.1
    hourly = field.interp(time=pd.date_range("2020-01-09", "2020-01-13", freq="h"))
    assert abs(hourly - made.sampled(made.waves, hourly)).max() < 0.3


@pytest.mark.parametrize(("dim", "blank"), [("lat", np.nan), ("time", np.datetime64("NaT", "s"))])
def test_a_missing_coordinate_is_an_error_in_a_source_and_nan_in_a_query(gappy, dim, blank):
    labels = gappy[dim].values.copy()
    labels[3] = blank
    with pytest.raises(ValueError, match=f"'{dim}' is (nan|NaT) at position 3"):
        gappy.assign_coords({dim: labels}).smooth_tucker.fill()
    result = gappy.smooth_tucker.fit().interp({dim: labels})
    assert (result.isnull() == result[dim].isnull()).all()


def test_a_dimension_of_length_one_or_without_labels_changes_nothing(gappy):
    filled = gappy.smooth_tucker.fill()
    made.assert_same(
        gappy.expand_dims(depth=[5.0], axis=1).smooth_tucker.fill()[:, 0].drop_vars("depth"), filled
    )
    np.testing.assert_allclose(
        gappy.drop_vars(list(gappy.dims)).smooth_tucker.fill(), filled, atol=1e-3
    )


def test_strings_are_labels_with_no_order(truth):
    bands = xr.concat(
        [truth, 500 - 30 * truth, truth**2 / 1e4], pd.Index(["red", "nir", "blue"], name="band")
    )
    gappy = xr.concat([made.cloudy(band, seed=seed) for seed, band in enumerate(bands)], "band")
    field = gappy.smooth_tucker.fit()
    filled = field.fill(gappy)
    assert all(made.rmse(f, t) < 0.03 * t.std() for f, t in zip(filled, bands, strict=True))
    made.assert_same(gappy[[2, 0, 1]].smooth_tucker.fill(), filled[[2, 0, 1]])
    xr.testing.assert_equal(field.interp(band="nir"), field.to_dataarray().sel(band="nir"))


@pytest.mark.parametrize("shape", [(200,), (40, 50), (10, 6, 14, 16), (3, 8, 5, 12, 14)])
def test_any_number_of_dimensions(shape):
    places = np.ix_(*(np.linspace(0, 2, n) for n in shape))
    truth = xr.DataArray(np.sin(sum(places)) + places[0])
    gappy = truth.where(np.random.default_rng(0).random(shape) > 0.4)
    assert made.rmse(gappy.smooth_tucker.fill(), truth) < 0.03


def test_curvilinear_grids_fill_in_index_space_and_refuse_queries_by_latitude(truth, gappy):
    def bend(array):
        array = array.rename(lat="row", lon="column").drop_vars(["row", "column"])
        return array.assign_coords(
            lat=array.row + 0.1 * array.column, lon=array.column - 0.1 * array.row
        )

    field = bend(gappy).smooth_tucker.fit()
    assert made.rmse(field.fill(bend(gappy)), bend(truth)) < 0.03
    with pytest.raises(ValueError, match="index space"):
        field.interp(lat=5, lon=5)
    with pytest.raises(ValueError, match="curvilinear"):
        field.regrid(truth)


def test_queries_reach_the_cells_edges_and_no_farther(gappy):
    inside = gappy.smooth_tucker.fit().interp(lat=[29.7, 29.75, 41.75, 41.8]).notnull()
    assert inside.all(["time", "lon"]).values.tolist() == [False, True, True, False]
    assert made.cloudy(made.globe()).smooth_tucker.fit().interp(lat=[-90, 90]).notnull().all()


def test_periodic_wraps_any_axis():
    truth = xr.DataArray(np.cos(np.arange(48) * np.pi / 24 + 1), {"hour": np.arange(48) / 2})
    gappy = truth.where(truth.hour < 21)
    field = gappy.smooth_tucker.fit(periodic="hour")
    assert made.rmse(field.fill(gappy), truth) < 0.2 * made.rmse(gappy.smooth_tucker.fill(), truth)
    np.testing.assert_allclose(field.interp(hour=27.2), field.interp(hour=3.2))
    xr.testing.assert_equal(gappy.smooth_tucker.fill(periodic={"hour": 24}), field.fill(gappy))


@pytest.mark.parametrize(
    "attrs",
    [{"units": "hPa"}, {"units": "decibars"}, {"standard_name": "ocean_s_coordinate_g2"}],
)
def test_a_vertical_axis_is_known_under_any_name(truth, attrs):
    levels = truth.rename(time="k").assign_coords(k=("k", 10.0 * np.arange(20), attrs))
    with pytest.raises(ValueError, match="single map"):  # its levels are no further chances
        levels.where((levels.k < 90) | (levels.lon > -12)).smooth_tucker.fill()


@pytest.mark.parametrize(
    "crs", [{"grid_mapping_name": "latitude_longitude"}, {"spatial_ref": 'GEOGCS["WGS 84"]'}]
)
def test_y_and_x_under_a_geographic_mapping_are_latitude_and_longitude(crs):
    globe = made.globe()
    raster = globe.drop_attrs().rename(lat="y", lon="x").assign_coords(spatial_ref=((), 0, crs))
    target = {"lat": [-20.0, 33.0], "lon": [-3.0, 181.0]}
    np.testing.assert_allclose(
        raster.smooth_tucker.regrid(target), globe.smooth_tucker.regrid(target)
    )


def test_times_in_a_zone_are_queried_and_saved_in_it(gappy, tmp_path):
    time = pd.date_range("2020-01-01", periods=20, tz="Asia/Tokyo")
    gappy.assign_coords(time=time).smooth_tucker.fit().to_netcdf(tmp_path / "field.nc")
    field, expected = open_field(tmp_path / "field.nc"), gappy.smooth_tucker.fit().to_dataarray()
    assert field.to_dataarray().get_index("time").equals(time)
    for query in ("2020-01-06", "2020-01-05T15:00Z", time[5], time[5:6].tz_convert("UTC")):
        np.testing.assert_allclose(field.interp(time=query).squeeze(), expected[5])


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
@pytest.mark.parametrize(("freq", "count"), [("MS", 12), ("8D", 45), ("D", 360)])
def test_a_dated_climatology_repeats_with_its_calendar(calendar, freq, count):
    count += {"8D": 1, "D": 5}.get(freq, 0) * (calendar != "360_day")
    time = xr.date_range("2001-01-01", periods=count, freq=freq, calendar=calendar)
    cycle = xr.DataArray(np.sin(2 * np.pi * np.arange(count) / count), {"time": time})
    field = cycle.smooth_tucker.fit(periodic="time")
    assert abs(field.interp(time="2081-07-01") - field.interp(time="2001-07-01")) < 0.02
