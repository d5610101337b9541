"""Ridge and logistic regression, kept as weights on the columns as they are given."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.linear_model import Ridge

from featurekiln.models.metrics import row_losses
from featurekiln.tables.splits import Labelled
from featurekiln.tables.target import Target

PENALTIES = (0.1, 3.0, 30.0, 300.0)
MAX_TUNING_ROWS = 50_000
_MAX_STEPS = 150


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
    return _logistic(matrix, target, penalty)


def _logistic(matrix: np.ndarray, target: Target, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """L-BFGS on whitened weights. scikit-learn's takes ten times the steps on correlated columns."""
    n_rows, truth = len(matrix), target.matrix()
    terms = np.column_stack([np.ones(n_rows), matrix])
    # The intercept's small penalty leaves a class that these rows lack a small share.
    penalties = np.array([0.01] + [penalty] * matrix.shape[1])[:, None]
    curvature = max(truth.var(axis=0).mean() / 2, 1e-3) * terms.T @ terms + np.diag(penalties[:, 0])
    unwhiten = np.linalg.inv(np.linalg.cholesky(curvature)).T

    def loss(whitened: np.ndarray) -> tuple[float, np.ndarray]:
        weights = unwhiten @ whitened.reshape(len(unwhiten), -1)
        shares = linked(terms @ weights, target.task)
        gradient = terms.T @ (shares.reshape(truth.shape) - truth) + penalties * weights
        total = row_losses(target, shares, least=1e-300).sum() + (penalties * weights**2).sum() / 2
        return total, (unwhiten.T @ gradient).ravel()

    limits = {"maxiter": _MAX_STEPS, "ftol": 1e-6}
    found = minimize(
        loss, np.zeros(len(unwhiten) * truth.shape[1]), method="L-BFGS-B", jac=True, options=limits
    )
    weights = unwhiten @ found.x.reshape(len(unwhiten), -1)
    return weights[1:], weights[0]
