"""Importance by feature, by source column and by family, and the effects of the top features."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.engineer.settings import Settings
from featurekiln.evaluation.scalers import without_scaling
from featurekiln.evaluation.trial import Trial
from featurekiln.models.importance import gain_shares, permutation_rises, rise, shap_values
from featurekiln.models.learner import Learner
from featurekiln.models.metrics import row_losses
from featurekiln.recipe.recipe import Recipe
from featurekiln.tables.frame import Keys
from featurekiln.tables.splits import Labelled

MEASURES = ["gain", "permutation", "shap"]
COLUMNS = ["by", "name", *MEASURES]
TOP = 15
_RECOMPUTED_ROWS = 12_000
MAX_PERMUTED = 100  # of each kind; the weaker ones get no permutation importance

Members = dict[int, float]  # the places of the model's columns, and how much of each belongs here


def explain(trial: Trial, settings: Settings, care: float = 1.0) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """The importance table, and the top features' SHAP values. `care` scales how many rows are sampled."""
    learner, recipe, rows = trial.learner, trial.draft.recipe, trial.held_out
    sample, shap = shap_values(learner, rows, settings.random_state, settings.n_jobs, care)
    gains, members = gain_shares(learner, rows.frame), _members(learner, recipe)
    table = pd.DataFrame(
        [(*key, *_gain_and_shap(part, gains, shap)) for key, part in members.items()],
        columns=["by", "name", "gain", "shap"],
    )
    strongest = table.sort_values(["shap", "name"], ascending=[False, True]).groupby("by").head(MAX_PERMUTED)
    keys = zip(strongest["by"], strongest["name"], strict=True)
    rises = _rises(trial, {key: members[key] for key in keys}, settings, care)
    table["permutation"] = np.array([rises.get(key, np.nan) for key in members], dtype=float)
    table = strongest_first(table[COLUMNS])
    top = {name: min(members["feature", name]) for name in ranked(table, "feature")["name"][:TOP]}
    shown = _unscaled(rows.take(sample), recipe)
    return table, [
        _effect(name, learner.columns[place], shown, shap[:, place]) for name, place in top.items()
    ]


def strongest_first(importance: pd.DataFrame) -> pd.DataFrame:
    """By SHAP, but source columns by permutation, the only measure that sees into a feature of several."""
    strength = importance["permutation"].where(importance["by"] == "source", importance["shap"])
    keys = importance.assign(weakness=-strength).sort_values(["by", "weakness", "name"])
    return importance.loc[keys.index].reset_index(drop=True)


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


def _rises(
    trial: Trial, members: dict[tuple[str, str], Members], settings: Settings, care: float
) -> dict[tuple[str, str], float]:
    """A source that shares a feature with others is shuffled before the recipe, and all else after it."""
    shared = [
        name
        for (by, name), parts in members.items()
        if by == "source" and name in trial.given and min(parts.values()) < 1
    ]
    rises = {("source", name): value for name, value in _recomputed(trial, shared, settings, care).items()}
    columns = trial.learner.columns
    sets = {key: frozenset(columns[place] for place in members[key]) for key in members if key not in rises}
    by_set = permutation_rises(
        trial.learner, trial.held_out, sets.values(), settings.random_state, settings.n_jobs, care
    )
    return rises | {key: by_set[names] for key, names in sets.items()}


def _recomputed(trial: Trial, sources: list[str], settings: Settings, care: float) -> dict[str, float]:
    """One batch holds a copy of the sample as it is, and a copy for each source with that one shuffled."""
    if not sources:
        return {}
    recipe, copies = trial.draft.recipe, len(sources) + 1
    most = int(np.clip(care * _RECOMPUTED_ROWS / copies, 150, 2000))
    sample = np.random.default_rng(settings.random_state).permutation(len(trial.held_out))[:most]
    rows, copy = np.tile(sample, copies), np.repeat(np.arange(copies), len(sample))
    others = np.tile(np.roll(sample, 1), copies)
    shuffled = {
        name: trial.given[name][np.where(copy == place, others, rows)]
        for place, name in enumerate(sources, 1)
    }
    features = recipe.apply(
        trial.given.select(recipe.needs).take(rows).with_columns(shuffled), trial.draft.context
    )
    losses = row_losses(trial.held_out.target.take(rows), trial.learner.predict(features, settings.n_jobs))
    base, *means = losses.reshape(copies, -1).mean(axis=1)
    return {name: rise(base, mean) for name, mean in zip(sources, means, strict=True)}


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
