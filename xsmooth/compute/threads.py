"""The threads of BLAS."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_solving = 0
_thread_pools = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, so that its threads do not multiply with dask's.

    The setting belongs to the process: the first solve in sets it and the last one out undoes it.
    """
    global _solving
    with _lock:
        if not _solving:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _solving += 1
    try:
        yield
    finally:
        with _lock:
            _solving -= 1
            if not _solving:
                _limit.close()
