"""The files that people read, and the last lines in the terminal."""

from pathlib import Path
from typing import Any

import pandas as pd
from kedro.pipeline import Node, Pipeline

from featurekiln.engineer.choice import Choice
from featurekiln.engineer.model import Model
from featurekiln.engineer.settings import Settings
from featurekiln.evaluation.findings import Finding, Rerun
from featurekiln.evaluation.scores import Evaluation
from featurekiln.reporting.chart import importance_chart
from featurekiln.reporting.page import report_page
from featurekiln.reporting.sheets import coefficient_table, feature_table
from featurekiln.reporting.summary import summary
from featurekiln.running.progress import shown


def tabulate(choice: Choice, evaluation: Evaluation, model: Model) -> tuple[pd.DataFrame, pd.DataFrame]:
    coefficients = coefficient_table(model)
    dictionary = feature_table(choice, evaluation.importance)
    return dictionary, pd.DataFrame() if coefficients is None else coefficients


def write_steps(choice: Choice, settings: Settings) -> dict[str, Any]:
    return choice.plan.as_settings(settings)


def draw_importance(evaluation: Evaluation) -> bytes:
    return importance_chart(evaluation.importance)


def summarise(
    evaluation: Evaluation, findings: list[Finding], model: Model, rerun: Rerun, output: Path
) -> str:
    params = {key: value for key, value in rerun.params.items() if key == "output"}
    new_rows = {} if model.about["example"] else {"data": "new.csv"}
    predict = Rerun(f"{rerun.start} --pipelines predict", new_rows | params).command()
    return summary(evaluation, findings, shown(output), predict)


def create_pipeline() -> Pipeline:
    told = ["evaluation", "findings", "model", "params:rerun", "params:output"]
    nodes = [
        Node(
            tabulate,
            ["choice", "evaluation", "model"],
            ["feature_dictionary", "coefficients"],
            name="tabulate",
        ),
        Node(write_steps, ["choice", "params:settings"], "steps", name="write_steps"),
        Node(draw_importance, "evaluation", "importance_chart", name="draw_importance"),
        Node(report_page, ["choice", "dataset", "evaluation", "findings"], "report", name="write_report"),
        Node(summarise, told, "summary", name="summarise"),
    ]
    return Pipeline(nodes, namespace="reporting", prefix_datasets_with_namespace=False)
