"""The attributes by which one CF variable names others."""

from collections.abc import Collection, Hashable

import xarray as xr

REFERENCES = ("bounds", "climatology", "grid_mapping", "ancillary_variables", "cell_measures")


def named_by(variable: xr.Variable | xr.DataArray, key: str) -> list[str]:
    """The variables that an attribute names, whether or not xarray has moved it to the encoding."""
    words = str(variable.attrs.get(key) or variable.encoding.get(key) or "").split()
    labels = [word.removesuffix(":") for word in words if word.endswith(":")]
    if key == "grid_mapping" and labels:  # "crs: x y" names a mapping and the axes that it serves
        return labels
    return [word for word in words if not word.endswith(":")]


def bounds_of(dataset: xr.Dataset, name: Hashable) -> xr.Variable | None:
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
