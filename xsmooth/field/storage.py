"""Saved fields: plain labelled arrays with a format version. `docs/format.md` describes them."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import xarray as xr

from xsmooth.cf.metadata import VERSION, grid_mapping
from xsmooth.field.data import MASK, VALUES, FieldData
from xsmooth.files import PathLike, open_lazily, replacing, save, storable
from xsmooth.grids.dimension import Dimension, values_of, zone_of
from xsmooth.numerics.transforms import TRANSFORMS

FORMAT = 2
_FORMAT, _SETTINGS, _CHUNKS = "xsmooth_format", "xsmooth_settings", "xsmooth_chunks"
_ZONE = "xsmooth_time_zone"


def write(field: FieldData, path: PathLike, zarr: bool, **how: Any) -> None:
    """`how` goes to dask's `compute`."""
    _spare_other_data(Path(path).expanduser(), zarr)
    with replacing(path) as new:
        pending = save(storable(_as_saved(field), zarr), new, zarr, compute=not field.lazy)
        if field.lazy:
            pending.compute(**how)


def read(path: PathLike, chunks: Any) -> FieldData:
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
    if found == 1:
        settings["transform"] = "log" if settings["log"] else None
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
    grid = {axis["name"]: _dimension(dataset, **axis) for axis in settings["axes"]}
    expanded = [axis["name"] for axis in settings["axes"] if axis["expand"]]
    name, dtype, transform = settings["name"], settings["dtype"], TRANSFORMS[settings["transform"]]
    return FieldData(dataset, grid, name, dtype, transform(tuple(settings["bounds"])), expanded)


def _dimension(dataset: xr.Dataset, name: str, **axis: Any) -> Dimension:
    dimension = Dimension.read(name, dataset[name].variable, axis["kind"], axis["period"] or False)
    return dimension.with_basis(axis["family"], axis["size"])


def _as_saved(field: FieldData) -> xr.Dataset:
    keys, grid = ("name", "kind", "period", "family", "size", "expand"), field.grid.values()
    rows = ((d.name, d.kind, d.axis.period, *d.axis.basis, d.name in field.expanded) for d in grid)
    settings = {
        "name": field.name,
        "dtype": field.dtype,
        "axes": [dict(zip(keys, row, strict=True)) for row in rows],
        "transform": field.transform.name,
        "bounds": field.transform.bounds,
    }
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


def _spare_other_data(path: Path, zarr: bool) -> None:
    if zarr and path.is_file():
        raise FileExistsError(
            f"{path} is a file, but a zarr store is a folder. Choose another path."
        )
    if not path.exists() or not (any(path.iterdir()) if path.is_dir() else path.stat().st_size):
        return
    with suppress(ValueError, ImportError), open_lazily(path, decode_cf=False) as held:
        if _FORMAT in held.attrs:
            return
    raise FileExistsError(
        f"{path} holds something other than a saved field. Choose another path, or delete it first."
    )
