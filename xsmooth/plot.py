"""Pictures of the results of `reconstruct` and `cross_validate`. They need matplotlib."""

from __future__ import annotations  # so that signatures can be read without matplotlib

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from xsmooth.products.reconstruction import FLAGS, Z_95

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def maps(result: xr.Dataset, *, axes: Sequence[Axes] | None = None, **kwargs: Any) -> list[Axes]:
    """Draw the observed and filled maps and the standard error, side by side.

    Parameters
    ----------
    result : Dataset
        From `reconstruct`, at one time, as in ``result.sel(time="2020-06-01")``.
    axes : list of Axes
        Three to draw on. By default, those of a new figure.
    **kwargs
        Such as `cmap`, `robust`, `x` and `y`, for `xarray.DataArray.plot`.

    Returns
    -------
    list of Axes
        The three panels.

    Examples
    --------
    >>> import numpy as np, xarray as xr, xsmooth
    >>> y, x = np.ogrid[:20, :30]
    >>> scene = xr.DataArray(np.sin(y / 4 + x / 6), dims=("y", "x")).where((x + y) % 7 > 0)
    >>> xsmooth.plot.maps(scene.smooth_tucker.reconstruct(mask=True))[1].get_title()
    'filled'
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


def series(result: xr.Dataset, *, ax: Axes | None = None, **kwargs: Any) -> Axes:
    """Draw one pixel's observations, with the smooth field and its 95% band.

    Parameters
    ----------
    result : Dataset
        From `reconstruct`, at one pixel, as in ``result.sel(lat=40, lon=5, method="nearest")``.
    ax : Axes
        To draw on. By default, that of a new figure.
    **kwargs
        For the line.

    Returns
    -------
    Axes
        The one that was drawn on.

    Examples
    --------
    >>> import numpy as np, xarray as xr, xsmooth
    >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
    >>> gappy = wave.where(wave.x % 10 != 5)
    >>> xsmooth.plot.series(gappy.smooth_tucker.reconstruct()).get_legend_handles_labels()[1]
    ['smooth', '95% band', 'observed']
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


def scores(result: xr.Dataset, *, axes: Sequence[Axes] | None = None) -> list[Axes]:
    """Draw the RMSE and the coverage by distance to the nearest observation.

    Parameters
    ----------
    result : Dataset
        From `cross_validate`.
    axes : list of Axes
        Two to draw on. By default, those of a new figure.

    Returns
    -------
    list of Axes
        The two panels.

    Examples
    --------
    >>> import numpy as np, xarray as xr, xsmooth
    >>> wave = xr.DataArray(np.sin(np.arange(100) / 8), {"x": np.arange(100)}, name="wave")
    >>> error, coverage = xsmooth.plot.scores(wave.smooth_tucker.cross_validate(hide="scenes"))
    >>> len(error.lines)
    3
    """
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


def _new_axes(count: int, size: tuple[float, float]) -> list[Axes]:
    import matplotlib.pyplot as plt  # an extra, and slow to import

    return list(np.atleast_1d(plt.subplots(1, count, figsize=size, layout="constrained")[1]))
