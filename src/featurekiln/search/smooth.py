"""Candidates that sum up many columns at once: linear scores and neighbours' targets."""

from __future__ import annotations

from itertools import combinations
from typing import Any, Literal

import numpy as np
from scipy.stats import skew

from featurekiln.search.candidates import Material
from featurekiln.search.metric import learn_metric
from featurekiln.steps import LinearScore, Neighbours
from featurekiln.steps.contract import Step
from featurekiln.steps.creation.kriging import fit_trend, trend_of
from featurekiln.steps.creation.neighbours import in_order
from featurekiln.steps.creation.ranked import learn_quantiles, ranked_matrix
from featurekiln.tables.keys import Levels
from featurekiln.tables.target import Target, logged

_SCORE_COLUMNS = 40
_PAIRED_NUMBERS, _PAIRED_KEYS = 10, 7
_METRIC_COLUMNS = 12
_MAX_ORDERED_LEVELS = 30
_NEIGHBOURS = 24
_LEAST_WEIGHT = 0.04  # as a share of the largest


def link_for(target: Target) -> Literal["identity", "log"]:
    amounts = target.task == "regression" and target.values.min() >= 0 and np.ptp(target.values) > 0
    return "log" if amounts and skew(target.values) > 1 > skew(logged(target.values)) else "identity"


def linear_scores(material: Material, target: Target) -> dict[str, Step]:
    numbers, keys = material.numbers[:_SCORE_COLUMNS], material.keys[:_SCORE_COLUMNS]
    pairs = (*combinations(numbers[:_PAIRED_NUMBERS], 2), *combinations(keys[:_PAIRED_KEYS], 2))
    if not pairs:
        return {}
    columns, link = [*numbers, *keys], link_for(target)
    return {
        "linear": LinearScore(columns, link=link),
        "additive": LinearScore(columns, knots=5, link=link),
        "pairwise": LinearScore(columns, knots=5, pairs=pairs, link=link),
    }


def neighbour_means(material: Material, target: Target, seed: int) -> dict[str, Step]:
    link = link_for(target)
    y = (
        logged(target.matrix())
        if link == "log"
        else target.matrix(target.commonest_classes(10) if target.classes else None)
    )
    orders = _orders(material, y[:, 0])
    names = sorted([*material.numbers, *orders], key=lambda name: -material.importance.get(name, 0))
    names = names[:_METRIC_COLUMNS]
    if not set(names) & set(material.numbers):
        return {}
    frame = in_order(material.frame, {name: Levels(order) for name, order in orders.items()})
    scores = ranked_matrix(learn_quantiles(frame, names), frame, names)
    start = np.array([material.importance.get(name, 0) + 1e-4 for name in names]) ** 0.25
    found = {}
    for trend in ("none", "added"):
        rest = y - trend_of(scores, fit_trend(scores, y, trend == "added"))
        weights, noise = learn_metric(scores, rest, 1.5 * start / np.linalg.norm(start), seed)
        used = [
            at
            for at in np.argsort(-weights, kind="stable")
            if trend == "added" or weights[at] > _LEAST_WEIGHT * weights.max()
        ]
        columns = [names[at] for at in used]
        options: dict[str, Any] = {
            "weights": tuple(_rounded(weights[at]) for at in used),
            "orders": {name: order for name, order in orders.items() if name in columns} or None,
            "link": link,
            "folds": 10,
        }
        found[f"kriged_{trend}"] = Neighbours(
            columns, k=(_NEIGHBOURS,), noise=_rounded(noise), trend=trend, **options
        )
    found["excess"] = Neighbours(columns, k=(_NEIGHBOURS,), noise=_rounded(noise), trend="removed", **options)
    return found


def _orders(material: Material, y: np.ndarray) -> dict[str, list[str]]:
    """Few-level categories, from the lowest mean target to the highest."""
    orders = {}
    for name in material.keys:
        levels = Levels.seen_in(material.frame[name])
        if material.frame.kind(name) == "category" and 1 < len(levels) <= _MAX_ORDERED_LEVELS:
            places = levels.locate(material.frame[name]) + 1
            means = np.bincount(places, y - y.mean())[1:] / (np.bincount(places)[1:] + 5)
            orders[name] = levels.array[np.argsort(means, kind="stable")].tolist()
    return orders


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
