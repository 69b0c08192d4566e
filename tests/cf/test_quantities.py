import numpy as np
import pint
import pytest
import xarray as xr

from tests import made
from xsmooth.cf.units import are_same


@pytest.mark.parametrize("chunks", [None, 7])
def test_a_pint_quantity_keeps_its_unit(gappy, chunks):
    bare = (gappy.chunk(chunks) if chunks else gappy).drop_attrs(deep=False)
    speed = bare.copy(data=pint.Quantity(bare.data, "m/s"))
    field, expected = speed.smooth_tucker.fit(), gappy.smooth_tucker.fill()
    for result in (
        speed.smooth_tucker.fill(),
        speed.smooth_tucker.regrid(gappy),
        speed.to_dataset().smooth_tucker.fill().sst,
        field.fill(speed),
    ):
        np.testing.assert_allclose(result.data.m_as("km/h"), 3.6 * expected, rtol=1e-4)
    assert field.interp(lat=33).units == speed.smooth_tucker.reconstruct().filled.units
    assert are_same(field.interp(lat=33).units, "m s-1")


def test_a_query_may_be_a_quantity():
    line = xr.DataArray(np.arange(10.0), {"z": ("z", np.arange(10.0), {"units": "m"})})
    result = line.smooth_tucker.fit().interp(z=pint.Quantity(np.array([450.0]), "cm"))
    np.testing.assert_allclose(result, 4.5, atol=0.02)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("mg m^-3", "milligram/m3", True),
        ("m s**-1", "m/s", True),
        ("degrees Celsius", "degC", True),
        ("K", "degC", False),
        ("%", "1", False),
        ("psu", "psu", True),
        ("psu", "g/kg (", False),
    ],
)
def test_units_are_compared_by_meaning(first, second, same):
    assert are_same(first, second) == same


@pytest.mark.parametrize(
    ("units", "expected"),
    [("kg m-3", "K m3 kg-1"), ("m/s", "K s m-1"), ("hPa", "K/hPa"), ("", "K")],
)
def test_a_derivatives_units_are_a_quotient(units, expected):
    x = np.arange(20.0)
    line = xr.DataArray(x, {"x": ("x", x, {"units": units})}, attrs={"units": "K"})
    slope = line.smooth_tucker.fit().differentiate("x").to_dataarray()
    assert are_same(slope.units, expected)
    assert made.rmse(slope, 1 + 0 * line) < 0.05
