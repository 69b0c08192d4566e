"""One dimension's labels as numbers. Times become days since the first."""

import datetime
from collections.abc import Hashable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from xsmooth.cf.kinds import Kind, holds_dates
from xsmooth.cf.quantities import plain
from xsmooth.cf.units import convert
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import Array
from xsmooth.numerics.bases.axis import Axis, Role

CIRCLE = 360.0
DAY = np.timedelta64(1, "D")
YEARS = {"360_day": 360.0, "noleap": 365.0, "all_leap": 366.0, "julian": 365.25}
_SAME_CALENDAR = {"365_day": "noleap", "366_day": "all_leap"}
_SAME_CALENDAR |= dict.fromkeys(["gregorian", "proleptic_gregorian"], "standard")
CLOSED_GAP = 1.5  # longitudes close the circle if no gap is this many times wider than the rest


@dataclass(frozen=True, eq=False)
class Dimension:
    name: Hashable
    kind: Kind
    labels: Variable
    axis: Axis

    @classmethod
    def read(
        cls, name: Hashable, labels: Variable, kind: Kind, periodic: bool | float | None = None
    ) -> Self:
        """`periodic` is a period, or says whether there is one. None finds it from the labels."""
        if kind == "label":
            order = np.argsort([str(label) for label in labels.values], kind="stable")
            return cls(name, kind, labels, Axis.of(np.argsort(order), "label"))
        points = _numbers(values_of(labels), values_of(labels))
        unknown = np.flatnonzero(~np.isfinite(points))
        if unknown.size:
            raise ValueError(
                f"coordinate {name!r} is {labels.values[unknown[0]]} at position {unknown[0]}. "
                f"Give it a value, or drop it with `.drop_isel({name}={unknown.tolist()[:9]})`."
            )
        role: Role = "time" if kind == "time" else "space"
        period = None if isinstance(periodic, bool) else periodic
        if kind == "longitude" and period is None:
            if not _closes_circle(points):
                points = _unwrap(points)
            elif periodic is not False:
                period = CIRCLE
        if periodic is True and period is None:
            period = _period(Axis.of(points), labels)
        axis = Axis.of(points, role, period or None)
        return cls(name, kind, labels, replace(axis, cycles=_cycles(values_of(labels))))

    @property
    def values(self) -> Array:
        return values_of(self.labels)

    @property
    def extent(self) -> str:
        first, last = self.labels.to_index()[self.axis.position_of[[0, -1]]]
        return f"{first} to {last}"

    def with_basis(self, family: str | None, size: int | None) -> Self:
        return replace(self, axis=replace(self.axis, basis=(family, size)))

    def parse(self, labels: Variable) -> Variable:
        """A query's labels in the type of this dimension's own: date strings become dates."""
        labels, own = plain(labels), self.values
        if self.kind == "label" or not labels.size:
            return labels
        values = values_of(labels)
        text = values.dtype.kind in "UT" or _holds(values, str)
        if text and own.dtype == object:
            parsed = np.vectorize(self._parse_cftime, otypes=[object])(values)
        elif text and own.dtype.kind == "m":
            parsed = pd.to_timedelta(values.ravel()).to_numpy().reshape(values.shape)
        elif (text or _holds(values, datetime.date)) and own.dtype.kind == "M":
            dates = _to_datetime(values.ravel(), zone_of(self.labels))
            parsed = dates.tz_localize(None).to_numpy().reshape(values.shape)
            if zone_of(self.labels) and labels.ndim == 1:
                parsed = dates.tz_convert(zone_of(self.labels))
        else:
            return self._of_own_type(labels)
        return xr.Variable(labels.dims, parsed, labels.attrs)

    def locate(self, labels: Variable) -> Array:
        """The place of parsed labels on the axis, or NaN."""
        if self.kind == "label":
            points = dict(zip(self.labels.values.tolist(), self.axis.points, strict=True))
            place = np.vectorize(lambda label: points.get(label, np.nan), otypes=[float])
            return place(labels.values)
        numbers = self.as_numbers(labels)
        if self.kind == "longitude" and not self.axis.period:
            middle = self.axis.nodes[[0, -1]].mean()
            beyond = (numbers < self.axis.edges[0]) | (numbers > self.axis.edges[-1])
            numbers -= beyond * CIRCLE * np.round((numbers - middle) / CIRCLE)
        return numbers

    def as_numbers(self, labels: Variable) -> Array:
        """Parsed labels in the axis's units, on whatever turn of a circle they are given."""
        numbers = _numbers(values_of(labels), self.values)
        numbers[np.isinf(numbers)] = np.nan
        senses = {str(each.attrs.get("positive")).lower() for each in (self.labels, labels)}
        numbers *= -1 if senses == {"up", "down"} else 1
        ours, theirs = (_units_and_calendar(each) for each in (self.labels, labels))
        if not ours[0] or not theirs[0]:
            return numbers
        converted = convert(numbers, theirs[0], *ours) if theirs[1] == ours[1] else None
        if converted is None:
            said = [units + f" ({c})" * (ours[1] != theirs[1]) for units, c in (ours, theirs)]
            raise ValueError(
                f"{self.name!r} is in {said[0]}, but was given in {said[1]}. Convert one of them."
            )
        return np.array(converted, float)

    def _of_own_type(self, labels: Variable) -> Variable:
        given, own = _type_of(values_of(labels)), _type_of(self.values)
        if given != own:
            dates = holds_dates(self.labels) and "calendar" in given
            raise ValueError(
                f"{self.name!r} holds {own}, but was given {given}. "
                + ("Bring one to the other with `convert_calendar`." if dates else "Give the same.")
            )
        return labels

    def _parse_cftime(self, text: str) -> Any:
        calendar = self.labels.values[0].calendar
        return xr.date_range(str(text), periods=1, calendar=calendar, use_cftime=True)[0]

    @property
    def units(self) -> str | None:
        """The unit of the axis's numbers."""
        if self.labels.dtype.kind not in "iuf":
            return "day"
        if self.kind in ("latitude", "longitude"):
            return "degree"
        return str(self.labels.attrs.get("units", "")).split(" since ")[0] or None


def as_variable(given: Any, dim: Hashable) -> Variable:
    """Labels in any form that xarray takes. Bare ones lie along `dim`."""
    if isinstance(given, xr.DataArray):
        return given.variable
    if isinstance(given, xr.Variable):
        return given
    if isinstance(given, tuple) and len(given) == 2 and np.ndim(given[1]):
        return xr.Variable(*given)
    bare = xr.DataArray(given)
    if bare.ndim > 1:
        raise ValueError(
            f"the query's {dim!r} has {bare.ndim} dimensions. Name them, in a DataArray."
        )
    labels = bare.variable.to_base_variable()
    labels.dims = (dim,) * bare.ndim
    return labels


def zone_of(labels: Variable) -> Any:
    return getattr(labels.dtype, "tz", None)


def values_of(labels: Variable) -> Array:
    """The labels as a numpy array. Dates in a time zone come in UTC."""
    if zone_of(labels):
        return labels.to_index().tz_convert(None).to_numpy()
    return labels.values


def distance(labels: Variable, given: Any, what: str) -> float:
    """A length along a dimension: a duration such as "5D" on times, else a number."""
    timed = labels.dtype.kind not in "iuf"
    expected = "a duration such as '5D'" if timed else "a number in the coordinate's units"
    length = np.nan
    if timed and isinstance(given, str | datetime.timedelta | np.timedelta64):
        length = pd.to_timedelta(pd.Series([given]), errors="coerce").to_numpy()[0] / DAY
    elif not timed and isinstance(given, Real):
        length = float(given)
    if not 0 <= length < np.inf:
        raise ValueError(f"{what} must be {expected}, and not negative, but is {given!r}.")
    return float(length)


def _numbers(labels: Array, source: Array) -> Array:
    if labels.dtype.kind in "iuf":
        return np.array(labels, float)
    known = ~np.asarray(pd.isna(labels))
    days = np.full(labels.shape, np.nan)
    if known.any():
        since = labels[known] - source[~pd.isna(source)].min()
        days[known] = (since.astype("m8[us]") if since.dtype == object else since) / DAY
    return days


def _cycles(labels: Array) -> tuple[float, ...]:
    """The day and the year, if the labels are times."""
    if labels.dtype.kind in "iuf":
        return ()
    return 1.0, YEARS.get(getattr(labels[0], "calendar", ""), 365.2425)


def _period(axis: Axis, labels: Variable) -> float:
    """The length of all cells. Dates that cover whole years repeat with the calendar."""
    length = float(np.ptp(axis.edges))
    if not holds_dates(labels) or len(axis) < 2:
        return length
    year = _cycles(values_of(labels))[1]
    years = year * round(length / year)
    return years if years and abs(length - years) <= max(1, axis.steps.max() / 2) else length


def _to_datetime(labels: Array, zone: Any) -> pd.DatetimeIndex:
    """In UTC. A date that names no zone is in that of the axis, as in `sel`."""
    if zone:
        stamps = map(pd.Timestamp, labels.tolist())
        labels = np.array([t if t.tz else t.tz_localize(zone) for t in stamps], object)
    return pd.to_datetime(labels, format="mixed", utc=True)


def _units_and_calendar(labels: Variable) -> tuple[str, str]:
    """Of labels that are numbers."""
    units = str(labels.attrs.get("units", "")) if labels.dtype.kind in "iuf" else ""
    calendar = str(labels.attrs.get("calendar", "standard")).lower()
    return units, _SAME_CALENDAR.get(calendar, calendar)


def _holds(labels: Array, kind: type) -> bool:
    return labels.dtype == object and any(isinstance(label, kind) for label in labels.flat)


def _type_of(labels: Array) -> str:
    if labels.dtype == object:
        calendars = (label.calendar for label in labels.flat if hasattr(label, "calendar"))
        return next((f"cftime dates in the {name} calendar" for name in calendars), "objects")
    names = {"M": "datetime64 dates in the standard calendar", "m": "durations", "U": "text"}
    return "numbers" if labels.dtype.kind in "iuf" else names.get(labels.dtype.kind, "objects")


def _closes_circle(longitudes: Array) -> bool:
    gaps = np.sort(Axis.of(longitudes, period=CIRCLE).steps)
    return len(gaps) > 2 and bool(gaps[-1] < CLOSED_GAP * gaps[-2])


def _unwrap(longitudes: Array) -> Array:
    """Make a box one unbroken run, by cutting the circle in its widest gap."""
    circle = Axis.of(longitudes, period=CIRCLE)
    widest = circle.steps.argmax()
    cut = circle.nodes[widest] + circle.steps[widest] / 2
    turns = np.floor((longitudes - cut) / CIRCLE)
    return longitudes - CIRCLE * (turns - turns.min())
