"""Running the command line, and reading what it left."""

import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from kedro.framework.project import configure_project
from mlflow import MlflowClient

from featurekiln.cli import cli
from featurekiln.engineer.settings import STAGES
from tests.sample import labels, shop

ROOT = Path(__file__).parents[2]
QUICK = ",".join([*(f"{stage}.auto=false" for stage in STAGES), "n_jobs=1"])
MODEL = Path("data/06_models/model")
REPORTS = Path("data/08_reporting")
FEATURES = Path("data/04_feature/features.parquet")
PREDICTIONS = Path("data/07_model_output/predictions.parquet")


def coded_shop(n_rows=400, task="binary", seed=0):
    """The shop with an id, a code that matters and only differs in its zeros, and zoned times."""
    table = shop(n_rows, seed).drop(columns=["review", "title"])
    table["branch"] = np.where(np.arange(n_rows) % 2, "007", "7")
    table["ordered"] = table["ordered"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    dearer = table.assign(price=table["price"] * np.where(table["branch"] == "007", 5, 1))
    return table.assign(order=np.arange(n_rows)[::-1] + 1000, y=labels(dearer, task))


def write_shop(path, **options):
    coded_shop(**options).to_csv(path, index=False)
    return path


class _Echo(logging.Handler):
    def emit(self, record):
        print(record.getMessage(), flush=True)


def run(params="", *arguments, status=0):
    """All that the command says. It must end with this status, and never with a traceback."""
    configure_project("featurekiln")
    echo = _Echo()
    logging.root.addHandler(echo)
    try:
        result = CliRunner().invoke(cli, ["run", "--params", params, *arguments], catch_exceptions=False)
    finally:
        logging.root.removeHandler(echo)
    assert result.exit_code == status, result.output
    return result.output


def refused(params, *arguments):
    return run(params, *arguments, status=1)


def only(pipelines):
    return f"--pipelines={pipelines}"


def in_new_process(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **options)


def contents(folder="data"):
    """The bytes of every output."""
    files = filter(Path.is_file, Path(folder).rglob("*"))
    named = {path.relative_to(folder).as_posix(): path for path in files}
    return {name: path.read_bytes() for name, path in named.items() if not name.startswith(".")}


def metrics(folder="data"):
    return json.loads(Path(folder, "08_reporting/metrics.json").read_text())


def recorded(folder="data"):
    """The MLflow runs that wrote to this folder, the latest first."""
    client = MlflowClient(os.environ["MLFLOW_TRACKING_URI"])
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client.search_runs(experiments, f"tags.output = '{Path(folder).resolve()}'")
