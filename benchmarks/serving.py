"""Milliseconds for the shipped example's model, through `load` and through `mlflow models serve`.

python -m benchmarks.serving
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd
from mlflow import MlflowClient

from featurekiln import load
from featurekiln.home import EXAMPLE
from tests.project.serving import ask, served


def milliseconds(call):
    return 1000 * median(timeit.repeat(call, number=1, repeat=30))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "featurekiln", "run"], cwd=scratch, check=True)
        print(f"\nThe example took {time.perf_counter() - started:.0f} s, with a new MLflow store.\n")
        client = MlflowClient()
        (run,) = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
        model, rows = (
            load(Path(scratch, "data/06_models/model")),
            pd.read_csv(EXAMPLE / "upcoming.csv"),
        )
        print("| rows | `load(...).predict`, ms | served, ms |\n| ---: | ---: | ---: |")
        with served(f"runs:/{run.info.run_id}/model") as address:
            for batch in (rows[:1], rows):
                body = f'{{"dataframe_records": {batch.to_json(orient="records")}}}'
                times = map(milliseconds, (partial(model.predict, batch), partial(ask, address, body)))
                print(f"| {len(batch)} |", " | ".join(f"{taken:.1f}" for taken in times), "|")
