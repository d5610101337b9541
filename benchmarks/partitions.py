"""Scores a folder of Parquet files with `featurekiln run`, on two Dask workers with 2 GB each.

    python benchmarks/partitions.py [--rows 20000000] [--folder SCRATCH]

The rows are made up: 16 numbers and 4 categories. Memory is the largest resident size of any one process.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet as pq

from featurekiln import load

ROWS_PER_FILE = 1_000_000
TRAINING_ROWS = 100_000
CLUSTER = "n_jobs=2,worker_memory=2GB"


def made_up(start, n_rows):
    rng = np.random.default_rng(start)
    table = pd.DataFrame({f"x{place}": rng.lognormal(size=n_rows).round(3) for place in range(16)})
    score = np.log(table["x0"] * table["x1"] / table["x2"].clip(0.01) + 0.01) + rng.normal(size=n_rows)
    for place, n_levels in enumerate((5, 50, 500, 5000)):
        codes = rng.integers(n_levels, size=n_rows)
        table[f"c{place}"] = pd.array([f"level{code}" for code in range(n_levels)], "str").take(codes)
        score += np.sin(codes) / 2
    return table.assign(row=np.arange(start, start + n_rows), y=(score > 0).astype(int))


def measured(folder, pipelines, params):
    """Seconds, and the peak bytes of the main process and of its largest worker."""
    command = [sys.executable, "-m", "featurekiln", "run", "--pipelines", pipelines, "--params", params]
    local = {key: value for key, value in os.environ.items() if key != "MLFLOW_TRACKING_URI"}
    began, main, worker = time.perf_counter(), 0, 0
    process = psutil.Popen(command, cwd=folder, env=local, stdout=sys.stderr)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            main = max(main, process.memory_info().rss)
            worker = max([worker, *(child.memory_info().rss for child in process.children(recursive=True))])
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{pipelines} failed")
    return time.perf_counter() - began, main, worker


def check(folder, n_rows):
    """Every row is there, in order, and the last ones are as one process scores them."""
    written = pq.read_table(
        folder / "data/07_model_output/predictions.parquet", columns=["row", "probability_1"]
    )
    assert np.array_equal(written["row"], np.arange(n_rows))
    last = pd.read_parquet(max((folder / "rows").iterdir())).tail(10_000)
    alone = load(folder / "data/06_models/model").predict(last)
    assert np.allclose(written["probability_1"][-len(last) :], alone["probability_1"], rtol=0, atol=1e-12)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--folder", help="where to put the scratch files, about 250 bytes a row")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        folder, n_rows = Path(scratch), arguments.rows
        (folder / "rows").mkdir()
        for start in range(0, n_rows, ROWS_PER_FILE):
            made_up(start, min(ROWS_PER_FILE, n_rows - start)).to_parquet(
                folder / f"rows/{start:012}.parquet"
            )
        training = f"data=rows,target=y,id=row,effort=low,max_rows={min(TRAINING_ROWS, n_rows // 20)}"
        results = {"train on a sample": measured(folder, "__default__", training)}
        for pipeline in ("predict", "transform"):
            results[pipeline] = measured(folder, pipeline, f"data=rows,{CLUSTER}")
        check(folder, n_rows)
        width = len(load(folder / "data/06_models/model").learner.columns)
    print(f"{n_rows:,} rows of 20 columns, which become {width} features.\n")
    print("| Command | Seconds | Main process, GB | Largest worker, GB |\n|---|--:|--:|--:|")
    for name, (seconds, main_bytes, worker) in results.items():
        workers = f"{worker / 1e9:.2f}" if name in ("predict", "transform") else ""
        print(f"| {name} | {seconds:.0f} | {main_bytes / 1e9:.2f} | {workers} |")


if __name__ == "__main__":
    main()
