"""What is fitted in place of a quantity: itself, its logarithm, or an angle's two components."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from xsmooth.numerics.arrays import UNBOUNDED, Array, Range


@dataclass(frozen=True)
class Transform:
    """Takes values to the components that are fitted, and back. This one changes nothing."""

    bounds: Range = UNBOUNDED  # in the data's units
    name: ClassVar[str | None] = None
    components: ClassVar[int] = 1
    error_of: ClassVar[str | None] = None  # the quantity with the standard error, if not the data

    def forward(self, values: Array, component: int) -> Array:
        return values

    def inverse(self, *components: Array) -> Array:
        """A new array, within the bounds."""
        return np.clip(components[0], *self.bounds)

    def count_undefined(self, values: Array) -> int:
        """How many of the values have no `forward`."""
        return 0

    @property
    def fitted_bounds(self) -> Range:
        return self.bounds

    @property
    def for_means(self) -> Transform:
        """Under which the values are averaged."""
        return Transform(self.bounds)

    def admitting(self, low: float, high: float) -> Transform:
        """With bounds that clip none of these values."""
        return type(self)((min(self.bounds[0], low), max(self.bounds[1], high)))

    def in_convention(self, low: float, high: float) -> Transform:
        """With results counted the way that values in this range are."""
        return self

    def difference(self, first: Array, second: Array) -> Array:
        """In the data's units."""
        return first - second

    def residual(self, values: Array, *components: Array) -> Array:
        """How far values lie from a fit, in the units of its standard error."""
        return self.forward(values, 0) - components[0]

    def standard_error(self, *values_then_errors: Array) -> Array:
        """From the fit of each component, and then the standard error of each."""
        return values_then_errors[1]

    def require_linear(self, action: str) -> None:
        """Refuse an action that needs values which can be added and subtracted."""


class Logarithm(Transform):
    name = "log"
    error_of = "the natural logarithm of {}"

    def forward(self, values: Array, component: int) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):  # the survey reports these
            return np.log(values)

    def inverse(self, *components: Array) -> Array:
        with np.errstate(over="ignore"):
            return super().inverse(np.exp(components[0]))

    def count_undefined(self, values: Array) -> int:
        return int(np.count_nonzero(values <= 0))

    @property
    def fitted_bounds(self) -> Range:
        low, high = self.bounds
        return np.log(low) if low > 0 else -np.inf, np.log(high)


class Angle(Transform):
    """A direction, as its cosine and its sine. The bounds are one turn."""

    name = "angle"
    components = 2
    fitted_bounds = UNBOUNDED

    @property
    def turn(self) -> float:
        return self.bounds[1] - self.bounds[0]

    def forward(self, values: Array, component: int) -> Array:
        return (np.cos, np.sin)[component](values * (2 * np.pi / self.turn))

    def inverse(self, *components: Array) -> Array:
        (cosine, sine), start = components, self.bounds[0]
        return (np.arctan2(sine, cosine) * (self.turn / (2 * np.pi)) - start) % self.turn + start

    @property
    def for_means(self) -> Transform:
        return self

    def admitting(self, low: float, high: float) -> Transform:
        return self

    def in_convention(self, low: float, high: float) -> Transform:
        """From −180 to 180, or from 0 to 360, if the range shows which."""
        half = self.turn / 2
        return Angle((-half, half)) if low < 0 else Angle((0.0, self.turn)) if high > half else self

    def difference(self, first: Array, second: Array) -> Array:
        return (first - second + self.turn / 2) % self.turn - self.turn / 2

    def residual(self, values: Array, *components: Array) -> Array:
        return self.difference(values, self.inverse(*components))

    def standard_error(self, *values_then_errors: Array) -> Array:
        """The error across the fitted vector over its length, and at most that of a blind guess."""
        cosine, sine, *errors = values_then_errors
        with np.errstate(divide="ignore", invalid="ignore"):
            radians = np.hypot(sine * errors[0], cosine * errors[1]) / (cosine**2 + sine**2)
        return np.fmin(radians * (self.turn / (2 * np.pi)), self.turn / 12**0.5)

    def require_linear(self, action: str) -> None:
        raise ValueError(
            f"{action} cannot be done on the circle, and this field is a direction. Fit its "
            "two components instead: sine and cosine, or the eastward and northward parts."
        )


TRANSFORMS = {kind.name: kind for kind in (Transform, Logarithm, Angle)}
