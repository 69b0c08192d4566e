"""What each command does: a call of the accessor on each group, and a summary."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import xarray as xr

from xsmooth.cf.measurements import select
from xsmooth.cf.metadata import with_history
from xsmooth.cf.values import as_floats
from xsmooth.cli import reading, targets, writing
from xsmooth.cli.groups import Key, as_stored, choose, find, listed, off_old_cells, worked_on
from xsmooth.cli.joining import join
from xsmooth.cli.reading import ROOT, Groups, view
from xsmooth.cli.terminal import say
from xsmooth.fitting.options import Options, names_in
from xsmooth.grids.targets import How
from xsmooth.hints import Variable
from xsmooth.products.selection import measurements, sources_of
from xsmooth.products.validation import cross_validate


def run(
    job: str,
    inputs: Sequence[Path],
    variables: Sequence[str] = (),
    scheduler: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    references = {key: options[key].rpartition("#") for key in {"mask", "weights"} & {*options}}
    others = [Path(file).resolve() for file, _, _ in references.values() if file]
    if "output" in options:
        sources = [*inputs, *others, *([options["like"]] if "like" in options else [])]
        writing.check_output(options["output"], sources, overwrite)
    with ExitStack() as stack:

        def read(path: Path) -> Groups:
            return {g: stack.enter_context(closing(d)) for g, d in reading.read(path).items()}

        groups, client = join({path: read(path) for path in inputs}), None
        for key, (file, _, name) in references.items():
            holder = read(Path(file).resolve()) if file else groups
            options[key] = True if name == "all" else find(holder, name)
        if "like" in options:
            options["like"] = targets.horizontal(view(read(options["like"]), ROOT))
        if scheduler:
            from distributed import Client

            client = stack.enter_context(Client(scheduler))
        work = Job(groups, choose(groups, variables), inputs[0], client, options.get("progress"))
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
            made = worked_on(filled, dataset)
            groups[group] = groups[group].assign(made)
            before |= {(group, name): dataset[name] for name in made}
        self._write(groups, f"filled the gaps of {listed(before)}", output)
        for (group, name), after in self._written(output, before):
            same = as_floats(before[group, name]).variable == after.variable
            kept, left = self._count(same, after.variable.isnull())
            say(
                f"{listed([(group, name)])}: {kept:,} observed, {after.size - kept - left:,} "
                f"filled, {left:,} left empty (never observed, masked or beyond --max-gap)"
            )

    def regrid(
        self,
        output: Path,
        how: How,
        like: xr.Dataset | None = None,
        step: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> None:
        if like is None and not step:
            raise ValueError("say which grid to write, with --like or --step.")
        groups, done = dict(self.groups), []
        for group, dataset, names in self._each():
            first = select(dataset, names, skip=names_in(options, dataset))[0]
            target = xr.Dataset() if like is None else like
            target = targets.with_steps(target, dataset, first, step or {}, how)
            result = dataset.smooth_tucker.regrid(target, how, variables=names, **options)
            made = worked_on(result, dataset)
            groups[group] = as_stored(result.assign(made), dataset, self.groups[group], made)
            done += [(group, name) for name in made]
            same = (d for d in dataset.dims if d in result.dims and result[d].equals(dataset[d]))
            moved = {dim for name in made for dim in dataset[name].dims} - set(same)
            for other in groups.keys() - self.chosen.keys():
                groups[other] = off_old_cells(groups[other], other, group, moved)
        self._write(groups, f"regridded {listed(done)} by {how}", output)
        for key, array in self._written(output, done):
            values, left = self._count(array.variable.notnull(), array.variable.isnull())
            say(f"{listed([key])}: {dict(array.sizes)}, {values:,} values, {left:,} left empty")

    def validate(self, hide: str, **options: Unpack[Options]) -> None:
        for group, dataset, names in self._each():
            sources = sources_of(dataset, names, options)
            for source, parts in measurements(sources, names is not None):
                lazy = cross_validate(source, hide, parts)
                scores = writing.compute(lazy, self.client, self.progress)
                say(
                    f"{listed([(group, source.data.name)])}: {int(scores['count']):,} "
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

    def _count(self, *cells: Variable) -> list[int]:
        counts = xr.Variable.concat([which.sum() for which in cells])
        return [int(count) for count in writing.compute(counts.data, self.client, False)]
