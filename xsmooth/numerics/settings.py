"""What the caller chose about the model and its solver. None leaves a choice to the data."""

from typing import NamedTuple


class Settings(NamedTuple):
    flat: bool = False
    rank_penalty: float | None = None
    volume_penalty: float | None = None
    noise: float | None = None
    robust: bool = False
    tol: float | None = None
    max_iter: int | None = None
    seed: tuple[int, ...] = (0,)
    with_error: bool = True

    @property
    def outputs(self) -> list[str]:
        return ["values", *["error"] * self.with_error, *["outliers"] * self.robust]

    def preliminary(self) -> Settings:
        """The defaults, for a fit that only prepares this one."""
        return Settings(noise=self.noise, seed=self.seed)
