"""Each part of the model on an input that needs it.

`python benchmarks/ablation.py tests` checks that a test here fails when any one is switched off.
"""

import warnings

import numpy as np
import pytest
import xarray as xr
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

from tests import made
from xsmooth import SmoothTuckerWarning

SMALL = 30, 24, 26


def error(truth, hidden=None, noise=0, **options):
    hidden = made.clouds(truth) if hidden is None else hidden
    return made.rmse((truth + noise).where(~hidden).smooth_tucker.fill(**options), truth, hidden)


def day(like):
    return made.days_of(like.time)


def regimes(scale, seed=0):
    """Four weather patterns that come back in random order."""
    patterns = made.turbulent((4, *SMALL[1:]), (0, scale, scale), 0, seed)
    days = made.grid(SMALL[0]).time
    return patterns[np.random.default_rng(seed).integers(4, size=len(days))].assign_coords(
        time=days
    )


def basin(days, cells):
    """A smooth field, and a hole in its middle that is never observed."""
    points = made.grid(days, np.linspace(-40, 40, cells), np.linspace(0, 80, cells))
    truth = made.sampled(made.planet, points)
    return truth, (abs(truth.lat) < 22) & (abs(truth.lon - 40) < 22)


def drifting(speed):
    """A pattern that changes slowly, and moves west by this many cells a day."""
    pattern = made.turbulent((30, 32, 48 + round(30 * speed)), (10, 1.5, 1.5), noise=0.01)
    scenes = [ndimage.shift(x, (0, -speed * k), mode="nearest") for k, x in enumerate(pattern)]
    return pattern.copy(data=scenes)[..., :48]


def single_map(scale, seed=0, cells=(60, 70)):
    return made.turbulent((1, *cells), (0, scale, scale), 0.002, seed)[0].drop_vars("time")


def test_the_spectrum_finds_the_axes_along_which_a_field_is_smooth():
    assert error(made.turbulent(SMALL, (6, 0.5, 6), noise=0.01)) < 0.016


def test_every_second_scene_may_be_nearly_empty():
    truth = made.turbulent(SMALL, (2, 2, 2))
    overcast = (day(truth) % 2 == 0) & made.clouds(truth, 0.9, 4, seed=2)
    assert error(truth, made.clouds(truth, 0.05) | overcast) < 0.093


def test_a_pattern_that_comes_back_is_taken_from_its_other_days():
    assert error(regimes(1.5) + 0.1 * made.turbulent(SMALL)) < 0.11


def test_large_and_small_patterns_come_back_on_days_of_their_own():
    assert error(0.3 * regimes(1) + regimes(5, seed=1) + 0.03 * made.turbulent(SMALL)) < 0.062


@pytest.mark.parametrize(("speed", "most"), [(2, 0.12), (0.6, 0.03)])
def test_a_drifting_pattern_is_carried_across_a_gap(speed, most):
    truth = drifting(speed)
    assert error(truth, made.clouds(truth, 0.5, 5)) < most


@pytest.mark.parametrize(("height", "scale", "most"), [(3, 3, 0.24), (0.3, 0, 0.12)])
def test_the_ground_stays_put_under_a_drifting_pattern(height, scale, most):
    truth = drifting(2) + height * single_map(scale, 5, (32, 48))
    assert error(truth, made.clouds(truth, 0.5, 5)) < most


@pytest.mark.parametrize("where", ["band", "spell"])
def test_a_drift_is_not_imposed_on_a_part_that_moves_against_it(where):
    westward, eastward = drifting(2), drifting(2)[..., ::-1].values
    against = westward.lat < 2 if where == "band" else day(westward) > 21
    truth, lost = westward.where(~against, eastward), day(westward) % 5 == 3
    lines = truth.where(~lost).interpolate_na("time")
    filled = truth.where(~lost).smooth_tucker.fill()
    assert made.rmse(filled, truth, lost & against) < made.rmse(lines, truth, lost & against)


@pytest.mark.parametrize(("revisit", "width", "slant"), [(4, 8, 0), (8, 3, 1), (4, 2, 1)])
def test_swaths_that_never_overlap_are_not_taken_for_a_direction(revisit, width, slant):
    truth = made.turbulent((40, 40, 48), (6, 4, 4), noise=0)
    lost = (day(truth) + 4 * (slant * truth.lat + truth.lon) // width) % revisit > 0
    lines = truth.where(~lost).interpolate_na("time")
    assert error(truth, lost) < made.rmse(lines, truth, lost & lines.notnull())


def test_smooth_weather_with_no_direction_is_not_taken_to_have_one():
    assert np.mean([error(made.turbulent((23, 30, 30), seed=seed)) for seed in range(8)]) < 0.085


def test_ridges_that_run_aslant_go_on_through_a_gap():
    ridges = made.turbulent((1, 260, 260), (0, 1, 20), noise=0)[0]
    truth = ridges.copy(data=ndimage.rotate(ridges, 45, reshape=False))[50:210, 50:210]
    assert error(truth, made.clouds(truth, 0.3, 3), mask=True) < 0.2


def test_a_maps_slope_goes_on_to_its_edge():
    truth = single_map(2) + single_map(2).lon
    assert error(truth, truth.lon > 13, mask=True) < 1.7


def test_converged_means_near_the_optimum_in_a_wide_gap():
    truth = single_map(25, 2, (150, 160)) + single_map(1, 5, (150, 160))
    gap = truth.lat > 22
    fit = truth.where(~gap).smooth_tucker.fit
    quick, exact = fit(mask=True), fit(mask=True, tol=1e-7, max_iter=1000).to_dataarray()
    assert quick.diagnostics.converged.all()
    assert made.rmse(quick.to_dataarray(), exact, gap) < 0.07 * made.rmse(exact, truth, gap)


def test_a_coast_parts_two_regions_that_vary_against_each_other():
    weather = made.turbulent((120, 24, 26), (0, 2, 2))
    assert error(weather.where((weather.lon < 3) | (weather.lat < 1.5), -weather)) < 0.55


@pytest.mark.parametrize(("share", "most"), [(0.003, 1), (0.01, 0.75)])
def test_a_few_lakes_with_levels_of_their_own_beat_lines_in_time(share, most):
    def over_lines(rng):
        level = np.where(rng.random((40, 40)) < share, 500 * rng.standard_normal((40, 40)), np.nan)
        truth = made.turbulent((60, 40, 40), (4, 6, 6)) + level
        gappy = made.cloudy(truth)
        lines = gappy.interpolate_na("time")
        gaps = gappy.isnull() & lines.notnull()
        return made.rmse(gappy.smooth_tucker.fill(), truth, gaps) / made.rmse(lines, truth, gaps)

    ratios = [over_lines(np.random.default_rng(seed)) for seed in range(4, 12)]
    assert np.mean(ratios) < most
    assert max(ratios) < 1


def test_a_rough_region_stays_out_of_a_calm_one():
    rough = made.turbulent(SMALL, (1, 2, 2))
    truth = 5 + rough.where(rough.lon >= 3, 0.003 * made.turbulent(SMALL, (4, 4, 4), seed=2))
    filled = made.cloudy(truth).smooth_tucker.fill()
    assert made.rmse(filled, truth, made.clouds(truth) & (truth.lon < 2)) < 0.001


def test_a_pixel_that_is_never_seen_takes_the_level_of_its_calm_neighbours():
    weather = made.turbulent(SMALL, noise=0)
    truth = (weather + 20 - 6 * weather.lat).clip(-1.8)
    hole = (truth.lat == 5) & (truth.lon == 3)
    filled = made.cloudy(truth).where(~hole).smooth_tucker.fill(mask=True)
    assert made.rmse(filled, truth, hole) < 0.01


@pytest.mark.parametrize("noise", [0, 0.01])
def test_ice_that_thaws_under_a_cloud_follows_the_water_around_it(noise):
    weather = made.turbulent((60, 40, 30), (2, 4, 4), noise=0)
    thaw = 6 * np.exp(-(((day(weather) - 30) / 6) ** 2))
    truth = (weather + 8 - 1.6 * weather.lat + thaw).clip(-1.8) + noise * made.white(weather)
    cloud = (abs(day(truth) - 30) < 9) & (abs(truth.lat - 8) < 1) & (abs(truth.lon - 4) < 1.3)
    filled = made.cloudy(truth).where(~cloud).smooth_tucker.fill()
    assert made.rmse(filled, truth, cloud) < 0.3


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("gaps", ["clouds", "scenes"])
def test_showers_with_a_long_tail_keep_their_total(gaps, sign):
    fields = (made.turbulent((40, 32, 32), (0.7, 2, 2), 0, seed) for seed in range(6))
    truth = sign * xr.concat([(field - 1).clip(0) ** 2 for field in fields], "year")
    clouds = xr.concat([made.clouds(truth[0], seed=10 + seed) for seed in range(6)], "year")
    hidden = clouds if gaps == "clouds" else day(truth) % 4 == 2
    lines = truth.where(~hidden).interpolate_na("time")  # as lucky as the fill, and with no bias
    with warnings.catch_warnings(action="ignore", category=SmoothTuckerWarning):
        filled = truth.where(~hidden).smooth_tucker.fill(dims=truth.dims[1:])
    total = filled.where(hidden & lines.notnull()).sum() / lines.where(hidden).sum()
    assert total.item() == pytest.approx(1, abs=0.08)


def test_rain_goes_on_below_zero_and_keeps_its_total_under_wide_clouds():
    rains = [(made.turbulent((40, 32, 32), (1, 3, 3), 0, seed) - 0.7).clip(0) for seed in range(8)]
    truth = xr.concat(rains, "year")
    hidden = xr.concat([made.clouds(rains[0], 0.4, 5, 10 + seed) for seed in range(8)], "year")
    filled = truth.where(~hidden).smooth_tucker.fill(dims=rains[0].dims)
    total = filled.where(hidden).sum() / truth.where(hidden).sum()
    assert total.item() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("floor", [0, -1.8, 271.35])
def test_a_fill_on_a_bound_is_exactly_the_bound(floor, dtype):
    weather = made.turbulent((12, 40, 20), noise=0)
    truth = ((weather + 6 - 2 * weather.lat).clip(0) + floor).astype(dtype)
    filled = made.cloudy(truth).smooth_tucker.fill()
    assert (filled == truth).where(truth.lat > 8, True).mean() > 0.99


def test_a_dry_spell_stays_dry():
    rain = (made.turbulent(SMALL, (0.7, 2, 2), noise=0) - 0.5).clip(0)
    filled = made.cloudy(rain.where(day(rain) < 15, 0)).smooth_tucker.fill()
    assert filled[20:].mean() < 0.005 * rain.mean()


@pytest.mark.parametrize("share", [0, 0.35])
def test_a_wide_hole_that_is_never_observed_is_bridged(share):
    truth, hole = basin(6, 60)
    filled = made.cloudy(truth, share=share).where(~hole).smooth_tucker.fill(mask=True)
    assert made.rmse(filled, truth, hole) < 0.039


def test_filling_the_land_too_costs_the_sea_nothing():
    truth = made.turbulent((30, 40, 60), (4, 3, 3), noise=0)
    sea = truth.where(truth.lon < truth.lon[36])
    hidden = made.clouds(sea) & sea.notnull()
    assert error(sea, hidden, mask=True) < 1.1 * error(sea, hidden)


@pytest.mark.parametrize("share", [0.04, 0.3])
def test_filling_between_unrelated_lakes_leaves_their_own_gaps_right(share):
    rng = np.random.default_rng(0)
    level = np.where(rng.random((30, 30)) < share, 10 * rng.standard_normal((30, 30)), np.nan)
    truth = made.turbulent((60, 30, 30), (6, 0, 0), noise=0) + level
    hidden = made.white(truth, 1) > 0.5
    lines = truth.where(~hidden).interpolate_na("time")
    assert error(truth, hidden, mask=True) < 0.5 * made.rmse(lines, truth, hidden & lines.notnull())


def test_one_station_sets_a_whole_large_map():
    station = xr.DataArray([[[3.0]], [[5.0]]], made.grid(2, [0], [0]).coords)
    large = station.reindex(lat=np.arange(300) / 10, lon=np.arange(300) / 10)
    filled = large.smooth_tucker.fill(mask=True, max_iter=2)
    assert abs(filled - station.values).max() < 0.5


@pytest.mark.parametrize(("width", "most"), [(4, 0.5), (2, 1), (1, 1.1), (0, 1)])
def test_a_regular_revisit_holds_its_own_against_lines_in_time(width, most):
    truth = made.turbulent((61, 16, 18), (width, 2, 2), noise=0.01)
    lost = (day(truth) % 3 > 0).broadcast_like(truth)
    lines = truth.where(~lost).interpolate_na("time")
    assert error(truth, lost) < most * made.rmse(lines, truth, lost)


def test_a_buoy_between_the_visits_does_no_harm():
    level = made.turbulent((61, 1, 1), (5, 0, 0), 0, seed=3).values
    truth = made.turbulent((61, 40, 48), (5, 4, 4), noise=0) + level
    lost, noise = (day(truth) % 3 > 0).broadcast_like(truth), 0.05 * made.white(truth, 5)
    buoy = (truth.lat == 1) & (truth.lon == 1)
    assert error(truth, lost & ~buoy, noise) < 1.2 * error(truth, lost, noise)


@pytest.mark.parametrize(("days", "revisit"), [(3, 2), (9, 4), (9, 8)])
def test_two_or_three_scenes_carry_over_the_steps_between_them(days, revisit):
    truth = made.turbulent((100, 24, 26), (revisit, 2, 2), noise=0)[:days]
    lost = day(truth) % revisit > 0
    lines = truth.where(~lost).interpolate_na("time")
    assert error(truth, lost) < 1.5 * made.rmse(lines, truth, lost)


@pytest.mark.parametrize("revisit", [2, 3, 8, 16, None])
def test_a_series_with_no_neighbouring_observations_is_not_taken_for_noise(revisit):
    steps = xr.DataArray(np.arange(240), made.grid(240).time.coords)
    truth = np.sin(steps / 20)
    lost = steps % revisit > 0 if revisit else made.white(truth) < 1.15
    lines = truth.where(~lost).interpolate_na("time")
    lost &= lines.notnull()
    filled = truth.where(~lost & lines.notnull()).smooth_tucker.fill()
    assert made.rmse(filled, truth, lost) < made.rmse(lines, truth, lost)


def stations_over_a_spline(truth, stations):
    places = np.argwhere(np.ones_like(stations))
    spline = RBFInterpolator(places[stations.ravel()], truth.values[:, stations].T)
    maps = truth.copy(data=spline(places).T.reshape(truth.shape))
    hidden = truth.copy(data=np.broadcast_to(~stations, truth.shape))
    return error(truth, hidden, mask=True) / made.rmse(maps, truth, hidden)


@pytest.mark.parametrize("scale", [(0, 6, 6), (3, 10, 10)])
def test_the_map_between_stations_is_as_good_as_a_spline(scale):
    stations = np.random.default_rng(0).random((48, 48)) < 0.03
    assert stations_over_a_spline(made.turbulent((20, 48, 48), scale, 0.01), stations) < 1


@pytest.mark.parametrize(("days", "cells", "most"), [(60, (40, 44), 0.13), (40, (30, 30), 0.3)])
def test_empty_scenes_follow_a_level_that_the_whole_map_shares(days, cells, most):
    level = made.turbulent((days, 1, 1), (2, 0, 0), noise=0).values
    truth = level + 0.2 * made.turbulent((days, *cells), (1, 0.5, 0.5))
    assert error(truth, (day(truth) % 7 == 3) | (abs(day(truth) - days / 2) < 3)) < most


def test_a_scenes_own_level_carries_under_its_clouds():
    truth = 0.2 * made.turbulent(SMALL) + np.random.default_rng(1).standard_normal((30, 1, 1))
    assert error(truth, made.clouds(truth, 0.6, 4)) < 0.046


@pytest.mark.parametrize(("turns", "most"), [(1, 0.32), (2, 0.4)])
def test_cycles_of_a_year_and_of_half_a_year_carry_across_an_outage(turns, most):
    weather = 0.4 * made.turbulent((730, 6, 6), (6, 2, 2))
    truth = weather + 3 * np.sin(2 * np.pi * turns * day(weather) / 365.25)
    assert error(truth, abs(day(truth) - 460) < 50) < most


def test_a_short_clean_series_is_not_taken_for_noise():
    line = xr.DataArray(np.arange(20.0), dims="x")
    assert made.rmse(line.smooth_tucker.fit().to_dataarray(), line) < 1e-3


def test_white_noise_is_removed(truth):
    noisy = truth + 0.3 * made.white(truth)
    assert made.rmse(noisy.smooth_tucker.fit().to_dataarray(), truth) < 0.06


def test_noisy_pixels_count_less():
    truth = made.turbulent(SMALL, noise=0)
    spread = np.where(np.random.default_rng(3).random(SMALL[1:]) < 0.1, 1, 0.03)
    assert error(truth, noise=made.white(truth) * spread) < 0.1


def test_noisy_scenes_count_less():
    truth = made.turbulent(SMALL, noise=0)
    assert error(truth, noise=made.white(truth) * xr.where(day(truth) % 7 == 3, 1, 0.03)) < 0.12


@pytest.mark.parametrize(("bias", "noise"), [(2, 0.05), (0.5, 0.2)])
@pytest.mark.parametrize("gaps", ["clouds", "swaths"])
def test_a_scene_of_a_few_hazy_pixels_does_not_set_the_whole_scene(gaps, bias, noise):
    truth = made.turbulent(scale=(4, 4, 4), noise=0)
    hidden = made.clouds(truth) if gaps == "clouds" else (day(truth) + truth.lon // 1) % 2 > 0
    noisy = truth + noise * made.white(truth, 1)
    gappy = noisy.where(~hidden)
    gappy[15] = np.nan
    empty = made.rmse(gappy.smooth_tucker.fill()[15], truth[15])
    gappy[15, 20:23, 20:24] = noisy[15, 20:23, 20:24] - bias
    assert made.rmse(gappy.smooth_tucker.fill()[15], truth[15], gappy[15].isnull()) < 1.2 * empty


def test_hazy_scenes_may_outnumber_the_clear_ones():
    truth = made.turbulent((60, 40, 44), (5, 4, 4))
    hazy = day(truth) % 5 > 1
    hidden = made.clouds(truth) | (hazy & (made.white(truth, 3) < 2.2))
    assert error(truth, hidden, noise=-1.0 * hazy) < 0.1


def test_a_bloom_leaves_the_water_around_it_alone():
    calm = 0.1 * np.exp(0.3 * made.turbulent((12, 40, 44)))
    bloom = np.exp(-((calm.lat - 5) ** 2 + (calm.lon - 5) ** 2) / 0.3) * (day(calm) % 4 == 1)
    truth, hidden = calm + 30 * bloom, made.clouds(calm)
    with pytest.warns(SmoothTuckerWarning, match="skewed"):
        filled = truth.where(~hidden).smooth_tucker.fill()
    assert abs(np.log(filled / truth)).where(hidden).median() < 0.15


def test_the_result_does_not_jump_where_the_solver_takes_one_step_more():
    gappy = made.cloudy(made.turbulent((10, 16, 18)))

    def fit(tol):
        field = gappy.smooth_tucker.fit(tol=tol)
        return field.diagnostics.iterations.item(), field.to_dataarray()

    low, high, steps = 1e-3, 1e-2, fit(1e-2)[0]
    for _ in range(14):
        middle = (low + high) / 2
        low, high = (middle, high) if fit(middle)[0] > steps else (low, middle)
    (more, longer), (fewer, shorter) = fit(low), fit(high)
    assert more > fewer
    assert made.rmse(longer, shorter) < 0.01 * high


def joint_gain(first, second, **options):
    truth = xr.Dataset({"first": first, "second": second})
    gappy = xr.Dataset(
        {name: made.cloudy(truth[name], size=4, seed=seed + 1) for seed, name in enumerate(truth)}
    )
    together, apart = (gappy.smooth_tucker.fill(joint=joint, **options) for joint in (True, False))
    return max(made.rmse(together[n], truth[n]) / made.rmse(apart[n], truth[n]) for n in truth)


@pytest.mark.parametrize("tile", [None, {"lon": 22}])
def test_related_variables_inform_each_other_whatever_their_units(tile):
    first = made.turbulent()
    assert joint_gain(first, 1e5 - 300 * (first + 0.3 * made.turbulent(seed=9)), tile=tile) < 0.85


def test_unrelated_variables_do_each_other_no_harm():
    assert joint_gain(made.turbulent(), made.turbulent(scale=(3, 1.5, 6), noise=0.3, seed=9)) < 1.03


def test_restless_pixels_are_not_taken_for_outliers():
    truth = made.turbulent((60, 24, 26))
    restless = np.random.default_rng(3).random(truth.shape[1:]) < 0.05
    result = (truth + 2 * restless * made.white(truth)).smooth_tucker.reconstruct(robust=True)
    flagged = result.flag == result.flag.flag_meanings.split().index("outlier")
    assert flagged.values[:, restless].mean() < 0.02


@pytest.mark.parametrize(("days", "dropped"), [(30, []), (1100, []), (1100, [5, 600, 601])])
def test_a_tile_under_cloud_takes_its_level_from_the_rest_of_the_map(days, dropped):
    weather = 0.1 * made.turbulent((days, 2, 60), (2, 1, 3))
    truth = weather + np.random.default_rng(1).standard_normal((days, 1, 1))
    truth = truth[~np.isin(np.arange(days), dropped)]
    assert error(truth, (day(truth) % 10 == 4) & (truth.lon < 10), tile={"lon": 20}) < 0.1


def test_a_hole_wider_than_a_tile_is_bridged():
    assert error(*basin(4, 80), mask=True, tile=20) < 0.12


def test_an_outage_longer_than_a_tile_keeps_each_pixels_own_level():
    relief = xr.DataArray(np.random.default_rng(0).standard_normal((24, 28)), dims=("lat", "lon"))
    truth = made.sampled(
        lambda time, lat, lon: made.days_of(time) / 50 + 0 * lat * lon + relief, made.grid(150)
    )
    assert error(truth, abs(day(truth) - 75) < 35, tile={"time": 20}) < 0.2
