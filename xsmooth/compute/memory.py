"""The machine's memory."""

import psutil
from dask.utils import format_bytes


def require_memory(needed: int, what: str, way_out: str) -> None:
    """Refuse at once what would only fail later, and take the machine down with it."""
    total = psutil.virtual_memory().total
    if needed > total:
        raise MemoryError(
            f"{what} needs about {format_bytes(needed)}, and this machine has "
            f"{format_bytes(total)}. {way_out}"
        )
