"""Several files as one. Each is read by its own attributes, and only like is joined to like."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
import xarray as xr

from xsmooth.cf.kinds import holds_dates, kind_of
from xsmooth.cf.mappings import mapping_of, require_same_projection
from xsmooth.cf.metadata import units_of
from xsmooth.cf.ranges import VALID, declared_ranges
from xsmooth.cf.units import are_same
from xsmooth.cf.values import PACKING, RASTER_MARKERS, as_floats
from xsmooth.cli.reading import Groups, view
from xsmooth.cli.writing import unpacked_encoding
from xsmooth.hints import Variable
from xsmooth.numerics.arrays import UNBOUNDED, is_within
from xsmooth.observations.screening import screen_array
from xsmooth.tiling.cube import is_present

type Parts = Mapping[Path, xr.Dataset]
FAR = 1024  # times the end of a range, for a code that nothing takes for data
_HOW_TO_READ = (*PACKING, *RASTER_MARKERS, *VALID)


def join(files: Mapping[Path, Groups]) -> Groups:
    (first, groups), *others = files.items()
    if not others:
        return groups
    for path, other in others:
        if other.keys() != groups.keys():
            raise ValueError(
                f"{path} has the groups {list(other)}, and {first} has {list(groups)}."
            )
    views = {group: {p: view(file, group) for p, file in files.items()} for group in groups}
    dated = next((parts for parts in views.values() if _time_of(parts)), None)
    joined = {}
    for group, parts in views.items():
        if dated and not _time_of(parts):  # what belongs to each file still needs its date
            time = _time_of(dated)
            parts = {p: part.assign_coords({time: dated[p][time]}) for p, part in parts.items()}
        own = {name for file in files.values() for name in file[group].variables}
        whole = _joined(parts)
        joined[group] = whole.drop_vars(whole.variables.keys() - own - whole.sizes.keys())
    return joined


def _joined(parts: Parts) -> xr.Dataset:
    """Files with the same variables on the same grid follow each other. The rest are a mosaic."""
    time, records = _time_of(parts), list[dict[Path, xr.Dataset]]()
    (first, one), *_ = parts.items()
    for path, part in parts.items():
        _require_same_meaning(part, one, path, first, time)
        alike = (r for r in records if not _difference(part, next(iter(r.values())), time))
        record = next(alike, None)
        if record is None:
            records.append({path: part})
        elif time is None:
            raise ValueError(
                f"{path} has the grid and the variables of {next(iter(record))}, and they have no "
                "time to be joined along. Give each file its date as a coordinate."
            )
        else:
            record[path] = part
    pieces = [_in_time(record, time) for record in records]
    if len(pieces) == 1:
        return pieces[0]
    for name in {name for piece in pieces for name in piece.data_vars}:
        holders = [piece for piece in pieces if name in piece]
        for piece, variable in zip(holders, _read_alike(holders, name), strict=True):
            piece[name] = variable
    try:
        mosaic = xr.combine_by_coords(
            pieces,
            data_vars="different",
            coords="minimal",
            compat="equals",
            join="exact",
            combine_attrs="drop_conflicts",
        )
    except ValueError as error:
        path, part = next(iter(records[1].items()))
        raise ValueError(
            f"{path} cannot be joined to {first}: {_difference(part, one, time)}."
        ) from error
    return cast(xr.Dataset, mosaic)


def _time_of(parts: Parts) -> Hashable:
    """The name of the files' time, which in daily files is often a scalar. None if they lack it."""
    part = next(iter(parts.values()))
    names = [
        name
        for name, variable in part.variables.items()
        if variable.dims in ((), (name,))
        and (name in part.coords or holds_dates(variable))
        and kind_of(name, variable) == "time"
        and all(name in other.variables for other in parts.values())
    ]

    def claim(name: Hashable) -> tuple[bool, ...]:
        own = part.variables[name]
        varies = not all(own.equals(other.variables[name]) for other in parts.values())
        return varies, bool(own.ndim), "time" in (name, own.attrs.get("standard_name"))

    return max(names, key=claim, default=None)


def _require_same_meaning(
    part: xr.Dataset, other: xr.Dataset, path: Path, first: Path, time: Hashable
) -> None:
    require_same_projection(mapping_of(part), mapping_of(other), (str(path), str(first)))
    for name in filter(other.variables.__contains__, part.variables):
        ours, theirs = pair = part.variables[name], other.variables[name]
        units = [variable.attrs.get("units") for variable in pair]
        if not are_same(*units):
            raise ValueError(
                f"{name} has the units {units[0]} in {path}, and {units[1]} in {first}. "
                "Convert one of them."
            )
        if name == time and len(calendars := {_calendar(variable) for variable in pair}) > 1:
            raise ValueError(
                f"{path} and {first} have different calendars: {' and '.join(sorted(calendars))}."
            )
        is_place = name in part.coords and not ours.ndim and kind_of(name, ours) != "time"
        if is_place and not ours.equals(theirs):
            raise ValueError(
                f"{name} is {ours.values} in {path}, and {theirs.values} in {first}. "
                "Only files at one level are joined."
            )


def _difference(part: xr.Dataset, other: xr.Dataset, time: Hashable) -> str | None:
    """What keeps two files from following each other in time."""
    if odd := sorted(map(str, part.variables.keys() ^ other.variables.keys())):
        return f"only one of them has {', '.join(odd)}"
    for dim in (part.sizes.keys() | other.sizes.keys()) - {time}:
        if part.sizes.get(dim) != other.sizes.get(dim):
            return f"their grids differ in the size of {dim!r}"
    for name, coordinate in part.coords.variables.items():
        is_grid = time not in coordinate.dims and (name in part.dims or not holds_dates(coordinate))
        if is_grid and coordinate.ndim and not coordinate.equals(other.variables[name]):
            return f"their grids differ in {name!r}"
    return None


def _in_time(parts: Parts, time: Hashable) -> xr.Dataset:
    """A variable that is the same in every file stays as it is. Any other gains the time."""
    files = list(parts.values())
    first, variables = files[0], {}
    if time is None:
        return first.copy()
    for name in first.variables:
        each = _read_alike(files, name)
        if name == time or time in each[0].dims or not all(map(each[0].equals, each[1:])):
            stretched = [
                variable if time in variable.dims else _repeated(variable, time, file[time].size)
                for variable, file in zip(each, files, strict=True)
            ]
            each[0] = xr.Variable.concat(stretched, time, combine_attrs="drop_conflicts")
            each[0].attrs |= units_of(first[name])
            each[0].encoding = stretched[0].encoding
        variables[name] = each[0]
    agreed = xr.merge([xr.Dataset(attrs=f.attrs) for f in files], combine_attrs="drop_conflicts")
    record = xr.Dataset(variables, attrs=agreed.attrs).set_coords(list(first.coords))
    return record if record.get_index(time).is_monotonic_increasing else record.sortby([time])


def _repeated(variable: Variable, time: Hashable, count: int) -> Variable:
    return variable.set_dims({time: count, **variable.sizes})


def _read_alike(files: Sequence[xr.Dataset], name: Hashable) -> list[Variable]:
    """A variable of each file: as it is stored if all store it alike, and otherwise decoded."""
    each = [file.variables[name].to_base_variable() for file in files]
    order = each[0].dims
    each = [v.transpose(*order) if set(v.dims) == set(order) else v for v in each]
    if holds_dates(each[0]):
        if len({str(variable.encoding.get("units")) for variable in each}) > 1:
            each[0].encoding = {**each[0].encoding, "dtype": np.dtype(float)}
        return each
    readings = [
        xr.Variable((), v.dtype.name, {k: v.attrs[k] for k in _HOW_TO_READ if k in v.attrs})
        for v in each
    ]
    alike = all(map(readings[0].identical, readings))
    if alike or each[0].dtype.kind not in "iuf" or name in files[0].coords:
        return each
    arrays = (file[name].transpose(*v.dims) for file, v in zip(files, each, strict=True))
    return _under_one_range([as_floats(array) for array in arrays])


def _under_one_range(arrays: Sequence[xr.DataArray]) -> list[Variable]:
    """With the widest of their valid ranges, and one code outside it for all that each rejects."""
    screenings = [screen_array(a) if declared_ranges(a) and a.ndim else None for a in arrays]
    lows, highs = zip(*(v.declared if v else UNBOUNDED for v in screenings), strict=True)
    ends = {"valid_min": min(lows), "valid_max": max(highs)}
    ends = {key: end for key, end in ends.items() if np.isfinite(end)}
    beyond = [(-1 if key == "valid_min" else 1) * FAR * (1 + abs(end)) for key, end in ends.items()]
    variables = []
    for array, screening in zip(arrays, screenings, strict=True):
        values, number = array.data, array.dtype.type
        if screening:
            flagged = is_present(values) & ~is_within(values, screening.filter.valid)
            values = np.where(screening.filter.is_observed(values), values, np.nan)
            values = np.where(flagged, number([*beyond, np.nan][0]), values)
        attrs = {key: value for key, value in array.attrs.items() if key not in VALID}
        attrs |= {key: number(end) for key, end in ends.items()}
        variables.append(xr.Variable(array.dims, values, attrs, unpacked_encoding(array.variable)))
    return variables


def _calendar(dates: Variable) -> str:
    return str(xr.DataArray(dates).dt.calendar) if holds_dates(dates) else "none"
