"""Score the chosen features on the test rows, then fit the model to keep on all labelled rows."""

from dataclasses import replace
from typing import Any

import pandas as pd
from kedro.pipeline import Node, Pipeline

from featurekiln.datasets.files import Parts
from featurekiln.engineer.choice import Choice
from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.model import Model, fit_model
from featurekiln.engineer.settings import Settings
from featurekiln.evaluation.drift import profile
from featurekiln.evaluation.scores import Evaluation, evaluate
from featurekiln.running.parameters import Source
from featurekiln.tables.frame import Keys

_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?"


def score(choice: Choice, dataset: Dataset, settings: Settings) -> tuple[Evaluation, Parts, dict[str, Any]]:
    evaluation = evaluate(choice, dataset, settings)
    # The features go their own way, so that their memory is free again once they are written.
    return replace(evaluation, features=None), Parts([evaluation.features]), evaluation.metrics


def train(choice: Choice, dataset: Dataset, settings: Settings) -> Model:
    model, example = fit_model(choice.plan, dataset, settings), Source().card()
    is_example = (dataset.card.table, dataset.card.target) == (example.table, example.target)
    more = {
        "id": dataset.card.id,
        "codes": _codes(dataset),
        "example": is_example,
        "profile": profile(dataset),
    }
    return replace(model, about=model.about | more)


def _codes(dataset: Dataset) -> list[str]:
    """The columns with a level such as 007 or 1.50, which a reader that guesses types would change."""
    keys = {name: column for name, column in dataset.rows.frame.columns.items() if isinstance(column, Keys)}
    levels = {name: pd.Series(column.levels, dtype="str") for name, column in keys.items()}
    return [
        name
        for name, text in levels.items()
        if (text.str.fullmatch(_NUMBER) & ~text.str.fullmatch(_PLAIN_NUMBER)).any()
    ]


def create_pipeline() -> Pipeline:
    inputs = ["choice", "dataset", "params:settings"]
    nodes = [
        Node(score, inputs, ["evaluation", "features", "metrics"], name="score_on_test_rows"),
        Node(train, inputs, "model", name="train_on_all_rows"),
    ]
    return Pipeline(nodes, namespace="modeling", prefix_datasets_with_namespace=False)
