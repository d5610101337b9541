"""Categories left as categories."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from featurekiln.steps.contract import Context, Feature, State, step
from featurekiln.steps.encoding.lookup import Encoder
from featurekiln.tables.frame import MISSING, Column, Frame, Keys
from featurekiln.tables.keys import Levels, as_keys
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
        levels, keys = state["levels"], as_keys(frame[self.column])
        each_level = replace(keys, codes=np.append(np.arange(len(keys.levels)), MISSING))
        codes = np.maximum(levels.locate(each_level), MISSING, dtype=np.int32)
        return [Keys(codes.take(keys.codes), levels.array)]
