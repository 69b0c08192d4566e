"""The options of every accessor method, defined, documented and checked once."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, cast, get_type_hints

import xarray as xr
from dask.base import tokenize

from xsmooth.numerics.arrays import Range
from xsmooth.numerics.bases.basis import FAMILIES
from xsmooth.numerics.settings import Settings


class Rule(NamedTuple):
    """What can be checked of an option without the data."""

    words: str = "anything"
    holds: Callable[[Any], bool] = lambda value: True
    default: Any = None

    def by_dimension(self) -> Rule:
        def holds(value: Any) -> bool:
            return all(map(self.holds, value.values() if isinstance(value, Mapping) else [value]))

        return Rule(f"{self.words}, for all dimensions or by dimension", holds)


def _number(words: str, kind: type, zero: bool, default: Any = None) -> Rule:
    def holds(value: Any) -> bool:
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        return is_number and 0 <= value < inf and (zero or value != 0)

    return Rule(words, holds, default)


def _one_of(*choices: object, default: Any = None) -> Rule:
    words = " or ".join(map(repr, choices))
    return Rule(words, lambda value: isinstance(value, Hashable) and value in choices, default)


def _is_interval(value: Any) -> bool:
    ends = list(value) if isinstance(value, Iterable) else []
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        return False
    return bool((-inf if ends[0] is None else ends[0]) < (inf if ends[1] is None else ends[1]))


_BOUNDS = Rule("(lower, upper) with lower < upper, and None for no bound", _is_interval)
_DISTANCES = Rule(
    "distances by dimension, such as {'time': '5D'}", lambda v: isinstance(v, Mapping)
)
_COUNT = _number("a positive integer", Integral, zero=False)
_PENALTY = _number("a number that is not negative", Real, zero=True)
_POSITIVE = _number("a positive number", Real, zero=False)


class Options(TypedDict, total=False):
    """The keywords that every accessor method takes. None is needed for a good result.

    It is a typed dictionary, so that several calls can share one set, as in ``fill(**options)``.

    Parameters
    ----------
    dims : str or list of str
        The dimensions that are fitted together; all by default. Along the others, each
        position is fitted on its own.
    mask : DataArray, array, str or True
        True, or 1, where cells are to be filled; ``True`` for everywhere. By default, every pixel
        that is observed at some time. It may vary in time. Observations outside it come back
        unchanged and are not fitted. A string names a coordinate, or a variable of the Dataset.
    weights : DataArray, array or str
        The relative precision of each observation, such as ``1 / error**2``. Observations with a
        weight of 0 or NaN are replaced like gaps. A string names a variable, as for `mask`.
    periodic : str, list of str, dict or False
        Dimensions that wrap around, or a mapping from them to their periods, or ``False`` for
        none. Longitudes that cover the circle are found without it.
    transform : {"log", "angle"}
        ``"log"`` fits the logarithm. Use it for positive, skewed data such as chlorophyll.
        ``"angle"`` fits a direction on the circle, in degrees unless its units are radians. A
        direction with a CF standard name gets it unasked.
    bounds : pair of float or None
        ``(lower, upper)``, with ``None`` for no bound. By default the range of the observations,
        widened as far as their tails show that they go on, within the declared valid range, and no
        less than 0 if no observation is. Under ``"log"`` it is not widened.
    max_gap : dict
        Distances by dimension, such as ``{"time": "5D"}``. A cell is filled only if one observation
        lies within all these distances of it, and at its own position in the other dimensions.
        It only narrows the mask: pixels that are never observed still need `mask`.
    robust : bool
        Find spikes and unmasked cloud, and replace them like gaps.
    smooth : dict
        Widths by dimension, such as ``{"time": "20D"}``. The field is averaged with a Gaussian
        that is this wide at half its height. `fill` still keeps the observations.
    spectrum : {"learned", "flat"}
        ``"learned"`` weighs each basis function by what the data shows. ``"flat"`` is the
        objective of Imaizumi and Hayashi (ICML 2017), as the manual's page on the method gives it.
    n_basis : int or dict
        The number of basis functions, for all dimensions or by dimension.
    basis : str or dict
        ``"cosine"``, ``"fourier"``, ``"polynomial"`` or ``"identity"``, likewise.
    rank_penalty, volume_penalty : float
        The weights λ and μ of the nuclear norm and of the squared norm of the coefficients, which
        are otherwise chosen from the data.
    noise : float
        The standard deviation of an observation of weight 1, which is otherwise learned.
    tile : int or dict
        The cells that a tile spans before its overlap, for all dimensions or by dimension.
    tol : float
        The solver stops when the fills seem to lie within this share of the data's spread of
        their optimum. By default, within 5 to 15% of their expected error.
    max_iter : int
        The most iterations of the final solve; by default 200 for each of its one or two stages,
        or 1000 for ``"flat"``. Reaching it shows in the field's `diagnostics`, with no warning.
    seed : int
        Seeds the simulation from which the spectrum and the standard error are learned.
    progress : bool
        Whether long work shows a bar. By default it does in a terminal or a notebook.
    """

    dims: Hashable | Iterable[Hashable] | None
    mask: Any
    weights: Any
    periodic: Any
    transform: Annotated[Literal["log", "angle"] | None, _one_of("log", "angle", None)]
    bounds: Annotated[tuple[float | None, float | None] | None, _BOUNDS]
    max_gap: Annotated[Mapping[Any, Any] | None, _DISTANCES]
    robust: Annotated[bool, _one_of(True, False, default=False)]
    smooth: Annotated[Mapping[Any, Any] | None, _DISTANCES]
    spectrum: Annotated[Literal["learned", "flat"], _one_of("learned", "flat", default="learned")]
    n_basis: Annotated[int | Mapping[Any, int] | None, _COUNT.by_dimension()]
    basis: Annotated[str | Mapping[Any, str] | None, _one_of(*FAMILIES).by_dimension()]
    rank_penalty: Annotated[float | None, _PENALTY]
    volume_penalty: Annotated[float | None, _PENALTY]
    noise: Annotated[float | None, _POSITIVE]
    tile: Annotated[int | Mapping[Any, int] | None, _COUNT.by_dimension()]
    tol: Annotated[float | None, _POSITIVE]
    max_iter: Annotated[int | None, _COUNT]
    seed: Annotated[int, _number("an integer that is not negative", Integral, zero=True, default=0)]
    progress: Annotated[bool | None, _one_of(True, False)]


_HINTS = get_type_hints(Options, include_extras=True)
_RULES = {name: getattr(hint, "__metadata__", [Rule()])[0] for name, hint in _HINTS.items()}


def shows_options[Method: Callable[..., Any]](method: Method) -> Method:
    """Spell out `**options` in the method's signature and docstring, for `help` and notebooks."""
    signature, keyword = inspect.signature(method), inspect.Parameter.KEYWORD_ONLY
    *own, _ = signature.parameters.values()
    own += (inspect.Parameter(name, keyword, default=rule.default) for name, rule in _RULES.items())
    vars(method)["__signature__"] = signature.replace(parameters=own)
    text, options = (inspect.getdoc(documented) or "" for documented in (method, Options))
    method.__doc__ = text.replace("**options\n    See `Options`.", options.partition("---\n")[2])
    return method


def complete(given: Options) -> Options:
    """Checked, and with the default of each option that is not given."""
    for name, value in given.items():
        if name not in _RULES:
            close = get_close_matches(name, _RULES, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The options are {list(_RULES)}."
            raise TypeError(f"unknown option {name!r}. {hint}")
        if value is not _RULES[name].default and not _RULES[name].holds(value):
            raise ValueError(f"{name} must be {_RULES[name].words}, but is {value!r}.")
    return cast(Options, {name: given.get(name, rule.default) for name, rule in _RULES.items()})


def names_in(options: Options, dataset: xr.Dataset) -> list[Hashable]:
    """The variables that are the mask or the weights. An array made from one only has its name."""
    given = options.get("mask"), options.get("weights")
    arrays = [each for each in given if isinstance(each, xr.DataArray) and each.name in dataset]
    same = [a.name for a in arrays if tokenize(a.data) == tokenize(dataset[a.name].data)]
    return [*same, *(each for each in given if isinstance(each, str))]


def is_global(options: Options) -> bool:
    """Whether the options describe one model of the whole array."""
    chosen = options["spectrum"], options["n_basis"], options["basis"]
    return chosen != ("learned", None, None) and options["tile"] is None


def limits_of(options: Options) -> Range:
    """`bounds` as numbers."""
    low, high = (None, None) if options["bounds"] is None else options["bounds"]
    return -inf if low is None else float(low), inf if high is None else float(high)


def settings_of(options: Options, with_error: bool = True) -> Settings:
    """The options that reach the solver, most of them under their own names."""
    same: dict[str, Any] = {k: v for k, v in options.items() if k in Settings._fields}
    same |= {"flat": options["spectrum"] == "flat", "seed": (options["seed"],)}
    return Settings(**same, with_error=with_error)
