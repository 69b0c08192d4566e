"""The scale on which a quantity is fitted: its own, its logarithm's, or a circle."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from xsmooth.numerics.arrays import UNBOUNDED, Array, Range

TransformName = Literal["log", "angle"] | None


@dataclass(frozen=True)
class Scale:
    """Takes values in the data's units to the components that are fitted, and back."""

    bounds: Range = UNBOUNDED  # in the data's units
    name: ClassVar[TransformName] = None
    components: ClassVar[int] = 1

    def component(self, values: Array, index: int) -> Array:
        return values

    def physical(self, *components: Array) -> Array:
        """A new array, within the bounds."""
        return np.clip(components[0], *self.bounds)

    @property
    def fitted_bounds(self) -> Range:
        return self.bounds

    @property
    def averaged(self) -> "Scale":
        """The scale on which means are taken."""
        return Scale(self.bounds)

    def difference(self, first: Array, second: Array) -> Array:
        """In the data's units."""
        return first - second

    def residual(self, values: Array, *components: Array) -> Array:
        """How far values lie from a fit, in the units of its standard error."""
        return self.component(values, 0) - components[0]

    def standard_error(self, *values_then_errors: Array) -> Array:
        """From the fit of each component, and then the standard error of each."""
        return values_then_errors[1]


class Logarithm(Scale):
    name = "log"

    def component(self, values: Array, index: int) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):  # the survey reports these
            return np.log(values)

    def physical(self, *components: Array) -> Array:
        with np.errstate(over="ignore"):
            return super().physical(np.exp(components[0]))

    @property
    def fitted_bounds(self) -> Range:
        low, high = self.bounds
        return np.log(low) if low > 0 else -np.inf, np.log(high)


class Circle(Scale):
    """A direction, as its cosine and its sine. The bounds are one turn."""

    name = "angle"
    components = 2

    @property
    def turn(self) -> float:
        return self.bounds[1] - self.bounds[0]

    def component(self, values: Array, index: int) -> Array:
        return (np.cos, np.sin)[index](values * (2 * np.pi / self.turn))

    def physical(self, *components: Array) -> Array:
        (cosine, sine), start = components, self.bounds[0]
        return (np.arctan2(sine, cosine) * (self.turn / (2 * np.pi)) - start) % self.turn + start

    @property
    def fitted_bounds(self) -> Range:
        return UNBOUNDED

    @property
    def averaged(self) -> Scale:
        return self

    def difference(self, first: Array, second: Array) -> Array:
        return (first - second + self.turn / 2) % self.turn - self.turn / 2

    def residual(self, values: Array, *components: Array) -> Array:
        return self.difference(values, self.physical(*components))

    def standard_error(self, *values_then_errors: Array) -> Array:
        """The error across the fitted vector over its length, and at most that of a blind guess."""
        cosine, sine, *errors = values_then_errors
        with np.errstate(divide="ignore", invalid="ignore"):
            radians = np.hypot(sine * errors[0], cosine * errors[1]) / (cosine**2 + sine**2)
        return np.fmin(radians * (self.turn / (2 * np.pi)), self.turn / 12**0.5)


SCALES: dict[TransformName, type[Scale]] = {s.name: s for s in (Scale, Logarithm, Circle)}
