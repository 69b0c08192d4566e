import pytest
import xarray as xr

from tests import made


@pytest.fixture
def product(truth, gappy):
    """A Dataset with the usual companions of a measurement, all with gaps of their own."""
    holes = 0 * gappy.drop_attrs(deep=False) + 1
    dataset = xr.Dataset(
        {
            "sst": gappy.assign_attrs(grid_mapping="crs", ancillary_variables="sst_error"),
            "air": gappy + 3,
            "sst_error": 0.3 * holes,
            "quality_level": 5 * holes,
            "l2p": holes.assign_attrs(flag_masks=[1, 2], flag_meanings="land ice"),
            "passes": holes.assign_attrs(
                standard_name="sea_surface_temperature number_of_observations"
            ),
            "sst_count": holes,
            "bathymetry": gappy[0].drop_vars("time"),
            "sea": ~made.land(truth),
            "lat_bnds": truth.lat + xr.DataArray([-0.25, 0.25], dims="side"),
            "crs": 0,
        },
        attrs={"history": "made up", "title": "a product"},
    )
    dataset.lat.attrs["bounds"] = "lat_bnds"
    return dataset


@pytest.mark.parametrize("chunks", [None, {"time": 5}])
def test_a_dataset_has_its_measurements_filled_and_the_rest_passed_through(
    product, chunks, tmp_path
):
    product = product.chunk(chunks) if chunks else product
    filled = product.smooth_tucker.fill()
    for name in ("sst", "air"):
        xr.testing.assert_identical(filled[name], product[name].smooth_tucker.fill())
    rest = filled.drop_vars(["sst", "air"]).assign_attrs(history="made up")
    xr.testing.assert_identical(rest, product.drop_vars(["sst", "air"]))
    assert filled.history.startswith("made up\nxsmooth")
    assert product.sst.isnull().any()
    filled.to_netcdf(tmp_path / "filled.nc")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "filled.nc"), filled)


def test_a_dataset_lends_its_variables_as_mask_and_weights(product):
    filled = product.smooth_tucker.fill(mask="sea", weights="quality_level")
    expected = product.sst.smooth_tucker.fill(mask=product.sea, weights=product.quality_level)
    xr.testing.assert_identical(filled.sst, expected)


def test_a_dataset_with_nothing_to_fill_says_so(product):
    with pytest.raises(ValueError, match="gridded measurement"):
        product[["quality_level", "sea"]].smooth_tucker.fill()


@pytest.mark.parametrize("chunks", [{}, {"time": 5}])
def test_a_variable_is_filled_though_the_mask_or_the_weights_were_made_from_it(product, chunks):
    product = product.chunk(chunks) if chunks else product
    for options in (
        {"mask": product.sst.count("time") > 0},
        {"weights": xr.ones_like(product.sst)},
    ):
        filled = product.smooth_tucker.fill(**options)
        xr.testing.assert_identical(filled.sst, product.sst.smooth_tucker.fill(**options))
    xr.testing.assert_identical(product.smooth_tucker.fill(weights=product.air).air, product.air)
