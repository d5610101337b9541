"""Categories left as categories."""

from collections.abc import Sequence

import numpy as np

from featurekiln.steps.contract import Context, Feature, State, step
from featurekiln.steps.encoding.lookup import Encoder
from featurekiln.tables.frame import MISSING, Column, Frame, Keys
from featurekiln.tables.keys import Levels
from featurekiln.tables.names import quoted


@step("native")
class Native(Encoder):
    """Keeps a column as a pandas category with the training levels, for LightGBM to split on.

    Missing and unseen: both are missing.
    """

    examples = ({"columns": ["city"]},)

    def learn(self, frame: Frame, context: Context) -> State:
        return {"levels": Levels.seen_in(frame[self.column])}

    def features(self, state: State) -> list[Feature]:
        return [Feature(self.column, quoted(self.column))]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        levels = state["levels"]
        return [Keys(np.maximum(levels.locate(frame[self.column]), MISSING, dtype=np.int32), levels.array)]
