"""The three models, behind one interface and stored as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import lightgbm as lgb
import numpy as np

from featurekiln.models.boosting import CELLS_PER_THREAD, parameters, step_bound, train, tree_matrix
from featurekiln.models.forest import class_shares, fit_forest
from featurekiln.models.linear import fit_linear, linked
from featurekiln.tables.frame import Frame
from featurekiln.tables.splits import Labelled
from featurekiln.tables.target import Task
from featurekiln.threads import thread_count

ModelName = Literal["lightgbm", "random_forest", "linear"]

MAX_ROUNDS = 600
MAX_STOPPING_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Learner:
    """A fitted model. `columns` are sorted, so that the order of a table's columns breaks no tie."""

    model: ModelName
    task: Task
    columns: list[str]
    state: dict[str, Any]

    @cached_property
    def booster(self) -> lgb.Booster:
        return lgb.Booster(model_str=self.state["trees"].tobytes().decode())

    def predict(self, frame: Frame, n_jobs: int = -1) -> np.ndarray:
        """Numbers, the positive class's probability, or a column of probabilities for each class."""
        matrix, _ = tree_matrix(frame.select(self.columns))
        if "weights" in self.state:
            return linked(matrix @ self.state["weights"] + self.state["intercept"], self.task)
        if frame.n_rows == 0:
            return linked(np.empty((0, self.booster.num_model_per_iteration())), self.task)
        threads = 1 if matrix.size * 20 < CELLS_PER_THREAD else thread_count(n_jobs)
        if "priors" in self.state:
            sums = np.asarray(self.booster.predict(matrix, raw_score=True, num_threads=threads))
            return class_shares(sums / self.booster.current_iteration(), self.state["priors"])
        return np.asarray(self.booster.predict(matrix, num_threads=threads))


def fit_learner(
    model: ModelName, rows: Labelled, seed: int = 0, n_jobs: int = -1, stop_on: Labelled | None = None
) -> Learner:
    """Fit on every column of `rows`. Boosting stops by `stop_on`, or else by rows of its own choosing."""
    columns = sorted(rows.frame)
    rows = rows.with_frame(rows.frame.select(columns))
    if model == "linear" or not columns:
        return Learner(model, rows.target.task, columns, fit_linear(rows, seed))
    state = {}
    if model == "random_forest":
        booster = fit_forest(*_matrix(rows.frame), rows.target, seed, n_jobs)
        if rows.target.task != "regression":
            state["priors"] = rows.target.matrix().mean(axis=0)
    elif stop_on is not None:
        booster = _boosted(rows, seed, n_jobs, MAX_ROUNDS, stop_on)
    else:
        booster = _boosted(rows, seed, n_jobs, _useful_rounds(rows, seed, n_jobs))
    trees = np.frombuffer(_without_threads(booster.model_to_string()).encode(), dtype=np.uint8)
    return Learner(model, rows.target.task, columns, {"trees": trees, **state})


def _without_threads(text: str) -> str:
    """The trees without the training settings, which name the thread count."""
    return text.partition("\nparameters:")[0]


def _matrix(frame: Frame) -> tuple[np.ndarray, list[int]]:
    # Single precision halves the largest array of a big run; the trees see 255 bins either way.
    return tree_matrix(frame, np.float32 if frame.n_rows * len(frame.columns) > 20_000_000 else np.float64)


def _boosted(
    rows: Labelled, seed: int, n_jobs: int, rounds: int, stop_on: Labelled | None = None
) -> lgb.Booster:
    matrix, categories = _matrix(rows.frame)
    settings = parameters(
        rows.target, seed, n_jobs, matrix.size, min_data_in_leaf=min(20, 1 + len(rows) // 20)
    )
    settings["max_delta_step"] = step_bound(rows.target)
    stop = None
    if stop_on is not None:
        stop = (tree_matrix(stop_on.frame.select(rows.frame))[0], stop_on.target.values)
    return train(settings, matrix, categories, rows.target.values, rounds, stop)


def _useful_rounds(rows: Labelled, seed: int, n_jobs: int) -> int:
    sample = rows.take(rows.rule.sample(MAX_STOPPING_ROWS, seed))
    fit, stop = sample.rule.hold_out(0.2, seed, sample.target)
    if min(len(fit), len(stop)) < 10:
        return 30
    best = _boosted(sample.take(fit), seed, n_jobs, MAX_ROUNDS, sample.take(stop)).best_iteration
    # More rows bear more rounds than the sample did.
    return int(np.clip(best * (len(rows) / len(fit)) ** 0.4, 1, MAX_ROUNDS))
