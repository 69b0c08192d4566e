"""The diagnostics of one tile, as a numpy record."""

from collections.abc import Sequence

import numpy as np

from xsmooth.numerics.arrays import Array, others, ratio
from xsmooth.numerics.bases.tensor import Transform
from xsmooth.numerics.learning.twin import Lesson
from xsmooth.numerics.settings import Solution
from xsmooth.numerics.tile import Frame
from xsmooth.numerics.unfolding import Table

OCTAVES = 10  # of wavelength, from 2 cells up; the last holds all longer ones


def blank(modes: int) -> Array:
    """The record of a tile that had nothing to solve."""
    numbers = [(name, float) for name in ("noise", "rank_penalty", "volume_penalty")]
    by_mode = [
        ("rank", np.int32, (modes,)),
        ("n_basis", np.int32, (modes,)),
        ("spectrum", float, (modes, OCTAVES)),
    ]
    record = np.zeros(1, [*numbers, ("iterations", np.int32), ("converged", bool), *by_mode])
    for name, _ in numbers:
        record[name] = np.nan
    record["converged"] = True
    return record


def of_lesson(table: Table, lesson: Lesson, modes: Array) -> Array:
    record, variance = blank(len(modes)), lesson.noise[0] * table.scale**2
    record["noise"] = np.average(variance, weights=table.per_column) ** 0.5
    record["spectrum"] = np.take(_by_octave(lesson.amplitude, lesson.transform), modes, axis=0)
    return record


def with_solution(record: Array, solution: Solution, frame: Frame) -> Array:
    record["iterations"], record["converged"] = solution.outcome
    record["rank_penalty"] = solution.rank_penalty
    record["volume_penalty"] = solution.volume_penalty
    for name, counts in (("rank", solution.ranks), ("n_basis", solution.sizes)):
        record[name] = np.take(counts, frame.modes).clip(max=frame.shape[1:])  # less any padding
    return record


def _by_octave(amplitude: Array, transform: Transform) -> Sequence[Array]:
    """Along each mode, the share of the spectrum's variance in each octave of wavelength."""
    spectrum, shares = np.square(amplitude).reshape(transform.ranks), []
    for mode, basis in enumerate(transform.bases):
        variance = spectrum.sum(others([mode], spectrum.ndim)).astype(float)
        angle = np.arcsin((np.pi / 2 * basis.frequency).clip(2.0**-OCTAVES, 1))
        octave = np.log2(np.pi / 2 / angle).astype(int).clip(max=OCTAVES - 1)
        shares.append(ratio(np.bincount(octave, variance, OCTAVES), variance.sum()))
    return shares
