"""Spreading independent work over the cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_cores = cache(cpu_count)


def thread_count(n_jobs: int) -> int:
    """`n_jobs` as scikit-learn reads it: -1 is every core, -2 all but one.

    A container's quota and an OpenMP limit both count: LightGBM is many times slower on cores that it lacks.
    """
    if n_jobs > 0:
        return n_jobs
    limits = [pool.num_threads for pool in _pools().lib_controllers if pool.user_api == "openmp"]
    return max(1, min([_cores(), *limits]) + 1 + n_jobs)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int) -> list[Result]:
    """The results in the items' order. Threads suffice: NumPy and LightGBM release the GIL."""
    items = list(items)
    threads = min(thread_count(n_jobs), len(items))
    if threads <= 1:
        return [work(item) for item in items]
    # BLAS has one limit for the whole process. Held from here, no worker can lift it under another.
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def one_thread() -> AbstractContextManager[object]:
    """Keeps BLAS and OpenMP to one thread, for fits where the order of a parallel sum changes the result."""
    return _pools().limit(limits=1)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()
