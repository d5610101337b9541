"""The referee for a linear model, which lacks other things than trees do."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from featurekiln.models.linear import solve
from featurekiln.search.referee import Finding, Referee, for_trees
from featurekiln.steps.scaling.moments import mean_and_spread, present
from featurekiln.tables.frame import Column, Frame, Keys
from featurekiln.threads import in_parallel, one_thread

CLIPPED_SHARE = 0.001  # at each end, as the automatic scaling will do
_LEVELS = 30
_PENALTY = 3.0
_LEAST_EVIDENCE = 8.0  # a chi-squared value that one candidate in about 200 reaches by chance


class LinearReferee(Referee):
    def rank(self, frame: Frame, candidates: Sequence[str], finding: Finding | None) -> list[str]:
        """Forward selection: each candidate explains the most of what the columns before it leave."""
        frame = for_trees(frame.take(self.scored))
        names = [name for name in candidates if frame.kind(name) == "number"]
        others, fresh = (
            _design(frame.select(n for n in frame if n not in names)),
            _design(frame.select(names)),
        )
        errors = self.truth.matrix() if finding is None else finding.errors
        errors = errors - errors.mean(axis=0)
        ranked = []
        with one_thread():
            ridge = _PENALTY * np.eye(others.shape[1])
            fresh -= others @ np.linalg.solve(others.T @ others + ridge, others.T @ fresh)
            for _ in names:
                sizes = (fresh**2).sum(axis=0) + _PENALTY
                pulls = fresh.T @ errors
                evidence = (pulls**2).sum(axis=1) / sizes / (errors.var(axis=0).sum() or np.inf)
                at = int(evidence.argmax())
                if evidence[at] < _LEAST_EVIDENCE:
                    break
                ranked.append(names[at])
                errors = errors - np.outer(fresh[:, at], pulls[at] / sizes[at])
                fresh -= np.outer(fresh[:, at], fresh[:, at] @ fresh / sizes[at])
                fresh[:, at] = 0
        return ranked

    def _cross_validate(self, frame: Frame) -> tuple[np.ndarray, dict[str, float]]:
        matrix = _design(for_trees(frame))

        def one_fold(fold: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
            weights, intercept = solve(matrix[fold[0]], self.target.take(fold[0]), _PENALTY)
            return matrix[fold[1]] @ weights + intercept

        with one_thread():
            margins = np.vstack(in_parallel(one_fold, self.folds, self.context.n_jobs))
        # Weights say nothing of what a column could give once bent or crossed. Trees do.
        return margins, super()._cross_validate(frame)[1]


def _design(frame: Frame) -> np.ndarray:
    matrix = np.hstack([np.empty((frame.n_rows, 0)), *map(_terms, frame.columns.values())])
    return matrix - matrix.mean(axis=0)


def _terms(column: Column) -> np.ndarray:
    if isinstance(column, Keys):
        return (column.codes[:, None] == np.argsort(-column.counts(), kind="stable")[:_LEVELS]).astype(float)
    known = present(column)
    if len(known) == 0:
        return np.zeros((len(column), 1))
    low, median, high = np.quantile(known, [CLIPPED_SHARE, 0.5, 1 - CLIPPED_SHARE])
    values = np.where(np.isnan(column), median, column.clip(low, high))
    return (values / (mean_and_spread(values)[1] or np.inf))[:, None]
