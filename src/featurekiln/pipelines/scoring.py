"""Predictions or features for new rows, from the stored model alone."""

from kedro.pipeline import Node, Pipeline

from featurekiln.datasets.files import Parts
from featurekiln.engineer.model import Model
from featurekiln.running.parameters import Scoring, Source
from featurekiln.running.scorer import Scorer, scored


def predict(model: Model, source: Source, scoring: Scoring) -> Parts:
    return Parts(scored(Scorer.predictions, model, source, scoring), scoring.format)


def transform(model: Model, source: Source, scoring: Scoring) -> Parts:
    return Parts(scored(Scorer.features, model, source, scoring), scoring.format)


def create_pipeline(name: str) -> Pipeline:
    work, output = {"predict": (predict, "predictions"), "transform": (transform, "new_features")}[name]
    node = Node(work, ["model", "params:source", "params:scoring"], output, name=f"{name}_new_rows")
    return Pipeline([node], namespace=name, prefix_datasets_with_namespace=False)
