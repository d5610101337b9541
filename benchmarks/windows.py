"""Trailing windows at each row's own time: speed against Polars and Featuretools, and memory.

python benchmarks/windows.py DATA_FOLDER [--featuretools-python PYTHON]

Featuretools needs an older pandas, so it runs in an environment of its own:
pip install featuretools==1.31.0 "pandas<2.3" "setuptools<80" pyarrow
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from featurekiln.steps import Window

STATS = ["count", "sum", "mean", "std", "min", "max"]
WINDOWS = ["1d", "7d", "30d"]
KEYS = {"by aircraft": "tailnum", "by airport": "origin"}
REPEATS = 5
FEATURETOOLS_ROWS = 300
LARGE = {"events": 10_000_000, "rows": 1_000_000, "keys": 100_000}


def flights(folder, key):
    rows = pd.read_parquet(folder / "labels.parquet", columns=[key, "cutoff_time"])
    events = pd.read_parquet(folder / "flights.parquet", columns=[key, "arrived_utc", "arr_delay"])
    return rows, events.dropna(ignore_index=True)


def with_featurekiln(rows, events, key):
    related = {"arrivals": {"table": events, "time": "arrived_utc"}}
    step = Window(["arr_delay"], related=related, by=key, time="cutoff_time", stats=STATS, windows=WINDOWS)
    return step.fit_transform(rows).drop(columns=list(rows))


def with_polars(rows, events, key):
    """Events and rows stacked, and rolled over with the window closed on the left."""
    asking = pl.from_pandas(rows).rename({"cutoff_time": "at"}).with_row_index("row")
    stacked = pl.concat([pl.from_pandas(events).rename({"arrived_utc": "at"}), asking], how="diagonal")
    stacked = stacked.with_columns(pl.col(key).cast(pl.Categorical).to_physical()).sort(key, "at")
    parts = [stacked.select("row")]
    for window in WINDOWS:
        wanted = [getattr(pl.col("arr_delay"), stat)().alias(f"{stat} {window}") for stat in STATS]
        rolled = stacked.rolling("at", period=window, group_by=key, closed="left").agg(wanted)
        parts.append(rolled.sort(key, maintain_order=True).drop(key, "at"))
    found = pl.concat(parts, how="horizontal").drop_nulls("row").sort("row")
    return found.select(f"{stat} {window}" for stat in STATS for window in WINDOWS).to_pandas()


def speeds(rows, events, key):
    """Rows per CPU second, each at its best. They take turns, and must agree."""
    seconds, results = {with_featurekiln: [], with_polars: []}, {}
    for compute in [*seconds] * REPEATS:
        start = time.process_time()
        results[compute] = compute(rows, events, key)
        seconds[compute].append(time.process_time() - start)
    np.testing.assert_allclose(*(result.to_numpy(float) for result in results.values()), atol=1e-4)
    return [len(rows) / min(taken) for taken in seconds.values()]


def featuretools_speed(python, folder, key):
    case = {"folder": str(folder), "key": key, "stats": STATS, "windows": WINDOWS, "rows": FEATURETOOLS_ROWS}
    command = [python, "-W", "ignore", Path(__file__).with_name("windows_featuretools.py"), json.dumps(case)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()[-1])


def large_case():
    rng = np.random.default_rng(0)

    def table(size, time_column):
        moments = np.datetime64("2024-01-01", "us") + rng.integers(0, 365 * 86_400, size) * 1_000_000
        return pd.DataFrame({"customer": rng.integers(0, LARGE["keys"], size), time_column: moments})

    events = table(LARGE["events"], "arrived_utc").assign(arr_delay=rng.normal(size=LARGE["events"]))
    rows, start = table(LARGE["rows"], "cutoff_time"), time.process_time()
    width = with_featurekiln(rows, events, "customer").shape[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds = time.process_time() - start
    print("| Events | Rows | Features | CPU seconds | Peak memory |\n|---|---|---|---|---|")
    print(f"| {len(events):,} | {len(rows):,} | {width} | {seconds:.1f} | {peak / 1e9:.2f} GB |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--featuretools-python")
    options = parser.parse_args()
    folder = options.data / "nycflights13"
    print(
        "| Rows per CPU second | featurekiln | Polars | Time over Polars' | Featuretools | Speed over its |"
    )
    print("|---|---|---|---|---|---|")
    for label, key in KEYS.items():
        ours, polars = speeds(*flights(folder, key), key)
        peer = "not run | "
        if options.featuretools_python:
            theirs = featuretools_speed(options.featuretools_python, folder, key)
            peer = f"{theirs:,.0f} | {ours / theirs:,.0f}"
        print(f"| {label} | {ours:,.0f} | {polars:,.0f} | {polars / ours:.2f} | {peer} |", flush=True)
    print()
    large_case()


if __name__ == "__main__":
    main()
