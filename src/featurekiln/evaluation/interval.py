"""How sure the difference between two sets of predictions for the same rows is."""

from __future__ import annotations

import numpy as np
from scipy.special import stdtrit

from featurekiln.models.metrics import score
from featurekiln.tables.splits import Labelled, SplitRule, stretches

CONFIDENCE = 0.95
_BLOCKS = 30
_PERIODS = 10  # few and long, because a bad day spoils the rows around it
_LEAST_PERIODS = 5


def paired_interval(
    metric: str, rows: Labelled, raw: np.ndarray, engineered: np.ndarray, seed: int
) -> tuple[float, float]:
    """The interval for engineered minus raw, by a jackknife over blocks of rows, which suits any metric.

    Blocks are whole groups. With times they are also periods, and the wider of the two intervals counts.
    """

    def difference(kept: np.ndarray) -> float:
        target = rows.target.take(kept)
        return score(metric, target, engineered[kept]) - score(metric, target, raw[kept])

    def reach(blocks: np.ndarray) -> float:
        names = np.unique(blocks)
        if len(names) < 2:
            return np.nan
        others = np.array([difference(np.flatnonzero(blocks != name)) for name in names])
        return float(stdtrit(len(names) - 1, (1 + CONFIDENCE) / 2) * others.std() * np.sqrt(len(names) - 1))

    centre = difference(np.arange(len(rows)))
    widest = float(np.max([reach(blocks) for blocks in _blockings(rows.rule, seed)]))
    return centre - widest, centre + widest


def _blockings(rule: SplitRule, seed: int) -> list[np.ndarray]:
    units = np.arange(rule.n_rows) if rule.groups is None else np.unique(rule.groups, return_inverse=True)[1]
    blockings = [np.random.default_rng(seed).permutation(units.max() + 1)[units] % _BLOCKS]
    if rule.times is not None:
        periods = stretches(rule.times, _PERIODS)
        if len(np.unique(periods)) >= _LEAST_PERIODS:
            blockings.append(periods)
    return blockings
