import numpy as np
import pandas as pd
import pytest
import xarray as xr
import xarray_regrid  # noqa: F401

from tests import made


@pytest.fixture(scope="module", params=["memory", "dask"])
def field(request):
    gappy = made.cloudy(made.ocean())
    if request.param == "memory":
        return gappy.smooth_tucker.fit()
    return gappy.chunk(time=3).smooth_tucker.fit(tile=12).persist()


@pytest.fixture(scope="module")
def world():
    return made.globe(step=4).smooth_tucker.fit()


def points(values, dim="buoy"):
    return xr.DataArray(values, dims=dim)


def swath():
    rows, columns = (
        xr.DataArray(np.arange(4), dims="row"),
        xr.DataArray(np.arange(5), dims="column"),
    )
    return {"lat": 33 + rows + 0.3 * columns, "lon": -15 + columns - 0.4 * rows}


QUERIES = {
    "scalars": {"lat": 33.3, "lon": -10.1, "time": "2020-01-05T06:00"},
    "one scalar": {"lon": -10.1},
    "grid": {"lat": [39.1, 31.2, 35.0], "lon": np.linspace(-19, -8, 40)},
    "dates": {"time": ["2020-01-02 12:00", "2020-01-11 18:00"], "lat": 35.2},
    "buoys": {
        "lat": points([40.3, 31.1, 35.5]).assign_coords(buoy=list("abc")),
        "lon": points([-7.2, -19.0, -12.3]),
    },
    "track": {
        "time": points(pd.date_range("2020-01-02", periods=50, freq="7h")),
        "lat": points(np.linspace(31, 41, 50)),
        "lon": points(np.linspace(-8, -19, 50)),
    },
    "swath": swath(),
    "renamed": {"lat": points([33.3, 34.4], "y")},
}


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_interp_follows_xarrays_rules_and_the_true_function(field, truth, query):
    result, linear = field.interp(query).compute(), truth.interp(query)
    assert result.dims == linear.dims
    xr.testing.assert_equal(result.coords.to_dataset(), linear.coords.to_dataset())
    assert made.rmse(result, made.waves(result.time, result.lat, result.lon)) < 0.03
    assert result.units == "degC"


def test_a_track_along_the_fields_own_time_is_read_step_by_step(field, truth):
    lat = xr.DataArray(np.linspace(31, 41, 20), {"time": truth.time})
    result = field.interp(lat=lat, lon=-12.2)
    assert result.dims == ("time",)
    assert made.rmse(result, made.waves(truth.time, lat, -12.2)) < 0.03


def test_at_the_nodes_interp_is_to_dataarray(field, truth):
    xr.testing.assert_equal(field.interp_like(truth), field.to_dataarray())


def test_results_do_not_share_the_fields_memory(field):
    before = field.to_dataarray().compute()
    field.to_dataarray().values[:] = 0
    field.to_dataarray().attrs["units"] = "m"
    xr.testing.assert_identical(field.to_dataarray().compute(), before)


def test_an_empty_query_gives_an_empty_result(field):
    assert field.interp(lat=points([]), lon=points([])).compute().sizes == {"time": 20, "buoy": 0}
    assert field.interp(lat=[]).compute().shape == (20, 0, 28)


def test_a_field_fills_data_on_another_grid(field):
    truth = made.ocean(lat=np.linspace(31, 40, 31))
    gappy = made.cloudy(truth).transpose("lon", "time", "lat")
    filled = field.fill(gappy)
    xr.testing.assert_equal(filled.where(gappy.notnull()), gappy)
    assert made.rmse(filled, truth) < 0.03


def test_a_query_solves_only_the_tiles_that_it_needs():
    field = made.cloudy(made.turbulent((10, 90, 90))).chunk(time=2).smooth_tucker.fit(tile=30)
    with made.watching() as computes:
        corner = field.interp(lat=points([0.6, 1.1]), lon=points([0.6, 0.9]))
        assert not computes
        corner.compute()
    assert len(made.solves(computes[0])) == 1


def test_land_stays_empty_and_the_coast_is_kept(truth, gappy):
    land = made.land(truth)
    fine = made.ocean(lat=np.arange(29.8, 41.7, 0.1) + 0.01, lon=np.arange(-20.2, -6.3, 0.1) + 0.01)
    result = gappy.where(~land).smooth_tucker.regrid(fine)
    expected = land.reindex(lat=fine.lat, lon=fine.lon, method="nearest")
    assert (result.isnull() == expected).all()
    assert made.rmse(result, fine, ~expected) < 0.04


def test_regrid_matches_latitude_and_longitude_under_any_name(field):
    target = xr.Dataset(coords={"latitude": swath()["lat"], "longitude": swath()["lon"]})
    result = field.regrid(target)
    assert set(result.coords) == {"time", "latitude", "longitude"}
    np.testing.assert_array_equal(result, field.interp(swath()))


def test_uneven_times_do_not_overshoot():
    times = pd.Timestamp("2020") + pd.to_timedelta([0, 10, 20, 20.2, 30, 70, 75, 80, 120], "D")
    values = np.array([0.1, 0.2, 0.8, 0.3, 0.7, 0.1, 0.9, 0.85, 0.2]) - 0.3
    field = xr.DataArray(values, {"time": times}).smooth_tucker.fit(noise=1e-3)
    daily = field.interp(time=pd.date_range(times[0], times[-1]))
    assert -0.21 < daily.min() < -0.15
    assert 0.55 < daily.max() < 0.61


@pytest.mark.parametrize("chunks", [None, 5])
def test_means_keep_the_area_weighted_mean_of_the_sea(chunks):
    globe = made.globe(step=4)
    sea = ~made.land(globe)
    gappy = made.cloudy(globe).where(sea)
    field = (gappy.chunk(time=chunks) if chunks else gappy).smooth_tucker.fit()
    target = {"lat": np.arange(-81, 90, 18), "lon": np.arange(-175, 180, 30)}
    means = field.regrid(target, how="mean")
    area = np.cos(np.radians(globe.lat)) * sea
    wet = (1.0 * sea).smooth_tucker.fit(noise=1e-6).regrid(target, how="mean") * np.cos(
        np.radians(means.lat)
    )
    before, after = field.to_dataarray().weighted(area).mean(), means.weighted(wet).mean()
    assert abs(after - before) < 1e-4 * globe.std()
    assert (means.notnull() == (wet > 1e-3)).all()
    assert means.cell_methods == "lat: lon: mean"


def test_means_agree_with_xarray_regrid():
    target = xr.Dataset(coords={"lat": np.arange(-85.0, 90, 10), "lon": np.arange(5.0, 360, 10)})
    source = made.globe(step=3)
    theirs = source.regrid.conservative(target, latitude_coord="lat")
    assert abs(source.smooth_tucker.regrid(target, how="mean") - theirs).max() < 0.01 * theirs.std()


def test_means_use_the_targets_bounds(field):
    edges = pd.date_range("2020-01-01", periods=3, freq="8D")
    target = xr.Dataset({"time_bnds": (("time", "side"), np.c_[edges[:-1], edges[1:]])})
    target["time"] = "time", edges[1:], {"bounds": "time_bnds"}
    expected = field.to_dataarray()[:16].resample(time="8D", label="right").mean()
    made.assert_same(field.regrid(target, how="mean"), expected, share=1e-9)


def test_first_days_of_months_stand_for_those_months():
    time = pd.date_range("2020-01-01T12:00", "2020-04-30T12:00")
    field = xr.DataArray(np.sin(np.arange(len(time)) / 20), {"time": time}).smooth_tucker.fit()
    expected = field.to_dataarray().resample(time="MS").mean()
    made.assert_same(field.regrid(expected, how="mean"), expected, share=1e-9)


def test_means_across_the_dateline_use_wrapped_bounds(world):
    target = xr.Dataset(
        {"edges": (("lon", "side"), [[354, 6]])}, {"lon": ("lon", [0], {"bounds": "edges"})}
    )
    expected = world.to_dataarray().sel(lon=[356, 0, 4]).mean("lon")
    np.testing.assert_allclose(world.regrid(target, how="mean").squeeze("lon"), expected)


@pytest.mark.parametrize(
    ("dim", "step", "units"),
    [
        ("lon", 1e-4, "degC degree-1"),
        ("lat", 1e-4, "degC degree-1"),
        ("time", np.timedelta64(1, "s"), "degC day-1"),
    ],
)
def test_derivatives_match_the_true_ones_across_the_dateline(world, dim, step, units):
    result = world.differentiate(dim).interp(
        lon=np.linspace(-10, 370, 77), lat=np.linspace(-80, 80, 9)
    )
    here = {name: result[name] for name in result.dims}
    rise = made.planet(**here | {dim: here[dim] + step}) - made.planet(**here)
    exact = rise / (1 / 86400 if dim == "time" else step)
    assert made.rmse(result, exact) < 0.01 * exact.std()
    assert result.units == units


def test_derivatives_are_of_the_physical_values():
    growth = xr.DataArray(
        np.exp(np.arange(60) / 20), {"depth": ("depth", np.arange(60), {"units": "m"})}
    )
    slope = growth.smooth_tucker.fit(transform="log").differentiate("depth").to_dataarray()
    np.testing.assert_allclose(slope[3:-3], growth[3:-3] / 20, rtol=0.01)
    assert slope.units == "m-1"


def test_smooth_is_a_gaussian_of_the_given_width_in_the_axiss_units():
    days = np.arange(0, 400, 2)
    wave = xr.DataArray(
        np.sin(2 * np.pi * days / 50), {"time": pd.Timestamp("2020") + pd.to_timedelta(days, "D")}
    )
    field = wave.smooth_tucker.fit(smooth={"time": "20D"})
    kept = np.exp(-2 * (np.pi * 20 / 2.355 / 50) ** 2)
    np.testing.assert_allclose(field.to_dataarray()[25:-25], kept * wave[25:-25], atol=0.01)
    assert field.standard_error.to_dataarray().mean() > 0.2


@pytest.mark.parametrize("options", [{"spectrum": "flat", "rank_penalty": 1e-7}, {}])
def test_a_global_fit_evaluates_its_basis_expansion(options):
    def function(a, b):  # too fine for a cubic, and within the basis
        return np.cos(9 * np.pi * (a + 0.5) / 12) * np.cos(2 * np.pi * (b + 0.5) / 10) + 1

    nodes = xr.Dataset(coords={"a": np.arange(12), "b": np.arange(10)})
    field = function(nodes.a, nodes.b).smooth_tucker.fit(n_basis={"a": 10, "b": 4}, **options)
    a, b = points(np.linspace(0, 11, 37)), points(np.linspace(9, 0, 37))
    np.testing.assert_allclose(field.interp(a=a, b=b), function(a, b), atol=0.01)
    np.testing.assert_allclose(field.interp(a=a.values, b=4.4), function(a, 4.4), atol=0.01)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda f: f.interp(depth=3), ValueError, "'depth', which is not among"),
        (lambda f: f.interp(time=3), ValueError, "was given numbers"),
        (lambda f: f.interp(lat=np.ones((2, 2))), ValueError, "in a DataArray"),
        (
            lambda f: f.interp_like(xr.Dataset(coords={"q": [1]})),
            ValueError,
            "none of the coordinates",
        ),
        (lambda f: f.regrid({"lat": [33, 34]}, "sum"), ValueError, "'sum'"),
        (lambda f: f.regrid({"lat": [33, 34], "depth": [1]}), ValueError, "'depth'"),
        (lambda f: f.regrid([1, 2]), TypeError, "not list"),
        (lambda f: f.regrid({"lat": [33]}, "mean"), ValueError, "size of its cell"),
        (lambda f: f.regrid(swath(), "mean"), ValueError, "how='point'"),
        (lambda f: f.differentiate("depth"), ValueError, "'depth'"),
        (lambda f: f.differentiate("lat").standard_error, ValueError, "derived"),
        (lambda f: f.tucker(0), ValueError, "positive integer"),
        (lambda f: f.fill(made.ocean()[0]), ValueError, "dimensions"),
    ],
)
def test_bad_queries_say_why(field, call, error, message):
    with pytest.raises(error, match=message):
        call(field)


@pytest.mark.parametrize("how", ["point", "mean"])
def test_a_target_too_large_for_memory_is_refused(world, how):
    with pytest.raises(MemoryError, match=r"TiB.*lazy"):
        world.regrid({"lat": np.linspace(-89, 89, 10**5), "lon": np.linspace(0, 359, 10**5)}, how)


def test_a_field_fills_data_without_coordinates_only_if_it_has_the_same_shape(gappy):
    field, bare = gappy.smooth_tucker.fit(), gappy.drop_vars("lat")
    np.testing.assert_array_equal(field.fill(bare), field.fill(gappy))
    with pytest.raises(ValueError, match="no coordinate 'lat'"):
        field.fill(bare[:, :5])


def test_an_empty_query_of_a_global_fit_is_empty(gappy):
    assert gappy.smooth_tucker.fit(n_basis=4).interp(lat=[]).shape == (20, 0, 28)
