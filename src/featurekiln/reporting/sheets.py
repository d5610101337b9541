"""The tables that people open in a spreadsheet."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from featurekiln.engineer.choice import Choice
from featurekiln.engineer.dictionary import COLUMNS
from featurekiln.engineer.model import Model
from featurekiln.evaluation.importance import MEASURES, ranked
from featurekiln.evaluation.scalers import Scaling, without_scaling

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
    """coefficients.csv, for a linear model. Weights times features add up to the prediction or its log-odds.

    `coefficient` is for a feature as its formula gives it, and `scaled` for it as `transform` gives it.
    """
    learner = model.learner
    if "weights" not in learner.state:
        return None
    recipe, scalings = without_scaling(model.features.recipe)
    used = np.flatnonzero(learner.state["independent"])
    names = [learner.columns[place] for place in used]
    intercept, scaled = learner.state["intercept"], learner.state["weights"][used]
    applied = [scalings.get(name, Scaling()) for name in names]
    own = scaled * np.array([scaling.factor for scaling in applied])[:, None]
    own_intercept = intercept - np.array([scaling.offset for scaling in applied]) @ own
    endings = [f"_{key}" for key in model.target.class_keys] if learner.task == "multiclass" else [""]
    table = pd.DataFrame(
        np.block([[own_intercept, intercept], [own, scaled]]),
        columns=[f"{kind}{ending}" for kind in ("coefficient", "scaled") for ending in endings],
    )
    table.insert(0, "feature", [INTERCEPT, *(recipe.public_names[name] for name in names)])
    table["formula"] = [_sum_means(model), *(recipe.entries[name].formula for name in names)]
    return table


def _sum_means(model: Model) -> str:
    target = model.target
    if target.task == "regression":
        return "1; the sum is " + ("log(1 + prediction)" if target.logged else "the prediction")
    if target.task == "binary":
        return f'1; the sum is the log-odds of "{target.class_keys[1]}"'
    return "1; the softmax of the sums gives the probabilities"
