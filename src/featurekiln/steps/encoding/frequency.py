"""How common each level is."""

from typing import Literal

import numpy as np

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import Crossable, TableEncoder, totals
from featurekiln.steps.fitted import Fitted
from featurekiln.steps.pooled import Pooled
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target


@step("frequency")
class Frequency(Pooled, Crossable, TableEncoder):
    """Gives the share or the count of the training rows that have the same level, or the same
    combination of levels. With times, a training row sees only earlier rows, so prefer `share` there.

    Missing and unseen: missing is a level of its own. An unseen level gets the value of a level seen once.
    Every training row counts itself, so a model never meets a count of 0 in training.
    """

    examples = (
        {"columns": ["customer"]},
        {"columns": ["city"], "crossed_with": ["size", "quantity"], "measure": "count"},
    )

    measure: Literal["share", "count", "others"] = option(
        "share",
        "`share` of the rows, their `count`, or the count of `others`: there a training row leaves itself "
        "out, so that rare levels mean the same in training as in new rows, and an unseen level gets 0.",
    )

    def learn(self, frame: Frame, context: Context) -> State:
        state = super().learn(frame, context)
        counts = totals(self.design(state, frame), state["index"]["size"]).clip(self.measure != "others")
        return {**state, "table": counts[:, None] / (frame.n_rows if self.measure == "share" else 1)}

    def training_columns(
        self, fitted: Fitted, frame: Frame, target: Target | None, rule: SplitRule, context: Context
    ) -> dict[str, Column]:
        own = self.measure == "others" and rule.times is None
        columns = Pooled.training_columns(self, fitted, frame, target, rule, context)
        return {name: np.asarray(column) - own for name, column in columns.items()}

    def features(self, state: State) -> list[Feature]:
        name = f"{self.key_name}_{'frequency' if self.measure == 'share' else 'count'}"
        what = "count of other" if self.measure == "others" else f"{self.measure} of"
        return [Feature(name, f"{what} training rows with the same {self.key_in_words}")]
