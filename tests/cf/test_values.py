import numpy as np
import pytest
import xarray as xr

from tests import made
from xsmooth import SmoothTuckerWarning, open_field

PACKING = {
    "dtype": "int16",
    "scale_factor": 0.001,
    "add_offset": 15.0,
    "_FillValue": np.int16(-32768),
}


def saved(array, path, **how):
    if path.suffix == ".zarr":
        array.to_zarr(path, consolidated=False)
        return xr.open_zarr(path, consolidated=False, **how)[array.name].load()
    array.to_netcdf(path)
    return xr.load_dataset(path, **how)[array.name]


def packed(array, path, attrs=(), **how):
    array = array.assign_attrs(attrs)
    array.encoding = {**PACKING, "chunksizes": (1, 5, 5)}
    return saved(array, path / "packed.nc", **how)


@pytest.mark.parametrize("name", ["out.nc", "out.zarr"])
def test_fills_beyond_the_inputs_packing_survive_saving(tmp_path, name):
    most = 0.001 * np.iinfo("int16").max
    hill = xr.DataArray(34 * np.exp(-(np.linspace(-3, 3, 200) ** 2)), dims="time", name="hill")
    gappy = hill.where(hill < most).chunk(time=20)
    gappy.encoding = {"dtype": "int16", "scale_factor": 0.001, "_FillValue": -32768, "chunks": (7,)}
    filled = saved(gappy.smooth_tucker.fill(bounds=(0, None)), tmp_path / name)
    assert gappy.max() < most < filled.max()
    np.testing.assert_allclose(filled, hill, atol=0.05)


def test_packing_left_in_the_attributes_gives_the_decoded_result(gappy, tmp_path):
    decoded, raw = packed(gappy, tmp_path), packed(gappy, tmp_path, mask_and_scale=False)
    assert raw.dtype == np.int16
    raw = raw.assign_coords(decoded.coords)  # which come back as they are, markers included
    xr.testing.assert_identical(raw.smooth_tucker.fill(), decoded.smooth_tucker.fill())
    xr.testing.assert_identical(decoded.smooth_tucker.fit().fill(raw), decoded.smooth_tucker.fill())


@pytest.mark.parametrize("marker", ["_FillValue", "missing_value"])
def test_a_fill_marker_in_the_attributes_marks_gaps(gappy, marker):
    marked = gappy.fillna(-999).assign_attrs({marker: -999.0})
    xr.testing.assert_identical(marked.smooth_tucker.fill(), gappy.smooth_tucker.fill())


@pytest.mark.parametrize(
    "attrs",
    [
        {"valid_range": np.int16([-5000, 5000])},
        {"valid_min": np.int16(-5000), "valid_max": np.int16(5000)},
        {"valid_range": np.float32([10, 20])},
        {"valid_range": np.float32([-5000, 5000])},
        {"valid_range": np.int16([10, 20])},
        {"valid_max": 20.0},
    ],
)
@pytest.mark.parametrize("decoded", [True, False])
def test_flags_outside_the_valid_range_are_neither_data_nor_painted(
    truth, gappy, tmp_path, attrs, decoded
):
    land = made.land(truth)
    flagged = packed(gappy.fillna(41).where(~land, 40), tmp_path, attrs, mask_and_scale=decoded)
    filled = flagged.smooth_tucker.fill()
    assert made.rmse(filled, truth, ~land) < 0.03
    assert filled.where(land).isnull().all()
    assert not {"valid_range", "valid_min", "valid_max"} & set(filled.attrs)


def test_flags_may_cover_most_of_the_map(truth, gappy):
    sea = truth.lon < truth.lon[8]
    filled = gappy.where(sea, 254).assign_attrs(valid_range=[0, 100]).smooth_tucker.fill()
    assert made.rmse(filled, truth, sea) < 0.05
    assert filled.max() < 20


def test_lasting_flags_on_a_single_map_stay_out_of_mask_true(truth, gappy):
    flagged = gappy[0].where(~made.land(truth), 254).assign_attrs(valid_range=[0, 100])
    assert (flagged.smooth_tucker.fill(mask=True).isnull() == made.land(truth)).all()


def test_a_valid_range_that_rejects_most_data_is_not_applied(gappy):
    with pytest.warns(SmoothTuckerWarning, match="valid range.*reject most") as caught:
        filled = gappy.assign_attrs(valid_range=[270.0, 310.0]).smooth_tucker.fill()
    assert caught[0].filename == __file__
    xr.testing.assert_equal(filled, gappy.smooth_tucker.fill())


@pytest.mark.parametrize("junk", [np.inf, -np.inf, 9.969209968386869e36])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_infinities_and_the_netcdf_default_are_gaps(gappy, junk, dtype):
    gappy = gappy.astype(dtype)
    xr.testing.assert_equal(gappy.fillna(junk).smooth_tucker.fill(), gappy.smooth_tucker.fill())


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_floats_keep_their_type_on_every_path(gappy, dtype):
    gappy = gappy.astype(dtype)
    field = gappy.smooth_tucker.fit()
    results = [
        gappy.smooth_tucker.fill(),
        field.to_dataarray(),
        field.interp(lat=33.3),
        field.regrid({"lat": [33, 36]}, "mean"),
    ]
    assert {result.dtype for result in results} == {np.dtype(dtype)}


def test_integers_become_floats(truth):
    counts = (100 * truth).astype("i4")
    filled = counts.where(~made.clouds(truth), -1).assign_attrs(_FillValue=-1).smooth_tucker.fill()
    assert filled.dtype == counts.smooth_tucker.fill().dtype == float
    assert made.rmse(filled, counts) < 3


@pytest.mark.parametrize("dtype", [bool, str, complex, "m8[s]"])
def test_other_types_are_refused_by_name(dtype):
    array = xr.DataArray(np.ones(5, dtype), dims="time")
    with pytest.raises(TypeError, match=array.dtype.name[:3].replace("str", "<U")):
        array.smooth_tucker.fill()


def test_log_counts_the_values_that_it_cannot_take(gappy):
    gappy[0, 0, :3] = [0, -1, -2]
    with pytest.raises(ValueError, match="3 of sst are zero or negative"):
        gappy.smooth_tucker.fill(transform="log")


def test_log_fills_are_medians_within_the_observed_range(tmp_path):
    logs = made.cloudy(2 * made.turbulent((12, 24, 28)))
    green = np.exp(logs)
    field = green.smooth_tucker.fit(transform="log")
    expected = logs.smooth_tucker.fill(bounds=(float(logs.min()), float(logs.max())))
    made.assert_same(np.log(field.fill(green)), expected, share=5e-3)
    field.to_netcdf(tmp_path / "log.nc")
    fine = open_field(tmp_path / "log.nc").interp(lat=np.linspace(0, 5, 99))
    assert green.min() <= fine.min() < fine.max() <= green.max()
    result = green.smooth_tucker.reconstruct(transform="log")
    assert (result.upper - result.smooth).median() > (result.smooth - result.lower).median() > 0


def test_a_bloom_does_not_ring_and_the_warning_names_log():
    truth = 0.1 * np.exp(0.3 * made.turbulent((12, 40, 44)))
    truth = truth + 30 * np.exp(-((truth.lat - 5) ** 2 + (truth.lon - 5) ** 2) / 0.3) * (
        truth.time.dt.day % 4 == 2
    )
    gappy = made.cloudy(truth)
    with pytest.warns(SmoothTuckerWarning, match="transform='log'"):
        filled = gappy.smooth_tucker.fill()
    assert filled.min() >= gappy.min() > 0
    assert (filled == gappy.min()).sum() < 0.02 * gappy.isnull().sum()
    assert float(abs(np.log(filled / truth)).where(gappy.isnull()).median()) < 0.15


def test_fills_of_data_that_is_never_negative_are_never_negative():
    rain = made.cloudy(made.turbulent((12, 24, 28)).clip(0))
    field = rain.smooth_tucker.fit()
    assert field.fill(rain).min() == 0
    assert field.interp(lat=np.linspace(0, 5, 99)).min() == 0
    assert rain.smooth_tucker.fill(bounds=(None, None)).min() < 0


def test_fills_stay_within_a_declared_range():
    ice = made.cloudy((0.5 + made.turbulent((12, 24, 28))).clip(0, 1)).assign_attrs(
        valid_range=[0.0, 1.0]
    )
    filled = ice.smooth_tucker.fill()
    assert (filled.min(), filled.max()) == (0, 1)


@pytest.mark.parametrize("tile", [None, 10])
def test_a_constant_cube_gives_the_constant(gappy, tile):
    result = (0 * gappy + 3.7).smooth_tucker.reconstruct(tile=tile)
    np.testing.assert_allclose(result.filled, 3.7, rtol=1e-12)
    np.testing.assert_allclose(result.standard_error, 0, atol=1e-6)


def test_a_cube_with_no_gaps_comes_back_as_it_is(truth):
    xr.testing.assert_equal(truth.smooth_tucker.fill(), truth)


@pytest.mark.parametrize("options", [{}, {"mask": True}, {"tile": 10}, {"transform": "log"}])
def test_a_cube_with_no_observations_stays_empty_with_a_warning(truth, options):
    with pytest.warns(SmoothTuckerWarning, match="no observations"):
        result = (truth * np.nan).smooth_tucker.reconstruct(**options)
    assert result.filled.isnull().all()
    assert (result.flag == 4).all()


@pytest.mark.parametrize(
    "options", [{}, {"transform": "log"}, {"tile": 12}, {"robust": True}, {"bounds": (14, 15)}]
)
def test_observations_and_the_input_are_untouched(gappy, options):
    gappy = gappy.astype("f4")
    before = gappy.copy(deep=True)
    filled = gappy.smooth_tucker.fill(**options)
    xr.testing.assert_identical(gappy, before)
    xr.testing.assert_equal(filled.where(gappy.notnull()), gappy)
    assert not np.shares_memory(filled.values, gappy.values)
    assert (filled.name, filled.attrs.pop("history")[:7], filled.attrs) == (
        "sst",
        "xsmooth",
        gappy.attrs,
    )


def test_a_huge_valid_maximum_does_not_let_flags_in_below(gappy):
    flagged = gappy.fillna(-999).assign_attrs(valid_range=[0, 1e10])
    made.assert_same(flagged.smooth_tucker.fill(), gappy.smooth_tucker.fill())
