"""NumPy and SciPy each bring a pool of BLAS threads, and the idle one spins on the other's cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Lock

import scipy.linalg
from threadpoolctl import ThreadpoolController

_limiting = Lock()


@cache
def _scipy_pool() -> ThreadpoolController:
    """Empty where the two libraries share one BLAS."""
    pools, folder = ThreadpoolController(), str(Path(scipy.__file__).resolve().parent)
    return pools.select(
        filepath=[info["filepath"] for info in pools.info() if info["filepath"].startswith(folder)]
    )


@contextmanager
def one_blas_pool() -> Iterator[None]:
    """Leave the cores to NumPy. Solvers that alternate between the two run up to three times as fast."""
    # The limit is the whole process's, so only the call that set it may restore it.
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _scipy_pool().limit(limits=1):
            yield
    finally:
        _limiting.release()
