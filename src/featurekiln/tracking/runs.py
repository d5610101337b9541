"""MLflow runs, written in batches. A store that fails costs the record of a run, never its work.

with Store().run(experiment_name(card), "grid") as run, run.child("one cell") as cell:
    cell.log(params={"model": "linear"}, metrics={"auc": 0.8})
"""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import time
from typing import Any, TypeVar

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from featurekiln.home import project_root
from featurekiln.tables.card import Card
from featurekiln.tracking.names import named

log = logging.getLogger(__name__)

MAX_VALUE = 6000
# Without this, MLflow's pages open an experiment as one about language models.
_KIND = {"mlflow.experimentKind": "custom_model_development"}
# By default MLflow waits minutes for a server that is down, and narrates the making of its tables.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
logging.getLogger("mlflow").setLevel(logging.ERROR)

Result = TypeVar("Result")


class Store:
    """The store that `MLFLOW_TRACKING_URI` names, or else `mlflow.db` and `mlruns` in this folder."""

    def __init__(self, folder: Path | None = None) -> None:
        folder = (folder or project_root()).resolve()
        given = os.environ.get("MLFLOW_TRACKING_URI")
        self.uri = given or f"sqlite:///{(folder / 'mlflow.db').as_posix()}"
        self.artifacts = None if given else (folder / "mlruns").as_uri()
        self.failed = False

    def attempt(self, action: Callable[[MlflowClient], Result], always: bool = False) -> Result | None:
        """The first failure is reported, and after it only what must `always` be tried is."""
        if self.failed and not always:
            return None
        try:
            return action(MlflowClient(self.uri))
        except Exception as error:  # each kind of store raises errors of its own
            if not self.failed:
                log.warning(
                    "MLflow could not record this run, and the work goes on without it: %s "
                    "Check that the store is running and writable, or change MLFLOW_TRACKING_URI.",
                    _cause(error),
                )
            self.failed = True
            return None

    @contextmanager
    def run(self, experiment: str, name: str, tags: Mapping[str, Any] | None = None) -> Iterator[Run]:
        """A run that ends as finished, failed or (on Ctrl-C) killed, as the block does."""
        run = Run(self, experiment, self.attempt(lambda client: self._create(client, experiment, name)))
        try:
            run.log(tags=tags)
            yield run
        except BaseException as error:
            run.end("FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        run.end("FAILED" if self.failed else "FINISHED")

    def end_abandoned(self, run_id: str) -> None:
        """Mark a run as killed, if it is in this store and never ended."""

        def end(client: MlflowClient) -> None:
            with suppress(MlflowException):
                if client.get_run(run_id).info.status == "RUNNING":
                    client.set_terminated(run_id, "KILLED")

        self.attempt(end)

    def _create(self, client: MlflowClient, experiment: str, name: str) -> str:
        found = client.get_experiment_by_name(experiment)
        if found and found.lifecycle_stage == "deleted":
            # A deleted experiment keeps its name, so neither it nor a new one could take the run.
            client.restore_experiment(found.experiment_id)
        place = found.experiment_id if found else client.create_experiment(experiment, self.artifacts, _KIND)
        return client.create_run(place, run_name=name).info.run_id


@dataclass(frozen=True)
class Run:
    store: Store
    experiment: str
    id: str | None  # None where the store could not be reached

    def log(
        self,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
    ) -> None:
        """One batch. Nested keys are joined with dots, and of `metrics` only finite numbers are kept."""
        now = int(time() * 1000)
        numbers = [
            Metric(name, float(value), now, 0) for name, value in named(metrics).items() if _is_finite(value)
        ]
        settings = [Param(name, str(value)[:MAX_VALUE]) for name, value in named(params).items()]
        labels = [RunTag(name, str(value)[:MAX_VALUE]) for name, value in named(tags).items()]
        self.attempt(lambda client, run_id: client.log_batch(run_id, numbers, settings, labels))

    def log_file(self, path: Path) -> None:
        """A file or a whole folder, under its own name."""
        self.attempt(lambda client, run_id: client.log_artifact(run_id, str(path)))

    def log_text(self, text: str, name: str) -> None:
        self.attempt(lambda client, run_id: client.log_text(run_id, text, name))

    @contextmanager
    def child(self, name: str) -> Iterator[Run]:
        """A run nested in this one."""
        with self.store.run(self.experiment, name, {"mlflow.parentRunId": self.id}) as child:
            yield child

    def attempt(self, action: Callable[[MlflowClient, str], Result]) -> Result | None:
        run_id = self.id
        return None if run_id is None else self.store.attempt(lambda client: action(client, run_id))

    def end(self, status: str) -> None:
        """Tried even after a failure, so that a run which lost an artifact is not left running."""
        if (run_id := self.id) is not None:
            self.store.attempt(lambda client: client.set_terminated(run_id, status), always=True)


def experiment_name(card: Card) -> str:
    """The table's name, or its folder's where the table is called something like `train`."""
    if not isinstance(card.table, Path):
        return "featurekiln"
    name = card.table.name.partition(".")[0]
    says_little = name.lower() in ("", "data", "dataset", "labels", "original", "table", "train")
    return card.table.resolve().parent.name or "featurekiln" if says_little else name


def _is_finite(value: Any) -> bool:
    return hasattr(value, "__float__") and not isinstance(value, bool) and math.isfinite(value)


def _cause(error: BaseException) -> str:
    """The innermost error, which says the same as MLflow's in far fewer words."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return f"{str(error).partition(chr(10))[0][:300].rstrip('.')}."
