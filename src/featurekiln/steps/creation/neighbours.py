"""The target of the training rows that are most like this one."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.spatial import KDTree

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import Count, Positive, Several, described
from featurekiln.steps.creation.ranked import learn_quantiles, ranked_matrix
from featurekiln.steps.supervised import TargetStep
from featurekiln.tables.frame import Frame

MAX_KRIGING_NEIGHBOURS = 32
_BATCH_ROWS = 2048
# A neighbour may be this much farther than the true one. Exact search is several times slower in many columns.
_SLACK = 0.5
_EXACT_COLUMNS = 4

_trees: dict[int, KDTree] = {}


@dataclass(frozen=True, eq=False)
class _Points:
    values: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> _Points:
        return replace(self, values=self.values[rows])


@step("neighbours")
class Neighbours(TargetStep):
    """Gives the mean of the target among the nearest training rows, cross-fitted.

    Distance is measured on each column's normal scores (its ranks, spread like a bell curve), times its
    weight. Rows at one point count as one neighbour with their mean. With `noise`, the mean is weighted by
    kriging, which favours close neighbours and discounts those that stand behind each other. The stored
    model holds the training rows' values in these columns.

    Missing and unseen: a missing value counts as the median, and one outside the training range as its end.
    """

    jointly = True
    examples = (
        {"columns": ["price", "age"], "k": [3, 10]},
        {"columns": ["price", "quantity"], "weights": [2, 1], "k": 8, "noise": 0.3},
    )

    k: Several[Annotated[int, Field(ge=1, le=500)]] = option(
        (10,), "How many neighbours; a feature for each."
    )
    weights: tuple[Positive, ...] | None = option(None, "How much each column counts. Default: 1.")
    noise: Positive | None = option(
        None,
        "Weight by kriging, with this ratio of the target's noise to its smooth part. Default: a plain mean.",
    )
    link: Literal["identity", "log"] = option(
        "identity", "`log` averages log(1 + target), for skewed amounts."
    )
    max_rows: Count = option(100_000, "Look among a sample of at most this many training rows.")

    def check(self) -> None:
        if self.weights and not (isinstance(self.columns, list) and len(self.columns) == len(self.weights)):
            raise KilnError("weights needs one number for each name in columns. List both.")
        if self.noise and max(self.k) > MAX_KRIGING_NEIGHBOURS:
            raise KilnError(f"kriging takes at most {MAX_KRIGING_NEIGHBOURS} neighbours. Lower k.")

    def learn(self, frame: Frame, context: Context) -> State:
        return {"quantiles": learn_quantiles(frame, self.names)}

    def features(self, state: State) -> list[Feature]:
        mean, of = "kriged" if self.noise else "mean", "log(1 + target)" if self.link == "log" else "target"
        return [
            feature
            for k in self.k
            for feature in self.per_class(
                f"target_{mean}_{k}_nearest_by_{'_'.join(self.names[:3])}",
                f"{'kriging-weighted ' if self.noise else ''}mean {of} of the {k} nearest training rows "
                f"by {described(self.names)}",
            )
        ]

    def design(self, state: State, frame: Frame) -> _Points:
        return _Points(ranked_matrix(state["quantiles"], frame, self.names) * np.array(self.weights or 1.0))

    def learn_target(self, state: State, design: _Points, y: np.ndarray, context: Context) -> State:
        values, y = design.values, logged(y) if self.link == "log" else y
        if len(y) > self.max_rows:
            sample = np.random.default_rng(context.seed).choice(len(y), self.max_rows, replace=False)
            values, y = values[sample], y[sample]
        # Rows that share a point share this sum, and sorting one number is far quicker than sorting rows.
        fingerprint = (values * np.sqrt(np.arange(values.shape[1]) + np.pi)).sum(axis=1)
        _, first, places, counts = np.unique(fingerprint, True, True, True)
        means = np.column_stack([np.bincount(places, column) for column in y.T]) / counts[:, None]
        points = np.ascontiguousarray(values[first])
        return {"points": points, "means": means, "counts": counts, "prior": y.mean(axis=0)}

    def apply_target(self, state: State, learned: State, design: _Points) -> np.ndarray:
        starts = range(0, max(len(design.values), 1), _BATCH_ROWS)
        return np.vstack([self._means(learned, design.values[at : at + _BATCH_ROWS]) for at in starts])

    def _means(self, learned: State, values: np.ndarray) -> np.ndarray:
        points = learned["points"]
        ranks = range(1, min(max(self.k), len(points)) + 1)
        slack = _SLACK if points.shape[1] > _EXACT_COLUMNS else 0
        distances, nearest = _tree(points).query(values, list(ranks), eps=slack)
        columns = []
        for k in self.k:
            counts, means = learned["counts"][nearest[:, :k]], learned["means"][nearest[:, :k]]
            if self.noise:
                weights = kriging_weights(points[nearest[:, :k]], distances[:, :k], self.noise / counts)
                columns.append(
                    learned["prior"] + (weights[..., None] * (means - learned["prior"])).sum(axis=1)
                )
            else:
                columns.append((counts[..., None] * means).sum(axis=1) / counts.sum(axis=1, keepdims=True))
        return np.hstack(columns)


def logged(y: np.ndarray) -> np.ndarray:
    return np.log1p(y.clip(0))


def likeness(distances: np.ndarray) -> np.ndarray:
    """The Matérn 3/2 correlation."""
    return (1 + distances) * np.exp(-distances)


def kriging_weights(neighbours: np.ndarray, distances: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """For each row, its neighbours' weights. What they leave of 1 goes to the overall mean."""
    lengths = np.einsum("nkd,nkd->nk", neighbours, neighbours)
    between = lengths[:, :, None] + lengths[:, None, :] - 2 * neighbours @ neighbours.transpose(0, 2, 1)
    system = likeness(np.sqrt(between.clip(0)))
    diagonal = np.arange(distances.shape[1])
    system[:, diagonal, diagonal] = 1 + noise
    return np.linalg.solve(system, likeness(distances)[..., None])[..., 0]


def _tree(points: np.ndarray) -> KDTree:
    """Built once for each stored set of points, so that a single row does not pay for it."""
    if id(points) not in _trees:
        _trees[id(points)] = KDTree(points.copy(), leafsize=24, balanced_tree=False)
        weakref.finalize(points, _trees.pop, id(points), None)
    return _trees[id(points)]
