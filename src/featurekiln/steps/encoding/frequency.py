"""How common each level is."""

from typing import Literal

import numpy as np

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import Crossable, TableEncoder, totals
from featurekiln.tables.frame import Frame


@step("frequency")
class Frequency(Crossable, TableEncoder):
    """Gives the share or the count of the training rows that have the same level, or the same
    combination of levels.

    Missing and unseen: missing is a level of its own. An unseen level gets the value of a level seen once.
    Every training row counts itself, so a model never meets a count of 0 in training.
    """

    examples = (
        {"columns": ["customer"]},
        {"columns": ["city"], "crossed_with": ["size", "quantity"], "measure": "count"},
    )

    measure: Literal["share", "count"] = option("share", "`share` of the rows, or their `count`.")

    def learn(self, frame: Frame, context: Context) -> State:
        state = super().learn(frame, context)
        counts = np.maximum(totals(self.design(state, frame), state["index"]["size"]), 1)
        return {**state, "table": counts[:, None] / (frame.n_rows if self.measure == "share" else 1)}

    def features(self, state: State) -> list[Feature]:
        name = f"{self.key_name}_{'frequency' if self.measure == 'share' else 'count'}"
        return [Feature(name, f"{self.measure} of training rows with the same {self.key_in_words}")]
