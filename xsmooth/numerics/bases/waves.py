"""Plane waves across the last modes, which unlike products of cosines each have a direction."""

from dataclasses import dataclass
from math import prod

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, along, runs
from xsmooth.numerics.bases.basis import Basis, as_roughness


@dataclass(frozen=True, eq=False)
class Waves:
    """Hartley's cos + sin of k · (x − shift): real, orthonormal, and in a frame that may move."""

    shifts: Array  # in cells: a row for each scene, and a column for each of the last modes

    @property
    def count(self) -> int:
        return int(self.shifts.shape[1])

    @staticmethod
    def along_one_mode(length: int) -> Basis:
        """Only the frequencies, in the order of an FFT: the positive ones, then the negative."""
        return Basis("waves", as_roughness(2 * abs(scipy.fft.fftfreq(length))))

    def analyse(self, tensor: Array) -> Array:
        """Written over `tensor`."""
        for rows in runs(len(tensor), tensor[0].size):
            waves = scipy.fft.fftn(tensor[rows], axes=range(-self.count, 0), norm="ortho")
            waves *= self._phases(rows, tensor.shape)
            np.subtract(waves.real, waves.imag, out=tensor[rows])
        return tensor

    def synthesise(self, tensor: Array) -> Array:
        """Written over `tensor`."""
        for rows in runs(len(tensor), tensor[0].size):
            waves = tensor[rows] * self._phases(rows, tensor.shape)
            waves = scipy.fft.fftn(waves, None, range(-self.count, 0), "ortho", overwrite_x=True)
            np.subtract(waves.real, waves.imag, out=tensor[rows])
        return tensor

    def _phases(self, rows: slice, shape: tuple[int, ...]) -> Array:
        def phase(mode: int, shift: Array) -> Array:
            frequency = scipy.fft.fftfreq(shape[mode])
            frequency[frequency == -0.5] = 0  # this wave has no sine to turn into
            turns = along(shift, 0, len(shape)) * along(frequency, mode, len(shape))
            return np.exp(2j * np.pi * turns).astype(np.complex64)

        shifts = enumerate(self.shifts[rows].T, len(shape) - self.count)
        return np.asarray(prod(phase(mode, x) for mode, x in shifts if x.any()), np.complex64)
