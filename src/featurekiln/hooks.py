"""What surrounds the nodes of one run: the output folder, progress and tracking."""

from __future__ import annotations

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from kedro.framework.hooks import hook_impl
from kedro.io import AbstractDataset, CachedDataset, DataCatalog
from kedro.pipeline import Pipeline
from kedro.pipeline.node import Node

from featurekiln.datasets.checkpoints import Checkpoint, bind
from featurekiln.engineer.settings import STAGES
from featurekiln.errors import KilnError
from featurekiln.reporting.summary import finding_lines
from featurekiln.running.folder import OutputFolder
from featurekiln.running.imports import importing
from featurekiln.running.job import Job
from featurekiln.running.progress import Progress

log = logging.getLogger(__name__)

TRACKED = {"ingest", *STAGES, "modeling", "reporting"}
RECORDED = {"findings", "evaluation", "model", "summary"}


class RunHooks:
    def __init__(self, opened: ExitStack) -> None:
        self.opened = opened
        self.results: dict[str, Any] = {}

    @hook_impl
    def before_pipeline_run(self, pipeline: Pipeline, catalog: DataCatalog) -> None:
        outputs = pipeline.all_outputs()
        if len(outputs & {"evaluation", "model"}) == 1:
            raise KilnError(
                "these nodes would renew only one of the model and its score, which belong together. "
                "Run whole stages, as in --pipelines modeling,reporting."
            )
        self.job = Job.of(catalog.load("parameters"), ingests="dataset" in outputs)
        self.folder = self.opened.enter_context(OutputFolder(self.job.output))
        if outputs & {"dataset", "model"}:
            self.job.refuse_replacing(Path(catalog.config_resolver.config["model"]["filepath"]))
        self._redirect(pipeline, catalog)
        self.progress = self.opened.enter_context(Progress(pipeline))
        self.record = None
        if TRACKED & {node.namespace for node in pipeline.nodes}:
            with importing():  # only here, because scoring has no use for MLflow
                from featurekiln.running.record import recording

                self.record = self.opened.enter_context(recording(self.job, pipeline))

    def _redirect(self, pipeline: Pipeline, catalog: DataCatalog) -> None:
        """Outputs are written aside until the run ends, and nodes hand each other objects, uncopied."""
        for name in sorted(pipeline.datasets() & catalog.config_resolver.config.keys()):
            entry = dict(catalog.config_resolver.config[name])
            if "filepath" not in entry or not Path(entry["filepath"]).is_relative_to(self.job.output):
                continue
            if name in pipeline.all_outputs():
                entry["filepath"] = self.folder.aside(Path(entry["filepath"])).as_posix()
            dataset = AbstractDataset.from_config(name, entry)
            bind([dataset], self.job)
            if isinstance(dataset, Checkpoint) and name in pipeline.inputs():
                dataset.check()
            is_read = name in pipeline.all_inputs()
            catalog[name] = CachedDataset(dataset, copy_mode="assign") if is_read else dataset

    @hook_impl
    def before_node_run(self, node: Node) -> None:
        self.progress.start(node)

    @hook_impl
    def after_dataset_saved(self, dataset_name: str, data: Any) -> None:
        if dataset_name in RECORDED:
            self.results[dataset_name] = data
        self.progress.finish(dataset_name)

    @hook_impl
    def after_pipeline_run(self) -> None:
        written = self.folder.commit()
        if self.record:
            self.progress.show("recording the run in MLflow")
            self.record.results(self.results.get("evaluation"), self.results.get("model"), written)
        if "summary" not in self.results:  # which would tell them
            for finding in self.results.get("findings", ()):
                log.info("\n".join(finding_lines(finding)))
        self.progress.close(self.results.get("summary"), written)
