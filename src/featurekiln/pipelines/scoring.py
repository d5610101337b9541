"""Predictions or features for new rows, from the stored model alone."""

from dataclasses import replace

from kedro.pipeline import Node, Pipeline

from featurekiln.datasets.files import Parts
from featurekiln.engineer.model import Model
from featurekiln.evaluation.findings import Rerun
from featurekiln.running.parameters import Scoring, Source
from featurekiln.running.scorer import Scorer, scored


def predict(model: Model, source: Source, scoring: Scoring, rerun: Rerun) -> Parts:
    # Only from --params, because conf always has one, which need not be the one that training was given.
    if threshold := rerun.params.get("threshold"):
        model = replace(model, threshold=float(threshold))
    return Parts(scored(Scorer.predictions, model, source, scoring), scoring.format)


def transform(model: Model, source: Source, scoring: Scoring) -> Parts:
    return Parts(scored(Scorer.features, model, source, scoring), scoring.format)


def create_pipeline(name: str) -> Pipeline:
    inputs = ["model", "params:source", "params:scoring"]
    node = {
        "predict": Node(predict, [*inputs, "params:rerun"], "predictions", name="predict_new_rows"),
        "transform": Node(transform, inputs, "new_features", name="transform_new_rows"),
    }[name]
    return Pipeline([node], namespace=name, prefix_datasets_with_namespace=False)
