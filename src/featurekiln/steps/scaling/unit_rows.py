"""Scaling each row to length 1."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from featurekiln.errors import listed
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.names import quoted


def _euclidean(sizes: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", sizes, sizes))
    # The squares of these may have overflowed or vanished. `hypot` is safe from that, but slow.
    extreme = (lengths < 1e-140) | (lengths > 1e140)
    lengths[extreme] = np.hypot.reduce(sizes[extreme], axis=1)
    return lengths


_LENGTHS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "l1": lambda sizes: sizes.sum(axis=1),
    "l2": _euclidean,
    "max": lambda sizes: sizes.max(axis=1),
}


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
        sizes = np.abs(matrix)
        lengths = _LENGTHS[self.norm](np.fmax(sizes, 0, out=sizes))
        lengths[lengths == 0] = 1
        matrix /= lengths[:, None]
        return list(matrix.T)
