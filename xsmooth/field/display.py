"""A field as text and as HTML. Neither computes anything."""

from html import escape

from xsmooth.field.data import Contents
from xsmooth.grids.dimension import Dimension
from xsmooth.numerics.arrays import UNBOUNDED


def as_text(field: Contents) -> str:
    title, rows = _summary(field)
    width = max(len(name) for name, _ in rows)
    return "\n".join([f"<{title}>", *(f"  {name:{width}}  {text}" for name, text in rows)])


def as_html(field: Contents) -> str:
    title, rows = _summary(field)
    cell = '<{0} style="text-align: left">{1}</{0}>'.format
    body = "".join(f"<tr>{cell('th', escape(a))}{cell('td', escape(b))}</tr>" for a, b in rows)
    return f"<table>{cell('caption', escape(title))}{body}</table>"


def _summary(field: Contents) -> tuple[str, list[tuple[str, str]]]:
    settings, values = field.settings, field.values
    rows = [(str(dim), _extent(field.grid[dim])) for dim in values.dims]
    facts = {
        "units": values.attrs.get("units"),
        "transform": settings.transform,
        "bounds": settings.bounds != UNBOUNDED and "{:g} to {:g}".format(*settings.bounds),
        "values": f"{settings.dtype}, {'on dask' if field.lazy else 'in memory'}",
    }
    title = "xsmooth.SmoothField" + ("" if settings.name is None else f" {settings.name!r}")
    return title, rows + [(name, str(fact)) for name, fact in facts.items() if fact]


def _extent(dimension: Dimension) -> str:
    axis = dimension.axis
    spacing = "labels" if axis.role == "label" else "even" if axis.even else "uneven"
    return f"{len(axis.points)}, from {dimension.extent}, {spacing}" + ", periodic" * bool(
        axis.period
    )
