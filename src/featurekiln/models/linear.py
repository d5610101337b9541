"""Ridge and logistic regression, kept as weights on the columns as they are given."""

from __future__ import annotations

from typing import Any
from warnings import catch_warnings

import numpy as np
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from featurekiln.models.metrics import row_losses
from featurekiln.tables.splits import Labelled
from featurekiln.tables.target import Target

PENALTIES = (0.1, 3.0, 30.0, 300.0)
MAX_TUNING_ROWS = 50_000


def fit_linear(rows: Labelled, seed: int) -> dict[str, Any]:
    """`weights` has a row for each column of the frame; `independent` marks those that were used."""
    matrix = rows.frame.matrix(rows.frame)
    mean, spread = matrix.mean(axis=0), matrix.std(axis=0)
    spread[spread <= 1e-12 * np.abs(mean)] = np.inf
    matrix -= mean
    matrix /= spread
    independent = _independent(matrix.T @ matrix / len(matrix))
    matrix = matrix[:, independent]
    fitted, intercept = solve(matrix, rows.target, _best_penalty(matrix, rows, seed))
    weights = np.zeros((len(mean), fitted.shape[1]))
    weights[independent] = fitted / spread[independent, None]
    return {"weights": weights, "intercept": intercept - mean @ weights, "independent": independent}


def linked(scores: np.ndarray, task: str) -> np.ndarray:
    """Predictions from a matrix of raw scores."""
    if task == "multiclass":
        return softmax(scores, axis=1)
    return expit(scores[:, 0]) if task == "binary" else scores[:, 0]


def _independent(gram: np.ndarray) -> np.ndarray:
    """Which columns are not an exact combination of those before them: a Cholesky sweep that skips zeros."""
    factor = np.zeros_like(gram)
    for place in range(len(gram)):
        left = gram[place:, place] - factor[place:, :place] @ factor[place, :place]
        if left[0] > 1e-9:
            factor[place:, place] = left / np.sqrt(left[0])
    return factor.diagonal() > 0


def _best_penalty(matrix: np.ndarray, rows: Labelled, seed: int) -> float:
    sample = rows.rule.sample(MAX_TUNING_ROWS, seed)
    fit, check = (
        sample[part] for part in rows.rule.take(sample).hold_out(0.25, seed, rows.target.take(sample))
    )
    if min(len(fit), len(check)) < 30:
        return PENALTIES[1]

    def loss(penalty: float) -> float:
        weights, intercept = solve(matrix[fit], rows.target.take(fit), penalty)
        predictions = linked(matrix[check] @ weights + intercept, rows.target.task)
        return float(row_losses(rows.target.take(check), predictions).mean())

    return min(PENALTIES, key=loss)


def solve(matrix: np.ndarray, target: Target, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    if target.task == "regression" and matrix.shape[1]:
        ridge = Ridge(penalty).fit(matrix, target.values)
        return ridge.coef_[:, None], np.array([ridge.intercept_])
    if target.task == "regression":
        return np.zeros((0, 1)), target.values.mean(keepdims=True)
    # Classes that these rows lack keep a small constant share.
    counts = np.bincount(target.values.astype(int), minlength=len(target.classes))
    weights, intercept = np.zeros((matrix.shape[1], len(counts))), np.log((counts + 0.01) / counts.sum())
    present = np.flatnonzero(counts)
    if len(present) > 1 and matrix.shape[1]:
        solver = "newton-cholesky" if matrix.shape[1] * (len(present) - 1) <= 400 else "lbfgs"
        with catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(C=1 / penalty, solver=solver, max_iter=200).fit(matrix, target.values)
        intercept[present] = 0
        scored = present[-len(model.coef_) :]
        weights[:, scored], intercept[scored] = model.coef_.T, model.intercept_
    if target.task == "binary":
        return np.diff(weights), np.diff(intercept)
    return weights, intercept
