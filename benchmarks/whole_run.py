"""Seconds and peak memory of a default run on a CSV of fifty columns, through each interface.

python benchmarks/whole_run.py [ROWS ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lift import print_row

ROUNDS = 3  # of which the middle one counts: two long runs differ by seconds
KEDRO = [sys.executable, "-m", "featurekiln", "run"]
PARAMS = ["--params", "data=orders.csv,target=returned"]
WRITE = """
import sys, polars
from orders import orders
polars.from_pandas(orders(int(sys.argv[1]))).write_csv("orders.csv", datetime_format="%Y-%m-%d %H:%M:%S")
"""
ENGINEER = """
from featurekiln import FeatureEngineer, read_table
FeatureEngineer(target="returned").fit_transform(read_table("orders.csv"))
"""
DOORS = {
    "`kedro run`": [*KEDRO, *PARAMS],
    "`predict`": [*KEDRO, "--pipelines", "predict", "--params", "data=orders.csv"],
    "`FeatureEngineer`": [sys.executable, "-c", ENGINEER],
}


def measured(command, folder):
    """Wall seconds from start to exit, and the peak of resident memory in GB."""
    started = time.perf_counter()
    paths = {"PYTHONPATH": str(Path(__file__).parent.resolve())}
    process = subprocess.Popen(command, cwd=folder, env=os.environ | paths, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measured([sys.executable, "-c", WRITE, "100"], scratch)
        measured(DOORS["`kedro run`"], scratch)  # so that the MLflow store exists
        print_row("rows", *DOORS)
        print_row(*["---:"] * (1 + len(DOORS)))
        for n_rows in map(int, sys.argv[1:] or (1000, 100_000, 1_000_000)):
            measured([sys.executable, "-c", WRITE, str(n_rows)], scratch)
            rounds = [[measured(command, scratch) for command in DOORS.values()] for _ in range(ROUNDS)]
            costs = [sorted(door)[ROUNDS // 2] for door in zip(*rounds, strict=True)]
            print_row(f"{n_rows:,}", *(f"{seconds:.1f} s, {peak:.1f} GB" for seconds, peak in costs))
