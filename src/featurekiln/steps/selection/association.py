"""Correlations of columns with gaps."""

import numpy as np
from scipy.stats import rankdata

from featurekiln.steps.scaling.moments import mean_and_spread, present
from featurekiln.tables.target import Target

_MOST_CLASSES = 15


def unit_vector(values: np.ndarray) -> np.ndarray:
    """Centred and of length 1, so that a dot product is a correlation. Gaps and constants are zeros."""
    with np.errstate(all="ignore"):
        mean = values.mean()
        vector = values - mean
        length = np.sqrt(np.einsum("i,i", vector, vector))
    # Gaps, overflow and constants all fail this test, and take the slower way.
    if 1e-100 + 1e-9 * abs(mean) * np.sqrt(len(values)) < length < np.inf:
        return np.divide(vector, length, out=vector)
    known = present(values)
    mean, spread = mean_and_spread(known)
    if spread == 0:
        return np.zeros(len(values))
    vector = (values - mean) / spread / np.sqrt(len(known))
    return vector if len(known) == len(values) else np.where(np.isnan(vector), 0, vector)


def ranks(values: np.ndarray) -> np.ndarray:
    ranked, known = np.full(len(values), np.nan), ~np.isnan(values)
    ranked[known] = rankdata(values[known])
    return ranked


def target_vectors(target: Target) -> np.ndarray:
    """One row: the target's unit vector. For multiclass, one for each of the commonest classes."""
    classes = target.commonest_classes(_MOST_CLASSES) if target.task == "multiclass" else None
    return np.array([unit_vector(column) for column in target.matrix(classes).T])


def strength(vector: np.ndarray, targets: np.ndarray) -> float:
    """The size of the strongest correlation between a unit vector and the target's."""
    return float(np.abs(targets @ vector).max())
