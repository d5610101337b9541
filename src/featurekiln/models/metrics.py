"""Scores of predictions. Predictions are numbers, the positive class's probability, or one column a class."""

from __future__ import annotations

import numpy as np

from featurekiln.tables.target import Target, Task

METRICS: dict[Task, tuple[str, ...]] = {
    "binary": ("log_loss", "auc", "average_precision", "accuracy"),
    "multiclass": ("log_loss", "auc", "average_precision", "accuracy"),
    "regression": ("rmse", "mae", "rmsle", "r2"),
}
HIGHER_IS_BETTER = frozenset({"auc", "average_precision", "accuracy", "r2"})
# A linear model follows a wild cell anywhere, and a standard error takes the fourth power of that.
_WIDEST_ERROR = 1e70


def class_shares(predictions: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - predictions, predictions]) if predictions.ndim == 1 else predictions


def in_own_units(target: Target, values: np.ndarray) -> np.ndarray:
    return np.expm1(values.clip(0, 700)) if target.logged else values


def row_losses(target: Target, predictions: np.ndarray, least: float = 1e-15) -> np.ndarray:
    """Each row's squared error or log loss: what every automatic choice minimises."""
    if target.task == "regression":
        return (predictions - target.values).clip(-_WIDEST_ERROR, _WIDEST_ERROR) ** 2
    return -np.log(class_shares(predictions)[np.arange(len(target)), target.values.astype(int)].clip(least))


def constant_predictions(target: Target, n_rows: int) -> np.ndarray:
    """The best that can be said without any column."""
    means = target.matrix().mean(axis=0)
    return np.tile(means, (n_rows, 1)) if target.task == "multiclass" else np.full(n_rows, means[0])


def score(metric: str, target: Target, predictions: np.ndarray) -> float:
    """NaN where these rows do not define the metric, such as AUC with one class."""
    if target.task == "regression":
        return _regression_score(
            metric, in_own_units(target, target.values), in_own_units(target, predictions)
        )
    if metric == "log_loss":
        return float(row_losses(target, predictions).mean())
    if metric == "accuracy":
        return float((class_shares(predictions).argmax(axis=1) == target.values).mean())
    ranked = _auc if metric == "auc" else _average_precision
    pairs = zip(target.matrix().T, predictions.reshape(len(target), -1).T, strict=True)
    scores = [ranked(truth, shares) for truth, shares in pairs if 0 < truth.sum() < len(truth)]
    return float(np.mean(scores)) if scores else float("nan")


# An interval takes these two for every class in every resample, where scikit-learn's checks cost too much.
def _auc(truth: np.ndarray, shares: np.ndarray) -> float:
    positives, negatives = np.sort(shares[truth == 1]), np.sort(shares[truth == 0])
    beaten = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, side="right")
    return float(beaten.mean() / (2 * len(negatives)))


def _average_precision(truth: np.ndarray, shares: np.ndarray) -> float:
    positives = np.sort(shares[truth == 1])
    caught, flagged = (len(part) - np.searchsorted(part, positives) for part in (positives, np.sort(shares)))
    return float((caught / flagged).mean())


def _regression_score(metric: str, truth: np.ndarray, predicted: np.ndarray) -> float:
    if metric == "mae":
        return float(np.abs(predicted - truth).mean())
    if metric == "rmsle":
        if truth.min() < 0:
            return float("nan")
        truth, predicted = np.log1p(truth), np.log1p(predicted.clip(0))
    squared = ((predicted - truth) ** 2).mean()
    if metric == "r2":
        return float(1 - squared / truth.var()) if truth.var() > 0 else float("nan")
    return float(np.sqrt(squared))


def sureness(losses: np.ndarray, other: np.ndarray, groups: np.ndarray | None = None) -> float:
    """How many standard errors `losses` lies above `other`, with the few widest gaps pulled in.

    A handful of extreme rows would otherwise hide a steady gain on all the rest.
    """
    gaps = losses - other
    bound = np.quantile(np.abs(gaps), 0.995)
    gap, error = paired_gap(gaps.clip(-bound, bound), np.zeros(len(gaps)), groups)
    return gap / (error or np.inf)


def paired_gap(
    losses: np.ndarray, other: np.ndarray, groups: np.ndarray | None = None
) -> tuple[float, float]:
    """How far the mean of `losses` is above that of `other`, and the standard error of that."""
    gaps = losses - other
    centred = gaps - gaps.mean()
    if groups is not None:
        centred = np.bincount(groups, centred)
    return float(gaps.mean()), float(np.sqrt((centred**2).sum()) / len(gaps))
