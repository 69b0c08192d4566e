"""A bar for long work on dask's local schedulers."""

import sys
from typing import Any

from dask.callbacks import Callback
from tqdm import tqdm

PATIENCE = 2.0  # seconds of work before a bar appears unasked


def is_watched(shown: bool | None) -> bool:
    """Unless told, only someone at a terminal or in a notebook wants a bar."""
    if shown is not None:
        return shown
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def progress_bar(shown: bool | None, action: str) -> dict[str, Any]:
    """Keywords for one call of `compute`. Dask's global callbacks are not safe between threads."""
    bars = []  # made only once a local scheduler starts: a cluster has its own dashboard

    def start(graph: Any, state: dict[str, Any]) -> None:
        total, delay = len(state["ready"]) + len(state["waiting"]), 0 if shown else PATIENCE
        bars.append(tqdm(desc=action, total=total, unit="task", delay=delay))

    hooks = None, start, None, lambda *_: bars[-1].update(), lambda *_: bars and bars[-1].close()
    return {"callbacks": [hooks, *Callback.active]} if is_watched(shown) else {}
