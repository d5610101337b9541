"""Cheap tests of whether a candidate says anything about a model's errors. Scores are roughly z-scores."""

from __future__ import annotations

import numpy as np
from scipy.stats import rankdata

BINS = 16
_EDGE_ROWS = 256
_PRIOR_ROWS = 5


class Screen:
    """`errors` has a column for each class, and a row for each of `rows`."""

    def __init__(self, errors: np.ndarray, rows: np.ndarray) -> None:
        # Only the classes with the most error: each costs a pass over the rows.
        errors = errors[:, np.argsort(-errors.var(axis=0), kind="stable")[:3]]
        bound = np.quantile(np.abs(errors), 0.995)
        errors = errors.clip(-bound, bound)
        self.errors = np.ascontiguousarray((errors - errors.mean(axis=0)).T)
        self.squares = self.errors**2
        self.rows = rows

    def of_numbers(self, values: np.ndarray) -> float:
        """How unevenly the errors fall over the bins of these values, which are those of `rows`."""
        bins, statistic, freedom = binned(values), 0.0, 0
        for errors, squares in zip(self.errors, self.squares, strict=True):
            sums, spreads = np.bincount(bins, errors), np.bincount(bins, squares)
            statistic += (sums**2 / (spreads + _PRIOR_ROWS * spreads.sum() / len(bins) + 1e-300)).sum()
            freedom += int(np.count_nonzero(spreads)) - 1
        return (statistic - freedom) / np.sqrt(2 * freedom) if freedom > 0 else -np.inf

    def of_keys(self, codes: np.ndarray) -> float:
        """How well the other rows with the same code predict a row's error."""
        weights = 1 / (np.bincount(codes) + _PRIOR_ROWS)
        agreement = variance = 0.0
        for errors, squares in zip(self.errors, self.squares, strict=True):
            sums, spreads = np.bincount(codes, errors), np.bincount(codes, squares)
            agreement += float(weights @ (sums**2 - spreads))
            variance += float(2 * weights**2 @ (spreads**2 - np.bincount(codes, squares**2)))
        return agreement / np.sqrt(variance) if variance > 0 else -np.inf


class Gist:
    """How much of a model's own prediction one column could tell alone.

    A formula that says all that its columns say spares trees many splits, yet leaves no pattern
    in their errors.
    """

    def __init__(self, margins: np.ndarray) -> None:
        ranks = rankdata(margins[:, margins.var(axis=0).argmax()])
        self.prediction = (ranks - ranks.mean()) / (ranks.std() or 1)

    def share(self, values: np.ndarray) -> float:
        bins = binned(values)
        return float((np.bincount(bins, self.prediction) ** 2 / np.bincount(bins).clip(1)).sum() / len(bins))


def binned(values: np.ndarray) -> np.ndarray:
    """Bins of roughly equal counts without a sort, and one more for gaps."""
    sample = values[:: max(1, len(values) // _EDGE_ROWS)]
    sample = np.sort(sample[np.isfinite(sample)])
    if len(sample) == 0:
        return np.zeros(len(values), dtype=np.intp)
    low, middle, high = (sample[len(sample) * quarter // 4] for quarter in (1, 2, 3))
    with np.errstate(all="ignore"):
        spread = (high - low) / 2 or sample[-1] - sample[0] or 1.0
        centred = values - middle
        centred /= np.abs(centred) + spread
        centred *= BINS / 2 * 0.9999
        centred += BINS / 2
    return np.fmin(centred, BINS, out=centred).astype(np.intp)
