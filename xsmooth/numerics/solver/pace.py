"""How fast ADMM converges: the ρ that sets its pace, and how far it has yet to go."""

from collections import deque

import numpy as np

from xsmooth.numerics.arrays import Array, random_sample

LARGEST_LEVEL = 80.0  # of d², over the error's variance: with a smaller ρ the fit oscillates
FEWEST_STEPS = 8  # before which the fit has not begun to move in wide gaps
SLOWEST = 0.8  # the later half of the steps over the earlier, at most
# Within this share of `tol` the steps shorten, so that a rounding error cannot add or drop one.
FADE = 0.1


def rho(amplitude: Array, variance: float) -> float:
    """The ρ that is quickest for errors of this variance.

    ADMM settles a function fastest where ρd² is near 1. An error is made of the weakest functions,
    so this takes the d² below which the spectrum holds that variance.
    """
    squares = np.sort(random_sample(amplitude)) ** 2
    level = np.interp(variance * len(squares), squares.cumsum(dtype=float), squares)
    return 1 / float(min(level, LARGEST_LEVEL * variance))


class Progress:
    """Follows some cells from step to step, to tell how far they still lie from their optimum."""

    def __init__(self, start: Array, tol: float) -> None:
        self._start, self._tol, self._later_half = start, tol, deque([start])
        self.iterations = 0
        self.stride = 1.0  # the share of the next step that is worth taking

    @property
    def arrived(self) -> bool:
        return not self.stride

    def record(self, cells: Array) -> None:
        self.iterations += 1
        self._later_half.append(cells)
        if self.iterations % 2 == 0:
            self._later_half.popleft()
        if self._tol and self.iterations >= FEWEST_STEPS:
            wanted = (self._distance() / self._tol - 1) / FADE
            most = 2 * self.stride - 1  # what a step falls short by doubles, so they soon end
            self.stride = max(min(wanted, most), 0.0)

    def _distance(self) -> float:
        """One step says little, since in a wide gap all are small. The later half of them does.

        What is left is about as much again, or more if they have hardly slowed since the start.
        """
        middle, last = self._later_half[0], self._later_half[-1]
        early, late = np.mean(abs(middle - self._start)), np.mean(abs(last - middle))
        return float(late / (1 - min(late / (early + 1e-30), SLOWEST)))
