"""The mean of the target for each level."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import Crossable, TargetTableEncoder, sums, totals

# Beyond these, the estimate mostly reflects chance, and folds would disagree on the feature's scale.
AUTO_SMOOTHING = (1.0, 100.0)


@step("target")
class TargetMean(Crossable, TargetTableEncoder):
    """Gives the mean of the target among the rows with the same level, or the same combination of levels,
    drawn towards the overall mean: (sum + smoothing x overall mean) / (count + smoothing).

    Missing and unseen: missing is a level of its own. An unseen level gets the overall mean.
    """

    examples = (
        {"columns": ["customer"]},
        {"columns": ["city"], "crossed_with": ["quantity"], "smoothing": 10},
    )

    smoothing: Annotated[float, Field(ge=0, allow_inf_nan=False)] | Literal["auto"] = option(
        "auto",
        "How many rows the overall mean counts for. `auto` is empirical Bayes: the target's variance "
        "within levels over its variance between them, kept from 1 to 100.",
    )

    def features(self, state: State) -> list[Feature]:
        formula = f"smoothed mean of the target by {self.key_in_words}"
        return self.per_class(f"{self.key_name}_target_mean", formula)

    def learn_target(self, state: State, design: Any, y: np.ndarray, context: Context) -> State:
        size, prior = state["index"]["size"], y.mean(axis=0)
        centred = y - prior
        counts, excess = totals(design, size)[:, None], sums(design, size, centred)
        weight = _prior_rows(counts, excess, centred) if self.smoothing == "auto" else self.smoothing
        return {"table": prior + excess / np.maximum(counts + weight, 1)}


def _prior_rows(counts: np.ndarray, excess: np.ndarray, centred: np.ndarray) -> np.ndarray:
    """Bühlmann and Straub's estimate. Pooling the levels' variances lets it shrink a level of one row."""
    n_rows, n_levels = len(centred), np.count_nonzero(counts)
    if n_levels in (1, n_rows):
        return np.array(AUTO_SMOOTHING[1])
    explained = (excess**2 / np.maximum(counts, 1)).sum(axis=0)
    within = (np.einsum("ij,ij->j", centred, centred) - explained) / (n_rows - n_levels)
    between = (explained - (n_levels - 1) * within) / (n_rows - (counts**2).sum() / n_rows)
    ratio = np.divide(within, between, out=np.full_like(within, np.inf), where=between > 0)
    return ratio.clip(*AUTO_SMOOTHING)
