"""A field as text and as HTML. Neither computes anything."""

from html import escape

from xsmooth.field.data import FieldData
from xsmooth.grids.dimension import Dimension
from xsmooth.numerics.arrays import UNBOUNDED


def as_text(field: FieldData) -> str:
    title, rows = _summary(field)
    width = max(len(name) for name, _ in rows)
    return "\n".join([f"<{title}>", *(f"  {name:{width}}  {text}" for name, text in rows)])


def as_html(field: FieldData) -> str:
    title, rows = _summary(field)
    cell = '<{0} style="text-align: left">{1}</{0}>'.format
    body = "".join(f"<tr>{cell('th', escape(a))}{cell('td', escape(b))}</tr>" for a, b in rows)
    return f"<table>{cell('caption', escape(title))}{body}</table>"


def _summary(field: FieldData) -> tuple[str, list[tuple[str, str]]]:
    transform, values = field.transform, field.values
    rows = [(str(dim), _extent(field.grid[dim])) for dim in values.dims]
    facts = {
        "units": values.attrs.get("units"),
        "transform": transform.name,
        "bounds": transform.bounds != UNBOUNDED and "{:g} to {:g}".format(*transform.bounds),
        "values": f"{field.dtype}, {'on dask' if field.lazy else 'in memory'}",
    }
    title = "xsmooth.SmoothField" + ("" if field.name is None else f" {field.name!r}")
    return title, rows + [(name, str(fact)) for name, fact in facts.items() if fact]


def _extent(dimension: Dimension) -> str:
    axis = dimension.axis
    spacing = "labels" if axis.role == "label" else "even" if axis.even else "uneven"
    periodic = ", periodic" if axis.period else ""
    return f"{len(axis.points)}, from {dimension.extent}, {spacing}{periodic}"
