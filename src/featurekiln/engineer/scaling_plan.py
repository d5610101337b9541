"""The automatic scaling for a linear model, which needs protection from outliers, now and in later rows."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.stats import skew

from featurekiln.engineer.settings import Settings
from featurekiln.recipe.draft import Draft
from featurekiln.search.contest import STANDARD_ERRORS, Contest
from featurekiln.search.linear_referee import CLIPPED_SHARE
from featurekiln.steps import Clip, Power, Scale
from featurekiln.steps.scaling.moments import present

_FEW_VALUES = 20
_SKEWED = 1.0
_FAR_OUT = 3.0  # interquartile ranges beyond the quartiles


def scale_for_linear(draft: Draft, names: list[str], settings: Settings) -> Draft:
    """Whatever is left alone here gets the standard scaling that every linear model requires."""
    values = {name: present(draft.rows.frame.array(name)) for name in names}
    distinct = {name: len(pd.unique(values[name])) for name in names}
    amounts = [name for name in names if distinct[name] > _FEW_VALUES]
    # A score or a spline was chosen for its straight effect, which a power would bend.
    given = [name for name in names if draft.recipe.entries[name].origin != "automatic"]
    skewed = [name for name in given if name in amounts and _is_skewed(values[name])]
    draft = draft.add("scaling", "automatic", [Clip(amounts, quantiles=(CLIPPED_SHARE, 1 - CLIPPED_SHARE))])
    if skewed and not settings.interpretable:
        powered = draft.add("scaling", "automatic", [Power(skewed)])
        if not _is_clearly_worse(powered, draft):
            draft, amounts = powered, [name for name in amounts if name not in skewed]
    robust = Scale([name for name in amounts if _has_outliers(values[name])], method="robust")
    flags = Scale([name for name in given if distinct[name] == 2], method="minmax")
    return draft.add("scaling", "automatic", [robust, flags])


def _is_skewed(values: np.ndarray) -> bool:
    return abs(skew((values - np.median(values)) / np.ptp(values))) > _SKEWED


def _has_outliers(values: np.ndarray) -> bool:
    low, high = np.quantile(values, [0.25, 0.75])
    return high > low and max(low - values.min(), values.max() - high) > _FAR_OUT * (high - low)


def _is_clearly_worse(new: Draft, old: Draft) -> bool:
    contest = Contest(old, "scaling", "linear")
    if not contest.referee.folds:
        return False
    return contest.referee.lead(contest.examine(new), contest.finding)[1] < -STANDARD_ERRORS
