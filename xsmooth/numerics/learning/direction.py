"""Whether a pattern drifts or lies aslant, which a basis of cosines cannot tell from its mirror."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from xsmooth.numerics.arrays import Array, ratio
from xsmooth.numerics.unfolding import UnfoldedTile

SHORTEST = 16  # cells along an axis, for a direction to show
SCENES = 12  # pairs that are compared
DETAIL = 9  # cells, the width of the features that are followed
LAGS = (1, 4)  # steps, for a fast drift and a slow one
# In correlation. Where a shift or a diagonal gains less, cosines win by their edges and patches.
LEAST_DRIFT, LEAST_SLANT = 0.18, 0.3
PARTS, MOST_LOSS = 4, 0.1  # along each axis, of which none may lose more correlation by a drift
VISIBLE = 2  # cells of drift, at which a part shows best whether it came along
LUCK = 5  # times the median, or over three standard deviations
PRIOR, PRIOR_SHARE = 300, 0.05  # uncorrelated pairs added at every shift, against lucky ones


class _Correlation(NamedTuple):
    values: Array  # at every shift
    trust: Array  # from 0, where no two observations lie that far apart, to nearly 1

    def excess(self, here: Any, there: Any) -> Array:
        """At one shift over another. Swaths that never overlap cannot show that a pattern moved."""
        trust = np.minimum(self.trust[here], self.trust[there])
        return np.asarray((self.values[here] - self.values[there]) * trust)


def velocity(tile: UnfoldedTile) -> Array | None:
    """In cells a step along the last modes. It is zero for a slant, and None for no direction."""
    suitable = [
        axis.role == "space" and axis.even and axis.basis == (None, None) and len(axis) >= SHORTEST
        for axis in tile.axes[:0:-1]
    ]
    modes = int(np.cumprod(suitable[:2]).sum())
    lags = [lag for lag in LAGS if modes and tile.axes[0].even and 2 * lag < len(tile.values)]
    for lag in lags:
        shift = _shift(tile, lag, modes)
        if shift is not None:
            if not _leaves_a_part_behind(tile, shift / lag, lag):
                return shift / lag
            break
    if modes == 2 and _slant(_correlation(tile, 0, modes, DETAIL)) > LEAST_SLANT:
        return np.zeros(2)
    return None


def _shift(tile: UnfoldedTile, lag: int, modes: int) -> Array | None:
    """That of the detail in `lag` steps, if it is clear, and if broad features do not stay put."""
    correlation, still = _correlation(tile, lag, modes, DETAIL), (0,) * modes
    detail = correlation.values * correlation.trust
    peak = np.unravel_index(detail.argmax(), detail.shape)
    if min(correlation.excess(peak, still), detail[peak]) < LEAST_DRIFT + _luck(correlation):
        return None
    if _correlation(tile, lag, modes, max(detail.shape)).excess(peak, still) < 0:
        return None
    before, after = np.array([[np.roll(detail, s, k)[peak] for k in range(modes)] for s in (1, -1)])
    vertex = ratio(after - before, 2 * (2 * detail[peak] - before - after))  # of their parabola
    lengths = np.array(detail.shape)
    return (peak + lengths // 2) % lengths - lengths // 2 + vertex


def _leaves_a_part_behind(tile: UnfoldedTile, velocity: Array, most_steps: int) -> bool:
    """Whether a band of the map, or a spell of time, is better matched where it stands."""
    lag = int(np.clip(VISIBLE / abs(velocity).max(), 1, most_steps))
    rows, shape = _clearest(tile, lag), tile.shape[-len(velocity) :]
    earlier, later = (_features(tile, scenes, shape, DETAIL) for scenes in (rows, rows + lag))
    moved = [scipy.ndimage.shift(x, (0, *-np.round(lag * velocity)), order=0) for x in later]
    paired = earlier[0] * later[1] * moved[1]
    if tile.censored is not None:  # dry weather shows no motion
        paired *= tile.censored[rows].reshape(paired.shape) == 0
    losses = paired * (later[0] - moved[0]) - MOST_LOSS * (paired != 0)
    totals = (
        part.sum() for mode in range(losses.ndim) for part in np.array_split(losses, PARTS, mode)
    )
    return bool(max(totals) > MOST_LOSS * PRIOR)


def _slant(correlation: _Correlation) -> float:
    """How far the correlation at short shifts differs from its mirror image, beyond luck."""
    near = np.arange(1, DETAIL // 2)
    mirrored = correlation.excess(np.ix_(near, near), np.ix_(near, -near))
    return float(abs(mirrored).max()) - _luck(correlation)


def _luck(correlation: _Correlation) -> float:
    """What a map with few features reaches by chance, from the correlation at most shifts."""
    return LUCK * float(np.median(abs(correlation.values) * correlation.trust))


def _correlation(tile: UnfoldedTile, lag: int, modes: int, width: int) -> _Correlation:
    """Between the features of the clearest scenes and of those `lag` steps on, at every shift."""
    rows, shape, axes = _clearest(tile, lag), tile.shape[-modes:], range(-modes, 0)

    def spectra(scenes: Array) -> list[Array]:
        return [scipy.fft.rfftn(x, axes=axes) for x in _features(tile, scenes, shape, width)]

    earlier = spectra(rows)
    products, pairs = (
        scipy.fft.irfftn((first.conj() * second).sum(axis=0), shape)
        for first, second in zip(earlier, spectra(rows + lag) if lag else earlier, strict=True)
    )
    pairs = pairs.clip(1)
    return _Correlation(products / pairs, pairs / (pairs + PRIOR + PRIOR_SHARE * pairs.max()))


def _clearest(tile: UnfoldedTile, lag: int) -> Array:
    """Rows from all over the record that are well covered, as are those `lag` steps on."""
    cover = tile.per_row[lag:] * tile.per_row[: len(tile.values) - lag].astype(float)
    spans = np.array_split(np.arange(len(cover)), min(SCENES, len(cover)))
    return np.array([span[cover[span].argmax()] for span in spans])


def _features(
    tile: UnfoldedTile, rows: Array, shape: tuple[int, ...], width: int
) -> tuple[Array, Array]:
    """Anomalies less their local mean, with a variance of 1; and where they are seen."""
    seen = tile.seen[rows].reshape(-1, *shape).astype(np.float32)
    usual = tile.own_effects[1] if len(tile.values) > 2 else 0
    anomaly = (tile.values[rows] - usual).reshape(seen.shape) * seen
    axes = range(1, seen.ndim)
    sums, counts = (scipy.ndimage.uniform_filter(x, width, axes=axes) for x in (anomaly, seen))
    features = (anomaly - sums / counts.clip(1e-6)) * seen
    features = np.copysign(np.sqrt(abs(features)), features)  # so that one storm does not decide
    return features * ratio(np.array(seen.sum()), (features**2).sum()) ** 0.5, seen
