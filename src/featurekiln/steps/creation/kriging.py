"""The arithmetic of weighted neighbour means, shared by the step and by the search for its weights."""

import numpy as np

from featurekiln.threads import one_thread

_BENDS = (-1.0, -0.4, 0.4, 1.0)
_TREND_PENALTY = 1.0


def distinct_points(values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct row of `values`, with the mean of `y` and the number of rows there."""
    # Rows that share a point share this sum, and sorting one number is far quicker than sorting rows.
    fingerprint = (values * np.sqrt(np.arange(values.shape[1]) + np.pi)).sum(axis=1)
    _, first, places, counts = np.unique(fingerprint, True, True, True)
    means = np.column_stack([np.bincount(places, column) for column in y.T]) / counts[:, None]
    return np.ascontiguousarray(values[first]), means, counts


def fit_trend(scores: np.ndarray, y: np.ndarray, additive: bool) -> np.ndarray:
    """A row of intercepts, and with `additive` the slopes of a bent line for each column."""
    if not additive:
        return y.mean(axis=0, keepdims=True)
    terms = _bent(scores)
    centre = terms.mean(axis=0)
    terms -= centre
    with one_thread():
        slopes = np.linalg.solve(terms.T @ terms + _TREND_PENALTY * np.eye(len(centre)), terms.T @ y)
    return np.vstack([y.mean(axis=0) - centre @ slopes, slopes])


def trend_of(scores: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    return slopes[0] + _bent(scores) @ slopes[1:] if len(slopes) > 1 else slopes


def _bent(scores: np.ndarray) -> np.ndarray:
    return np.hstack([scores, *(np.maximum(scores - bend, 0) for bend in _BENDS)])


def between(neighbours: np.ndarray) -> np.ndarray:
    """For each row, the distances among its neighbours."""
    squared = neighbours @ neighbours.transpose(0, 2, 1)
    lengths = np.einsum("nkk->nk", squared).copy()
    squared *= -2
    squared += lengths[:, :, None]
    squared += lengths[:, None, :]
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


def likeness(distances: np.ndarray) -> np.ndarray:
    """The Matérn 3/2 correlation."""
    return (1 + distances) * np.exp(-distances)


def kriging_system(distances: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The neighbours' covariances. Solved against their likeness to the row, it gives their weights."""
    system = likeness(distances)
    diagonal = np.arange(system.shape[1])
    system[:, diagonal, diagonal] = 1 + noise
    return system
