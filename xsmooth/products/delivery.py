"""Every result is built lazily, and computed here if the input was in memory."""

from collections.abc import Sequence

import xarray as xr

from xsmooth.compute.graph import to_memory
from xsmooth.compute.progress import progress_bar
from xsmooth.fitting.source import Source


def deliver[Labelled: (xr.DataArray, xr.Dataset)](
    results: Sequence[Labelled], sources: Sequence[Source]
) -> Sequence[Labelled]:
    """All at once, so that results which share a solve do not repeat it."""
    if any(source.data.chunks is not None for source in sources):
        return results
    results = [result.copy(deep=False) for result in results]
    arrays = (a for r in results for a in (r.values() if isinstance(r, xr.Dataset) else [r]))
    lazy = [array.variable for array in arrays if array.chunks is not None]
    bar = progress_bar(sources[0].options["progress"], "fit") if lazy else {}
    for variable, values in zip(lazy, to_memory([v.data for v in lazy], **bar), strict=True):
        variable.data = values
    return results
