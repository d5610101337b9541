"""Shifting and stretching a column."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import FiniteFloat

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.scaling.moments import mean_and_spread, present
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.names import quoted


@step("scale")
class Scale(Transformer):
    """Shifts and stretches a column by statistics of the training rows.

    `standard` gives mean 0 and variance 1, `minmax` fills `range`, `robust` gives median 0 and an
    interquartile range of 1, and `unit` gives the training column a Euclidean length of 1.
    A column without spread is only shifted.

    Missing and unseen: missing stays missing. Values beyond the training range land beyond the output range.
    """

    replaces = True
    after_target = True
    examples = (
        {"columns": ["price", "age"]},
        {"columns": ["age"], "method": "minmax", "range": [2, 3]},
        {"columns": ["price"], "method": "robust"},
        {"columns": ["balance"], "method": "unit"},
    )

    method: Literal["standard", "minmax", "robust", "unit"] = option("standard", "Which statistics to use.")
    range: tuple[FiniteFloat, FiniteFloat] = option((0.0, 1.0), "The lowest and highest output of `minmax`.")

    def check(self) -> None:
        if self.range[0] >= self.range[1]:
            raise KilnError(f"range is {list(self.range)}. Give the lower end first, as in [0, 1].")
        if self.method != "minmax" and tuple(self.range) != (0, 1):
            raise KilnError(f"range has no effect on {self.method} scaling. Set method to minmax.")

    def learn(self, frame: Frame, context: Context) -> State:
        values = present(frame.array(self.column))
        centre, spread = self._centre_and_spread(values) if len(values) else (0.0, 0.0)
        low, high = self.range
        factor = (high - low) / (spread if 1e-300 < spread < math.inf else 1.0)
        return {"offset": centre - low / factor, "factor": factor}

    def features(self, state: State) -> list[Feature]:
        offset, name = state["offset"], quoted(self.column)
        shifted = f"({name} {'-' if offset > 0 else '+'} {abs(offset):.6g})" if offset else name
        return [Feature(self.column, f"{shifted} * {state['factor']:.6g} ({self.method} scaling)")]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        return [(frame.array(self.column) - state["offset"]) * state["factor"]]

    def _centre_and_spread(self, values: np.ndarray) -> tuple[float, float]:
        if self.method == "minmax":
            low = float(values.min())
            return low, float(values.max()) - low
        if self.method == "robust":
            low, median, high = np.percentile(values, [25, 50, 75]).tolist()
            return median, high - low
        mean, spread = mean_and_spread(values)
        if self.method == "unit":
            return 0.0, math.hypot(mean, spread) * math.sqrt(len(values))
        return mean, spread
