import re
from pathlib import Path

import numpy as np
import pytest


def test_the_readmes_example_fills_its_cube(capsys):
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], names)
    day, lat, lon = (names[name] for name in ("day", "lat", "lon"))
    truth, gaps = 20 + np.sin(day / 5 + lat / 3) * np.cos(lon / 4), names["sst"].isnull().values
    assert gaps.mean() > 0.4
    assert abs(names["filled"].values - truth)[gaps].max() < 0.05 * truth.std()
    between = 20 + np.sin(9.25 / 5 + 37.2 / 3) * np.cos(-31.6 / 4)
    assert float(re.search(r"array\((.*?)\)", capsys.readouterr().out)[1]) == pytest.approx(
        between, abs=1e-3
    )
