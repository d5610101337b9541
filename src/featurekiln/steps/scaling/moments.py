"""Statistics that hold up on gaps, constants and very large values."""

import numpy as np


def present(values: np.ndarray) -> np.ndarray:
    gaps = np.isnan(values)
    return values[~gaps] if gaps.any() else values


def mean_and_spread(values: np.ndarray) -> tuple[float, float]:
    """The mean and standard deviation of values without gaps. A constant has a spread of exactly 0."""
    if len(values) == 0:
        return 0.0, 0.0
    low, high = float(values.min()), float(values.max())
    if low == high:
        return low, 0.0
    size = max(-low, high)
    if 1e-100 < size < 1e100:
        return float(values.mean()), float(values.std())
    # Squares of the values themselves could overflow.
    small = values / size
    return float(small.mean()) * size, float(small.std()) * size
