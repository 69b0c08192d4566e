"""What the spectrum cannot say of G: which times are alike, and which nearby places.

Both are read once from the fits under the spectrum alone. A second reading would learn the first
one's fills, and is worse.
"""

from math import ceil

import numpy as np

from xsmooth.numerics.arrays import Array, ratio, runs
from xsmooth.numerics.bases.patches import Patches
from xsmooth.numerics.bases.tensor import TensorBasis
from xsmooth.numerics.solver.admm import Term
from xsmooth.numerics.solver.penalties import Covariance, Scale, Volume, eigenpairs

# The share of the functions along each mode, and the offset that keeps patches' borders apart.
SCALES = ((0.6, 0.0), (0.4, 0.5), (0.25, 0.25))
MOST_ROWS = 128  # penalised together. More gain under 1%, but cost more for each cell
FEWEST_ROWS = 16  # from which a covariance between places is worth its cost
ROW_SHRINKAGE, PLACE_SHRINKAGE = 6.0, 0.4  # towards the identity, in observations for each variable


def row_groups(count: int) -> list[slice]:
    return runs(count, 1, ceil(count / ceil(count / MOST_ROWS)))


def volumes(basis: TensorBasis, core: Array, twin: Array, weight: float, cover: float) -> Term:
    """From G of the data and the twin, which both observe this share of the cells."""
    sizes, columns = basis.sizes[1:], np.arange(core.shape[1])
    # A patch stands still, so it would see nothing that waves carry past it.
    layouts = [Patches.of(basis.bases[1:], *scale) for scale in SCALES if not basis.waves]
    corners = [columns.reshape(sizes)[patches.corner].ravel() for patches in layouts]
    rest = np.delete(columns, corners[0]) if corners else columns

    def between_places(patches: Patches, own: Array) -> Covariance | None:
        if len(core) < FEWEST_ROWS:
            return None
        ours, theirs = (patches.cut(each.take(own, axis=1).T) for each in (core, twin))
        return _covariance(ours, theirs, PLACE_SHRINKAGE / cover)

    def between_rows(rows: slice, own: Array) -> Covariance:
        ours, theirs = (each[rows].take(own, axis=1) for each in (core, twin))
        return _covariance(ours, theirs, ROW_SHRINKAGE / cover)

    def volume(rows: slice) -> Volume:
        times = (between_rows(rows, own) for own in corners)
        scales = list(map(Scale, layouts, times, places, strict=True))
        return Volume(weight, sizes, between_rows(rows, rest if rest.size else columns), scales)

    places = list(map(between_places, layouts, corners, strict=True))
    return tuple((rows, volume(rows)) for rows in row_groups(len(core)))


def _covariance(data: Array, twin: Array, shrinkage: float) -> Covariance:
    """Between the rows of each matrix: the data's covariance, over the twin's variances."""
    count, samples = data.shape[-2:]
    ours, ridge = data @ data.mT, shrinkage * count / samples
    ours = ratio(count * ours, np.einsum("...ii", ours)[..., None, None])
    ours += ridge * np.eye(count, dtype=np.float32)
    theirs = np.einsum("...ij,...ij->...i", twin, twin)
    spread = np.sqrt(ratio(theirs, theirs.mean(axis=-1, keepdims=True)) + ridge)
    return Covariance(*eigenpairs(ours / spread[..., None] / spread[..., None, :]))
