"""Work on partitions, spread over a Dask cluster."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pandas as pd

from featurekiln.errors import KilnError, within
from featurekiln.running.parameters import Scoring
from featurekiln.running.partitions import Partition
from featurekiln.threads import thread_count

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

Work = Callable[[Any, pd.DataFrame], pd.DataFrame]
CONNECT_SECONDS = 5
_WORKER_SECONDS = 120
_REPORTS = 10


def on_cluster(work: Work, shared: Any, parts: list[Partition], scoring: Scoring) -> Iterator[pd.DataFrame]:
    """`work(shared, rows)` for each partition, in order. Few are under way at once, so memory is bounded."""
    with _client(scoring, len(parts)) as client:
        workers = client.nthreads()
        log.info(f"Working on {len(parts):,} partitions with {len(workers)} Dask workers.")
        [sent] = client.scatter([shared], broadcast=True, hash=False)
        waiting, under_way = deque(parts), deque[Any]()
        for done in range(1, len(parts) + 1):
            while waiting and len(under_way) < 2 * sum(workers.values()):
                under_way.append(client.submit(_on_partition, work, sent, waiting.popleft(), pure=False))
            result = under_way.popleft().result()
            if isinstance(result, KilnError):
                raise result
            yield result
            if len(parts) > _REPORTS and done % (len(parts) // _REPORTS) == 0:
                log.info(f"  {done:,} of {len(parts):,} partitions")


def _on_partition(work: Work, shared: Any, partition: Partition) -> pd.DataFrame | KilnError:
    try:
        rows = partition.read()
        with within(partition.row_groups.path):
            return work(shared, rows)
    except KilnError as error:
        # Returned, because a worker prints a traceback for whatever is raised.
        return error


@contextmanager
def _client(scoring: Scoring, n_partitions: int) -> Iterator[Client]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise KilnError(
            'a folder of Parquet files is scored with Dask. Install featurekiln with its "dask" extra.'
        ) from None
    logging.getLogger("distributed").setLevel(
        logging.ERROR
    )  # its import turns on a line for every connection
    local = {
        "n_workers": min(thread_count(scoring.n_jobs), n_partitions),
        "threads_per_worker": 1,
        "memory_limit": scoring.worker_memory,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
        "silence_logs": logging.ERROR,
    }
    options = {"address": scoring.scheduler, "timeout": CONNECT_SECONDS} if scoring.scheduler else local
    try:
        client = Client(set_as_default=False, **options)
    except (OSError, ValueError) as error:
        raise KilnError(f"cannot start or reach Dask: {error}. Check scheduler and worker_memory.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            yield client
        except (CancelledError, KilledWorker, TimeoutError):
            raise KilnError("no Dask worker is left to do the work. Start some, with more memory.") from None
