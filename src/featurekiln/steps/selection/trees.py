"""The gain that LightGBM's trees draw from binned columns."""

from typing import Any

import numpy as np

from featurekiln.models import boosting
from featurekiln.steps.selection.association import ranks, unit_vector
from featurekiln.tables.target import Target

_MOST_CLASSES = 10
_LEAST_LOOKS = 2.5  # trees that see each column; with fewer, the best one often goes unseen and scores 0


def steadied(target: Target) -> Target:
    """A number target blended with its ranks, so that a few huge values do not decide every split."""
    if target.task != "regression":
        return target
    blend = unit_vector(target.values) + unit_vector(ranks(target.values))
    return Target(blend * np.sqrt(len(target)), "regression")


def forest_settings(width: int, trees: int) -> dict[str, Any]:
    """Each tree sees some of the columns, so that a strong one cannot hide the others."""
    share = min(0.6, max(0.1, 4 / np.sqrt(width), _LEAST_LOOKS / trees))
    return {"boosting": "rf", "feature_fraction": share, "num_leaves": 48, "max_depth": 7}


def gain_shares(
    matrix: np.ndarray, target: Target, trees: int, seed: int, n_jobs: int, settings: dict[str, Any]
) -> np.ndarray:
    """Each column's share of the total gain of about this many trees."""
    target = _with_few_classes(target, seed)
    settings = {"min_data_in_leaf": int(np.clip(len(matrix) // 20, 1, 10)), "min_data_in_bin": 1, **settings}
    # A forest needs some sampling, and a lone column leaves only the rows to sample.
    if settings.get("boosting") == "rf" and matrix.shape[1] == 1:
        settings |= {"bagging_fraction": 0.632, "bagging_freq": 1}
    settings = boosting.parameters(target, seed, n_jobs, matrix.size, feature_pre_filter=False, **settings)
    if len(matrix) < 2 or (matrix == matrix[0]).all():
        return np.zeros(matrix.shape[1])
    rounds = max(trees // settings["num_class"], trees // 4)
    model = boosting.train(settings, matrix.astype(np.float32), [], target.values, rounds)
    gains = model.feature_importance("gain")
    return gains / (gains.sum() or 1.0)


def _with_few_classes(target: Target, seed: int) -> Target:
    """Each class costs a tree, so many classes are merged at random."""
    if len(target.classes) <= _MOST_CLASSES:
        return target
    merged = np.random.default_rng(seed).permutation(len(target.classes)) % _MOST_CLASSES
    return Target(merged[target.values.astype(int)].astype(float), "multiclass", tuple(range(_MOST_CLASSES)))
