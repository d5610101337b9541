"""Importance by feature, by source column and by family, and the effects of the top features."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.engineer.settings import Settings
from featurekiln.evaluation.scalers import without_scaling
from featurekiln.models.importance import gain_shares, permutation_rises, shap_values
from featurekiln.models.learner import Learner
from featurekiln.recipe.recipe import Recipe
from featurekiln.tables.frame import Keys
from featurekiln.tables.splits import Labelled

MEASURES = ["gain", "permutation", "shap"]
COLUMNS = ["by", "name", *MEASURES]
TOP = 15
MAX_PERMUTED = 100  # of each kind; the weaker ones get no permutation importance

Members = dict[int, float]  # the places of the model's columns, and how much of each belongs here


def explain(
    learner: Learner, recipe: Recipe, rows: Labelled, settings: Settings, care: float = 1.0
) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """The importance table, strongest first, and the top features' SHAP values.

    `rows` are held out, and `care` scales how many of them are sampled.
    """
    seed, n_jobs = settings.random_state, settings.n_jobs
    sample, shap = shap_values(learner, rows, seed, n_jobs, care)
    gains, members = gain_shares(learner, rows.frame), _members(learner, recipe)
    table = pd.DataFrame(
        [(*key, *_gain_and_shap(part, gains, shap)) for key, part in members.items()],
        columns=["by", "name", "gain", "shap"],
    ).sort_values(["by", "shap", "name"], ascending=[True, False, True], ignore_index=True)
    sets = {
        row.Index: frozenset(learner.columns[place] for place in members[row.by, row.name])
        for row in table.groupby("by").head(MAX_PERMUTED).itertuples()
    }
    rises = permutation_rises(learner, rows, sets.values(), seed, n_jobs, care)
    table["permutation"] = pd.Series({row: rises[names] for row, names in sets.items()}, dtype=float)
    top = {name: min(members["feature", name]) for name in ranked(table, "feature")["name"][:TOP]}
    shown = _unscaled(rows.take(sample), recipe)
    effects = [_effect(name, learner.columns[place], shown, shap[:, place]) for name, place in top.items()]
    return table[COLUMNS], effects


def ranked(importance: pd.DataFrame, by: str = "feature") -> pd.DataFrame:
    """The rows for one of `feature`, `source` and `family`, strongest first."""
    return importance[importance["by"] == by].reset_index(drop=True)


def _members(learner: Learner, recipe: Recipe) -> dict[tuple[str, str], Members]:
    members: dict[tuple[str, str], Members] = defaultdict(dict)
    for place, column in enumerate(learner.columns):
        entry = recipe.entries[column]
        members["feature", recipe.public_names[column]][place] = 1.0
        members["family", "raw" if entry.origin == "required" else entry.family][place] = 1.0
        for source in entry.sources:
            members["source", source][place] = 1 / len(entry.sources)
    return members


def _gain_and_shap(members: Members, gains: np.ndarray, shap: np.ndarray) -> tuple[float, float]:
    places, parts = list(members), np.array(list(members.values()))
    # Added up within each row first, so that features which cancel out count for nothing.
    together = (shap[:, places] * parts[:, None]).sum(axis=1)
    return float(gains[places] @ parts), float(np.abs(together).mean())


def _unscaled(rows: Labelled, recipe: Recipe) -> Labelled:
    columns = {name: scaling.undone(rows.frame[name]) for name, scaling in without_scaling(recipe)[1].items()}
    return rows.with_frame(rows.frame.with_columns(columns))


def _effect(name: str, column: str, rows: Labelled, shap: np.ndarray) -> dict[str, Any]:
    """With several classes, the effect on the one that the feature moves most."""
    output, values = int(np.abs(shap).mean(axis=0).argmax()), rows.frame[column]
    return {
        "name": name,
        "values": values.strings("(missing or new)").tolist() if isinstance(values, Keys) else values,
        "shap": shap[:, output].copy(),
        "class": rows.target.class_keys[output] if rows.target.task == "multiclass" else None,
    }
