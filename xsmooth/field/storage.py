"""Saved fields: plain labelled arrays with a format version. `docs/format.md` describes them."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import xarray as xr

from xsmooth.cf.metadata import VERSION, grid_mapping
from xsmooth.field.data import MASK, VALUES, AxisSettings, Contents, Settings
from xsmooth.field.files import PathLike, open_lazily, replacing, storable
from xsmooth.grids.dimension import values_of, zone_of

FORMAT = 2
_FORMAT, _SETTINGS, _CHUNKS = "xsmooth_format", "xsmooth_settings", "xsmooth_chunks"
_ZONE = "xsmooth_time_zone"


def to_netcdf(field: Contents, path: PathLike) -> None:
    _spare_other_data(Path(path).expanduser())
    with replacing(path) as new:
        storable(_as_saved(field), zarr=False).to_netcdf(new, engine="netcdf4")


def to_zarr(field: Contents, path: PathLike) -> None:
    if Path(path).expanduser().is_file():
        raise FileExistsError(
            f"{path} is a file, and a zarr store is a folder. Choose another path."
        )
    _spare_other_data(Path(path).expanduser())
    with replacing(path) as new:
        storable(_as_saved(field), zarr=True).to_zarr(new, consolidated=False)


def read(path: PathLike, chunks: Any) -> Contents:
    dataset = open_lazily(Path(path).expanduser())
    try:
        found = dataset.attrs.get(_FORMAT)
        if found is None:
            raise ValueError(f"{path} is not a saved field. Open data with `xarray.open_dataset`.")
        if found > FORMAT:
            raise ValueError(
                f"{path} has format {found}, and xsmooth {VERSION} reads up to {FORMAT}. "
                "Upgrade xsmooth."
            )
        if VALUES not in dataset or MASK not in dataset or _SETTINGS not in dataset.attrs:
            raise ValueError(f"{path} is only part of a saved field. Fit and save it again.")
    except ValueError:
        dataset.close()
        raise
    settings = json.loads(dataset.attrs[_SETTINGS])
    settings["axes"] = tuple(AxisSettings(**axis) for axis in settings["axes"])
    settings["bounds"] = tuple(settings["bounds"])
    if found == 1:
        settings["transform"] = "log" if settings.pop("log") else None
        del settings["valid"]
    saved = json.loads(dataset.attrs[_CHUNKS])
    if chunks is None and not saved:
        dataset.load().close()
    else:
        dataset = dataset.chunk(chunks or saved)
    dataset.attrs = {}
    for name, labels in dataset.coords.variables.items():
        if zone := labels.attrs.pop(_ZONE, None):
            dates = labels.to_index().tz_localize("UTC").tz_convert(zone)
            dataset = dataset.assign_coords({name: (labels.dims, dates, labels.attrs)})
    return Contents(dataset, Settings(**settings))


def _as_saved(field: Contents) -> xr.Dataset:
    settings = asdict(field.settings) | {"axes": [axis._asdict() for axis in field.settings.axes]}
    dataset = field.dataset.drop_encoding()
    dataset[VALUES].attrs = {**field.values.attrs, **grid_mapping(field.values.encoding)}
    for name, labels in dataset.coords.variables.items():
        if zone := zone_of(labels):
            attrs = {**labels.attrs, _ZONE: str(zone)}
            dataset = dataset.assign_coords({name: (labels.dims, values_of(labels), attrs)})
    chunks = {dim: max(sizes) for dim, sizes in field.values.variable.chunksizes.items()}
    dataset.attrs = {
        _FORMAT: FORMAT,
        _SETTINGS: json.dumps(settings, default=lambda scalar: scalar.item()),
        _CHUNKS: json.dumps(chunks),
    }
    return dataset.chunk(dict.fromkeys(dataset.dims, -1) | chunks) if chunks else dataset


def _spare_other_data(path: Path) -> None:
    if not path.exists() or not (any(path.iterdir()) if path.is_dir() else path.stat().st_size):
        return
    with suppress(ValueError, ImportError), open_lazily(path, decode_cf=False) as held:
        if _FORMAT in held.attrs:
            return
    raise FileExistsError(
        f"{path} holds something other than a saved field. Choose another path, or delete it first."
    )
