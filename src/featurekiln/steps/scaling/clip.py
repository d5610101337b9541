"""Holding a column within bounds."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.scaling.moments import present
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.names import quoted

Share = Annotated[float, Field(ge=0, le=1)]


@step("clip")
class Clip(Transformer):
    """Holds a column within its training range, or between two of its training quantiles.

    Missing and unseen: missing stays missing, and a value beyond a bound becomes that bound.
    A column with no values in training is left as it is.
    """

    replaces = True
    after_target = True
    examples = ({"columns": ["age"]}, {"columns": ["price"], "quantiles": [0.01, 0.99]})

    quantiles: tuple[Share, Share] = option((0.0, 1.0), "The quantiles that bound it. Default: the range.")

    def check(self) -> None:
        if self.quantiles[0] >= self.quantiles[1]:
            raise KilnError(f"quantiles is {list(self.quantiles)}. Give the lower first, as in [0.01, 0.99].")

    def learn(self, frame: Frame, context: Context) -> State:
        values = present(frame.array(self.column))
        if len(values) == 0:
            return {"low": None, "high": None}
        whole = tuple(self.quantiles) == (0, 1)
        low, high = (values.min(), values.max()) if whole else np.quantile(values, self.quantiles)
        return {"low": float(low), "high": float(high)}

    def features(self, state: State) -> list[Feature]:
        bounds = "" if state["low"] is None else f" held between {state['low']:.6g} and {state['high']:.6g}"
        return [Feature(self.column, quoted(self.column) + bounds)]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        return [frame.array(self.column).clip(state["low"], state["high"])]
