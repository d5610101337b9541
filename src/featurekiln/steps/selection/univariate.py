"""Scoring each column alone against the target."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import PositiveInt
from sklearn.metrics import mutual_info_score

from featurekiln.steps.contract import Context, option, step
from featurekiln.steps.selection.association import ranks, strength, target_vectors, unit_vector
from featurekiln.steps.selection.binning import bin_numbers, binned
from featurekiln.steps.selection.ranking import Ranker
from featurekiln.steps.selector import Verdict
from featurekiln.tables.frame import Frame, Keys
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target


@step("target_correlation")
class TargetCorrelation(Ranker):
    """Keeps the columns most correlated with the target, in either direction.

    With several classes, the strongest correlation with one of the 15 commonest counts.
    A category scores its correlation ratio, adjusted for its number of levels.

    Missing and unseen: a gap counts as the column's mean, or as a level of its own.
    """

    examples = ({"top_k": 2}, {"method": "spearman", "threshold": 0.2})

    method: Literal["pearson", "spearman"] = option("pearson", "Correlate the values, or their ranks.")

    def judge(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Verdict:
        assert target is not None
        by_rank = self.method == "spearman"
        if by_rank and target.task == "regression":
            target = replace(target, values=ranks(target.values))
        targets = target_vectors(target)
        scores = {
            name: _correlation_ratio(column, targets)
            if isinstance(column, Keys)
            else strength(unit_vector(ranks(column) if by_rank else column), targets)
            for name, column in frame.columns.items()
        }
        return self.verdict(scores, "correlation with the target")


@step("mutual_information")
class MutualInformation(Ranker):
    """Keeps the columns that share the most information with the target, whatever the shape of the link.

    Numbers are cut into up to 16 quantile bins. The score is in nats, less what chance alone would give.

    Missing and unseen: gaps form a bin of their own.
    """

    examples = ({"top_k": 2}, {"threshold": 0.05})

    max_rows: PositiveInt = option(100_000, "Judge on a sample of at most this many rows.")

    def judge(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Verdict:
        assert target is not None
        rows = rule.sample(self.max_rows, context.seed)
        bins = int(np.clip(np.sqrt(len(rows) / 5), 4, 16))
        values = target.values[rows]
        labels = (bin_numbers(values, bins) if target.task == "regression" else values).astype(int)
        matrix = binned(frame, target, rule, rows, bins, context.seed)
        scores = {name: _information(column, labels) for name, column in zip(frame, matrix.T, strict=True)}
        return self.verdict(scores, "mutual information")


def _correlation_ratio(keys: Keys, targets: np.ndarray) -> float:
    counts = np.bincount(keys.codes + 1)
    free = len(keys) - np.count_nonzero(counts)
    if free == 0:
        return 0.0
    explained = max((np.bincount(keys.codes + 1, row) ** 2 / counts.clip(min=1)).sum() for row in targets)
    return float(np.sqrt(max(0.0, 1 - (1 - explained) * (len(keys) - 1) / free)))


def _information(bins: np.ndarray, labels: np.ndarray) -> float:
    """With Miller and Madow's correction, or columns with more bins would always win."""
    width = int(bins.max()) + 1
    table = np.bincount(labels * width + bins, minlength=(labels.max() + 1) * width).reshape(-1, width)
    freedom = (table.any(axis=0).sum() - 1) * (table.any(axis=1).sum() - 1)
    return max(0.0, float(mutual_info_score(None, None, contingency=table) - freedom / (2 * len(bins))))
