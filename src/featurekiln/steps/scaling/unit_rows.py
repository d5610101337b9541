"""Scaling each row to length 1."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from featurekiln.errors import listed
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.names import quoted

_ORDERS = {"l1": 1, "l2": 2, "max": np.inf}


@step("unit_rows")
class UnitRows(Transformer):
    """Divides each row's values by their length, so that only their proportions remain.

    Missing and unseen: a gap stays missing and adds nothing to the length. A row of zeros stays zeros.
    """

    jointly = True
    replaces = True
    after_target = True
    examples = (
        {"columns": ["price", "age", "balance"]},
        {"columns": ["price", "quantity"], "norm": "l1"},
        {"columns": ["price", "balance"], "norm": "max"},
    )

    norm: Literal["l2", "l1", "max"] = option("l2", "Euclidean length, sum of sizes, or the largest size.")

    def features(self, state: State) -> list[Feature]:
        length = f"the {self.norm} length of the row's {listed(self.names)}"
        return [Feature(name, f"{quoted(name)} / {length}") for name in self.names]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        matrix = frame.matrix(self.names)
        # Dividing by the largest value first keeps the squares from overflowing.
        largest = np.fmax.reduce(np.abs(matrix), axis=1)
        matrix /= np.where(largest > 0, largest, 1)[:, None]
        lengths = np.linalg.norm(np.where(np.isnan(matrix), 0, matrix), _ORDERS[self.norm], axis=1)
        matrix /= np.where(lengths > 0, lengths, 1)[:, None]
        return list(matrix.T)
