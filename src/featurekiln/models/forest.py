"""A random forest, grown by LightGBM."""

from __future__ import annotations

import lightgbm as lgb
import numpy as np

from featurekiln.models.boosting import parameters, train
from featurekiln.tables.target import Target

_TREES = 150
_SETTINGS = {
    "boosting": "rf",
    "bagging_freq": 1,
    "bagging_fraction": 0.632,
    "feature_fraction_bynode": 0.4,
    "num_leaves": 255,
    "min_data_in_leaf": 5,
    "min_sum_hessian_in_leaf": 1e-9,
}
# No class is ever ruled out, or one surprising row would decide the log loss.
_DOUBT = 1 / _TREES
_RAREST = 1e-4


def fit_forest(
    matrix: np.ndarray, categories: list[int], target: Target, seed: int, n_jobs: int
) -> lgb.Booster:
    settings = parameters(target, seed, n_jobs, matrix.size, **_SETTINGS)
    return train(settings, matrix, categories, target.values, _TREES)


def class_shares(scores: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """The mean share of each class in a row's leaves, from the forest's mean raw scores.

    A leaf holds one Newton step from the priors, which is linear in its shares. LightGBM's own link takes
    that for log odds, which makes common classes too timid and rare ones too bold.
    """
    known = priors.clip(1e-15, 1 - 1e-15)
    start = np.log(known / (1 - known)) if len(priors) == 1 else np.log(known)
    shares = (priors + (scores - start) * slopes(priors)).clip(0, 1)
    shares += _DOUBT * (priors.clip(_RAREST, 1 - _RAREST) - shares)
    return shares if len(priors) == 1 else shares / shares.sum(axis=1, keepdims=True)


def slopes(priors: np.ndarray) -> np.ndarray:
    """How far each class's share moves with its raw score."""
    return priors * (1 - priors) * len(priors) / max(1, len(priors) - 1)
