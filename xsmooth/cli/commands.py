"""The commands and their arguments. The work is in `jobs`."""

import signal
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from xsmooth.cli import jobs
from xsmooth.cli.terminal import one_line, say
from xsmooth.errors import SmoothTuckerWarning

type Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _by_dimension(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> Any:
    if not all("=" in pair for pair in pairs):
        raise click.ClickException(
            f"{option.opts[0]} takes DIM=SIZE, such as time=5D, not {pairs}."
        )
    return {dim: _number_or_text(size) for dim, _, size in (p.partition("=") for p in pairs)}


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _sizes(name: str, text: str) -> Decorator:
    return click.option(name, multiple=True, metavar="DIM=SIZE", callback=_by_dimension, help=text)


_reads = _together(
    click.argument(
        "inputs", nargs=-1, required=True, type=click.Path(path_type=Path, resolve_path=True)
    ),
    click.option(
        "--var",
        "variables",
        multiple=True,
        metavar="NAME",
        help="A variable, or GROUP/NAME. Repeat it for more. By default, every gridded one.",
    ),
    click.option(
        "--mask",
        metavar="NAME",
        help="The variable that is 1 where cells are to be filled, as NAME or FILE#NAME; or 'all'.",
    ),
    click.option(
        "--weights",
        metavar="NAME",
        help="The variable that holds each observation's precision, as NAME or FILE#NAME.",
    ),
    click.option(
        "--dims", multiple=True, metavar="DIM", help="Fit only these dimensions together."
    ),
    click.option("--periodic", multiple=True, metavar="DIM", help="A dimension that wraps around."),
    click.option(
        "--transform",
        type=click.Choice(["log", "angle"]),
        help="Fit the logarithm, as for chlorophyll, or a direction on the circle.",
    ),
    click.option(
        "--bounds",
        nargs=2,
        type=float,
        metavar="LOW HIGH",
        help="Keep fills in this range; inf is no bound.",
    ),
    _sizes("--max-gap", "Leave cells with no observation this near, such as time=5D."),
    _sizes("--smooth", "Smooth the field over this width, such as time=20D."),
    click.option("--robust", is_flag=True, help="Replace spikes and unmasked cloud like gaps."),
    click.option("--tile", type=int, help="Cells that a tile spans along each dimension."),
    click.option("--seed", type=int, help="Seed of the fit's simulation."),
    click.option(
        "--scheduler", metavar="ADDRESS", help="A running dask cluster that sees the same files."
    ),
    click.option(
        "--progress/--no-progress", default=None, help="Show a bar. By default, in a terminal."
    ),
)
_writes = _together(
    click.option(
        "-o",
        "--output",
        required=True,
        type=click.Path(path_type=Path, resolve_path=True),
        help="A netCDF file, or a zarr store if it ends in .zarr.",
    ),
    click.option("--overwrite", is_flag=True, help="Replace the output if it exists."),
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="xsmooth")
def main() -> None:
    """Fill the gaps in gridded data. INPUTS are netCDF files or zarr stores, one or many."""


@main.command()
@_writes
@_reads
@click.option("--joint", is_flag=True, help="Let the variables inform each other.")
def fill(**arguments: Any) -> None:
    """Fill the gaps, and copy all else to the output."""
    _run("fill", arguments)


@main.command()
@_writes
@click.option(
    "--like",
    type=click.Path(path_type=Path, resolve_path=True),
    help="A file whose horizontal grid is the target.",
)
@_sizes(
    "--step", "A new, even spacing, such as lat=0.25, or a frequency, such as time=8D or time=MS."
)
@click.option(
    "--how",
    type=click.Choice(["point", "mean"]),
    default="point",
    show_default=True,
    help="Values at the target's points, or means over its cells.",
)
@_reads
def regrid(**arguments: Any) -> None:
    """Fill the gaps, and write the result on another grid."""
    _run("regrid", arguments)


@main.command()
@click.option(
    "--hide",
    type=click.Choice(["clouds", "scenes"]),
    default="clouds",
    show_default=True,
    help="What to hide from the fit.",
)
@_reads
def validate(**arguments: Any) -> None:
    """Score the fill on hidden observations, beside simple baselines."""
    _run("validate", arguments)


def _run(job: str, arguments: dict[str, Any]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a batch system's kill cleans up too
    given = {name: value for name, value in arguments.items() if value not in (None, (), {})}
    with warnings.catch_warnings():
        warnings.simplefilter("default", SmoothTuckerWarning)
        warnings.showwarning = lambda text, *_, **__: say(f"Warning: {one_line(text)}", err=True)
        try:
            jobs.run(job, **given)
        except (ValueError, TypeError, OSError, MemoryError, ImportError) as error:
            raise click.ClickException(one_line(error)) from error
        except Exception as error:  # netCDF, codecs and clusters each have their own
            paths = [*given["inputs"][:3], *["..."] * (len(given["inputs"]) > 3)]
            message = (
                f"{job} of {', '.join(map(str, paths))} failed: {type(error).__name__}: {error}"
            )
            if "NetCDF" in str(error):
                message += ". An input may be damaged, or the disk full."
            raise click.ClickException(one_line(message)) from error
