"""CF's `cell_methods`: what a value is of its cell."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping

import xarray as xr

_ENTRY = re.compile(r"((?:[^\s:()]+:\s*)+)((?:\([^)]*\)|[^\s:()]+(?![^\s(]*:)|\s)*)")


def is_instant(array: xr.DataArray, dim: Hashable) -> bool:
    """Whether the values hold at their time stamps, and not over periods."""
    return any(
        {str(dim), "time"} & set(names) and method.lower().startswith("point")
        for names, method in _entries(array)
    )


def regridded(
    array: xr.DataArray, renamed: Mapping[Hashable, Hashable], averaged: Collection[Hashable]
) -> dict[str, str]:
    """The attribute once dimensions are renamed, and then averaged. CF allows each name once."""
    new_names, means = {str(old): str(new) for old, new in renamed.items()}, [*map(str, averaged)]
    entries, earlier = [], []
    for names, method in _entries(array):
        names = [new_names.get(name, name) for name in names]
        kept = [name for name in names if name not in means]
        if kept == names:
            entries.append((names, method))
            continue
        method = method.partition("(")[0].strip()  # its intervals go with its names
        entries += [(kept, method)] if kept else []
        earlier += [] if method.lower() in ("mean", "point") else [method]
    if means:
        entries.append((means, "mean" + f" (of the source's {', '.join(earlier)})" * bool(earlier)))
    text = " ".join(f"{': '.join(names)}: {method}" for names, method in entries)
    return {"cell_methods": text} if text else {}


def _entries(array: xr.DataArray) -> Iterator[tuple[list[str], str]]:
    for names, method in _ENTRY.findall(str(array.attrs.get("cell_methods", ""))):
        yield names.replace(":", " ").split(), re.sub(r":\s*", ": ", method.strip())
