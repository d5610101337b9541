"""k-means clusters as features, with an optional hint from the target."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist
from sklearn import cluster

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import described
from featurekiln.steps.creation.standardised import learn_standard, standard_matrix
from featurekiln.steps.supervised import TargetStep
from featurekiln.tables.frame import Frame
from featurekiln.threads import one_thread

_HINT_ROUNDS = 30
_SETTLED = 0.002  # the share of rows that may still change cluster


@step("kmeans")
class KMeans(TargetStep):
    """Groups the rows into clusters on standardised columns, and adds the cluster or the distance to each.

    With `target_hint`, the clusters are learned again with the scaled target as a further column, and then
    settled by one pass without it. Such features are cross-fitted, and every fold starts from the same
    label-free centres, so that a cluster's number means the same in all.

    Missing and unseen: a missing value counts as the training mean. A new row joins the nearest centre.
    """

    jointly = True
    examples = (
        {"columns": ["age", "balance"], "clusters": 3},
        {"columns": ["age", "balance"], "clusters": 3, "output": "distances"},
        {"columns": ["age", "balance"], "clusters": 4, "target_hint": 2.0, "output": "distances"},
    )

    clusters: Annotated[int, Field(ge=2, le=5000)] = option(8, "How many clusters.")
    output: Literal["one_hot", "distances"] = option(
        "one_hot", "A 0/1 column, or a distance, for each cluster."
    )
    target_hint: Annotated[float, Field(ge=0, allow_inf_nan=False)] = option(
        0.0, "The standardised target's weight beside one column. At 0, labels are not used."
    )
    max_rows: Annotated[int, Field(ge=100)] = option(100_000, "Learn the centres from a sample this large.")
    name: str = option("cluster", "The start of the features' names.")

    @property
    def target_aware(self) -> bool:
        return self.target_hint > 0

    def learn(self, frame: Frame, context: Context) -> State:
        standard = learn_standard(frame, self.names)
        sample = frame.select(self.names).take(self._sample(frame.n_rows, context))
        points = standard_matrix(standard, sample, self.names)
        return {"standard": standard, "start": _centres(points, self.clusters, context.seed)}

    def features(self, state: State) -> list[Feature]:
        among = (
            f"of {self.clusters} on {described(self.names)}" + ", hinted by the target" * self.target_aware
        )
        numbers = range(1, self.clusters + 1)
        if self.output == "distances":
            return [
                Feature(f"{self.name}_{n}_distance", f"distance to k-means centre {n} {among}")
                for n in numbers
            ]
        return [Feature(f"{self.name}_{n}", f"1 if in k-means cluster {n} {among}") for n in numbers]

    def design(self, state: State, frame: Frame) -> np.ndarray:
        return standard_matrix(state["standard"], frame, self.names)

    def learn_target(self, state: State, design: np.ndarray, y: np.ndarray, context: Context) -> State:
        if not self.target_aware:
            return {"centres": state["start"]}
        rows = self._sample(len(design), context)
        points, labels = design[rows], y[rows]
        hint = (labels - labels.mean(axis=0)) * self.target_hint / (np.sqrt(labels.var(axis=0).sum()) or 1)
        with one_thread():
            return {"centres": _hinted(state["start"], points, hint)}

    def apply_target(self, state: State, learned: State, design: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, this rounds alike in every batch, so a tie always falls the same way.
        squares = cdist(design, learned["centres"], "sqeuclidean")
        if self.output == "distances":
            return np.sqrt(squares, out=squares)
        return (np.arange(self.clusters)[:, None] == squares.argmin(axis=1)).T

    def _sample(self, n_rows: int, context: Context) -> np.ndarray:
        if n_rows <= self.max_rows:
            return np.arange(n_rows)
        return np.sort(np.random.default_rng(context.seed).choice(n_rows, self.max_rows, replace=False))


def _centres(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """With too few distinct points, the spare centres repeat others and so never win a row."""
    if len(np.unique(points[: 10 * count], axis=0)) <= count:
        distinct = np.unique(points, axis=0)
        if len(distinct) <= count:
            return distinct[np.arange(count) % len(distinct)]
    with one_thread():
        centres = cluster.KMeans(count, n_init=1, random_state=seed).fit(points).cluster_centers_
    return centres[np.lexsort(centres.T[::-1])]


def _hinted(start: np.ndarray, points: np.ndarray, hint: np.ndarray) -> np.ndarray:
    """Lloyd's rounds, written out because scikit-learn moves an empty cluster, which would renumber it."""
    joined = np.column_stack([points, hint])
    centres = np.column_stack([start, np.zeros((len(start), hint.shape[1]))])
    members = _nearest(points, start)
    for _ in range(_HINT_ROUNDS):
        centres, before = _means(joined, members, centres), members
        members = _nearest(joined, centres)
        if np.mean(members != before) < _SETTLED:
            break
    centres = centres[:, : points.shape[1]]
    return _means(points, _nearest(points, centres), centres)


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    nearness = points @ centres.T
    nearness -= (centres**2).sum(axis=1) / 2
    return nearness.argmax(axis=1)


def _means(points: np.ndarray, members: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each cluster's mean. An empty cluster keeps its centre."""
    sizes = np.bincount(members, minlength=len(centres))[:, None]
    sums = np.column_stack([np.bincount(members, column, len(centres)) for column in points.T])
    return np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)
