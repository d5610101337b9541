"""Dropping columns that hardly vary."""

import sys

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from featurekiln.steps.contract import Context, option, step
from featurekiln.steps.scaling.moments import mean_and_spread, present
from featurekiln.steps.selection.ranking import cut
from featurekiln.steps.selector import Selector, Verdict
from featurekiln.tables.frame import Column, Frame, Keys, is_missing
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target


@step("variance")
class Variance(Selector):
    """Drops constant columns, and on request those with a low variance. It needs no labels.

    A category's variance is the sum of the variances of its one-hot columns.

    Missing and unseen: the variance leaves gaps out, but one value beside gaps is not a constant.
    """

    examples = ({}, {"threshold": 10}, {"top_k": 2})

    threshold: NonNegativeFloat | None = option(None, "Keep only columns with a variance above this.")
    top_k: PositiveInt | None = option(None, "Keep at most this many, those with the highest variance.")

    def needs_labels(self) -> bool:
        return False

    def judge(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Verdict:
        constant = {name: "constant" for name in frame if _is_constant(frame[name])}
        scores = {name: _variance(frame[name]) for name in frame if name not in constant}
        verdict = cut(scores, "variance", self.top_k, self.threshold)
        return Verdict(verdict.kept, constant | verdict.dropped, verdict.evidence)


def _is_constant(column: Column) -> bool:
    values = column.codes if isinstance(column, Keys) else column
    return bool((values == values[:1]).all() or is_missing(column).all())


def _variance(column: Column) -> float:
    if isinstance(column, Keys):
        counts = column.counts()
        return float(1 - np.square(counts / counts.sum()).sum())
    spread = mean_and_spread(present(column))[1]
    return min(spread * spread, sys.float_info.max)
