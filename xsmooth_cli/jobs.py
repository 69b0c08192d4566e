"""What each command does: a call of the accessor on each group, and a summary."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import xarray as xr

from xsmooth.errors import warn
from xsmooth.field.datasets import measurements, sources_of
from xsmooth.field.options import Options
from xsmooth.field.validation import cross_validate
from xsmooth.labels.kinds import holds_dates
from xsmooth.labels.metadata import on_new_grid, with_history
from xsmooth.labels.references import named_by
from xsmooth.labels.targets import How
from xsmooth.labels.values import as_floats
from xsmooth.labels.variables import gridded, select
from xsmooth_cli import reading, targets, writing
from xsmooth_cli.joining import join
from xsmooth_cli.reading import ROOT, Groups, split, view
from xsmooth_cli.terminal import say

Key = tuple[str, Hashable]  # a group, and a variable in it


def run(
    job: str,
    inputs: Sequence[Path],
    variables: Sequence[str] = (),
    scheduler: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    companions = {key: options[key].rpartition("#") for key in {"mask", "weights"} & {*options}}
    others = [Path(file).resolve() for file, _, _ in companions.values() if file]
    if "output" in options:
        sources = [*inputs, *others, *([options["like"]] if "like" in options else [])]
        writing.check_output(options["output"], sources, overwrite)
    with ExitStack() as stack:

        def read(path: Path) -> Groups:
            return {g: stack.enter_context(closing(d)) for g, d in reading.read(path).items()}

        groups, client = join({path: read(path) for path in inputs}), None
        for key, (file, _, name) in companions.items():
            holder = read(Path(file).resolve()) if file else groups
            options[key] = True if name == "all" else _variable(holder, name)
        if "like" in options:
            options["like"] = targets.horizontal(view(read(options["like"]), ROOT))
        if scheduler:
            from distributed import Client

            client = stack.enter_context(Client(scheduler))
        work = Job(groups, _chosen(groups, variables), inputs[0], client, options.get("progress"))
        getattr(work, job)(**options)


@dataclass(frozen=True)
class Job:
    groups: Groups
    chosen: Mapping[str, list[str] | None]  # by group; None leaves the choice to the accessor
    first: Path
    client: Any
    progress: bool | None

    def fill(self, output: Path, **options: Any) -> None:
        groups, before = dict(self.groups), dict[Key, xr.DataArray]()
        for group, dataset, names in self._each():
            filled = dataset.smooth_tucker.fill(variables=names, **options)
            made = _made(filled, dataset)
            groups[group] = groups[group].assign(made)
            before |= {(group, name): dataset[name] for name in made}
        self._write(groups, f"filled the gaps of {_listed(before)}", output)
        for (group, name), after in self._written(output, before):
            same = as_floats(before[group, name]).variable == after.variable
            kept, left = self._count(same, after.variable.isnull())
            say(
                f"{_listed([(group, name)])}: {kept:,} observed, {after.size - kept - left:,} "
                f"filled, {left:,} left empty (never observed, masked or beyond --max-gap)"
            )

    def regrid(
        self,
        output: Path,
        how: How,
        like: xr.Dataset | None = None,
        step: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        if like is None and not step:
            raise ValueError("say which grid to write, with --like or --step.")
        groups, done = dict(self.groups), []
        for group, dataset, names in self._each():
            first = select(dataset, names, skip=(options.get("mask"), options.get("weights")))[0]
            target = xr.Dataset() if like is None else like
            target = targets.with_steps(target, dataset, first, step or {}, how)
            result = dataset.smooth_tucker.regrid(target, how, variables=names, **options)
            made = _made(result, dataset)
            groups[group] = _as_stored(result.assign(made), dataset, self.groups[group], made)
            done += [(group, name) for name in made]
            same = (d for d in dataset.dims if d in result.dims and result[d].equals(dataset[d]))
            moved = {dim for name in made for dim in dataset[name].dims} - set(same)
            for other in groups.keys() - self.chosen.keys():
                groups[other] = _off_old_cells(groups[other], other, group, moved)
        self._write(groups, f"regridded {_listed(done)} by {how}", output)
        for key, array in self._written(output, done):
            values, left = self._count(array.variable.notnull(), array.variable.isnull())
            say(f"{_listed([key])}: {dict(array.sizes)}, {values:,} values, {left:,} left empty")

    def validate(self, hide: str, **options: Any) -> None:
        for group, dataset, names in self._each():
            sources = sources_of(dataset, names, Options.of(options))
            for source, parts in measurements(sources, names is not None):
                lazy = cross_validate(source, hide, parts)
                scores = writing.compute(lazy, self.client, self.progress)
                say(
                    f"{_listed([(group, source.data.name)])}: {int(scores['count']):,} "
                    f"observations hidden, {float(scores.coverage):.0%} of them within 1.96 "
                    "standard errors"
                )
                table = scores[["rmse", "bias"]].to_pandas()
                for row in table.to_string(
                    float_format="{:.4g}".format, index_names=False
                ).splitlines():
                    say(row)

    def _each(self) -> Iterator[tuple[str, xr.Dataset, list[str] | None]]:
        return ((group, view(self.groups, group), names) for group, names in self.chosen.items())

    def _write(self, groups: dict[str, xr.Dataset], action: str, output: Path) -> None:
        history = with_history(self.groups[ROOT].attrs, action)["history"]
        groups[ROOT] = groups[ROOT].assign_attrs(history=history)
        writing.write(groups, output, self.first, self.client, self.progress)
        say(f"wrote {output}")

    def _written(self, output: Path, keys: Iterable[Key]) -> Iterator[tuple[Key, xr.DataArray]]:
        groups = reading.read(output)
        with ExitStack() as stack:
            for dataset in groups.values():
                stack.enter_context(closing(dataset))
            yield from ((key, groups[key[0]][key[1]]) for key in keys)

    def _count(self, *cells: xr.Variable) -> list[int]:
        counts = xr.Variable.concat([which.sum() for which in cells])
        return [int(count) for count in writing.compute(counts.data, self.client, False)]


def _chosen(groups: Groups, variables: Sequence[str]) -> dict[str, list[str] | None]:
    chosen: dict[str, Any] = {}
    for group, name in map(split, variables):
        chosen.setdefault(group, []).append(name)
    if not chosen and len(groups) > 1 and not gridded(view(groups, ROOT)):
        found = [(group, name) for group in groups for name in gridded(view(groups, group))]
        if found:
            raise ValueError(
                f"the gridded variables are in groups. Choose with --var: {_listed(found)}."
            )
    return chosen or {ROOT: None}


def _variable(groups: Groups, name: str) -> xr.DataArray:
    group, name = split(name)
    dataset = view(groups, group)
    return dataset[select(dataset, [name])[0]]


def _made(result: xr.Dataset, source: xr.Dataset) -> dict[Hashable, xr.Variable]:
    """The variables that the accessor worked on, as its line in their history tells."""
    made = {}
    for name, array in result.data_vars.items():
        if name in source and array.attrs.get("history") != source[name].attrs.get("history"):
            encoding = writing.unpacked_encoding(source.variables[name])
            made[name] = xr.Variable(array.dims, array.data, array.attrs, encoding)
    return made


def _as_stored(
    result: xr.Dataset, source: xr.Dataset, stored: xr.Dataset, made: Collection[Hashable]
) -> xr.Dataset:
    """What regridding did not touch goes back to how it was stored, and new dates get units."""
    result = result.copy()
    for name in made:
        names = (n for n in result[name].coords if n not in result.dims)
        result.variables[name].encoding["coordinates"] = " ".join(map(str, names)) or None
    for name, variable in result.coords.variables.items():
        if holds_dates(variable) and not variable.encoding:
            own = source.variables[name].encoding
            encoding = {key: own[key] for key in ("units", "calendar") if key in own}
            for held in (name, *named_by(variable, "bounds")):
                result.variables[held].encoding = encoding | {"dtype": float}
    kept = [
        n
        for n, v in result.variables.items()
        if n not in made and n in source.variables and v.identical(source.variables[n])
    ]
    copies = {name: stored.variables[name] for name in kept if name in stored.variables}
    coords = [name for name in copies if name in result.coords]
    return result.drop_vars(kept).assign(copies).set_coords(coords)


def _off_old_cells(
    dataset: xr.Dataset, path: str, regridded: str, moved: set[Hashable]
) -> xr.Dataset:
    """Another group, less what lies on cells that it shared with the group that was regridded."""
    ours, theirs = PurePosixPath(path), PurePosixPath(regridded)
    related = ours.is_relative_to(theirs) or theirs.is_relative_to(ours)
    rest = dataset.drop_dims(
        [d for d in moved if related or d not in dataset.variables], errors="ignore"
    )
    bounds = {held for c in dataset.coords.values() for held in named_by(c, "bounds")}
    if lost := [(path, name) for name in dataset if name not in rest and name not in bounds]:
        warn(f"{_listed(lost)} cannot be passed through to other cells, and are left out.")
    return on_new_grid(rest) if related else rest


def _listed(keys: Iterable[Key]) -> str:
    return ", ".join(f"{group}/{name}".lstrip("/") for group, name in keys)
