"""Pictures of the results of `reconstruct` and `cross_validate`. They need matplotlib."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from xsmooth.products.reconstruction import FLAGS, Z_95

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def maps(
    result: xr.Dataset, *, axes: "Sequence[Axes] | None" = None, **kwargs: Any
) -> "list[Axes]":
    """The observed and filled maps and the standard error, side by side.

    Select one time first, as in ``maps(result.sel(time="2020-06-01"))``. Other keywords, such as
    `cmap`, `robust`, `x` and `y`, go to `xarray.DataArray.plot`.
    """
    scene = _selected(result, 2, "one time")
    axes = _new_axes(3, (14, 3.8)) if axes is None else list(axes)
    first, second, third = axes
    colours = scene["filled"].plot.pcolormesh(ax=second, **kwargs)
    place = {key: kwargs[key] for key in ("x", "y", "transform") if key in kwargs}
    observed = scene["filled"].where(_flagged(scene, "observed"))
    observed.plot.pcolormesh(ax=first, norm=colours.norm, cmap=colours.cmap, **place)
    scene["standard_error"].plot.pcolormesh(ax=third, cmap="magma_r", vmin=0, **place)
    for ax, title in zip(axes, ("observed", "filled", "standard error"), strict=True):
        ax.set_title(f"{title}\n{ax.get_title()}".strip())
    return list(axes)


def series(result: xr.Dataset, *, ax: "Axes | None" = None, **kwargs: Any) -> "Axes":
    """One pixel's observations, with the smooth field and its 95% band.

    Select the pixel first, as in ``series(result.sel(lat=40, lon=5, method="nearest"))``.
    Other keywords go to the line.
    """
    pixel = _selected(result, 1, "one pixel")
    smooth, (dim,) = pixel["smooth"], pixel["smooth"].dims
    ax = _new_axes(1, (9, 3.5))[0] if ax is None else ax
    kwargs.setdefault("label", "smooth")
    (line,) = smooth.plot.line(ax=ax, **kwargs)
    lower = pixel.get("lower", smooth - Z_95 * pixel["standard_error"])
    upper = pixel.get("upper", smooth + Z_95 * pixel["standard_error"])
    steps = pixel[dim].values
    ax.fill_between(steps, lower, upper, color=line.get_color(), alpha=0.25, lw=0, label="95% band")
    marks = {"observed": ("k.", ["observed"]), "replaced": ("rx", ["outlier", "rejected"])}
    for label, (style, flags) in marks.items():
        shown = _flagged(pixel, *flags).values
        if shown.any():
            ax.plot(steps[shown], pixel["filled"].values[shown], style, markersize=4, label=label)
    ax.legend()
    return ax


def scores(result: xr.Dataset, *, axes: "Sequence[Axes] | None" = None) -> "list[Axes]":
    """The RMSE and the coverage from `cross_validate`, by distance to the nearest observation."""
    result = result.compute()
    error, coverage = _new_axes(2, (10, 3.5)) if axes is None else axes
    result["rmse_by_distance"].plot.line(ax=error, x="distance", marker="o")
    result["coverage_by_distance"].plot.line(ax=coverage, marker="o")
    coverage.axhline(0.95, color="grey", linestyle=":")
    error.set_ylim(bottom=0)
    coverage.set_ylim(0, 1.02)
    distances = result["distance"].values
    for ax in (error, coverage):
        ax.set_xscale("log")
        ax.set_xticks(distances, map(str, distances))
        ax.minorticks_off()
    return [error, coverage]


def _selected(result: xr.Dataset, ndim: int, what: str) -> xr.Dataset:
    if not isinstance(result, xr.Dataset) or "flag" not in result:
        raise TypeError("this plot draws the Dataset that `reconstruct()` returns.")
    result = result.squeeze()
    if result["filled"].ndim != ndim:
        raise ValueError(
            f"this plot shows {what}, but the result has the dimensions "
            f"{list(result['filled'].dims)}. Select with `.sel` or `.isel` first."
        )
    return result.compute()


def _flagged(result: xr.Dataset, *flags: str) -> xr.DataArray:
    return result["flag"].isin([FLAGS.index(flag) for flag in flags])


def _new_axes(count: int, size: tuple[float, float]) -> "list[Axes]":
    import matplotlib.pyplot as plt  # an extra, and slow to import

    return list(np.atleast_1d(plt.subplots(1, count, figsize=size, layout="constrained")[1]))
