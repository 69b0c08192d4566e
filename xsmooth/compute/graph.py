"""Moving cells between the blocks of dask arrays.

Stock `rechunk` and `overlap` hold several times more of a long record in memory, and can neither
reorder an axis nor add overlapping blocks. `regroup` does all three, and streams.
"""

from collections.abc import Callable, Mapping, Sequence
from math import log, prod
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks, slices_from_chunks
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from xsmooth.numerics.arrays import Array

type Index = tuple[int, ...]
type Chunks = tuple[tuple[int, ...], ...]
type Labels = Sequence[Array]  # for each block along an axis, what its cells stand for
type Move = tuple[Array | slice, Array | slice]  # from where in an old block, to where in a new one


def array_of(
    kind: str,
    token: Any,
    call: Callable[[Index], tuple[Any, ...]],
    chunks: Any,
    dtype: Any,
    *needs: Any,
) -> da.Array:
    """A dask array whose block at each index is `function(*arguments) = call(index)`.

    Its name follows from the arrays that it `needs` and the `token`, which holds all else that
    decides its values. An integer in `chunks` stands for so many blocks of one element.
    """
    name = f"{kind}-{tokenize(token, [array.name for array in needs])}"
    chunks = tuple((1,) * sizes if isinstance(sizes, int) else sizes for sizes in chunks)
    blocks = np.ndindex(*map(len, chunks))
    tasks: dict[Any, Task] = {(name, *i): Task((name, *i), *call(i)) for i in blocks}
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=needs)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def block(array: da.Array, index: Sequence[int]) -> TaskRef:
    """Stands for one block of `array` among the arguments of a call."""
    return TaskRef((array.name, *index))


def from_memory(values: Array, chunks: Any) -> da.Array:
    """Like `dask.array.from_array`, without its copy of the whole array."""
    chunks = normalize_chunks(chunks, values.shape, dtype=values.dtype)
    slices = dict(zip(np.ndindex(*map(len, chunks)), slices_from_chunks(chunks), strict=True))
    return array_of(
        "array", uuid4(), lambda i: (np.asarray, values[slices[i]]), chunks, values.dtype
    )


def to_memory(arrays: Sequence[da.Array], **how: Any) -> list[Array]:
    """Compute on local threads, straight into the results, so that no block is held twice."""
    results = [np.empty(array.shape, array.dtype) for array in arrays]
    targets = [_Target(result) for result in results]
    da.store(list(arrays), targets, lock=False, scheduler="threads", **how)  # type: ignore[arg-type]
    return results


class _Target:
    """Keeps dask from hashing or copying the array that it stores into."""

    def __init__(self, array: Array) -> None:
        self.array, self.token = array, uuid4().hex

    def __setitem__(self, where: Any, values: Array) -> None:
        self.array[where] = values

    def __dask_tokenize__(self) -> str:
        return self.token


def positions(sizes: Sequence[int]) -> list[Array]:
    """The positions that consecutive chunks of these sizes hold."""
    return np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])


def rechunk(array: da.Array, chunks: Chunks) -> da.Array:
    return regroup(array, dict(enumerate(map(positions, chunks))))


def regroup(
    array: da.Array, want: Mapping[int, Labels], have: Mapping[int, Labels] | None = None
) -> da.Array:
    """Cut `array` into blocks that hold the `want`ed labels along some of its axes.

    Cells are labelled by their position, unless `have` says otherwise. Cells that share a label
    are added up, and a label may be wanted any number of times.
    """
    have = {axis: positions(array.chunks[axis]) for axis in want} | dict(have or {})
    pending = [axis for axis in want if not _same(have[axis], want[axis])]
    counts = [len(want[axis]) if axis in want else n for axis, n in enumerate(array.numblocks)]
    usual = (log(array.npartitions) + log(prod(counts))) / 2

    def detour(axis: int) -> float:
        """Taking splits and merges in turn keeps blocks from growing huge or tiny on the way."""
        return abs(log(array.npartitions * counts[axis] / array.numblocks[axis]) - usual)

    while pending:
        axis = min(pending, key=detour)
        pending.remove(axis)
        array = _regroup_along(array, axis, have[axis], want[axis])
    return array


def _regroup_along(array: da.Array, axis: int, have: Labels, want: Labels) -> da.Array:
    plans = _plan(have, want)
    moves = [tuple(plan.values()) for plan in plans]
    assemblers = [_Assembler(axis, len(w), m) for w, m in zip(want, moves, strict=True)]

    def call(index: Index) -> tuple[Any, ...]:
        before, own, after = index[:axis], index[axis], index[axis + 1 :]
        return assemblers[own], *(block(array, (*before, old, *after)) for old in plans[own])

    chunks = (*array.chunks[:axis], tuple(map(len, want)), *array.chunks[axis + 1 :])
    return array_of("regroup", (axis, list(have), list(want)), call, chunks, array.dtype, array)


def _plan(have: Labels, want: Labels) -> list[dict[int, Move]]:
    """For each new block, the old blocks that it draws on and the cells that move."""
    labels = np.concatenate(have)
    order = np.argsort(labels, kind="stable")
    labels = labels[order]
    home = np.repeat(np.arange(len(have)), [len(h) for h in have])[order]
    offset = np.concatenate([np.arange(len(h)) for h in have])[order]
    plans = []
    for wanted in want:
        first, stop = labels.searchsorted(wanted), labels.searchsorted(wanted, side="right")
        target = np.repeat(np.arange(len(wanted)), stop - first)
        source = first[target] + np.arange(len(target)) - target.searchsorted(target)
        drawn = {int(old): home[source] == old for old in np.unique(home[source])}
        plan = {old: (_tidy(offset[source[d]]), _tidy(target[d])) for old, d in drawn.items()}
        plans.append(plan or {0: (slice(0), slice(0))})  # an empty block needs one for its shape
    return plans


class _Assembler:
    """Builds one new block. All blocks in a row share it, which keeps the graph small."""

    __name__ = "regroup"

    def __init__(self, axis: int, length: int, moves: Sequence[Move]) -> None:
        self.axis, self.length, self.moves = axis, length, moves

    def __call__(self, *blocks: Array) -> Array:
        shape, skip = list(blocks[0].shape), (slice(None),) * self.axis
        shape[self.axis] = self.length
        result = np.zeros(shape, blocks[0].dtype)
        for old, (source, target) in zip(blocks, self.moves, strict=True):
            result[*skip, target] += old[*skip, source]
        return result


def _tidy(index: Array) -> Array | slice:
    """A slice where one will do, since it copies faster."""
    if (np.diff(index) == 1).all():
        return slice(int(index[0]), int(index[-1]) + 1)
    return index


def _same(first: Labels, second: Labels) -> bool:
    return len(first) == len(second) and all(map(np.array_equal, first, second, strict=True))
