"""Spreading independent work over the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int) -> int:
    """`n_jobs` as scikit-learn reads it: -1 is every core, -2 all but one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, n_jobs if n_jobs > 0 else cores + 1 + n_jobs)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int) -> list[Result]:
    """The results in the items' order. Threads suffice: NumPy and LightGBM release the GIL."""
    items = list(items)
    threads = min(thread_count(n_jobs), len(items))
    if threads <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
