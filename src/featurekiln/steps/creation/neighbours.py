"""The target of the training rows that are most like this one."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.spatial import KDTree

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.kriging import (
    between,
    distinct_points,
    fit_trend,
    kriging_system,
    likeness,
    trend_of,
)
from featurekiln.steps.creation.options import Count, Positive, Several, described
from featurekiln.steps.creation.ranked import learn_quantiles, ranked_matrix
from featurekiln.steps.encoding.lookup import Level
from featurekiln.steps.supervised import TargetStep
from featurekiln.tables.frame import Frame
from featurekiln.tables.keys import Levels
from featurekiln.tables.target import logged

Trend = Literal["none", "added", "removed"]

MAX_KRIGING_NEIGHBOURS = 32
_BATCH_ROWS = 2048
# A neighbour may be this much farther than the true one. In many columns, exact search is far slower.
_SLACK = 0.5
_EXACT_COLUMNS = 4

_WORDING = {
    "none": ("mean", "{} target"),
    "added": ("adjusted", "the row's additive trend plus the {} excess over it"),
    "removed": ("excess", "{} excess of the target over an additive trend,"),
}

_trees: dict[int, KDTree] = {}


@step("neighbours")
class Neighbours(TargetStep):
    """Gives the mean of the target among the nearest training rows, cross-fitted.

    Distance is measured on each column's normal scores (its ranks, spread like a bell curve), times its
    weight. Rows at one point count as one neighbour with their mean. With `noise`, the mean is weighted by
    kriging, which favours close neighbours and discounts those that stand behind each other. The stored
    model holds the training rows' values in these columns.

    Missing and unseen: a missing value or an unlisted level counts as the median, and a number outside the
    training range as its end.
    """

    takes = ("number", "category")
    finds = ("number",)
    jointly = True
    examples = (
        {"columns": ["price", "age"], "k": [3, 10]},
        {"columns": ["price", "quantity"], "weights": [2, 1], "k": 8, "noise": 0.3, "trend": "added"},
        {"columns": ["price", "size"], "orders": {"size": ["S", "M", "L", "XL"]}, "trend": "removed"},
    )

    k: Several[Annotated[int, Field(ge=1, le=500)]] = option(
        (10,), "How many neighbours; a feature for each."
    )
    weights: tuple[Positive, ...] | None = option(None, "How much each column counts. Default: 1.")
    orders: dict[str, list[Level]] | None = option(
        None, "For each category among the columns, its levels in the order that puts like ones together."
    )
    noise: Positive | None = option(
        None,
        "Weight by kriging, with this ratio of the target's noise to its smooth part. Default: a plain mean.",
    )
    link: Literal["identity", "log"] = option(
        "identity", "`log` averages log(1 + target), for skewed amounts, and converts the mean back."
    )
    trend: Several[Trend] = option(
        ("none",),
        "A feature for each. `removed` is how far the neighbours are above a smooth additive trend, and "
        "`added` is that plus the row's own trend.",
    )
    max_rows: Count = option(100_000, "Look among a sample of at most this many training rows.")

    def check(self) -> None:
        if self.weights and not (isinstance(self.columns, list) and len(self.columns) == len(self.weights)):
            raise KilnError("weights needs one number for each name in columns. List both.")
        if self.noise and max(self.k) > MAX_KRIGING_NEIGHBOURS:
            raise KilnError(f"kriging takes at most {MAX_KRIGING_NEIGHBOURS} neighbours. Lower k.")

    def learn(self, frame: Frame, context: Context) -> State:
        for name in self.names:
            if frame.kind(name) != "number" and name not in (self.orders or {}):
                raise KilnError(f'"{name}" is a category, and has no distances. Give its levels in orders.')
        orders = {name: Levels(order) for name, order in (self.orders or {}).items() if name in self.names}
        return {"orders": orders, "quantiles": learn_quantiles(in_order(frame, orders), self.names)}

    def features(self, state: State) -> list[Feature]:
        mean = "kriging-weighted mean" if self.noise else "mean"
        how = f", weighted {':'.join(f'{weight:g}' for weight in self.weights)}" if self.weights else ""
        how += ", on a log scale" if self.link == "log" else ""
        return [
            feature
            for k in self.k
            for word, wording in (_WORDING[trend] for trend in self.trend)
            for feature in self.per_class(
                f"target_{word}_{k}_nearest_by_{'_'.join(self.names[:3])}",
                f"{wording.format(mean)} of the {k} nearest training rows by {described(self.names)}{how}",
            )
        ]

    def design(self, state: State, frame: Frame) -> np.ndarray:
        return ranked_matrix(state["quantiles"], in_order(frame, state["orders"]), self.names)

    def learn_target(self, state: State, design: np.ndarray, y: np.ndarray, context: Context) -> State:
        values, y = design, logged(y) if self.link == "log" else y
        if len(y) > self.max_rows:
            sample = np.random.default_rng(context.seed).choice(len(y), self.max_rows, replace=False)
            values, y = values[sample], y[sample]
        slopes = fit_trend(values, y, set(self.trend) != {"none"})
        centre = y.mean(axis=0)
        both = np.hstack([y - centre, y - trend_of(values, slopes)])
        points, means, counts = distinct_points(values * np.array(self.weights or 1.0), both)
        return {"points": points, "means": means, "counts": counts, "centre": centre, "slopes": slopes}

    def apply_target(self, state: State, learned: State, design: np.ndarray) -> np.ndarray:
        starts = range(0, max(len(design), 1), _BATCH_ROWS)
        return np.vstack([self._means(learned, design[at : at + _BATCH_ROWS]) for at in starts])

    def _means(self, learned: State, values: np.ndarray) -> np.ndarray:
        points, trend = learned["points"], trend_of(values, learned["slopes"])
        values = values * np.array(self.weights or 1.0)
        ranks = range(1, min(max(self.k), len(points)) + 1)
        slack = _SLACK if points.shape[1] > _EXACT_COLUMNS else 0
        distances, nearest = _tree(points).query(values, list(ranks), eps=slack)
        columns = []
        for k in self.k:
            counts, means = learned["counts"][nearest[:, :k]], learned["means"][nearest[:, :k]]
            if self.noise:
                system = kriging_system(between(points[nearest[:, :k]]), self.noise / counts)
                weights = np.linalg.solve(system, likeness(distances[:, :k])[..., None])
            else:
                weights = (counts / counts.sum(axis=1, keepdims=True))[..., None]
            plain, excess = np.split((weights * means).sum(axis=1), 2, axis=1)
            amounts = {"none": learned["centre"] + plain, "added": trend + excess}
            if self.link == "log":
                amounts = {name: np.expm1(logs) for name, logs in amounts.items()}
            columns += [amounts.get(name, excess) for name in self.trend]
        return np.hstack(columns)


def in_order(frame: Frame, orders: Mapping[str, Levels]) -> Frame:
    """The frame with these columns' levels as their places."""
    places = {name: order.locate(frame[name]) for name, order in orders.items()}
    return frame.with_columns({name: np.where(at < 0, np.nan, at) for name, at in places.items()})


def _tree(points: np.ndarray) -> KDTree:
    """Built once for each stored set of points, so that a single row does not pay for it."""
    if id(points) not in _trees:
        _trees[id(points)] = KDTree(points.copy(), leafsize=24, balanced_tree=False)
        weakref.finalize(points, _trees.pop, id(points), None)
    return _trees[id(points)]
