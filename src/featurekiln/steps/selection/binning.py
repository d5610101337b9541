"""Any columns as a few ordered bins, on which trees are quick and no column has an unfair number of cuts."""

from functools import cache

import numpy as np

from featurekiln.steps.selection.association import target_vectors
from featurekiln.tables.frame import Frame, Keys
from featurekiln.tables.keys import Levels
from featurekiln.tables.splits import Fold, SplitRule
from featurekiln.tables.target import Target

_FOLDS = 5
_SMOOTHING = 5


def binned(
    frame: Frame, target: Target, rule: SplitRule, rows: np.ndarray, bins: int, seed: int
) -> np.ndarray:
    """These rows of each column as numbers from 1 to `bins`, with 0 for a gap.

    A category with more levels than bins stands as what other rows' labels say of each level.
    Its own codes would let a tree memorise the labels.
    """
    evidence = cache(lambda: (target_vectors(target), rule.folds(_FOLDS, seed)))
    matrix = np.empty((len(rows), len(frame.columns)), np.uint8, order="F")
    for place, column in enumerate(frame.columns.values()):
        if isinstance(column, Keys):
            levels = Levels.seen_in(column)
            codes = levels.locate(column) + 1
            column = _out_of_fold(codes, *evidence()) if len(levels) > bins else codes.astype(float)
            column[codes == 0] = np.nan
        matrix[:, place] = bin_numbers(column[rows], bins)
    return matrix


def bin_numbers(values: np.ndarray, bins: int) -> np.ndarray:
    """Quantile bins from 1 up, with 0 for a gap."""
    known = ~np.isnan(values)
    _, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if len(counts) > bins:
        # Capping the counts keeps a very common value, such as 0, from taking all bins.
        weights = np.minimum(counts, len(places) / bins)
        places = ((np.cumsum(weights) - weights / 2) * bins / weights.sum()).astype(np.uint8)[places]
    numbers = np.zeros(len(values), np.uint8)
    numbers[known] = places + 1
    return numbers


def _out_of_fold(codes: np.ndarray, targets: np.ndarray, folds: list[Fold]) -> np.ndarray:
    """Each level's mean target, or the class that it favours, among the rows that may inform a row."""
    scores, size = np.full(len(codes), np.nan), codes.max() + 1
    for known, rest in folds:
        levels = codes[known]
        sums = np.array([np.bincount(levels, row - row.mean(), size) for row in targets[:, known]])
        counts = np.bincount(levels, minlength=size)
        learned = sums[0] / (counts + _SMOOTHING) if len(sums) == 1 else sums.argmax(axis=0)
        scores[rest] = np.where(counts > 0, learned, np.nan)[codes[rest]]
    return scores
