"""Known answers, on the inputs that are hardest for the solver."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from tests import made


def between(like, first, last):
    days = made.days_of(like.time)
    return (days >= first) & (days < last)


def test_uneven_coordinates_recover_a_known_field_better_than_positions_do():
    rng = np.random.default_rng(0)
    lat, lon = (start + np.cumsum(rng.uniform(0.1, 1, 26)) for start in (30, -20))
    days = np.sort(rng.choice(45, 20, replace=False))
    truth = made.sampled(made.waves, made.grid(45, lat, lon).isel(time=days))
    gappy = made.cloudy(truth)
    error = made.rmse(gappy.smooth_tucker.fill(), truth, gappy.isnull())
    blind = gappy.drop_vars(["time", "lat", "lon"]).smooth_tucker.fill().assign_coords(truth.coords)
    assert error < 0.02 * truth.std()
    assert error < 0.5 * made.rmse(blind, truth, gappy.isnull())


def test_a_sixty_step_outage_beats_linear_interpolation():
    truth = made.turbulent((200, 20, 22), (25, 3, 3))
    outage = between(truth, 70, 130)
    gappy = made.cloudy(truth).where(~outage)
    linear = gappy.interpolate_na("time")
    assert made.rmse(gappy.smooth_tucker.fill(), truth, outage) < made.rmse(linear, truth, outage)


def test_empty_steps_at_either_end_beat_holding_the_nearest_scene():
    truth = made.turbulent((100, 20, 22), (10, 3, 3))
    ends = ~between(truth, 10, 85)
    held = truth.where(~ends, drop=True).reindex_like(truth, method="nearest")
    filled = made.cloudy(truth).where(~ends).smooth_tucker.fill()
    assert made.rmse(filled, truth, ends) < made.rmse(held, truth, ends)


def test_the_yearly_cycle_carries_across_a_missing_season():
    weather = 0.4 * made.turbulent((730, 12, 14), (6, 3, 3))
    truth = weather + (3 + weather.lat) * np.sin(2 * np.pi * made.days_of(weather.time) / 365.25)
    summer = between(truth, 410, 510)
    filled = made.cloudy(truth).where(~summer).smooth_tucker.fill()
    assert made.rmse(filled, truth, summer) < 1.3 * weather.std()


@pytest.mark.parametrize(("size", "most"), [(0, 0.1), (2.5, 0.3)])
def test_96_percent_missing(size, most):
    truth = made.turbulent((60, 40, 44), (4, 6, 6))
    filled = made.cloudy(truth, share=0.96, size=size).smooth_tucker.fill(mask=True)
    assert made.rmse(filled, truth) < most


def test_noise_on_data_with_no_gaps_is_measured_and_removed(truth):
    noisy = truth + 0.3 * made.white(truth)
    field = noisy.smooth_tucker.fit()
    filters = (ndimage.gaussian_filter(noisy, width, mode="nearest") for width in (1, 1.5, 2))
    assert made.rmse(field.to_dataarray(), truth) < min(made.rmse(f, truth) for f in filters)
    assert field.diagnostics.noise.item() == pytest.approx(0.3, rel=0.1)


def test_pure_noise_is_not_taken_for_signal():
    field = made.cloudy(made.white(made.turbulent())).smooth_tucker.fit()
    assert field.to_dataarray().std() < 0.15
    assert field.standard_error.to_dataarray().mean() == pytest.approx(1, rel=0.1)


def test_a_known_noise_is_used(truth):
    noisy = truth + 0.3 * made.white(truth)
    close, far = (noisy.smooth_tucker.fit(noise=noise) for noise in (1e-3, 0.3))
    assert far.diagnostics.noise.item() == pytest.approx(0.3, rel=1e-3)
    assert made.rmse(close.to_dataarray(), noisy) < 0.1 * made.rmse(far.to_dataarray(), noisy)


def test_a_large_hole_that_is_never_observed_has_no_edge():
    truth = made.sampled(
        made.planet, made.grid(6, np.linspace(-40, 40, 90), np.linspace(0, 80, 90))
    )
    hole = (abs(truth.lat) < 22) & (abs(truth.lon - 40) < 22)
    filled = truth.where(~hole).smooth_tucker.fill(mask=True)
    assert made.rmse(filled, truth, hole) < 0.2 * truth.std()
    assert abs(filled.diff("lon")).max() < 1.2 * abs(truth.diff("lon")).max()


def test_bounds_keep_the_total_of_rain():
    rain = (made.turbulent((24, 40, 44), (0.7, 2, 2), noise=0) - 0.5).clip(0)
    totals = []
    for seed in range(36):  # one mask's total varies by a fifth
        hidden = made.clouds(rain, size=1.5, seed=seed)
        filled = rain.where(~hidden).smooth_tucker.fill()
        totals.append(filled.where(hidden).sum() / rain.where(hidden).sum())
    assert np.mean(totals) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("size", [0, 1.5])
def test_robust_finds_cold_spikes_and_patches(size):
    truth = made.turbulent(noise=0.1)
    clean = made.cloudy(truth)
    spikes = made.clouds(truth, share=0.01, size=size, seed=5) & clean.notnull()
    result = (clean - 4 * spikes).smooth_tucker.reconstruct(robust=True)
    flagged = result.flag == result.flag.flag_meanings.split().index("outlier")
    assert (flagged & spikes).sum() > 0.9 * spikes.sum()
    assert (flagged & ~spikes).sum() < 0.1 * spikes.sum()
    errors = (
        made.rmse(f, truth, clean.isnull()) for f in (result.filled, clean.smooth_tucker.fill())
    )
    assert next(errors) < 1.2 * next(errors)


@given(
    st.lists(st.integers(1, 14), min_size=1, max_size=3),
    st.sampled_from([0.1, 0.5, 0.95]),
    st.sampled_from([0, 2, 30]),
    st.integers(0, 99),
)
def test_no_fill_runs_far_beyond_the_observations(shape, share, smoothness, seed):
    rng = np.random.default_rng(seed)
    values = ndimage.gaussian_filter(rng.standard_normal(shape), smoothness)
    values[rng.random(shape) < share] = np.nan
    values.flat[0] = -abs(np.nan_to_num(values.flat[0]))
    gappy = xr.DataArray(values, dims=("time", "y", "x")[: len(shape)])
    filled, reach = gappy.smooth_tucker.fill(mask=True), gappy.max() - gappy.min()
    assert ((filled >= gappy.min() - reach) & (filled <= gappy.max() + reach)).all()


def test_the_ranks_in_the_diagnostics_are_those_of_the_field():
    t, y, x = np.ogrid[:30, :24, :200]
    values = np.sin(t / 3) * np.cos(y / 4) * np.sin(x / 9) + np.cos(t / 2) * np.cos(y / 4 + x / 20)
    truth = xr.DataArray(values - values.mean(), dims=("time", "y", "x"))
    field = made.cloudy(truth + 0.05 * made.white(truth)).smooth_tucker.fit()
    assert field.diagnostics["rank"].values.tolist() == [[2, 2, 3]]
    assert field.diagnostics.n_basis.values.tolist() == [[30, 24, 200]]
