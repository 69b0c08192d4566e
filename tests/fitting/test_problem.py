import numpy as np
import pytest
import xarray as xr

from tests import made
from xsmooth import open_field


def test_land_stays_empty_everywhere(truth, gappy, tmp_path):
    land = made.land(truth)
    field = gappy.where(~land).smooth_tucker.fit()
    field.to_netcdf(tmp_path / "field.nc")
    for result in (
        field.fill(gappy.where(~land)),
        open_field(tmp_path / "field.nc").to_dataarray(),
    ):
        assert (result.isnull() == land).all()
        assert made.rmse(result, truth, ~land) < 0.03


def test_the_sea_floor_differs_by_depth(gappy):
    levels = xr.concat([gappy, (gappy - 2).where(gappy.lon < -10)], "depth").assign_coords(
        depth=[0, 50]
    )
    assert (
        levels.smooth_tucker.fill().isnull() == ((levels.depth > 0) & (levels.lon >= -10))
    ).all()


def test_mask_true_fills_pixels_that_were_never_seen(truth, gappy):
    hole = (abs(truth.lat - 35) < 1) & (abs(truth.lon + 13) < 1)
    assert made.rmse(gappy.where(~hole).smooth_tucker.fill(mask=True), truth, hole) < 0.05


@pytest.mark.parametrize(
    "form",
    [
        lambda m: m,
        lambda m: m.astype(int),
        lambda m: m.values,
        lambda m: (1.0 * m).where(m).chunk(),
    ],
)
def test_a_mask_may_vary_in_time_and_leaves_the_rest_unchanged(truth, gappy, form):
    mask = (~made.land(truth) | (truth.time.dt.day > 10)).transpose(*truth.dims)
    spoiled = gappy.where(mask, gappy + 100)
    filled = spoiled.smooth_tucker.fill(mask=form(mask))
    assert made.rmse(filled, truth, mask) < 0.03
    xr.testing.assert_equal(filled.where(~mask), spoiled.where(~mask))


def test_a_mask_that_excludes_most_observations_may_be_inverted(gappy):
    with pytest.raises(ValueError, match="inverted"):
        gappy.smooth_tucker.fill(mask=made.land(gappy))


@pytest.mark.parametrize("scene", [0, [0]])
def test_a_single_map_needs_to_be_told_what_is_land(truth, gappy, scene):
    with pytest.raises(ValueError, match=r"mask=.*max_gap="):
        gappy[scene].smooth_tucker.fill()
    assert made.rmse(gappy[scene].smooth_tucker.fill(mask=True), truth[scene]) < 0.1
    near = gappy[scene].smooth_tucker.fill(max_gap={"lat": 0.5, "lon": 0.5})
    assert gappy[scene].count() < near.count() < near.size


def test_frames_of_a_video_stand_in_for_time(truth, gappy):
    frames = gappy.rename(time="frame").assign_coords(frame=np.arange(20))
    np.testing.assert_allclose(frames.smooth_tucker.fill(), truth, atol=0.3)


@pytest.mark.parametrize("chunks", [None, {"time": 3, "lat": 7}])
def test_max_gap_is_a_box_around_each_cell(truth, chunks):
    gappy = made.cloudy(truth, share=0.8)
    seen = gappy.notnull().astype(float)
    expected = seen.rolling(time=3, lon=5, center=True, min_periods=1).max() * seen.max("time") > 0
    gappy = gappy.chunk(chunks) if chunks else gappy
    filled = gappy.smooth_tucker.fill(max_gap={"time": "1D", "lon": 1.0})
    assert (filled.notnull() == expected).all()


def test_weights_discount_noisy_observations(truth):
    error = xr.where(truth.time.dt.day % 2 == 0, 0.5, 0.02)
    noisy = made.cloudy(
        truth + error * (0 * truth + np.random.default_rng(0).standard_normal(truth.shape))
    )
    weighted = noisy.smooth_tucker.fit(weights=1 / error**2).to_dataarray()
    assert made.rmse(weighted, truth) < 0.7 * made.rmse(
        noisy.smooth_tucker.fit().to_dataarray(), truth
    )
    made.assert_same(noisy.smooth_tucker.fit(weights=1e6 / error**2).to_dataarray(), weighted)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_gaps": 1}, TypeError, "'max_gaps'. Did you mean 'max_gap'"),
        ({"dims": ["time", "depth"]}, ValueError, "'depth', which is not among"),
        ({"dims": []}, ValueError, "dims is empty"),
        ({"mask": np.ones((3, 3))}, ValueError, "mask has 3 cells along 'lat'"),
        ({"mask": xr.DataArray([1, 0], dims="z")}, ValueError, "mask has the dimensions"),
        ({"mask": np.full((24, 28), 2)}, ValueError, "other values"),
        ({"mask": "sea"}, ValueError, "'sea' is not a variable"),
        ({"weights": -1}, ValueError, "negative or infinite"),
        ({"transform": "sqrt"}, ValueError, "'sqrt'"),
        ({"bounds": (2, 1)}, ValueError, "lower < upper"),
        ({"bounds": 0}, ValueError, "lower < upper"),
        ({"max_gap": "5D"}, ValueError, "by dimension"),
        ({"max_gap": {"time": 5}}, ValueError, "duration such as '5D'"),
        ({"max_gap": {"time": "soon"}}, ValueError, "'soon'"),
        ({"smooth": {"lat": "5D"}}, ValueError, "coordinate's units"),
        ({"smooth": {"lat": -1}}, ValueError, "not negative"),
        ({"periodic": True}, ValueError, "along what"),
        ({"periodic": "x"}, ValueError, "'x'"),
        ({"spectrum": "white"}, ValueError, "'white'"),
        ({"n_basis": {"lat": 99}}, ValueError, "24 nodes"),
        ({"basis": "wavelet"}, ValueError, "'wavelet'"),
        ({"basis": "polynomial", "n_basis": 28}, ValueError, "cannot tell"),
        ({"tile": 0}, ValueError, "positive integer"),
        ({"tol": float("nan")}, ValueError, "positive number"),
        ({"seed": None}, ValueError, "integer"),
    ],
)
def test_bad_options_fail_at_the_call_and_say_why(gappy, options, error, message):
    with pytest.raises(error, match=message):
        gappy.chunk(time=5).smooth_tucker.fill(**options)


@pytest.mark.parametrize("empty", [xr.DataArray(1.0), xr.DataArray(np.zeros((0, 3)))])
def test_an_array_with_no_cells_is_refused(empty):
    with pytest.raises(ValueError, match="no cells"):
        empty.smooth_tucker.fill()


def test_a_profile_with_one_latitude_and_longitude_is_no_map():
    profile = xr.DataArray(np.sin(np.arange(50) / 8), {"depth": np.arange(50)})
    gappy = profile.where(profile.depth != 20).expand_dims(lat=[40.0], lon=[5.0])
    assert abs(gappy.smooth_tucker.fill() - profile).max() < 0.02


def test_independent_fits_with_no_data_stay_empty_and_harm_no_neighbour(truth):
    land = made.land(truth)
    small = {"time": slice(6), "lat": slice(14, 20), "lon": slice(18, 22)}
    sea = truth.where(~land).isel(small)
    field = sea.smooth_tucker.fit(dims="time")
    assert (field.interp(lat=sea.lat, lon=sea.lon).isnull() == sea.isnull()).all()
    assert made.rmse(field.interp(lat=sea.lat + 0.1).assign_coords(lat=sea.lat), sea) < 0.2

    result = truth.where(truth.time != truth.time[3]).smooth_tucker.reconstruct(dims=["lat", "lon"])
    assert result.filled[3].isnull().all()
    assert (result.flag[3] == result.flag.flag_meanings.split().index("never_observed")).all()
