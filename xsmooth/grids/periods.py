"""The periods that dates stand for, as `resample` labels them. xarray and pandas count them."""

import re
from collections.abc import Hashable
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xsmooth.compute.memory import require_memory

DAY = timedelta(days=1)
BYTES_PER_STEP = 400  # of its dates and its stencils


def is_frequency(given: Any) -> bool:
    """Whether it is meant as a frequency such as "8D" or "MS", and not as a date."""
    if isinstance(given, str):
        return bool(re.fullmatch(r"-?[\d.]*[A-Za-z]+(-[A-Za-z]+|\d+(h|min|s))?", given))
    return isinstance(given, pd.DateOffset | timedelta | np.timedelta64)


def labels_of(frequency: Any, first: Any, last: Any) -> pd.Index:
    """What `resample` labels the periods that hold these dates and all between them."""
    try:
        one, next_one = _dates(first, 2, frequency)
    except ValueError as error:
        raise ValueError(
            f"{frequency!r} is no frequency for these dates. Give one that `resample` takes, such "
            "as '7D', 'MS' or 'YE'."
        ) from error
    if next_one <= one:
        raise ValueError(f"a frequency must be positive, but is {frequency!r}.")
    require_steps(int((last - first) / (next_one - one)), "frequency")
    ends = xr.DataArray(np.zeros(2), {"time": pd.Index([first, last])}, "time")
    return ends.resample(time=frequency).count().get_index("time")


def require_steps(count: int, spacing: str) -> None:
    """Refuse a target that is too long even to be made."""
    require_memory(
        BYTES_PER_STEP * count, f"A target of {count:,} steps", f"Give a longer {spacing}."
    )


def edges_of(labels: pd.Index, frequency: Any) -> pd.Index:
    """The starts of the periods with these labels, and the end of the last."""
    if pd.Grouper(freq=frequency).label == "left":
        return _dates(labels[0], len(labels) + 1, frequency)
    last_days = xr.date_range(
        end=labels[-1], periods=len(labels) + 1, freq=frequency, **_calendar(labels[0])
    )
    return last_days.shift(1, "D")


def frequency_of(labels: pd.Index, name: Hashable, way_out: str) -> Any:
    """The frequency at which `resample` gives these ascending dates, or None."""
    if len(labels) == 1:
        return labels.freq
    first, second = labels[:2]
    since_midnight = first - first.replace(hour=0, minute=0, second=0, microsecond=0)
    step, months = second - first, 12 * (second.year - first.year) + second.month - first.month
    guesses = [f"{months}MS", f"{months}ME"] if months and not since_midnight else []
    if days := round(step / DAY):  # a day need not have 24 hours, in a time zone
        guesses += [] if since_midnight else [f"{days}D"]
    if not since_midnight % step:
        guesses += [f"{step // timedelta(microseconds=1)}us"]
    fitting = (f for f in guesses if (_dates(first, len(labels), f) == labels).all())
    frequency = next(fitting, None)
    if frequency == "7D":
        raise ValueError(
            f"{name} has steps of 7 days, and its dates could start or end their weeks. {way_out}"
        )
    return frequency


def _dates(first: Any, count: int, frequency: Any) -> pd.Index:
    return xr.date_range(first, periods=count, freq=frequency, **_calendar(first))


def _calendar(date: Any) -> dict[str, Any]:
    return {"calendar": date.calendar, "use_cftime": True} if hasattr(date, "calendar") else {}
