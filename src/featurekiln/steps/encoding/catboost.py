"""Target means from the rows that come before each row."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import Crossable, TargetTableEncoder, sums, totals
from featurekiln.steps.fitted import Fitted
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.keys import UNSEEN
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target


@step("catboost")
class CatBoost(Crossable, TargetTableEncoder):
    """CatBoost's ordered encoding: a training row gets the smoothed target mean of the earlier rows of its
    level, and a new row that of all training rows. With times, earlier means that the label was known by
    then. Otherwise the rows, or whole groups, are put in a random order, and the overall mean comes from
    the other folds. A row's own group never counts.

    Missing and unseen: missing is a level of its own. An unseen level gets the overall mean.
    """

    examples = ({"columns": ["customer"]}, {"columns": ["city"], "crossed_with": ["size"], "smoothing": 5})

    smoothing: Annotated[float, Field(gt=0, allow_inf_nan=False)] = option(
        1.0, "How many rows the overall mean counts for."
    )

    def features(self, state: State) -> list[Feature]:
        formula = f"smoothed mean of the target over earlier rows with the same {self.key_in_words}"
        return self.per_class(f"{self.key_name}_ordered_mean", formula)

    def learn_target(self, state: State, design: Any, y: np.ndarray, context: Context) -> State:
        size = state["index"]["size"]
        return {"table": self._smoothed(sums(design, size, y), totals(design, size)[:, None], y.mean(axis=0))}

    def training_columns(
        self, fitted: Fitted, frame: Frame, target: Target | None, rule: SplitRule, context: Context
    ) -> dict[str, Column]:
        assert target is not None
        places, y = self.design(fitted.state, frame) - UNSEEN, target.matrix(self.classes)
        weights = np.column_stack([np.ones(len(y)), y])
        earlier = _usable_sums(places, weights, rule, context.seed)
        prior = np.full(y.shape, np.nan)
        if rule.times is None:
            for fit_rows, other_rows in rule.folds(self.folds, context.seed):
                prior[other_rows] = y[fit_rows].mean(axis=0)
        else:
            known = _usable_sums(np.zeros_like(places), weights, rule, context.seed)
            np.divide(known[:, 1:], known[:, :1], out=prior, where=known[:, :1] > 0)
        return fitted.named(list(self._smoothed(earlier[:, 1:], earlier[:, :1], prior).T.copy()))

    def _smoothed(self, total: np.ndarray, count: np.ndarray, prior: np.ndarray) -> np.ndarray:
        return (total + self.smoothing * prior) / (count + self.smoothing)


def _usable_sums(keys: np.ndarray, weights: np.ndarray, rule: SplitRule, seed: int) -> np.ndarray:
    """For each row, the sum of `weights` over the rows with its key whose labels it may use."""
    if rule.times is None:
        units = np.arange(rule.n_rows) if rule.groups is None else rule.groups
        # A stream of its own: the folds draw their order from the bare seed.
        turns = np.random.default_rng([seed, 1]).permutation(units.max() + 1)[units]
        return _sums_before(keys, turns, turns, weights)
    moments, turns = np.unique(rule.times, return_inverse=True)
    known = np.searchsorted(moments, moments - rule.horizon, side="right")
    limits = np.minimum(known[turns], turns)
    usable = _sums_before(keys, turns, limits, weights)
    if rule.groups is None:
        return usable
    keys_in_groups = pd.factorize(keys * (rule.groups.max() + 1) + rule.groups)[0]
    return usable - _sums_before(keys_in_groups, turns, limits, weights)


def _sums_before(keys: np.ndarray, turns: np.ndarray, limits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the sum of `weights` over the rows with its key whose turn is below its limit."""
    starts = keys * (turns.max() + 1)
    order = np.argsort(starts + turns, kind="stable")
    keys = keys[order]
    # The sums restart at each key. One sum over all rows would let a later label touch the last digits.
    running = pd.DataFrame(weights[order]).groupby(keys).cumsum().to_numpy()
    last = np.searchsorted((starts + turns)[order], (starts + limits)[order]) - 1
    found = np.empty_like(weights)
    found[order] = np.where(((last >= 0) & (keys[last] == keys))[:, None], running[last], 0)
    return found
