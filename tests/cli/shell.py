"""Running the command, and reading what it wrote."""

import sys

import xarray as xr
from click.testing import CliRunner

from xsmooth.cli.commands import main

COMMAND = [sys.executable, "-c", "from xsmooth.cli.commands import main; main()"]


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def load(name, **how):
    zarr = {"engine": "zarr", "consolidated": False} if name.endswith("zarr") else {}
    return xr.load_dataset(name, **zarr, **how)
