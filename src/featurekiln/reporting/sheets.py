"""The tables that people open in a spreadsheet."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from featurekiln.engineer.choice import Choice
from featurekiln.engineer.dictionary import COLUMNS
from featurekiln.engineer.model import Model
from featurekiln.evaluation.importance import MEASURES, ranked
from featurekiln.recipe.recipe import Link, Recipe

# A spreadsheet runs a cell that starts like this, unless all of it is a plain number.
_FORMULA = re.compile(r"(?![+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)(\s*[=+\-@]|[\t\r])")
INTERCEPT = "(intercept)"


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A CSV file in which text stays text: what would be run as a formula gets an apostrophe in front."""
    table = table.copy(deep=False)
    for name in table.columns[[dtype.kind == "O" for dtype in table.dtypes]]:
        codes, cells = pd.factorize(table[name])
        table[name] = np.array([*map(_as_text, cells), None], dtype=object)[codes]
    # With these line ends, a cell that holds either half of one is quoted.
    text = table.rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n")
    # Excel reads a file as UTF-8 only after a byte order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def feature_table(choice: Choice, importance: pd.DataFrame) -> pd.DataFrame:
    """features.csv: the kept features, strongest first, and then the dropped ones."""
    table = pd.DataFrame(choice.dictionary, columns=COLUMNS)
    table["sources"] = table["sources"].map(", ".join)
    measures = ranked(importance).set_index("name")[MEASURES]
    table = table.join(measures, on=table["name"].where(table["kept"]))
    table = table.sort_values(["kept", "shap"], ascending=False, kind="stable", ignore_index=True)
    return table[[*COLUMNS, *MEASURES]]


def coefficient_table(model: Model) -> pd.DataFrame | None:
    """coefficients.csv, for a linear model: the weights of the features as they are before scaling.

    The intercept plus each weight times its feature is the prediction, or a class's log-odds.
    """
    learner, recipe = model.learner, model.features.recipe
    if "weights" not in learner.state:
        return None
    weights, intercept = learner.state["weights"].copy(), learner.state["intercept"].copy()
    scalers = final_scalers(recipe)
    for link in scalers:
        place, state = learner.columns.index(link.fitted.step.column), link.fitted.state
        weights[place] *= state["factor"]
        intercept -= weights[place] * state["offset"]
    entries = replace(recipe, links=tuple(link for link in recipe.links if link not in scalers)).entries
    used = np.flatnonzero(learner.state["independent"])
    names = [learner.columns[place] for place in used]
    headers = [f"coefficient_{key}" for key in model.target.class_keys] if weights.shape[1] > 1 else None
    table = pd.DataFrame(np.vstack([intercept, weights[used]]), columns=headers or ["coefficient"])
    table.insert(0, "feature", [INTERCEPT, *(recipe.public_names[name] for name in names)])
    table["formula"] = [_sum_means(model), *(entries[name].formula for name in names)]
    return table


def final_scalers(recipe: Recipe) -> list[Link]:
    """The scalings that are the last thing done to an output column, the latest first."""
    scalers, open_columns = [], set(recipe.output)
    for link in reversed(recipe.links):
        made = {feature.name for feature in link.fitted.features}
        if link.fitted.step.key == "scale" and made <= open_columns and made == {link.fitted.step.column}:
            scalers.append(link)
        else:
            open_columns -= made
    return scalers


def _sum_means(model: Model) -> str:
    target = model.target
    if target.task == "regression":
        return "1; the sum is " + ("log(1 + prediction)" if target.logged else "the prediction")
    if target.task == "binary":
        return f'1; the sum is the log-odds of "{target.class_keys[1]}"'
    return "1; the softmax of the sums gives the probabilities"
