"""Time and memory for reading and typing a CSV file, and the time to convert a later batch.

python benchmarks/reading.py [ROWS ...]
"""

import resource
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from featurekiln.tables.card import Card
from featurekiln.tables.read import read_cells
from featurekiln.tables.schema import infer_schema, to_frame

SPELLINGS = {
    "plain": {},
    "semicolons, decimal commas, 31.01.2024": {
        "separator": ";",
        "decimal_comma": True,
        "datetime_format": "%d.%m.%Y %H:%M",
    },
}


def write(path, n_rows, spelling):
    """Fifty columns: 28 amounts, 10 counts, 10 categories, a time and an identifier."""
    rng = np.random.default_rng(0)
    columns = {f"amount{n}": rng.normal(0, 100, n_rows).round(2) for n in range(28)}
    columns |= {f"count{n}": rng.poisson(20, n_rows) for n in range(10)}
    columns |= {f"kind{n}": "k" + pl.Series(rng.integers(0, 4 * 2**n, n_rows)).cast(str) for n in range(10)}
    columns["seen"] = np.datetime64("2024-01-01", "us") + rng.integers(0, 500_000, n_rows).astype("m8[m]")
    columns["order"] = "o" + pl.Series(rng.permutation(n_rows)).cast(str)
    pl.DataFrame(columns).write_csv(path, **{"datetime_format": "%Y-%m-%d %H:%M:%S", **SPELLINGS[spelling]})


def measure(path):
    start = time.process_time()
    cells = read_cells(path)
    read = time.process_time()
    schema, frame = infer_schema(cells, Card())
    typed = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    batch = frame.to_pandas()
    row = batch.head(1).astype(dict.fromkeys(batch.select_dtypes("category"), "object")).infer_objects()
    whole, one = (
        min(
            timeit.repeat(
                lambda rows=rows: to_frame(rows, schema), timer=time.process_time, number=1, repeat=times
            )
        )
        for rows, times in ((batch, 1), (row, 200))
    )
    return f"{read - start:.1f} | {typed - read:.1f} | {peak:.2f} | {whole:.2f} | {one * 1000:.2f}"


def in_own_process(work, *arguments):
    """So that one case's memory does not count towards the next."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


if __name__ == "__main__":
    print("| Rows | Spelling | File, MB | Read, s | Type, s | Peak, GB | Typed batch, s | One row, ms |")
    print("|---:|---|---:|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for n_rows in map(int, sys.argv[1:] or (100_000, 1_000_000)):
            for spelling in SPELLINGS:
                in_own_process(write, path, n_rows, spelling)
                size = path.stat().st_size / 1e6
                print(
                    f"| {n_rows:,} | {spelling} | {size:.0f} | {in_own_process(measure, path)} |", flush=True
                )
