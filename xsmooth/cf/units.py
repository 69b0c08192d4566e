"""Units as CF spells them. pint knows what they mean."""

import re
from functools import cache
from typing import Any

import cftime
import numpy as np

from xsmooth.numerics.arrays import Array

_SPELLINGS = {
    r"((decimal|angular)[_ ])?(deg(ree)?s?|°)[_ ]?(n|e|north|east|true)?": "degree",
    r"(deg(ree)?s?[_ ]?)(c|celsius)|celsius": "degC",
    r"(deg(ree)?s?[_ ]?)(k|kelvin)|kelvins?": "K",
    r"mb|millibars?|hpa": "hPa",
    r"metres?|meters?": "m",
}


def convert(values: Array, given: Any, wanted: Any, calendar: str = "standard") -> Array | None:
    """Numbers in the units that are `wanted`, or None if they have no such value."""
    given, wanted = (_spelled(" ".join(str(units).split())) for units in (given, wanted))
    if given == wanted:
        return values
    try:
        if " since " not in given + wanted:
            return np.asarray(_registry().convert(values, *map(_with_powers, (given, wanted))))
        known, converted = np.isfinite(values), np.full(values.shape, np.nan)
        dates = cftime.num2date(values[known], given, calendar)
        converted[known] = cftime.date2num(dates, wanted, calendar)
    except Exception:  # pint's parser fails in many ways on text that is no unit
        return None
    return converted


def are_same(first: Any, second: Any) -> bool:
    """Whether two spellings name one unit."""
    probe = np.arange(2.0)
    converted = convert(probe, first, second)
    return converted is not None and np.allclose(converted, probe, rtol=1e-9, atol=1e-9)


def quotient(numerator: Any, denominator: Any) -> str:
    """Either may be None, for a pure number."""
    if denominator in (None, "1"):
        return str(numerator or "")
    divisor = denominator if str(denominator).isalpha() else f"({denominator})"
    return f"{numerator or ''} {divisor}-1".strip()


def _spelled(units: str) -> str:
    usual = (usual for found, usual in _SPELLINGS.items() if re.fullmatch(found, units, re.I))
    return next(usual, units)


def _with_powers(units: str) -> str:
    """CF writes m-3 where pint wants m**-3. Without the *, pint reads K (m)-1 as (K m)-1."""
    powers = re.sub(r"(?<=[a-zA-Z)])(?<!\de)(-?\d)", r"**\1", units)
    return re.sub(r"(?<=[\w)]) ?\(", "*(", powers)


@cache
def _registry() -> Any:
    import pint  # slow to import, and needed only where two spellings differ

    return pint.UnitRegistry()
