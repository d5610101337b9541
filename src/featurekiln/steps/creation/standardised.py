"""Imputed, standardised inputs for the steps that measure distances or fit lines."""

from collections.abc import Sequence

import numpy as np

from featurekiln.steps.contract import State
from featurekiln.steps.scaling.moments import mean_and_spread, present
from featurekiln.tables.frame import Frame


def learn_standard(frame: Frame, names: Sequence[str]) -> State:
    """Each column's mean and standard deviation. A column that never varies gets a scale of 1."""
    moments = np.array([mean_and_spread(present(frame.array(name))) for name in names]).reshape(-1, 2)
    return {"mean": moments[:, 0].copy(), "scale": np.where(moments[:, 1] > 0, moments[:, 1], 1.0)}


def standard_matrix(state: State, frame: Frame, names: Sequence[str]) -> np.ndarray:
    """The z-scores side by side, with 0 (the training mean) for missing values."""
    matrix = frame.matrix(names)
    matrix -= state["mean"]
    matrix /= state["scale"]
    np.copyto(matrix, 0.0, where=np.isnan(matrix))
    return matrix
