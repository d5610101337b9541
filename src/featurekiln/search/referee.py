"""Cross-validation within the choosing rows: what columns are worth, and what they leave unexplained."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm as lgb
import numpy as np

from featurekiln.models.boosting import parameters, step_bound, tree_matrix
from featurekiln.models.linear import linked
from featurekiln.models.metrics import row_losses, sureness
from featurekiln.recipe.draft import Draft
from featurekiln.tables.frame import Column, Frame, Keys
from featurekiln.tables.keys import Levels
from featurekiln.threads import in_parallel

FOLDS = 3
MAX_CLASSES = 8  # each class costs a tree in every round, so the rarer ones are judged as one
_ROUNDS, _PATIENCE = 200, 10
_RANKING_TREES = 40


@dataclass(frozen=True, eq=False)
class Finding:
    """Out-of-fold results for the scored rows. `margins` and `errors` have a column for each class."""

    margins: np.ndarray
    errors: np.ndarray
    losses: np.ndarray
    importance: dict[str, float]  # shares of 1

    def by_importance(self, names: Iterable[str]) -> list[str]:
        """The most important first. Ties keep their order."""
        return sorted(names, key=lambda name: -self.importance.get(name, 0))


class Referee:
    """Scores sets of columns on the same folds, with boosted trees."""

    def __init__(self, draft: Draft) -> None:
        self.target, self.context = draft.rows.target.pooled(MAX_CLASSES), draft.context
        self.folds = draft.rows.rule.scoring_folds(FOLDS, self.context.seed + 2)
        self.scored = np.concatenate([rest for _, rest in self.folds] or [np.arange(0)])
        self.truth = self.target.take(self.scored)
        self.groups = draft.rows.rule.take(self.scored).clusters()

    def examine(self, frame: Frame) -> Finding:
        margins, importance = self._cross_validate(frame)
        predictions = linked(margins, self.target.task)
        errors = self.truth.matrix() - predictions.reshape(len(margins), -1)
        return Finding(margins, errors, row_losses(self.truth, predictions), importance)

    def lead(self, new: Finding, old: Finding) -> tuple[float, float]:
        """The share of the old loss that the new columns remove, and that in standard errors."""
        share = (old.losses.mean() - new.losses.mean()) / (old.losses.mean() or 1)
        return share, sureness(old.losses, new.losses, self.groups)

    def rank(self, frame: Frame, candidates: Sequence[str], finding: Finding | None) -> list[str]:
        """The candidates that one model of the whole frame uses, best first. It starts from `finding`."""
        frame = for_trees(frame.take(self.scored))
        matrix, categories = tree_matrix(frame, np.float32)
        wide = {"max_bin": 31, "feature_fraction": 0.35, "num_leaves": 16, "min_data_in_leaf": 30}
        settings = self._settings(self.context.n_jobs, matrix.size) | wide
        start = None if finding is None else finding.margins.squeeze()
        rows = lgb.Dataset(
            matrix, self.truth.values, init_score=start, categorical_feature=categories, params=settings
        )
        booster = lgb.train(settings, rows, _RANKING_TREES // min(3, int(settings["num_class"])))
        gains = _shares(frame, booster.feature_importance("gain"))
        return sorted((name for name in candidates if gains.get(name)), key=lambda name: (-gains[name], name))

    def _settings(self, n_jobs: int, cells: int) -> dict[str, Any]:
        quick = {
            "learning_rate": 0.18,
            "max_bin": 127,
            "max_delta_step": step_bound(self.target),
            "feature_pre_filter": False,
        }
        return parameters(self.target, self.context.seed, n_jobs, cells, **quick)

    def _cross_validate(self, frame: Frame) -> tuple[np.ndarray, dict[str, float]]:
        frame = for_trees(frame)
        nothing: tuple[np.ndarray, list[int]] = (np.zeros((frame.n_rows, 1)), [])
        matrix, categories = tree_matrix(frame, np.float32) if frame.columns else nothing
        settings = self._settings(1, 0)
        binned = lgb.Dataset(matrix, self.target.values, categorical_feature=categories, params=settings)
        parts = [[binned.subset(rows.tolist()).construct() for rows in fold] for fold in self.folds]

        def one_fold(place: int) -> tuple[np.ndarray, np.ndarray]:
            (fit, stop), rest = parts[place], self.folds[place][1]
            patience = lgb.early_stopping(_PATIENCE, verbose=False)
            booster = lgb.train(settings, fit, _ROUNDS, [stop], callbacks=[patience])
            margins = np.asarray(booster.predict(matrix[rest], raw_score=True, num_threads=1))
            return margins.reshape(len(rest), -1), booster.feature_importance("gain")

        margins, gains = zip(*in_parallel(one_fold, range(len(parts)), self.context.n_jobs), strict=True)
        return np.vstack(margins), _shares(frame, np.sum(gains, axis=0))


def _shares(frame: Frame, gains: np.ndarray) -> dict[str, float]:
    return dict(zip(frame, (gains / (gains.sum() or 1)).tolist(), strict=False))


def for_trees(frame: Frame) -> Frame:
    """The columns as the required encoding will give them to LightGBM, sorted by name."""
    usable = [name for name in sorted(frame) if frame.kind(name) != "identifier"]
    return Frame({name: _for_trees(frame[name]) for name in usable}, frame.n_rows)


def _for_trees(column: Column) -> Column:
    if isinstance(column, Keys):
        levels = Levels.seen_in(column)
        return Keys(levels.locate(column), levels.array)
    if column.dtype.kind == "M":
        return (column - np.datetime64("2000-01-01")) / np.timedelta64(1, "D")
    return column
