"""Compile loops with numba, and spread them over threads.

Loops release the GIL and run on a plain thread pool. numba's own `parallel=True` takes several
times longer to compile, and its threads fight those of BLAS.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from itertools import pairwise
from typing import Any, ParamSpec, TypeVar, cast

import numba
from threadpoolctl import threadpool_limits

P = ParamSpec("P")
T = TypeVar("T")

# Lets sums vectorise, and keeps NaN and infinity meaningful.
_REORDER_ARITHMETIC = {"reassoc", "contract", "arcp", "nsz"}

_thread_limits: list[int] = []


def jit(function: Callable[P, T]) -> Callable[P, T]:
    """Compile `function` on first use, and keep the machine code on disk if any folder allows."""
    compiled = numba.njit(nogil=True, fastmath=_REORDER_ARITHMETIC, error_model="numpy")(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast("Callable[P, T]", compiled)


def thread_count() -> int:
    """Return the number of threads to use: `NUMBA_NUM_THREADS`, unless `limit_threads` is on."""
    return _thread_limits[-1] if _thread_limits else int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Hold compiled loops and BLAS to `count` threads."""
    import scipy.linalg  # noqa: F401  # it has a BLAS of its own, and only loaded ones are held

    _thread_limits.append(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        _thread_limits.pop()


def quiet_blas() -> AbstractContextManager[object]:
    """Hold BLAS to one thread. Between small products its others spin on the cores of our loops."""
    limits: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limits


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Keyed on the process too, since a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(workers, thread_name_prefix=f"fatekit-{process}")


def in_parallel(loop: Callable[..., T], size: int, *arguments: Any, grain: int = 256) -> list[T]:
    """Call `loop(start, stop, *arguments)` on one share of `range(size)` for each thread.

    No share is smaller than `grain`. `loop` must not call `in_parallel` itself.
    """
    threads = thread_count()
    shares = max(1, min(threads, size // grain))
    own, *others = pairwise(size * share // shares for share in range(shares + 1))
    pool = _pool(max(1, threads - 1), os.getpid())
    pending = [pool.submit(loop, *bounds, *arguments) for bounds in others]
    return [loop(*own, *arguments), *(future.result() for future in pending)]
