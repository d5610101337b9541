"""Inputs on one bell-shaped scale, for steps that outliers and skew would throw off."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from featurekiln.steps.scaling.moments import present
from featurekiln.tables.frame import Frame

# Few anchors keep the map smooth: the gaps between close values still count.
_SHARES = np.array([0.001, 0.02, 0.16, 0.5, 0.84, 0.98, 0.999])


def learn_quantiles(frame: Frame, names: Sequence[str]) -> list[np.ndarray]:
    """For each column, a row of anchor values and a row of their normal scores."""
    return [_anchors(present(frame.array(name))) for name in names]


def ranked_matrix(quantiles: list[np.ndarray], frame: Frame, names: Sequence[str]) -> np.ndarray:
    """The normal scores side by side, with 0 for missing values."""
    matrix = np.empty((frame.n_rows, len(names)))
    for place, (name, anchors) in enumerate(zip(names, quantiles, strict=True)):
        matrix[:, place] = np.interp(frame.array(name), *anchors)
    np.copyto(matrix, 0.0, where=np.isnan(matrix))
    return matrix


def _anchors(values: np.ndarray) -> np.ndarray:
    if len(values) == 0:
        return np.zeros((2, 1))
    ordered = np.sort(values)
    anchors = np.unique(ordered[np.round(_SHARES * (len(ordered) - 1)).astype(int)])
    middles = (np.searchsorted(ordered, anchors) + np.searchsorted(ordered, anchors, "right")) / 2
    return np.array([anchors, ndtri(middles / len(ordered))])
