"""The attributes by which one CF variable names others."""

from collections.abc import Collection, Hashable, Mapping

import xarray as xr

from xsmooth.hints import Variable

REFERENCES = ("bounds", "climatology", "grid_mapping", "ancillary_variables", "cell_measures")


def named_by(variable: Variable | xr.DataArray, key: str) -> list[str]:
    """The variables that an attribute names, whether or not xarray has moved it to the encoding."""
    if key == "grid_mapping":
        return list(mappings_named_by(variable))
    return [word for word in _words(variable, key) if not word.endswith(":")]


def mappings_named_by(variable: Variable | xr.DataArray) -> dict[str, list[str]]:
    """Each grid mapping with its coordinates, as in "crs: x y". The short form names none."""
    mappings: dict[str, list[str]] = {}
    for word in _words(variable, "grid_mapping"):
        if word.endswith(":") or not mappings:
            coordinates = mappings.setdefault(word.removesuffix(":"), [])
        else:
            coordinates.append(word)
    return mappings


def with_mappings_left(array: xr.DataArray, renamed: Mapping[Hashable, Hashable]) -> xr.DataArray:
    """Keep a `grid_mapping` in the long form to the coordinates that a new grid still has."""
    named = mappings_named_by(array)
    if not any(named.values()):
        return array
    new = {name: [str(renamed.get(c, c)) for c in coords] for name, coords in named.items()}
    left = (f"{name}: {' '.join(cs)}" for name, cs in new.items() if {*cs} <= {*array.coords})
    array = array.copy(deep=False)
    holder = array.attrs if "grid_mapping" in array.attrs else array.encoding
    holder["grid_mapping"] = " ".join(left) or next(iter(named))
    return array


def bounds_of(dataset: xr.Dataset, name: Hashable) -> Variable | None:
    """The CF bounds of a coordinate, with the two ends last and the coordinate's attributes."""
    coordinate = dataset.variables.get(name)
    for held in () if coordinate is None else named_by(coordinate, "bounds"):
        if held in dataset.variables and dataset[name].ndim == 1:
            bounds = dataset.variables[held].to_base_variable()
            if bounds.ndim != 2 or bounds.size != 2 * dataset[name].size:
                raise ValueError(
                    f"the bounds {held!r} must hold two ends for each {name!r}, but have the sizes "
                    f"{dict(bounds.sizes)}."
                )
            bounds = bounds.transpose(*dataset[name].dims, ...).compute()
            bounds.attrs = dataset[name].attrs
            return bounds
    return None


def without_dangling(
    dataset: xr.Dataset, keys: Collection[str], elsewhere: Collection[Hashable] = ()
) -> xr.Dataset:
    """Drop from these attributes the names of variables that are neither here nor `elsewhere`."""
    dataset, held = dataset.copy(), {*dataset.variables, *elsewhere}
    for variable in dataset.variables.values():
        for key in keys:
            names = named_by(variable, key)
            kept = [name for name in names if name.rpartition("/")[2] in held]
            if kept != names:
                variable.encoding.pop(key, None)
                variable.attrs.pop(key, None)
                if kept and key in ("ancillary_variables", "coordinates"):
                    variable.attrs[key] = " ".join(kept)
    return dataset


def _words(variable: Variable | xr.DataArray, key: str) -> list[str]:
    return str(variable.attrs.get(key) or variable.encoding.get(key) or "").split()
