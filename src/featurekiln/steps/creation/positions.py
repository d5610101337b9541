"""Where a value stands among the training values."""

from collections.abc import Sequence

import numpy as np

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import Count
from featurekiln.steps.creation.standardised import learn_standard
from featurekiln.steps.scaling.moments import present
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.names import quoted


@step("zscore")
class ZScore(Transformer):
    """Adds the number of standard deviations by which a value lies above the training mean.

    The column itself stays; `scale` changes it in place instead.

    Missing and unseen: missing stays missing. A column that was constant is only centred.
    """

    examples = ({"columns": ["price", "age"]},)

    def learn(self, frame: Frame, context: Context) -> State:
        return learn_standard(frame, self.names)

    def features(self, state: State) -> list[Feature]:
        formula = f"({quoted(self.column)} - its training mean) / its standard deviation"
        return [Feature(f"{self.column}_zscore", formula)]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        return [(frame.array(self.column) - state["mean"]) / state["scale"]]


@step("percentile_rank")
class PercentileRank(Transformer):
    """Adds the share of training values that are at or below a value: 3 among 1 to 5 is 0.6.

    Missing and unseen: missing stays missing. A value below all training values is 0, and one above is 1.
    """

    examples = ({"columns": ["price", "age"]}, {"columns": ["balance"], "resolution": 10})

    resolution: Count = option(
        10_000,
        "Ranks are exact up to this many distinct values; beyond, at most 1 / resolution too low.",
    )

    def learn(self, frame: Frame, context: Context) -> State:
        ordered = np.sort(present(frame.array(self.column)))
        if len(ordered) == 0:
            return {"values": ordered, "shares": np.array([np.nan])}
        values = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        if len(values) > self.resolution:
            values = np.unique(ordered[np.linspace(0, len(ordered) - 1, self.resolution + 1).astype(int)])
        shares = np.searchsorted(ordered, values, side="right") / len(ordered)
        return {"values": values, "shares": np.append(0, shares)}

    def features(self, state: State) -> list[Feature]:
        formula = f"share of training values at or below {quoted(self.column)}"
        return [Feature(f"{self.column}_percentile", formula)]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        values = frame.array(self.column)
        shares = state["shares"][state["values"].searchsorted(values, side="right")]
        return [np.where(np.isnan(values), np.nan, shares)]
