"""Each level's number, written out in digits."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import TableEncoder, totals
from featurekiln.tables.frame import Frame


@step("base_n")
class BaseN(TableEncoder):
    """Numbers the levels from 1 in sorted order, and gives each digit of that number a column. The default
    base of 2 is binary encoding: a thousand levels take ten columns.

    Missing and unseen: missing is the last level if training has any. Anything unseen is 0 throughout.
    """

    examples = ({"columns": ["customer"]}, {"columns": ["city"], "base": 3})

    base: Annotated[int, Field(ge=2, le=1000)] = option(2, "How many values a digit has.")
    digits: Annotated[int, Field(ge=1, le=64)] | None = option(
        None, "How many columns. Levels beyond their reach, the rarest, count as unseen. Default: enough."
    )

    def learn(self, frame: Frame, context: Context) -> State:
        state = super().learn(frame, context)
        counts = totals(self.design(state, frame), state["index"]["size"])
        n_levels = int(np.count_nonzero(counts))
        digits = self.digits or next(width for width in range(1, 64) if self.base**width > n_levels)
        numbered = np.sort(np.argsort(-counts, kind="stable")[: min(n_levels, self.base**digits - 1)])
        numbers, table = np.arange(1, len(numbered) + 1), np.zeros((len(counts), digits), dtype=np.int16)
        for digit in reversed(range(digits)):
            numbers, table[numbered, digit] = np.divmod(numbers, self.base)
        return {**state, "table": table}

    def pinned(self, state: State) -> Self:
        return replace(self, digits=state["table"].shape[1])

    def features(self, state: State) -> list[Feature]:
        number = f"the number of {self.column}'s level, in base {self.base}"
        return [
            Feature(f"{self.column}_digit_{digit}", f"digit {digit} of {number}")
            for digit in range(1, state["table"].shape[1] + 1)
        ]
