"""The options of every accessor method, defined and checked once."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real
from typing import Any, Literal, Self

from xsmooth.numerics.arrays import Range
from xsmooth.numerics.bases.basis import FAMILIES
from xsmooth.numerics.settings import Model


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword arguments that every accessor method takes. None is needed for a good result.

    Parameters
    ----------
    dims
        The dimensions that are fitted together; all by default. Along the others, each
        position is fitted on its own.
    mask
        True, or 1, where cells are to be filled; ``True`` for everywhere. By default, every pixel
        that is observed at some time. It may vary in time. Observations outside it come back
        unchanged and are not fitted. A string names a coordinate, or a variable of the Dataset.
    weights
        The relative precision of each observation, such as ``1 / error**2``. Observations with a
        weight of 0 or NaN are replaced like gaps. A string names a variable, as for `mask`.
    periodic
        Dimensions that wrap around, or a mapping from them to their periods, or ``False`` for
        none. Longitudes that cover the circle are found without it.
    transform
        ``"log"`` fits the logarithm. Use it for positive, skewed data such as chlorophyll.
        ``"angle"`` fits a direction on the circle, in degrees unless its units are radians. A
        direction with a CF standard name gets it unasked.
    bounds
        ``(lower, upper)``, with ``None`` for no bound. By default the range of the observations,
        widened as far as their tails show that they go on, within the declared valid range, and no
        less than 0 if no observation is. Under ``"log"`` it is not widened.
    max_gap
        Distances by dimension, such as ``{"time": "5D"}``. A cell is filled only if one observation
        lies within all these distances of it, and at its own position in the other dimensions.
    robust
        Find spikes and unmasked cloud, and replace them like gaps.
    smooth
        Widths by dimension, such as ``{"time": "20D"}``. The field is averaged with a Gaussian
        that is this wide at half its height.
    spectrum
        ``"learned"`` weighs each basis function by what the data shows. ``"flat"`` is the
        objective of the paper.
    n_basis
        The number of basis functions, for all dimensions or by dimension.
    basis
        ``"cosine"``, ``"fourier"``, ``"polynomial"`` or ``"identity"``, likewise.
    rank_penalty, volume_penalty
        λ and μ, which are otherwise chosen from the data.
    noise
        The standard deviation of an observation of weight 1, which is otherwise learned.
    tile
        The cells that a tile spans before its overlap, for all dimensions or by dimension.
    tol
        The solver stops when an iteration changes the fit by less than this share of the data's
        spread.
    max_iter
        The most iterations of the final solve.
    seed
        Seeds the simulation from which the spectrum and the standard error are learned.
    progress
        Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

    dims: Hashable | Iterable[Hashable] | None = None
    mask: Any = None
    weights: Any = None
    periodic: Any = None
    transform: Literal["log", "angle"] | None = None
    bounds: tuple[float | None, float | None] | None = None
    max_gap: Mapping[Hashable, Any] | None = None
    robust: bool = False
    smooth: Mapping[Hashable, Any] | None = None
    spectrum: Literal["learned", "flat"] = "learned"
    n_basis: int | Mapping[Hashable, int] | None = None
    basis: str | Mapping[Hashable, str] | None = None
    rank_penalty: float | None = None
    volume_penalty: float | None = None
    noise: float | None = None
    tile: int | Mapping[Hashable, int] | None = None
    tol: float | None = None
    max_iter: int | None = None
    seed: int = 0
    progress: bool | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        for name in given:
            if name not in known:
                close = get_close_matches(name, known, n=1)
                hint = f"Did you mean {close[0]!r}?" if close else f"The options are {known}."
                raise TypeError(f"unknown option {name!r}. {hint}")
        return cls(**given)

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in _RULES and value is not field.default:
                holds, rule = _RULES[field.name]
                if not holds(value):
                    raise ValueError(f"{field.name} must be {rule}, but is {value!r}.")

    @property
    def is_global(self) -> bool:
        """Whether the options describe one model of the whole array."""
        chosen = self.spectrum == "flat" or self.n_basis is not None or self.basis is not None
        return chosen and self.tile is None

    @property
    def is_papers_objective(self) -> bool:
        """Whether the caller has written down the paper's problem, to have it solved as it is."""
        return self.spectrum == "flat" and (self.rank_penalty, self.volume_penalty) != (None, None)

    @property
    def limits(self) -> Range:
        """`bounds` as numbers."""
        low, high = (None, None) if self.bounds is None else self.bounds
        return -inf if low is None else float(low), inf if high is None else float(high)

    def model(self, with_error: bool) -> Model:
        return Model(
            flat=self.spectrum == "flat",
            rank_penalty=self.rank_penalty,
            volume_penalty=self.volume_penalty,
            noise=self.noise,
            robust=self.robust,
            tol=self.tol,
            max_iter=self.max_iter,
            seed=(self.seed,),
            with_error=with_error,
        )


Test = Callable[[Any], bool]


def _number(kind: type, least: float, strictly: bool = False) -> Test:
    def holds(value: Any) -> bool:
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        return is_number and least <= value < inf and not (strictly and value == least)

    return holds


def _one_of(*choices: object) -> Test:
    return lambda value: isinstance(value, Hashable) and value in choices


def _by_dimension(test: Test) -> Test:
    return lambda value: all(map(test, value.values() if isinstance(value, Mapping) else [value]))


def _is_mapping(value: Any) -> bool:
    return isinstance(value, Mapping)


def _is_interval(value: Any) -> bool:
    ends = list(value) if isinstance(value, Iterable) else []
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        return False
    return bool((-inf if ends[0] is None else ends[0]) < (inf if ends[1] is None else ends[1]))


_COUNTS = _by_dimension(_number(Integral, 1)), "a positive integer, or such integers by dimension"
_DISTANCES = _is_mapping, "distances by dimension, such as {'time': '5D'}"
_PENALTY = _number(Real, 0), "a number that is not negative"
_POSITIVE = _number(Real, 0, strictly=True), "a positive number"
_SWITCH = _one_of(True, False), "True or False"
_RULES: dict[str, tuple[Test, str]] = {
    "transform": (_one_of("log", "angle"), "'log', 'angle' or None"),
    "bounds": (_is_interval, "(lower, upper) with lower < upper, and None for no bound"),
    "max_gap": _DISTANCES,
    "robust": _SWITCH,
    "smooth": _DISTANCES,
    "spectrum": (_one_of("learned", "flat"), "'learned' or 'flat'"),
    "n_basis": _COUNTS,
    "basis": (_by_dimension(_one_of(*FAMILIES)), f"one of {FAMILIES}, or such names by dimension"),
    "rank_penalty": _PENALTY,
    "volume_penalty": _PENALTY,
    "noise": _POSITIVE,
    "tile": _COUNTS,
    "tol": _POSITIVE,
    "max_iter": (_number(Integral, 1), "a positive integer"),
    "seed": (_number(Integral, 0), "an integer that is not negative"),
    "progress": _SWITCH,
}
