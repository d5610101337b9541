"""Statistics across the columns of one row."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import Several, described
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame

Statistic = Literal["mean", "std", "min", "max", "sum", "median", "range", "missing", "zeros"]

_WORDING = {"std": "standard deviation of", "missing": "missing values among", "zeros": "zeros among"}


class _Rows:
    """One attribute for each statistic. Unlike NumPy's nanmean and its kin, none warns of an empty row."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._matrix, self._gaps = matrix, np.isnan(matrix)
        self.missing = self._gaps.sum(axis=1)
        self._count = matrix.shape[1] - self.missing

    @cached_property
    def sum(self) -> np.ndarray:
        return np.where(self._count > 0, np.where(self._gaps, 0, self._matrix).sum(axis=1), np.nan)

    @property
    def mean(self) -> np.ndarray:
        return self.sum / self._count

    @property
    def std(self) -> np.ndarray:
        deviations = self._matrix - self.mean[:, None]
        np.copyto(deviations, 0, where=self._gaps)
        squares = np.square(deviations, out=deviations).sum(axis=1)
        return np.where(self._count > 1, np.sqrt(squares / (self._count - 1)), np.nan)

    @property
    def min(self) -> np.ndarray:
        return np.fmin.reduce(self._matrix, axis=1)

    @property
    def max(self) -> np.ndarray:
        return np.fmax.reduce(self._matrix, axis=1)

    @property
    def range(self) -> np.ndarray:
        return self.max - self.min

    @property
    def median(self) -> np.ndarray:
        ordered, rows = np.sort(self._matrix, axis=1), np.arange(len(self._matrix))
        return (ordered[rows, (self._count - 1) // 2] + ordered[rows, self._count // 2]) / 2

    @property
    def zeros(self) -> np.ndarray:
        return (self._matrix == 0).sum(axis=1)


@step("row_stats")
class RowStats(Transformer):
    """Summarises several columns of each row, such as twelve monthly bills.

    Missing and unseen: missing values are skipped. A row with none left has missing statistics, and so has
    the standard deviation of a single value.
    """

    jointly = True
    after_target = True
    examples = (
        {"columns": ["price", "age", "balance"]},
        {"columns": ["quantity", "age"], "stats": ["sum", "median", "range", "missing", "zeros"]},
    )

    stats: Several[Statistic] = option(
        ("mean", "std", "min", "max"),
        "Also offered: `sum`, `median`, `range`, and the counts `missing` and `zeros`.",
    )
    name: str = option("row", "The start of the features' names.")

    def learn(self, frame: Frame, context: Context) -> State:
        if len(self.names) < 2:
            raise KilnError(f'"{self.column}" is its only column. Give at least two.')
        return {}

    def features(self, state: State) -> list[Feature]:
        return [
            Feature(f"{self.name}_{stat}", f"{_WORDING.get(stat, stat + ' of')} {described(self.names)}")
            for stat in self.stats
        ]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        rows = _Rows(frame.matrix(self.names))
        return [getattr(rows, stat) for stat in self.stats]
