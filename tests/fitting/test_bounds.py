"""The range of the fills, and directions on the circle."""

import numpy as np
import pytest
import xarray as xr

from tests import made
from xsmooth import open_field


def bounds_of(array, **options):
    return array.smooth_tucker.fit(**options)._data.transform.bounds


@pytest.fixture(scope="module")
def freezing():
    """Water that is seen only above −1.8 °C, on a slope that leads far below."""
    waves = made.turbulent((30, 40, 30), (3, 3, 3), noise=0).drop_attrs()
    water = 6 - waves.lat - made.days_of(waves.time) / 6 + 0.3 * waves
    return made.cloudy(water.transpose(*waves.dims).where(water > -1.8))


@pytest.mark.parametrize(("chunks", "tile"), [(None, None), (11, 20)])
@pytest.mark.parametrize("sign", [1, -1])
def test_fills_stop_where_the_observations_end_abruptly(freezing, sign, chunks, tile):
    data = sign * (freezing.chunk(chunks) if chunks else freezing).astype("f4")
    assert (sign * data.smooth_tucker.fill(tile=tile)).min() > -1.9
    assert (sign * data.smooth_tucker.fill(tile=tile, bounds=(None, None))).min() < -2.5


@pytest.mark.parametrize(("units", "zero"), [("degree_C", 0), ("kelvin", 273.15)])
def test_named_sea_water_stays_liquid_however_thin_its_tail(freezing, units, zero):
    rare = np.random.default_rng(0).random(freezing.shape) < 0.02
    data = freezing.where((freezing > 0) | rare) + zero
    named = data.assign_attrs(standard_name="sea_surface_skin_temperature", units=units)
    assert data.smooth_tucker.fill().min() < zero - 2.1
    assert named.smooth_tucker.fill().min() == zero - 2


@pytest.mark.parametrize("share", [0.3, 0.002])
def test_values_that_pile_up_at_an_end_make_it_a_bound(share):
    data = made.cloudy(made.turbulent((12, 24, 28)))
    threshold = data.quantile(1 - share).item()
    assert bounds_of(data.clip(max=threshold))[1] == threshold < bounds_of(data)[1]


@pytest.mark.parametrize(("units", "whole"), [("m3 m-3", 1), ("1", 1), ("%", 100)])
def test_a_fraction_stays_below_the_whole_unless_observed_above_it(units, whole):
    data = made.cloudy(made.turbulent((12, 24, 28)))
    data = (0.99 * whole * data / data.max()).assign_attrs(units=units)
    assert bounds_of(data)[1] == whole
    assert bounds_of(1.1 * data)[1] > 1.1 * whole


@pytest.mark.parametrize("sign", [1, -1])
def test_a_peak_that_is_never_seen_is_not_cut_off(sign):
    noise = 0.003 * made.turbulent((10, 40, 40), scale=0, noise=0)
    radius = 4 * np.hypot(noise.lat - 5, noise.lon - 5)
    hill = sign * (noise + np.exp(-(radius**2) / 50))
    result = hill.where(radius > 3.5).smooth_tucker.fill(mask=True)
    assert (sign * hill.where(radius > 3.5)).max() < 0.8
    assert (sign * result).max() > 0.97


def test_the_papers_objective_gets_no_bound_from_the_observed_range(freezing):
    small = freezing[::3, ::3, ::3]
    assert bounds_of(small, spectrum="flat", rank_penalty=1e-4) == (-np.inf, np.inf)
    assert bounds_of(small + 5, spectrum="flat", volume_penalty=1e-6) == (0, np.inf)
    assert bounds_of(small, spectrum="flat") == bounds_of(small)


def apart(first, second, turn=360):
    return abs((first - second + turn / 2) % turn - turn / 2)


def heading(temperature):
    """Directions on either side of north."""
    degrees = 25 * (temperature - 14.5) % 360
    return degrees.assign_attrs(standard_name="sea_surface_wave_from_direction", units="degree")


@pytest.mark.parametrize(
    ("start", "turn", "units", "chunks", "tile"),
    [(0, 360, "degree", None, None), (-180, 360, "degrees", 7, 14), (0, 2 * np.pi, "rad", 7, None)],
)
def test_directions_are_filled_on_the_circle_in_their_own_convention(
    truth, gappy, start, turn, units, chunks, tile
):
    true, data = (((heading(t) * turn / 360 - start) % turn + start) for t in (truth, gappy))
    data = data.astype("f4").drop_attrs(deep=False).assign_attrs(units=units)
    lazy = data.chunk(chunks) if chunks else data
    result = lazy.smooth_tucker.fill(transform="angle", tile=tile).compute()
    xr.testing.assert_equal(result.where(data.notnull()), data)
    assert apart(result, true, turn).max() < turn / 30
    assert start <= result.min() < result.max() <= start + turn


def test_a_direction_is_queried_averaged_and_saved_on_the_circle(truth, gappy, tmp_path):
    heading(gappy).smooth_tucker.fit().to_netcdf(tmp_path / "field.nc")
    field, fine = open_field(tmp_path / "field.nc"), made.ocean(lon=np.arange(-19, -8, 0.13))
    for result in (field.interp_like(fine), heading(gappy).smooth_tucker.regrid(fine)):
        assert apart(result, heading(fine)).max() < 6
    radians = np.radians(heading(truth))
    sine, cosine = (f(radians).coarsen(lon=4).mean() for f in (np.sin, np.cos))
    expected = np.degrees(np.arctan2(sine, cosine))
    assert apart(heading(truth).smooth_tucker.regrid(sine, "mean"), expected).max() < 1e-9
    assert apart(field.regrid(sine, "mean"), expected).max() < 4


def test_a_directions_errors_are_angles():
    true = heading(made.turbulent((12, 24, 28), noise=0.1) + 14.5)
    data = made.cloudy(true)
    result, scores = data.smooth_tucker.reconstruct(), data.smooth_tucker.cross_validate()
    miss = apart(result.filled, true).where(data.isnull())
    assert 0.9 < (miss < 1.96 * result.standard_error).sum() / miss.count() < 0.995
    assert scores.rmse[0].item() == pytest.approx(float((miss**2).mean() ** 0.5), rel=0.3)
    assert scores.rmse.max() < 40


def test_a_dataset_fills_a_direction_beside_a_speed(truth, gappy):
    result = xr.Dataset({"speed": gappy, "to": heading(gappy)}).smooth_tucker.fill(joint=True)
    assert made.rmse(result.speed, truth) < 0.03
    assert apart(result.to, heading(truth)).max() < 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.smooth_tucker.fit().differentiate("lat"), "two components"),
        (lambda d: d.smooth_tucker.fit().tucker(), "two components"),
        (lambda d: d.smooth_tucker.fill(bounds=(0, 90)), "two components"),
        (lambda d: np.radians(d).drop_attrs().smooth_tucker.fill(transform="angle"), "radians"),
    ],
)
def test_what_the_circle_cannot_do_is_refused(gappy, call, message):
    with pytest.raises(ValueError, match=message):
        call(heading(gappy))


def test_a_field_fills_other_directions_in_their_convention(truth, gappy):
    other = (heading(gappy) + 180) % 360 - 180
    result = heading(gappy).smooth_tucker.fit().fill(other)
    assert abs(result).max() <= 180
    assert apart(result, heading(truth)).max() < 10
