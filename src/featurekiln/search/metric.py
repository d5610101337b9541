"""How much each column should count in the distance between rows."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree

from featurekiln.steps.creation.kriging import between, distinct_points, kriging_system, likeness

NEIGHBOURS = 16
_QUERIES = 1200
_PASSES = 3
_STEPS = 6
_ROUNDING = 2e-4  # keeps the system solvable in single precision
_WEIGHT_BOUNDS, _NOISE_BOUNDS = np.log([0.01, 60]), np.log([0.002, 30])


def learn_metric(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int
) -> tuple[np.ndarray, float]:
    """The column weights and noise with which kriging best predicts a row's `y` from the other rows."""
    points, means, counts = distinct_points(scores, y / (y.std() or 1))
    logs, rng = np.log([*weights, 0.3]), np.random.default_rng(seed)
    if len(points) <= NEIGHBOURS:
        return weights, 0.3
    for _ in range(_PASSES):
        # The neighbours depend on the weights, so they are looked up again for each pass.
        asked = rng.permutation(len(points))[:_QUERIES]
        scaled = points * np.exp(logs[:-1])
        nearest = KDTree(scaled, balanced_tree=False).query(scaled[asked], NEIGHBOURS + 1, eps=0.5)[1][:, 1:]
        parts = (points[nearest] - points[asked, None], means[nearest], counts[nearest], means[asked])
        problem = tuple(part.astype(np.float32) for part in parts)  # halves the time
        bounds = [_WEIGHT_BOUNDS] * len(weights) + [_NOISE_BOUNDS]
        limits = {"maxiter": _STEPS, "maxfun": _STEPS + 2}
        logs = minimize(_loss, logs, problem, "L-BFGS-B", jac=True, bounds=bounds, options=limits).x
    return np.exp(logs[:-1]), float(np.exp(logs[-1]))


def _loss(
    logs: np.ndarray, offsets: np.ndarray, means: np.ndarray, counts: np.ndarray, truth: np.ndarray
) -> tuple[float, np.ndarray]:
    """The log of the squared error, and its gradient."""
    scales = np.exp(logs).astype(offsets.dtype)
    offsets, noise = offsets * scales[:-1], scales[-1] / counts
    squares, among = offsets**2, between(offsets)
    distances = np.sqrt(squares.sum(axis=2))
    sides = np.concatenate([likeness(distances)[..., None], means], axis=2)
    solved = np.linalg.solve(kriging_system(among, noise + _ROUNDING), sides)
    weights, errors = solved[..., 0], (solved[..., :1] * means).sum(axis=1) - truth
    pull = np.einsum("nkc,nc->nk", solved[..., 1:], errors)
    coupling = weights[:, :, None] * pull[:, None, :] * np.exp(-among)
    each = coupling.sum(axis=1) + coupling.sum(axis=2) - pull * np.exp(-distances)
    by_column = np.einsum("nk,nkd->d", each, squares) - 2 * np.einsum(
        "nkd,nkd->d", offsets, coupling @ offsets
    )
    total = (errors**2).sum() + 1e-12
    return float(np.log(total)), 2 * np.append(by_column, -(weights * pull * noise).sum()) / np.float64(total)
