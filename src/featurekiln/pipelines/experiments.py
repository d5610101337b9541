"""Run the grid of feature sets, selectors and models, with a nested MLflow run for each cell."""

import logging
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.pipeline import Node, Pipeline

from featurekiln.engineer.settings import Settings
from featurekiln.evaluation.audit import audit
from featurekiln.evaluation.experiments import Cell, Experiment, importance_table, results_table
from featurekiln.evaluation.findings import Rerun
from featurekiln.evaluation.grid import make_grid
from featurekiln.reporting.sheets import csv_bytes
from featurekiln.reporting.summary import finding_lines, outcome_line
from featurekiln.running.job import INGESTED, Job
from featurekiln.running.parameters import Source

log = logging.getLogger(__name__)


def run_grid(
    given: dict[str, Any], source: Source, settings: Settings, output: Path, rerun: Rerun
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Without `data=`, on the last run's data, or else on the example."""
    # Imported here, because every command loads this module and few have use for MLflow.
    from featurekiln.tracking.runs import Store, experiment_name

    grid, job = make_grid(given), Job(source, settings, output, ingests=not (output / INGESTED).exists())
    for finding in audit(
        job.dataset, settings, Rerun(f"{rerun.start} --pipelines experiments", rerun.params)
    ):
        log.info("\n".join(finding_lines(finding)))
    experiment, card, store = Experiment(grid, job.dataset, settings), job.dataset.card, Store()
    shared: dict[str, Any] = {"target": card.target, "metric": card.metric, "fingerprint": job.fingerprint}
    shared |= {"folds": len(experiment.folds), **settings.model_dump(include={"effort", "random_state"})}
    outcomes = []
    with store.run(experiment_name(card), f"{card.target} experiments") as run:
        run.log(params=shared)
        for cell in _cells(experiment):
            with run.child(cell.name) as child:
                child.log(params=shared | cell.params)
                outcomes.append(outcome := experiment.run(cell))
                child.log(metrics=outcome.metrics)
                child.log_text(csv_bytes(outcome.importance).decode(), "importance.csv")
            log.info(outcome_line(outcome, str(card.metric)))
        tables = results_table(outcomes), importance_table(outcomes)
        for name, table in zip(("experiments.csv", "experiments_importance.csv"), tables, strict=True):
            run.log_text(csv_bytes(table).decode(), name)
    if not store.failed:
        log.info(f'Compare them in MLflow, under "{run.experiment}".')
    if not store.failed and store.uri.startswith("sqlite:"):
        log.info(f"  MLFLOW_DISABLE_TELEMETRY=true mlflow ui --backend-store-uri {shlex.quote(store.uri)}")
    return tables


def _cells(experiment: Experiment) -> Iterator[Cell]:
    for model in experiment.models:
        log.info(f"Finding features for {model} in each of {len(experiment.folds)} folds.")
        yield from experiment.cells(model)


def create_pipeline() -> Pipeline:
    inputs = [f"params:{name}" for name in ("experiments", "source", "settings", "output", "rerun")]
    node = Node(run_grid, inputs, ["experiment_results", "experiment_importance"], name="run_grid")
    return Pipeline([node], namespace="experiments", prefix_datasets_with_namespace=False)
