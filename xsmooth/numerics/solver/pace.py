"""ADMM's ρ, which sets how fast it converges and not what it converges to."""

import numpy as np

from xsmooth.numerics.arrays import Array, random_sample

LARGEST_LEVEL = 80.0  # of d², over the error's variance: with a smaller ρ the fit oscillates


def rho(amplitude: Array, variance: float) -> float:
    """The ρ that is quickest for errors of this variance.

    ADMM settles a function fastest where ρd² is near 1. An error is made of the weakest functions,
    so this takes the d² below which the spectrum holds that variance.
    """
    squares = np.sort(random_sample(amplitude)) ** 2
    level = np.interp(variance * len(squares), squares.cumsum(dtype=float), squares)
    return 1 / float(min(level, LARGEST_LEVEL * variance))
