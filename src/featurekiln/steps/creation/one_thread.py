"""Fitting on one thread, where the order of a parallel sum would change the result."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock = Lock()
_blas_limit = ExitStack()
_holders = 0


@cache
def _pools(api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=api)


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS has one limit for the process, so the last thread to leave lifts it. OpenMP has one per thread."""
    global _holders
    with _lock:
        if _holders == 0:
            _blas_limit.enter_context(_pools("blas").limit(limits=1))
        _holders += 1
    try:
        with _pools("openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _blas_limit.close()
