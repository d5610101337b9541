"""What MLflow is told about a run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kedro.pipeline import Pipeline

from featurekiln import __version__
from featurekiln.engineer.model import Model
from featurekiln.evaluation.scores import Evaluation
from featurekiln.running.job import Job
from featurekiln.tracking.runs import Run, Store, experiment_name
from featurekiln.tracking.serving import log_model

MAX_IMPORTANCES = 100


@dataclass(frozen=True)
class Record:
    run: Run

    def results(self, evaluation: Evaluation | None, model: Model | None, written: list[Path]) -> None:
        """Called once the outputs are in place, so that no fault of the store can cost them."""
        if evaluation:
            self._scores(evaluation)
        for path in written:
            if path.parent.name == "08_reporting":
                self.run.log_file(path)
        if model:
            log_model(self.run, model)

    def _scores(self, evaluation: Evaluation) -> None:
        scores, importance = evaluation.metrics, evaluation.importance
        features = importance[importance["by"] == "feature"].nlargest(MAX_IMPORTANCES, "shap")
        metrics = {name: scores[name] for name in ("raw", "engineered", "constant", "difference", "lift")}
        metrics |= dict(zip(("difference_low", "difference_high"), scores["interval"] or (), strict=False))
        metrics |= {**scores["all"], "rows": scores["rows"], "columns": scores["columns"]}
        metrics["importance"] = dict(zip(features["name"], features["shap"], strict=True))
        self.run.log(metrics=metrics, tags={name: scores[name] for name in ("task", "metric", "variant")})
        self.run.log_text(importance.to_json(orient="records", indent=1), "importance.json")


@contextmanager
def recording(job: Job, pipeline: Pipeline) -> Iterator[Record]:
    store, settings = Store(), job.stamp("modeling")
    # A process that was killed outright could not end its run. This one holds the folder's lock, so knows.
    under_way = job.output / ".mlflow_run"
    if under_way.exists():
        store.end_abandoned(under_way.read_text())
    stages = ",".join(dict.fromkeys(node.namespace or node.name for node in pipeline.nodes))
    tags = {"pipelines": stages, "output": job.output, "featurekiln": __version__}
    with store.run(experiment_name(job.card), f"{job.card.target} {job.settings.model}", tags) as run:
        try:
            under_way.write_text(run.id or "")
            run.log(params={key: value for key, value in settings.items() if value not in (None, [])})
            yield Record(run)
        finally:
            under_way.unlink(missing_ok=True)
