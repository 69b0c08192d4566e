"""The one eager pass over the data. Every decision that needs the whole cube is made from it.

Which values are markers is such a decision. So each stratum of values is surveyed on its own, and
those that prove to be observations are added up afterwards.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, NamedTuple, Self

import dask.array as da
import numpy as np

from xsmooth.compute.graph import Index, array_of, block, positions
from xsmooth.numerics.arrays import Array, Range, float_type, sum_by
from xsmooth.numerics.screening.distribution import EMPTY, Distribution
from xsmooth.numerics.screening.strata import Stratifier
from xsmooth.numerics.transforms import Transform
from xsmooth.tiling.cube import Cube, is_present, is_usable
from xsmooth.tiling.layout import Layout

FAN_IN = 4  # summaries that one task adds up; each is as large as a few maps


@dataclass(frozen=True, eq=False)
class Survey:
    """What was found. A pixel is a cell with the record's axes taken away, in node order."""

    counts: Counter[str]
    used: Distribution
    pixels: dict[str, Array]  # "seen", "flagged", "wanted" and, if tiled, "weight" and sums
    blocks: list[tuple[tuple[Array, ...], Array]]  # where in the coarse cube; weight, sum, squares

    def __add__(self, other: Self) -> Survey:
        return Survey(
            self.counts + other.counts,
            self.used + other.used,
            _added(self.pixels, other.pixels),
            self.blocks + other.blocks,
        )


class Channel(NamedTuple):
    """One of the quantities that are fitted together: a component of a surveyed cube."""

    cube: Cube
    component: int
    survey: Survey


@dataclass(frozen=True, eq=False)
class Stratified:
    """The survey of some blocks: what holds whatever their values, and that of each stratum."""

    common: Survey
    strata: dict[Range, Survey]

    def __add__(self, other: Self) -> Stratified:
        return Stratified(self.common + other.common, _added(self.strata, other.strata))

    def keeping(self, observed: Collection[Range], flags: Collection[Range]) -> Survey:
        total = self.common
        for stratum, found in self.strata.items():
            if stratum in observed:
                total += found
            elif stratum in flags:
                total += Survey(Counter(), EMPTY, {"flagged": found.pixels["present"]}, [])
        return total


def survey(cube: Cube, stratifier: Stratifier, layout: Layout | None = None) -> da.Array:
    """Its parts: one `Stratified` for each chunk of the map."""
    arrays, record, blocks_of = (cube.values, cube.mask, cube.weights), cube.record_modes, []
    if layout and layout.tiled:
        for axis, count, sizes in zip(
            layout.axes, layout.coarse_shape, cube.values.chunks, strict=True
        ):
            coarse = axis.node_of * count // len(axis)
            blocks_of.append([coarse[chunk] for chunk in positions(sizes)])

    def call(index: Index) -> tuple[Any, ...]:
        groups = [blocks_of[k][i] for k, i in enumerate(index)] if blocks_of else None
        blocks = (a if a is None else block(a, np.mod(index, a.numblocks).tolist()) for a in arrays)
        return _summarise, *blocks, stratifier, cube.transform, record, groups

    token = cube.mask is None, stratifier, cube.transform, record, blocks_of
    needs = (array for array in arrays if array is not None)
    parts = array_of("survey", token, call, cube.values.numblocks, object, *needs)
    if any(parts.numblocks[mode] > 1 for mode in record):
        parts = da.reduction(parts, _add, _add, record, True, object, FAN_IN, meta=parts._meta)
    return parts


def distributions(parts: Array) -> dict[Range, Distribution]:
    """The usable values of each stratum, over the whole cube."""
    each = ({stratum: found.used for stratum, found in p.strata.items()} for p in parts.flat)
    return reduce(_added, each)


def join(
    parts: Array,
    observed: Collection[Range],
    flags: Collection[Range],
    layout: Layout,
    record: tuple[int, ...],
) -> Survey:
    """Lay the surveys of the map's chunks side by side, and put the pixels in node order."""
    parts = np.frompyfunc(lambda part: part.keeping(observed, flags), 1, 1)(parts)
    groups = [np.zeros(1, int) if k in record else a.node_of for k, a in enumerate(layout.axes)]

    def whole(name: str) -> Array:
        pieces = np.frompyfunc(lambda part: part.pixels[name], 1, 1)(parts)
        return sum_by(np.block(pieces.tolist()), groups)

    total = reduce(add, (replace(part, pixels={}) for part in parts.flat))
    names = parts.flat[0].pixels.keys() - {"present"}
    return replace(total, pixels={name: whole(name) for name in names})


def _summarise(
    values: Array,
    mask: Array | None,
    weights: Array | None,
    stratifier: Stratifier,
    transform: Transform,
    record: tuple[int, ...],
    groups: Sequence[Array] | None,
) -> Array:
    """The survey of one block, as a block of one object."""
    wanted = np.broadcast_to(True if mask is None else mask == 1, values.shape)

    def of_stratum(cells: Array) -> Survey:
        usable, inside = is_usable(cells, mask, weights), is_usable(cells, mask, None)
        used = values[usable]
        counted = {"observed": cells, "observed_in_mask": inside}
        if weights is not None:
            counted["bad_weights"] = inside & ((weights < 0) | np.isinf(weights))
        pixels: dict[str, Any] = {
            "seen": usable.sum(record, np.int32, keepdims=True),
            "present": inside.any(record, keepdims=True),
        }
        counts = _counts(counted) + Counter(undefined=transform.count_undefined(used))
        found = Survey(counts, Distribution.of(used), pixels, [])
        if groups is None or not used.size:
            return found
        return found + _moments(values, usable, weights, transform, record, groups)

    present = is_present(values)
    usable = is_usable(present, mask, weights)
    counted = {"in_mask": wanted}
    if weights is not None:
        counted["rejected"] = present & wanted & ~usable
    if mask is not None:
        counted["bad_mask"] = (mask != 0) & (mask != 1) & is_present(mask)
    pixels: dict[str, Any] = {"wanted": wanted.any(record, keepdims=True)}
    sums = ["weight", *(f"sum {k}" for k in range(transform.components))] if groups else []
    blanks = {"seen": np.int32, "flagged": bool} | dict.fromkeys(sums, float)
    for name, dtype in blanks.items():
        pixels[name] = np.broadcast_to(np.zeros((), dtype), pixels["wanted"].shape)
    strata = stratifier.split(values, present, usable)
    summary = Stratified(
        Survey(_counts(counted), EMPTY, pixels, []),
        {stratum: of_stratum(cells) for stratum, cells in strata.items()},
    )
    return np.full((1,) * values.ndim, summary, object)


def _moments(
    values: Array,
    usable: Array,
    weights: Array | None,
    transform: Transform,
    record: tuple[int, ...],
    groups: Sequence[Array],
) -> Survey:
    """What the coarse fit needs of each component: weighted sums by pixel and by coarse block."""
    weight = np.where(usable, 1 if weights is None else weights, np.float64(0))
    pixels = {"weight": weight.sum(record, keepdims=True)}
    total, moments = sum_by(weight, groups), []
    ones_in_gaps = np.where(usable, values.astype(float_type(values), copy=False), 1)
    for k in range(transform.components):
        component = transform.forward(ones_in_gaps, k)
        weighted = weight * component
        pixels[f"sum {k}"] = weighted.sum(record, keepdims=True)
        moments.append([total, sum_by(weighted, groups), sum_by(weighted * component, groups)])
    return Survey(Counter(), EMPTY, pixels, [(np.ix_(*map(np.unique, groups)), np.array(moments))])


def _counts(cells: Mapping[str, Array]) -> Counter[str]:
    return Counter({name: int(np.count_nonzero(which)) for name, which in cells.items()})


def _added[Key](first: Mapping[Key, Any], second: Mapping[Key, Any]) -> dict[Key, Any]:
    return {**first, **second, **{k: first[k] + second[k] for k in first.keys() & second.keys()}}


def _add(parts: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
    return np.full((1,) * parts.ndim, reduce(add, parts.flat), object)
