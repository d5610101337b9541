"""Imputed, standardised inputs for the steps that measure distances or fit lines."""

from collections.abc import Sequence

import numpy as np

from featurekiln.steps.contract import State
from featurekiln.tables.frame import Frame


def learn_standard(frame: Frame, names: Sequence[str]) -> State:
    """Each column's mean and standard deviation. A column that never varies gets a scale of 1."""
    moments = np.array([_moments(frame.array(name)) for name in names]).reshape(-1, 2)
    return {"mean": moments[:, 0].copy(), "scale": moments[:, 1].copy()}


def standard_matrix(state: State, frame: Frame, names: Sequence[str]) -> np.ndarray:
    """The z-scores side by side, with 0 (the training mean) for missing values."""
    matrix = frame.matrix(names)
    matrix -= state["mean"]
    matrix /= state["scale"]
    np.copyto(matrix, 0.0, where=np.isnan(matrix))
    return matrix


def known(values: np.ndarray) -> np.ndarray:
    """The values that are not missing."""
    missing = np.isnan(values)
    return values[~missing] if missing.any() else values


def _moments(column: np.ndarray) -> tuple[float, float]:
    values = known(column)
    if len(values) == 0:
        return 0.0, 1.0
    # Rounding gives a constant such as 0.1 a tiny deviation, which would blow later values up.
    if values.min() == values.max():
        return values[0], 1.0
    return values.mean(), values.std() or 1.0
