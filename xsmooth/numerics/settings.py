"""What the caller chose about the model and its solver. None leaves a choice to the data."""

from dataclasses import dataclass
from typing import NamedTuple

from xsmooth.numerics.arrays import Array
from xsmooth.numerics.solver.admm import Outcome


@dataclass(frozen=True)
class Model:
    flat: bool = False
    rank_penalty: float | None = None
    volume_penalty: float | None = None
    noise: float | None = None
    robust: bool = False
    tol: float | None = None
    max_iter: int | None = None
    seed: tuple[int, ...] = (0,)
    with_error: bool = True
    holes: float = 0.0  # see `Table.holes`

    @property
    def outputs(self) -> list[str]:
        return ["values", *["error"] * self.with_error, *["outliers"] * self.robust]

    def as_guide(self) -> "Model":
        """The default model, for a fit that only prepares this one."""
        return Model(noise=self.noise, seed=self.seed, holes=self.holes)


class Solution(NamedTuple):
    """A solve in the table's units, and the choices that it came to."""

    fit: Array
    outcome: Outcome
    sizes: tuple[int, ...]
    ranks: tuple[int, ...]
    rank_penalty: float
    volume_penalty: float
