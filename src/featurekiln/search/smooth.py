"""Candidates that sum up many columns at once: linear scores and neighbours' targets."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.stats import skew

from featurekiln.search.candidates import Material
from featurekiln.search.metric import learn_metric
from featurekiln.steps import LinearScore, Neighbours
from featurekiln.steps.creation.kriging import fit_trend, trend_of
from featurekiln.steps.creation.neighbours import Trend, in_order
from featurekiln.steps.creation.ranked import learn_quantiles, ranked_matrix
from featurekiln.steps.supervised import MAX_CLASS_COLUMNS
from featurekiln.tables.keys import Levels
from featurekiln.tables.splits import Labelled
from featurekiln.tables.target import Target, logged

_SCORE_COLUMNS = 40
_PAIRED_NUMBERS, _CROSSED_KEYS = 10, 7
_FEW_ROWS = 1500
_FEW_VALUES = 32
_MOST_LEVELS = 1500  # each costs a row of the solver's largest matrix; target means serve finer keys
_METRIC_COLUMNS = 12
_NEIGHBOURS = 24
_LEAST_WEIGHT = 0.04  # as a share of the largest


def link_for(target: Target) -> Literal["identity", "log"]:
    amounts = target.task == "regression" and target.values.min() >= 0 and np.ptp(target.values) > 0
    return "log" if amounts and skew(target.values) > 1 > skew(logged(target.values)) else "identity"


def linear_scores(material: Material, rows: Labelled) -> Iterator[LinearScore]:
    numbers = material.numbers[:_SCORE_COLUMNS]
    sizes = {name: material.distinct(name) for name in [*numbers, *material.keys[:_SCORE_COLUMNS]]}
    keys = [name for name in material.keys[:_SCORE_COLUMNS] if sizes[name] <= _MOST_LEVELS]
    if len(numbers) + len(keys) < 2:
        return
    stepped = [name for name in numbers if sizes[name] <= _FEW_VALUES]
    crossed = combinations(material.finding.by_importance([*stepped, *keys])[:_CROSSED_KEYS], 2)
    crosses = [(a, b) for a, b in crossed if sizes[a] * sizes[b] <= _MOST_LEVELS]
    yield LinearScore(
        [*numbers, *keys],
        knots=5,
        pairs=tuple(combinations(numbers[:_PAIRED_NUMBERS], 2)),
        crosses=(*((name,) for name in stepped), *crosses),
        penalty=10,
        link=link_for(rows.target),
    )


def neighbour_means(material: Material, rows: Labelled, seed: int) -> Iterator[Neighbours]:
    """Two ideas of likeness: one suits the target itself, and one what an additive trend leaves of it."""
    target, link = rows.target, link_for(rows.target)
    y = target.matrix(target.commonest_classes(MAX_CLASS_COLUMNS) if target.classes else None)
    y = logged(y) if link == "log" else y
    orders = _orders(material, y[:, 0])
    names = material.finding.by_importance([*material.numbers, *orders])[:_METRIC_COLUMNS]
    if not set(names) & set(material.numbers):
        return
    frame = in_order(material.frame, {name: Levels(order) for name, order in orders.items()})
    scores = ranked_matrix(learn_quantiles(frame, names), frame, names)
    start = np.array([material.finding.importance.get(name, 0) + 1e-4 for name in names]) ** 0.25
    for additive in (True, False):
        rest = y - trend_of(scores, fit_trend(scores, y, additive))
        weights, noise = learn_metric(scores, rest, 1.5 * start / np.linalg.norm(start), seed)
        # A column that hardly counts in the distance still counts in the trend.
        least = 0 if additive else _LEAST_WEIGHT * weights.max()
        used = [at for at in np.argsort(-weights, kind="stable") if weights[at] > least]
        columns = [names[at] for at in used]
        yield Neighbours(
            columns,
            k=(_NEIGHBOURS,),
            weights=tuple(_rounded(weights[at]) for at in used),
            orders={name: order for name, order in orders.items() if name in columns} or None,
            noise=_rounded(noise),
            link=link,
            trend=_trends(rows, additive),
            folds=10,
        )


def _trends(rows: Labelled, additive: bool) -> tuple[Trend, ...]:
    if rows.rule.times is not None or rows.target.task == "multiclass" or len(rows) < _FEW_ROWS:
        # With times a plain mean lags behind. Otherwise, more columns would cost more than they give.
        return ("added",)
    return ("added", "none", "removed") if additive else ("added", "none")


def _orders(material: Material, y: np.ndarray) -> dict[str, list[str]]:
    """Few-level categories, from the lowest mean target to the highest."""
    orders = {}
    for name in material.keys[:_SCORE_COLUMNS]:
        levels = Levels.seen_in(material.frame[name])
        if material.frame.kind(name) == "category" and 1 < len(levels) <= _FEW_VALUES:
            places = levels.locate(material.frame[name]) + 1
            means = np.bincount(places, y - y.mean())[1:] / (np.bincount(places)[1:] + 5)
            orders[name] = levels.array[np.argsort(means, kind="stable")].tolist()
    return orders


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
