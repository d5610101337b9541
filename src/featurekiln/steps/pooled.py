"""Steps that summarise other rows, and so must not show a training row the rows that came after it."""

from __future__ import annotations

import numpy as np

from featurekiln.steps.contract import Context
from featurekiln.steps.fitted import Fitted
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target

_STRETCHES = 20


class Pooled(Transformer):
    """With times, each stretch of training rows is summarised by the rows before it."""

    def training_columns(
        self, fitted: Fitted, frame: Frame, target: Target | None, rule: SplitRule, context: Context
    ) -> dict[str, Column]:
        if rule.times is None:
            return fitted.apply(frame, context)
        frame = frame.select(self.inputs())
        values = np.full((len(fitted.features), frame.n_rows), np.nan)
        for earlier, rows in SplitRule(rule.n_rows, times=rule.times).folds(_STRETCHES, context.seed):
            with np.errstate(all="ignore"):
                values[:, rows] = self.apply(
                    self.learn(frame.take(earlier), context), frame.take(rows), context
                )
        return fitted.named(list(values))
