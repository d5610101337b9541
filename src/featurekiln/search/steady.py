"""Picks the candidates whose effect holds from one period to the next.

A column that is shared by all the rows of a day, such as the weather, lets a model learn each day's labels
by heart. It then ranks high by gain and does harm later, so here each period is predicted from the others.
"""

from __future__ import annotations

import numpy as np

from featurekiln.search.referee import for_trees
from featurekiln.tables.frame import Column, Frame, Keys
from featurekiln.tables.splits import stretches

PERIODS = 12
# Narrow at both ends: a storm or a very late aircraft is rare, and says a lot.
_EDGES = np.array([0.005, 0.015, 0.04, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96, 0.985, 0.995])
BINS = len(_EDGES) + 1
_PRIOR_ROWS = 50
_PACE = 0.6  # the share of a pick's effect that is taken out, so that a close relation can still add to it
_LEAST_SURENESS = 1.0


def _periods(times: np.ndarray | None, n_rows: int) -> np.ndarray:
    """Runs of about equal size. Where there are too few moments for that, the rows are dealt out."""
    if times is None or len(np.unique(times)) < PERIODS:
        return np.arange(n_rows) % PERIODS
    return stretches(times, PERIODS)


def steady_picks(frame: Frame, errors: np.ndarray, times: np.ndarray | None, most: int) -> list[str]:
    """Forward selection: each pick explains the most, across periods, of what those before it leave."""
    frame, periods = for_trees(frame), _periods(times, frame.n_rows)
    cells = {name: (_bins(frame[name]) * PERIODS + periods).astype(np.int16) for name in frame}
    counts = {name: _table(cells[name]) for name in cells}
    errors = errors[:, np.argsort(-errors.var(axis=0), kind="stable")[:3]]
    errors = np.ascontiguousarray((errors - errors.mean(axis=0)).T)
    picks: dict[str, None] = {}
    for _ in range(2 * most):
        gains = {name: _gain(cells[name], counts[name], errors) for name in cells}
        best = max(gains, key=gains.__getitem__, default=None)
        if best is None or gains[best] <= 0 or len(picks) == most:
            break
        picks[best] = None
        for part in errors:
            means = _table(cells[best], part).sum(axis=1) / (counts[best].sum(axis=1) + _PRIOR_ROWS)
            part -= _PACE * means[cells[best] // PERIODS]
    return list(picks)


def period_share(values: np.ndarray, times: np.ndarray) -> float:
    """How much of the spread of these numbers lies between periods, from 0 to 1."""
    known = ~np.isnan(values)
    if not known.any():
        return 0.0
    ranks, periods = _bins(values)[known], stretches(times, PERIODS)[known]
    ranks = ranks - ranks.mean()
    between = np.bincount(periods, ranks) ** 2 / np.bincount(periods).clip(1)
    return between.sum() / ((ranks**2).sum() or np.inf)


def _bins(column: Column) -> np.ndarray:
    if not isinstance(column, Keys):
        gaps = np.isnan(column)
        edges = _EDGES if gaps.all() else np.quantile(column[~gaps], _EDGES)
        return np.where(gaps, BINS, np.searchsorted(edges, column))
    places = np.argsort(np.argsort(-column.counts(), kind="stable"))
    return np.append(places.clip(max=BINS - 1), BINS)[column.codes]


def _table(cells: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    return np.bincount(cells, weights, (BINS + 1) * PERIODS).reshape(BINS + 1, PERIODS)


def _gain(cells: np.ndarray, counts: np.ndarray, errors: np.ndarray) -> float:
    """The squared error that the other periods' bin means remove, less its standard error."""
    gains = np.zeros(PERIODS)
    for part in errors:
        sums = _table(cells, part)
        others = counts.sum(axis=1, keepdims=True) - counts + _PRIOR_ROWS
        means = _PACE * (sums.sum(axis=1, keepdims=True) - sums) / others
        gains += (2 * means * sums - means**2 * counts).sum(axis=0)
    return gains.mean() - _LEAST_SURENESS * gains.std() / np.sqrt(PERIODS)
