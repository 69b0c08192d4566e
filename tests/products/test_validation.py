import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

from tests import made


@pytest.fixture(scope="module")
def rough():
    return made.turbulent(noise=0.1)


@pytest.mark.parametrize("options", [{}, {"tile": 22}, {"spectrum": "flat"}])
def test_standard_errors_cover_the_truth_and_rank_the_errors(rough, options):
    gappy = made.cloudy(rough, size=4)
    result, hidden = gappy.smooth_tucker.reconstruct(**options), gappy.isnull().values
    miss, error = abs(result.filled - rough).values[hidden], result.standard_error.values[hidden]
    assert 0.9 < np.mean(miss < 1.96 * error) < 0.995
    fifths = [np.mean(part**2) for part in np.array_split(miss[error.argsort()], 5)]
    assert 1.5 * fifths[0] < fifths[-1]
    assert 0.08 < result.standard_error.where(~hidden).median() < 0.16


def test_missing_scenes_have_a_larger_error(rough):
    error = (
        made.cloudy(rough)
        .drop_isel(time=[14, 15])
        .reindex_like(rough)
        .smooth_tucker.fit()
        .standard_error
    )
    by_scene = error.to_dataarray().mean(["lat", "lon"])
    assert by_scene[14] > 1.2 * by_scene.median()


@pytest.mark.parametrize("chunks", [None, {"time": 4}])
def test_flags_say_where_each_value_came_from(truth, chunks):
    gappy = truth + 0.02 * np.random.default_rng(0).standard_normal(truth.shape)
    gappy[5:12, 3, 3], gappy[:, 20, 20], gappy[8, 10, 10] = np.nan, np.nan, 0
    gappy = gappy.chunk(chunks) if chunks else gappy
    result = gappy.smooth_tucker.reconstruct(max_gap={"time": "2D"}, robust=True)
    assert result.flag.chunks == result.distance.chunks == gappy.chunks
    meanings = np.array(result.flag.flag_meanings.split())[result.flag.values]
    assert meanings[4:9, 3, 3].tolist() == [
        "observed",
        "filled",
        "filled",
        "beyond_max_gap",
        "beyond_max_gap",
    ]
    assert (meanings[0, 20, 20], meanings[8, 10, 10]) == ("never_observed", "outlier")
    assert (result.filled.isnull() == (result.flag >= 4)).all()
    masked = gappy.smooth_tucker.reconstruct(mask=~made.land(truth)).flag
    assert ((masked == 3) == made.land(truth)).all()


def test_distance_is_scipys_and_the_result_can_be_saved(truth, tmp_path):
    gappy = made.cloudy(truth, share=0.8, size=4)
    result = gappy.chunk(time=3, lat=9).smooth_tucker.reconstruct(tile=12)
    result.to_netcdf(tmp_path / "result.nc")
    saved = xr.load_dataset(tmp_path / "result.nc")
    np.testing.assert_allclose(
        saved.distance, ndimage.distance_transform_edt(gappy.isnull()), rtol=1e-6
    )
    assert saved.standard_error.units == "degC"
    assert set(saved.filled.ancillary_variables.split()) < set(saved)


def test_cross_validation_predicts_the_true_error(rough):
    gappy = made.cloudy(rough)
    scores = gappy.smooth_tucker.cross_validate()
    true = made.rmse(gappy.smooth_tucker.fill(), rough, gappy.isnull())
    assert scores.rmse.sel(estimator="xsmooth").item() == pytest.approx(true, rel=0.2)
    assert scores.rmse.values.tolist() == sorted(scores.rmse.values)
    assert scores["count"] == scores.count_by_distance.sum() > 1000


@pytest.mark.parametrize("chunks", [None, {"time": 4}])
def test_scores_on_named_cells_equal_those_worked_out_by_hand(gappy, chunks):
    hide = made.clouds(gappy, 0.1, seed=7)
    training, scored = gappy.where(~hide), hide & gappy.notnull()
    result = training.smooth_tucker.reconstruct()
    days = training.assign_coords(time=np.arange(20))
    linear = days.interpolate_na("time").values
    first, last = (
        np.take_along_axis(a, np.isfinite(a).argmax(0)[None], 0) for a in (linear, linear[::-1])
    )
    linear = np.where(
        np.isfinite(linear), linear, np.where(np.isfinite(linear).cumsum(0) == 0, first, last)
    )
    estimates = result.filled, training.copy(data=linear), training.mean("time")
    scores = (gappy.chunk(chunks) if chunks else gappy).smooth_tucker.cross_validate(hide)
    assert (scores.rmse.chunks is None) == (chunks is None)
    np.testing.assert_allclose(
        scores.rmse, [made.rmse(e, gappy, scored) for e in estimates], rtol=1e-3
    )
    np.testing.assert_allclose(
        scores.bias, [(e - gappy).where(scored).mean() for e in estimates], rtol=1e-2
    )
    assert (
        scores.coverage
        == (abs(result.filled - gappy) <= 1.96 * result.standard_error).where(scored).mean()
    )


def test_hidden_values_do_not_reach_the_fit(gappy):
    hide = made.clouds(gappy, 0.1, seed=7)
    # A leak through the survey would move the bounds, since these values are negative and huge.
    before, after = (
        data.smooth_tucker.cross_validate(hide, tile=14) for data in (gappy, gappy - 1e4 * hide)
    )
    np.testing.assert_allclose(after.bias - 1e4, before.bias, atol=1e-8)


def test_scenes_are_hidden_whole_and_climatology_knows_the_seasons():
    time = xr.date_range("2000", periods=72, freq="MS")
    seasons = made.ocean(days=1)[0].drop_vars("time") * xr.DataArray(
        np.sin(time.month), {"time": time}
    )
    scores = seasons.smooth_tucker.cross_validate("scenes")
    assert scores["count"] == 7 * 24 * 28
    assert scores.rmse[2] < 1e-9 < 1 < scores.rmse[1]


def test_cross_validation_says_when_there_is_nothing_to_hide(truth):
    with pytest.raises(ValueError, match="hide='scenes'"):
        truth.smooth_tucker.cross_validate()
    with pytest.raises(ValueError, match="'fog'"):
        truth.smooth_tucker.cross_validate("fog")


def test_flags_are_gaps_to_borrow_and_rejected_observations_are_not_scored(gappy):
    plain = gappy.smooth_tucker.cross_validate()
    flagged = gappy.fillna(-999).assign_attrs(valid_min=0).smooth_tucker.cross_validate()
    assert flagged["count"] == plain["count"] > 0

    good = gappy.lat < 39
    assert gappy.where(good, gappy + 50).smooth_tucker.cross_validate(weights=good).rmse[0] < 0.1
