"""Writing the output."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import dask
import numpy as np
import xarray as xr
from dask.system import CPU_COUNT

from xsmooth.cf.references import REFERENCES, without_dangling
from xsmooth.cli.reading import ROOT, Groups
from xsmooth.compute.progress import is_watched, progress_bar
from xsmooth.files import replacing, save, storable
from xsmooth.hints import Variable

_CODECS = ("zstd", "bzip2")  # netCDF reports these as switches, and takes them by name
_KEPT = ("zlib", "complevel", "shuffle", "fletcher32", "compressors", "coordinates", *_CODECS)


def unpacked_encoding(source: Variable) -> dict[str, Any]:
    """For floats that take the place of a variable: its compression, and none of its packing."""
    kept = {key: source.encoding[key] for key in _KEPT if key in source.encoding}
    return dict(kept, _FillValue=np.nan)


def check_output(output: Path, sources: Iterable[Path], overwrite: bool) -> None:
    for source in sources:
        nested = output.is_relative_to(source) or source.is_relative_to(output)
        if nested or (output.exists() and source.exists() and output.samefile(source)):
            raise FileExistsError(f"the output {output} would overwrite the input {source}.")
    if output.exists() and not overwrite:
        raise FileExistsError(f"{output} exists. Pass --overwrite to replace it.")


def write(groups: Groups, output: Path, first: Path, client: Any, progress: bool | None) -> None:
    """Compute the groups into the output, which appears only once it is whole.

    A zarr store gets the version of the `first` input, whose compressors belong to that version.
    """
    zarr = output.suffix == ".zarr"
    version = {"zarr_format": 2} if zarr and (first / ".zgroup").exists() else {}
    held = [name for dataset in groups.values() for name in dataset.variables]
    held += str(groups[ROOT].attrs.get("external_variables", "")).split()
    with replacing(output) as new:
        for group, dataset in groups.items():
            dataset = without_dangling(dataset, [*REFERENCES, "coordinates", "formula_terms"], held)
            dataset = _for_format(storable(dataset, zarr), zarr)
            how = {"mode": "w"} if group == ROOT else {"mode": "a", "group": group}
            compute(save(dataset, new, zarr, compute=False, **how, **version), client, progress)


def compute(lazy: Any, client: Any, progress: bool | None) -> Any:
    if client is None:
        # Leaving the pool waits for its tasks, so that none writes after an interrupt's clean-up.
        with ThreadPoolExecutor(CPU_COUNT) as pool:
            bar = progress_bar(progress, "fit")
            return dask.compute(lazy, scheduler="threads", pool=pool, **bar)[0]
    import distributed

    future = client.compute(lazy)
    try:
        if is_watched(progress):
            distributed.progress(future)
        return future.result()
    finally:
        future.cancel()


def _for_format(dataset: xr.Dataset, zarr: bool) -> xr.Dataset:
    """Keep xarray from adding what a variable did not have, and translate its compression."""
    unlimited = {*dataset.encoding.get("unlimited_dims", ())} & dataset.sizes.keys()
    dataset.encoding = {"unlimited_dims": unlimited}
    for variable in dataset.variables.values():
        encoding = {k: v for k, v in variable.encoding.items() if k not in ("chunks", "shards")}
        for key in {"_FillValue", "coordinates"} - {*variable.attrs}:
            encoding.setdefault(key, None)
        if zarr and variable.chunks:
            variable.data = variable.data.rechunk(variable.data.chunksize)
        elif not zarr and variable.ndim and variable.dtype.kind in "biufM":
            encoding |= {"zlib": True} if encoding.get("compressors") else {}
            for codec in filter(encoding.get, _CODECS):
                encoding["compression"] = codec
        variable.encoding = encoding
    return dataset
