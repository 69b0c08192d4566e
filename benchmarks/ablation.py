"""What each part of the model gives, found by switching it off.

python benchmarks/ablation.py FOLDER [PART ...]   the change in error on cubes as for accuracy.py
python benchmarks/ablation.py tests [PART ...]    the first test that then fails, as one must
"""

import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import ndimage

from xsmooth.fitting import problem
from xsmooth.numerics import censoring, evening, gaps, unfolding
from xsmooth.numerics.bases import cycles
from xsmooth.numerics.learning import (
    covariance,
    direction,
    draw,
    haze,
    levels,
    noise,
    rank,
    relations,
    spectrum,
    start,
    twin,
)
from xsmooth.numerics.screening import outliers
from xsmooth.numerics.solver import pace
from xsmooth.numerics.unfolding import UnfoldedTile
from xsmooth.tiling import coarse

estimated, factors, find_domain = covariance._covariance, noise.factors, problem.find_domain
effects, first_share = UnfoldedTile.effects, levels.first_share


def effects_but_not_in_guesses(tile, values):
    scene, pixel = effects(tile, values)
    return scene * (values is tile.values), pixel


# Each switch is a module or a class, and the names to replace in it.
PARTS = {
    "learned spectrum": (spectrum.Bands, {"change": lambda *_, **__: 1}),
    "initial passes": (twin, {"INITIAL_PASSES": 0}),
    "band prior": (spectrum, {"BAND_PRIOR": 0}),
    "first spectrum of scenes": (spectrum, {"MEDIAN_SQUARE": np.inf}),
    "scene effects in the start": (UnfoldedTile, {"effects": effects_but_not_in_guesses}),
    "cycles": (cycles, {"HARMONICS": ()}),
    "second harmonics": (cycles, {"HARMONICS": (1,)}),
    "longer rounds": (twin, {"SPARSE": 0}),
    "covariances": (covariance, {"volumes": lambda *_: ()}),
    "between places": (covariance, {"FEWEST_ROWS": np.inf}),
    "twin's variances": (covariance, {"_covariance": lambda g, t, s: estimated(g, 0 * t + 1, s)}),
    "rank penalty": (rank, {"LARGEST_SHARE": 0}),
    "drift": (direction, {"LAGS": ()}),
    "drift shared by all parts": (direction, {"MOST_LOSS": 1e9}),
    "slant": (direction, {"LEAST_SLANT": np.inf}),
    "luck": (direction, {"LUCK": 0}),
    "levels": (levels, {"first_share": lambda *_: 0}),
    "levels by neighbours": (levels, {"first_share": lambda *a: float(bool(first_share(*a)))}),
    "start inland": (start, {"INLAND": 1e-9}),
    "knee between stations": (spectrum, {"AROUND": 1}),
    "slope beyond a revisit": (spectrum, {"CLEARLY_SHOWN": 0}),
    "stations between visits": (spectrum, {"VISIT": 0}),
    "two stages": (gaps, {"stages": lambda tile: [gaps.wanted(tile)]}),
    "inland rounds": (twin, {"INLAND_ROUNDS": 0}),
    "amplitudes": (evening, {"CALMEST": 1}),
    "calm in every spell": (evening, {"SPELL": 10**9}),
    "slope": (evening, {"without_slope": lambda tile, _: tile}),
    "censoring": (unfolding, {"LEAST_CENSORED": 1}),
    "clipped mean": (censoring, {"REACH": 0}),
    "total of the uncensored fit": (censoring, {"LIFTS": np.zeros(2)}),
    "rho by depth": (gaps, {"DEEPEST": 1}),
    "first noise": (noise, {"_curvature": lambda tile, *_: 0.003 + 0 * tile.scale}),
    "noise floor": (spectrum, {"take_floor": lambda _: 0.0}),
    "noise by pixel": (noise, {"factors": lambda t, v, *m: [v, *factors(t, v, *m)[1:]]}),
    "noise by scene": (noise, {"factors": lambda *given: factors(*given)[:1]}),
    "hazy scenes left out": (haze, {"without_scenes": lambda tile, _: tile}),
    "hazy scenes discounted": (haze, {"noise_factor": lambda *_: np.ones(1, "f4")}),
    "empty scenes": (start, {"MOST_UNKNOWNS": 0}),
    "sweep of rho": (twin, {"ERROR_SHARES": (0.3, 0.3)}),
    "floor of rho": (pace, {"LARGEST_LEVEL": np.inf}),
    "cap on the error": (draw, {"LARGEST_ERROR": np.inf}),
    "fading last step": (pace, {"FADE": 1e-9}),
    "unseen share": (problem, {"find_domain": lambda *a: find_domain(*a)._replace(unseen_share=0)}),
    "unrelated apart": (relations, {"channel_groups": lambda _: []}),
    "related together": (relations, {"components": lambda *_: None}),
    "outliers by own spread": (outliers, {"PRIOR": 1e12}),
    "tiles: align scenes": (coarse, {"align_scenes": lambda *_: None}),
    "tiles: wide gaps": (coarse, {"NEAR": np.inf}),
    "tiles: pixel detail": (coarse, {"DETAIL_PRIOR": np.inf}),
}


def off(part):
    module, replacements = PARTS[part]
    return patch.multiple(module, **replacements)


def kinds_of_gap(case):
    """The truth and its hidden cells: under the case's clouds, under wide ones, and in outages."""
    yield "clouds", case.truth, case.hidden.values
    truth = case.truth.dropna(case.truth.dims[0], how="all")[:64]
    step, width = np.arange(len(truth))[:, None, None], 0.2 * np.sqrt(truth[0].size)
    white = np.random.default_rng(0).standard_normal(truth.shape)
    storms = ndimage.gaussian_filter(white, (1.5, width, width), mode="wrap")
    outages = (step % 7 == 3) | (abs(step / len(truth) - 0.65) < 0.05)
    for name, hidden in {"wide": storms > np.median(storms), "outages": outages}.items():
        seen = truth.notnull().values
        yield name, truth, hidden & seen & (seen & ~hidden).any(axis=0)


def errors(cases, tiled):
    """The mean logarithm of the RMSE, for each kind of gap."""
    rows = []
    for kind, truth, hidden in cases:
        tile = {dim: (truth.sizes[dim] + 1) // 2 for dim in truth.dims[1:]} if tiled else None
        miss = (truth.where(~hidden).smooth_tucker.fill(tile=tile) - truth).values[hidden]
        rows.append((kind, np.log(np.mean(miss**2)) / 2))
    return pd.DataFrame(rows).groupby(0, sort=False)[1].mean()


def on_cubes(folder, parts):
    cases = [
        gap for path in sorted(folder.glob("*.nc")) for gap in kinds_of_gap(xr.load_dataset(path))
    ]
    whole = {tiled: errors(cases, tiled) for tiled in {p.startswith("tiles") for p in parts}}
    for part in parts:
        with off(part):
            tiled = part.startswith("tiles")
            change = np.exp(errors(cases, tiled) - whole[tiled]) - 1
        print(f"{part:26}", *(f"{kind} {x:+.2%}" for kind, x in change.items()), flush=True)


class Failures(list):
    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.append(report.head_line)


def on_tests(parts):
    unnoticed = []
    for part in parts:
        failures = Failures()
        with off(part), redirect_stdout(StringIO()):
            pytest.main(["tests/numerics/test_parts.py", "--tb=no", "-x"], [failures])
        print(f"{part:26}", *failures or ["NO TEST FAILS"], flush=True)
        unnoticed += [] if failures else [part]
    sys.exit(bool(unnoticed))


if __name__ == "__main__":
    where, *chosen = sys.argv[1:]
    on_tests(chosen or PARTS) if where == "tests" else on_cubes(Path(where), chosen or PARTS)
