"""Opening netCDF files and zarr stores, and replacing them safely."""

import json
import os
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr

type PathLike = str | os.PathLike[str]
_RESERVED = ("CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "_NCProperties")  # by HDF5


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only once all is written."""
    path = Path(path).expanduser().resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {path.parent} does not exist.")
    if path.is_dir() and any(path.iterdir()) and not is_zarr(path):
        raise FileExistsError(f"{path} is a folder that is not a zarr store. Choose another path.")
    with TemporaryDirectory(
        dir=path.parent, prefix=f".{path.name}.", ignore_cleanup_errors=True
    ) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        yield new
        try:
            if path.exists() and (path.is_dir() or new.is_dir()):  # one rename cannot swap these
                path.rename(old)
            new.replace(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)


def open_lazily(path: Path, **how: Any) -> xr.Dataset:
    """A netCDF file or a zarr store."""
    with opening(path) as engine:
        return xr.open_dataset(path, **engine, **how)


def save(dataset: xr.Dataset, path: Path, zarr: bool, **how: Any) -> Any:
    if zarr:
        return dataset.to_zarr(path, consolidated=False, **how)
    return dataset.to_netcdf(path, engine="netcdf4", **how)


@contextmanager
def opening(path: Path) -> Iterator[dict[str, Any]]:
    """The arguments with which xarray opens this path. A failure to do so names it."""
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    try:
        yield {"engine": "zarr", "consolidated": False} if path.is_dir() else {"engine": "netcdf4"}
    except (OSError, KeyError) as error:
        raise ValueError(f"{path} cannot be read as netCDF or zarr: {error}") from error


def storable(dataset: xr.Dataset, zarr: bool) -> xr.Dataset:
    """The Dataset with each attribute that the format cannot hold turned into JSON text."""
    dataset = dataset.copy()
    holders: list[Any] = [dataset, *dataset.variables.values()]
    for holder in holders:
        holder.attrs = {
            _storable_name(key): value if _is_storable(value, zarr) else _as_json(value)
            for key, value in holder.attrs.items()
        }
    return dataset


def _storable_name(key: Hashable) -> str:
    name = re.sub(r"^\W|[/\x00-\x1f\x7f]|\s$|^$", "_", str(key))
    return name + "_" * (name in _RESERVED)


def _is_storable(value: Any, zarr: bool) -> bool:
    if isinstance(value, str):
        return True
    if zarr and not isinstance(value, np.ndarray | np.generic):
        with suppress(TypeError, ValueError):
            return bool(json.dumps(value))
    with suppress(ValueError):  # a ragged list
        array = np.asarray(value)
        kinds = "iufUb" if zarr else "iufUS"
        return array.ndim <= 1 and array.dtype.kind in kinds and array.dtype != np.float16
    return False


def _as_json(value: Any) -> str:
    with suppress(TypeError, ValueError):
        return json.dumps(value, default=lambda x: x.tolist() if hasattr(x, "tolist") else str(x))
    return str(value)


def is_zarr(path: Path) -> bool:
    return (path / "zarr.json").exists() or (path / ".zgroup").exists()
