"""A bar for long work on dask's local schedulers."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from dask.callbacks import Callback
from tqdm import tqdm

PATIENCE = 2.0  # seconds of work before a bar appears unasked


def is_watched(shown: bool | None) -> bool:
    """Unless told, only someone at a terminal or in a notebook wants a bar."""
    if shown is not None:
        return shown
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(shown: bool | None, action: str) -> Iterator[None]:
    if not is_watched(shown):
        yield
        return
    with ExitStack() as stack:
        bars = []  # made only once a local scheduler starts: a cluster has its own dashboard

        def start(graph: Any, state: dict[str, Any]) -> None:
            total, delay = len(state["ready"]) + len(state["waiting"]), 0 if shown else PATIENCE
            bars.append(
                stack.enter_context(tqdm(desc=action, total=total, unit="task", delay=delay))
            )

        with Callback(start_state=start, posttask=lambda *_: bars[-1].update()):
            yield
