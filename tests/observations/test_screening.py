"""Markers, ranges, rejected observations and classes."""

import netCDF4
import numpy as np
import pytest
import xarray as xr

from tests import made
from xsmooth import SmoothTuckerWarning, open_field

ANY_WAY = pytest.mark.parametrize(
    ("chunks", "tile"), [(None, None), ({"time": 3, "lon": 9}, 14)], ids=["memory", "tiles on dask"]
)


def filled(array, chunks=None, tile=None, **options):
    array = array.chunk(chunks) if chunks else array
    return array.smooth_tucker.fill(tile=tile, **options).compute()


def with_value(array, value, count):
    """The array with a value in its first gaps."""
    result = array.copy()
    result.values.flat[np.flatnonzero(array.isnull())[:count]] = value
    return result


def assert_keeps(result, observations):
    xr.testing.assert_equal(result.where(observations.notnull()), observations)


@pytest.mark.parametrize(
    ("dtype", "marker", "attrs"),
    [
        ("u2", 0, {"nodata": 0}),
        ("i2", -1, {"nodata": -1.0}),
        ("f4", -1, {"nodatavals": (-1.0,)}),
        ("f4", -77.7, {"missing_value": np.float64(-77.7)}),
        ("f8", -77.7, {"missing_value": np.float32(-77.7)}),
        ("f8", -5, {"missing_value": "-5"}),
        ("i2", -32767, {}),
        ("u2", 65535, {}),
        ("i4", -2147483647, {}),
        ("u4", 2**32 - 1, {}),
    ],
)
@pytest.mark.parametrize("chunks", [None, 7])
def test_declared_and_default_markers_are_gaps(gappy, dtype, marker, attrs, chunks):
    counts = (100 * gappy).round()
    result = filled(counts.fillna(marker).astype(dtype).assign_attrs(attrs), chunks)
    np.testing.assert_allclose(result, filled(counts), atol=0.1)
    assert not attrs.keys() & result.attrs.keys()


@pytest.mark.parametrize("decoded", [True, False])
@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_cells_that_were_never_written_are_gaps_under_packing(gappy, tmp_path, dtype, decoded):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        dims = [file.createDimension(dim, size).name for dim, size in gappy.sizes.items()]
        variable = file.createVariable("sst", dtype, dims)
        variable.setncatts({"scale_factor": 0.001, "add_offset": 15.0})
        variable[:] = np.ma.masked_invalid(gappy.fillna(0).values) + 0 * np.ma.masked_invalid(gappy)
    result = filled(xr.load_dataarray(tmp_path / "a.nc", mask_and_scale=decoded))
    np.testing.assert_allclose(result, filled(gappy), atol=0.01)


@pytest.mark.parametrize(
    ("written", "stored", "marker", "missed"),
    [
        ("f4", "f4", np.float64(-77.7), False),
        ("f4", "f8", np.float64(-77.7), True),
        ("f8", "f8", np.float32(-77.7), True),
        ("f4", "f4", "-77.7", True),
    ],
)
def test_a_marker_of_another_type_is_a_gap_whether_or_not_xarray_missed_it(
    gappy, tmp_path, written, stored, marker, missed
):
    gappy.astype(written).fillna(-77.7).astype(stored).to_netcdf(tmp_path / "a.nc")
    with netCDF4.Dataset(tmp_path / "a.nc", "a") as file:
        file["sst"].setncattr("missing_value", marker)
    opened = xr.load_dataarray(tmp_path / "a.nc")
    assert (opened.min() < 0) == missed
    made.assert_same(filled(opened), filled(gappy))


def test_a_marker_that_was_applied_does_not_claim_new_values(gappy):
    rain = (gappy - 15).clip(0)
    rain.encoding = {"_FillValue": 0}
    assert_keeps(filled(rain), rain)


@ANY_WAY
@pytest.mark.parametrize(
    ("marker", "dtype", "count"),
    [(-999, "f8", 1), (-9999.9, "f4", 500), (32767, "f4", 4000), (1e20, "f4", 3), (-2e33, "f8", 9)],
)
def test_an_undeclared_marker_is_a_gap_and_is_counted(gappy, marker, dtype, count, chunks, tile):
    gappy = gappy.astype(dtype)
    with pytest.warns(SmoothTuckerWarning) as caught:
        result = filled(with_value(gappy, marker, count), chunks, tile)
    assert f"{marker:.7g} in {count} cell" in str(caught[0].message)
    made.assert_same(result, filled(gappy, chunks, tile))


def test_several_markers_are_all_found(gappy):
    marked = with_value(with_value(with_value(gappy, -9999, 5), -99, 7), 999, 2)
    with pytest.warns(
        SmoothTuckerWarning, match="-9999 in 5 cells and -99 in 7 cells and 999 in 2"
    ):
        made.assert_same(filled(marked, 6), filled(gappy))


def test_a_marker_is_found_in_packed_units_and_under_a_logarithm(gappy):
    packed = (100 * gappy).round().fillna(-32768).astype("i2")
    packed.attrs = {"scale_factor": 0.01, "add_offset": 1.5, "_FillValue": 0}
    with pytest.warns(SmoothTuckerWarning, match="-326.18"):
        result = filled(packed, tile=14, transform="log")
    made.assert_same(result, filled(gappy + 1.5, tile=14, transform="log"), share=0.03)


@pytest.mark.parametrize(
    ("scale", "value", "attrs", "options"),
    [
        (1, 500, {}, {}),
        (1, -1000, {}, {}),
        (250, 999, {}, {}),
        (-250, -999, {}, {}),
        (1, -999, {"valid_range": [-1000, 1000]}, {}),
        (1, 999, {}, {"bounds": (None, 1000)}),
        (1e21, 1e22, {}, {}),
    ],
)
def test_extremes_and_values_that_are_vouched_for_are_data(gappy, scale, value, attrs, options):
    data = with_value(scale * (gappy - 14), value, 3).assign_attrs(attrs)
    assert_keeps(filled(data, 7, **options), data)


def test_a_marker_is_found_above_data_that_is_huge_itself(gappy):
    with pytest.warns(SmoothTuckerWarning, match=r"1e\+30"):
        made.assert_same(filled((1e21 * gappy).fillna(1e30)) / 1e21, filled(gappy))


def test_a_byte_is_a_gap_at_its_default_unless_the_data_runs_up_to_it(truth, gappy):
    with pytest.warns(SmoothTuckerWarning, match="255"):
        result = filled((40 * (gappy - 12)).fillna(255).astype("u1"))
    assert made.rmse(result, 40 * (truth - 12)) < 2
    saturated = (80 * (truth - 12)).clip(0, 255).astype("u1")
    assert (filled(saturated) == saturated).all()


@pytest.mark.parametrize("marker", ["nodata", "_FillValue"])
def test_a_bytes_default_is_data_where_another_marker_is_declared(gappy, marker):
    image = (40 * (gappy - 12)).fillna(0).astype("u1").assign_attrs({marker: 0})
    image[0, 0, :3] = 255
    assert_keeps(filled(image), image.where(image > 0))
    assert marker in image.attrs


def test_with_few_other_values_a_marker_is_only_suspected(gappy):
    dry = (0 * gappy).fillna(-9999)
    with pytest.warns(SmoothTuckerWarning, match="-9999.*too few other values"):
        xr.testing.assert_equal(filled(dry), dry)


def test_a_marker_on_masked_land_is_no_sign_of_an_inverted_mask(truth, gappy):
    sea = truth.lon < truth.lon[8]
    assert made.rmse(filled(gappy.where(sea, -9999), mask=sea), truth, sea) < 0.05


def test_junk_under_the_mask_hides_no_marker(truth, gappy):
    sea = ~made.land(truth)
    with pytest.warns(SmoothTuckerWarning, match="-999 "):
        result = filled(gappy.fillna(-999).where(sea, -12345), mask=sea)
    assert made.rmse(result, truth, sea) < 0.03


@pytest.mark.parametrize(
    ("method", "passes"), [("fill", 1), ("fit", 1), ("reconstruct", 1), ("cross_validate", 2)]
)
def test_markers_and_stale_ranges_cost_no_pass(gappy, method, passes):
    marked = gappy.fillna(-9999).assign_attrs(valid_range=[270, 310])
    lazy, reads = made.counting_reads(marked, {"time": 5})
    with pytest.warns(SmoothTuckerWarning) as caught:
        getattr(lazy.smooth_tucker, method)(tile=14)
    assert (len(reads), len(caught)) == (4 * passes, 2)


def test_every_method_sees_the_same_observations(gappy):
    marked = gappy.fillna(-9999).assign_attrs(valid_min=15.0)
    field = gappy.smooth_tucker.fit()
    for method in (
        lambda data: data.smooth_tucker.reconstruct().drop_attrs(),
        lambda data: data.smooth_tucker.cross_validate().drop_attrs(),
        lambda data: data.smooth_tucker.regrid({"lat": [33.3, 35]}),
        lambda data: data.to_dataset().smooth_tucker.fill(),
        field.fill,
    ):
        with pytest.warns(SmoothTuckerWarning, match="-9999|valid range"):
            result = method(marked)
        made.assert_same(result, method(gappy))


@ANY_WAY
@pytest.mark.parametrize("outside", [1, 4, 3000])
def test_a_range_that_a_tail_crosses_costs_no_observation(outside, chunks, tile):
    anomaly = made.cloudy(made.turbulent((12, 24, 28)))
    limit = np.sort(anomaly, axis=None)[outside - 1 : outside + 1].mean()
    with pytest.warns(SmoothTuckerWarning, match=r"valid range.*not applied.*data\.where"):
        result = filled(anomaly.assign_attrs(valid_min=limit), chunks, tile)
    made.assert_same(result, filled(anomaly, chunks, tile))


def test_a_tail_of_integers_is_told_from_codes_that_follow_on(truth, gappy):
    degrees = (4 * made.turbulent((12, 24, 28))).round().astype("i2")
    with pytest.warns(SmoothTuckerWarning, match="valid range"):
        assert (filled(degrees.assign_attrs(valid_min=-5)) == degrees).all()
    ice = (125 * (gappy - 14)).clip(0, 250).round()
    coded = with_value(with_value(ice, 251, 9), 253, 50).where(~made.land(truth), 254)
    result = filled(coded.assign_attrs(valid_range=[0, 250]))
    assert result.max() == 250
    assert (result.isnull() == made.land(truth)).all()


@pytest.mark.parametrize(
    "change", [lambda p: p - 48.3, lambda p: p + 5, lambda p: 1.2 * p, lambda p: p - 100]
)
@pytest.mark.parametrize("seed", range(3))
def test_rounded_data_that_saturates_outside_a_stale_range_is_kept(change, seed):
    waves = made.turbulent((12, 12, 14), seed=seed)
    percent = (50 + 30 * (waves - waves.mean())).clip(0, 100).round()
    data = change(percent).assign_attrs(valid_range=[0.0, 100.0])
    with pytest.warns(SmoothTuckerWarning, match="valid range"):
        xr.testing.assert_equal(filled(data), data)


@pytest.mark.parametrize("codes", [(104, 107, 111), (101, 102, 103), (-1, -1, -1)])
@pytest.mark.parametrize("contrast", [15, 30])
def test_codes_just_outside_a_range_are_flags(codes, contrast):
    data = (50 + contrast * made.turbulent((12, 24, 28))).clip(0, 100).round()
    for code, columns in zip(codes, (14, 7, 2), strict=True):
        data[..., :columns] = code
    result = filled(data.assign_attrs(valid_range=[0, 100]))
    xr.testing.assert_equal(result, data.where(data.lon >= data.lon[14]))


def test_a_marker_that_was_float32_on_the_way_is_a_gap(gappy):
    marked = gappy.fillna(-9.9).astype("f4").astype("f8").assign_attrs(_FillValue=-9.9)
    made.assert_same(filled(marked), filled(gappy))


@pytest.mark.parametrize("ends", [(-2000, 10000), (0, 10000)])
def test_a_range_whose_packing_is_lost_is_not_applied(gappy, ends):
    index = with_value((gappy - 10) / 10, -0.9, 5).assign_attrs(valid_range=np.int16(ends))
    with pytest.warns(SmoothTuckerWarning, match="scale and offset are lost"):
        assert_keeps(filled(index), index)


def test_a_range_ends_exactly_on_wide_integers(gappy):
    counts = (1e6 * gappy).round().clip(max=16e6)
    coded = counts.fillna(16e6 + 1).astype("i4").assign_attrs(valid_max=np.int32(16e6))
    made.assert_same(filled(coded), filled(counts.assign_attrs(valid_max=16e6)), spread=1e6)


@ANY_WAY
@pytest.mark.parametrize("weight", [0, np.nan, 9.969209968386869e36])
def test_observations_without_weight_are_replaced_like_gaps(gappy, weight, chunks, tile):
    bad = made.clouds(gappy, 0.1, seed=5)
    result = filled(gappy + 50 * bad, chunks, tile, weights=xr.where(bad, weight, 1))
    made.assert_same(result, filled(gappy.where(~bad), chunks, tile))


@pytest.mark.parametrize("scene", [slice(None), 0])
def test_rejected_observations_are_replaced_where_there_is_no_other_gap(truth, scene):
    bad = made.clouds(truth, 0.1)[scene]
    result = (truth[scene] + 50 * bad).smooth_tucker.reconstruct(weights=~bad)
    assert made.rmse(result.filled, truth[scene]) < 0.03
    meanings = np.array(result.flag.flag_meanings.split())[result.flag]
    assert (meanings == np.where(bad, "rejected", "observed")).all()


def test_outliers_are_replaced_and_a_saved_field_knows_them_by_their_value(truth, tmp_path):
    clean = truth + 0.02 * np.random.default_rng(0).standard_normal(truth.shape)
    spiked = clean.copy()
    spiked[8, 10, 10] -= 5
    result = spiked.smooth_tucker.fill(robust=True)
    assert abs(result - truth).max() < 0.2
    spiked.smooth_tucker.fit(robust=True).to_netcdf(tmp_path / "field.nc")
    field, box = open_field(tmp_path / "field.nc"), {"time": slice(5, 12), "lon": slice(8, 15)}
    made.assert_same(field.fill(spiked.isel(box).astype("f4")), result.isel(box))
    assert field.fill(clean)[8, 10, 10] == clean[8, 10, 10]


def test_a_field_does_not_hold_other_data_to_its_own_range(gappy):
    field = gappy.assign_attrs(valid_range=[0, 20]).smooth_tucker.fit()
    assert_keeps(field.fill(gappy + 10), gappy + 10)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda d: d.assign_coords(time=d.time + np.timedelta64(2, "D")), "not reach 2 of"),
        (lambda d: d.assign_coords(lon=d.lon + 90), "misses the source"),
        (lambda d: (d + 273.15).assign_attrs(units="K"), "units K, and the field has degC"),
    ],
)
def test_a_field_refuses_data_that_it_knows_nothing_of(gappy, other, message):
    field = gappy.smooth_tucker.fit()
    with pytest.raises(ValueError, match=message):
        field.fill(other(gappy))
    assert field.fill(gappy.assign_attrs(units="degree_Celsius")).notnull().all()


def test_the_field_of_one_day_does_not_fill_another(gappy):
    with pytest.raises(ValueError, match="time=2020-01-01"):
        gappy[0].smooth_tucker.fit(mask=True).fill(gappy[1])


def test_lazy_results_do_not_follow_later_changes_to_their_inputs(gappy):
    weights, other = np.ones(gappy.shape), gappy.copy()
    field = gappy.chunk(time=5).smooth_tucker.fit(weights=weights)
    result = field.fill(other)
    weights[:], other[:] = 0, 0
    made.assert_same(result.compute(), filled(gappy))


def classes(gappy, **attrs):
    return gappy.round().fillna(0).astype("u1").drop_attrs(deep=False).assign_attrs(attrs)


@pytest.mark.parametrize("chunks", [None, 7])
def test_few_bare_integers_are_classes_unless_named(gappy, chunks):
    dataset = xr.Dataset(
        {
            "cover": classes(gappy, nodata=0),
            "air": classes(gappy, nodata=0, units="K"),
            "band": (1000 * gappy).fillna(0).astype("u2").assign_attrs(nodata=0, units="1"),
        }
    )
    dataset = dataset.chunk(chunks) if chunks else dataset
    with pytest.warns(SmoothTuckerWarning, match="^cover: .*classes.*variables="):
        result = dataset.smooth_tucker.fill()
    xr.testing.assert_identical(result.cover, dataset.cover)
    assert result.air.min() > 10
    assert result.band.min() > 10_000
    assert dataset.smooth_tucker.fill(variables=["cover"]).cover.min() > 10


@pytest.mark.parametrize(
    "attrs",
    [
        {"flag_values": np.arange(12, 19), "units": "m", "valid_range": [12, 18]},
        {"flag_values": "12 13 14"},
        {"flag_masks": [1, 2, 4]},
    ],
)
def test_flags_pass_through_a_dataset_and_are_refused_alone(gappy, attrs):
    dataset = xr.Dataset({"sst": gappy, "kind": classes(gappy, _FillValue=0, **attrs)})
    xr.testing.assert_identical(dataset.smooth_tucker.fill().kind, dataset.kind)
    with pytest.raises(ValueError, match="kind holds classes or flags"):
        dataset.kind.smooth_tucker.fill()


@pytest.mark.parametrize(
    "name", ["region", "area_type", "land_cover_lccs", "sea_ice_classification"]
)
def test_classes_pass_through_by_their_standard_name(gappy, name):
    dataset = xr.Dataset({"sst": gappy, "kind": classes(gappy, _FillValue=0, standard_name=name)})
    xr.testing.assert_identical(dataset.smooth_tucker.fill().kind, dataset.kind)


def test_flag_values_outside_the_range_belong_to_a_measurement(truth, gappy):
    attrs = {"flag_values": [254], "flag_meanings": "land", "valid_range": [0, 100]}
    coded = gappy.where(~made.land(truth), 254).assign_attrs(attrs)
    result = coded.to_dataset().smooth_tucker.fill().sst
    assert made.rmse(result, truth, ~made.land(truth)) < 0.03
    assert not attrs.keys() & result.attrs.keys()


def test_a_joint_fit_with_dask_does_not_follow_later_changes_either(truth, gappy):
    air = gappy + 3
    result = xr.Dataset({"sst": gappy.chunk(time=5), "air": air}).smooth_tucker.fill(joint=True)
    air[:] = 0
    assert made.rmse(result.air, truth + 3) < 0.03
