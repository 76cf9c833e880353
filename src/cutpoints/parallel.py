"""Run independent pieces of array work on every core, with the same result on any number."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import accumulate, pairwise, starmap
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (threadpoolctl only sees the BLAS libraries already loaded)
from threadpoolctl import ThreadpoolController

from cutpoints.errors import CutpointsError

Item = TypeVar("Item")
Output = TypeVar("Output")

_MOST_THREADS = 8  # Beyond this the threads mostly wait for Python's interpreter lock.
_inside_worker = threading.local()
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


def thread_count() -> int:
    """Return CUTPOINTS_THREADS if it is set, and otherwise the cores that we may use."""
    setting = os.environ.get("CUTPOINTS_THREADS")
    if not setting:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, _MOST_THREADS)
    if not setting.isdecimal() or int(setting) < 1:
        raise CutpointsError(f"CUTPOINTS_THREADS is {setting!r}; set it to a whole number from 1.")
    return int(setting)


@functools.cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS on one thread: its own threads would fight ours and reorder sums."""
    # The limit is process-wide, so the first caller sets it and the last one lifts it.
    with _blas_lock:
        _blas_limits.append(None if _blas_limits else _controller().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if limit is not None:
                limit.restore_original_limits()


@contextmanager
def on_this_thread() -> Iterator[None]:
    """Start no further threads from here, because the caller's own already fill the cores."""
    before, _inside_worker.active = getattr(_inside_worker, "active", False), True
    try:
        with one_blas_thread():
            yield
    finally:
        _inside_worker.active = before


def _mark_worker() -> None:
    _inside_worker.active = True


def in_order(
    work: Callable[[Item], Output], items: Sequence[Item], *, threaded: bool = True
) -> Iterator[Output]:
    """Yield `work(item)` for each item in order, computed on several threads if `threaded`."""
    threads = min(thread_count(), len(items)) if threaded else 1
    with one_blas_thread():
        if threads <= 1 or getattr(_inside_worker, "active", False):
            yield from map(work, items)
        else:
            with ThreadPoolExecutor(threads, initializer=_mark_worker) as pool:
                yield from pool.map(work, items)


def consecutive(lengths: Iterable[int]) -> list[slice]:
    """Return slices of these lengths, laid end to end."""
    return list(starmap(slice, pairwise(accumulate(lengths, initial=0))))


def slices(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into slices of nearly equal size, at most `step` long."""
    count = max(1, -(-length // max(1, step)))
    return [slice(k * length // count, (k + 1) * length // count) for k in range(count)]
