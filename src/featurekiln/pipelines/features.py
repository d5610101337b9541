"""The six stages that make and choose features. Each adds its steps to the draft of the one before."""

from collections.abc import Callable

from kedro.pipeline import Node, Pipeline

from featurekiln.engineer.confirmation import confirm
from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.settings import Settings
from featurekiln.engineer.stages import run_stage
from featurekiln.recipe.draft import Draft

# Each stage's node, and the drafts that it reads and writes.
_WIRING = {
    "creation": ("create_features", "raw_columns", "created"),
    "aggregation": ("aggregate", "created", "aggregated"),
    "search": ("search_features", "aggregated", "searched"),
    "encoding": ("encode", "searched", "encoded"),
    "scaling": ("scale", "encoded", "scaled"),
    "selection": ("select", "scaled", "selected"),
}


def create_pipeline(stage: str) -> Pipeline:
    name, before, after = _WIRING[stage]
    shared = ["dataset", "params:settings"]
    nodes = [Node(_running(stage), [before, *shared], after, name=name)]
    if stage == "selection":
        nodes.append(Node(confirm, [before, after, *shared], "choice", name="confirm_against_raw"))
    return Pipeline(nodes, namespace=stage, prefix_datasets_with_namespace=False)


def _running(stage: str) -> Callable[[Draft, Dataset, Settings], Draft]:
    def add_steps(draft: Draft, dataset: Dataset, settings: Settings) -> Draft:
        return run_stage(stage, draft, dataset, settings)

    return add_steps
