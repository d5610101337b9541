"""Statistics of the training rows that share a key."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.pooled import Pooled
from featurekiln.tables.card import Names
from featurekiln.tables.frame import KEY_KINDS, Column, Frame, Keys, is_missing
from featurekiln.tables.keys import learn_index, locate

Stat = Literal[
    "count", "sum", "mean", "median", "std", "min", "max", "distinct", "rank", "difference", "ratio", "zscore"
]
Stats = Annotated[
    list[Stat],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    Field(min_length=1),
]

_FOR_ANY_KIND = {"count", "distinct"}
_NEEDS = {"difference": ("mean",), "ratio": ("mean",), "zscore": ("mean", "std"), "rank": ()}
_FORMULAS = {
    "distinct": "number of distinct values of {column} by {by}",
    "rank": "rank of {column} among the rows with the same {by}",
    "difference": "{column} minus its mean by {by}",
    "ratio": "{column} over its mean by {by}",
    "zscore": "{column} minus its mean, over its std, by {by}",
}


@step("group_stats")
class GroupStats(Pooled):
    """Summarises a column over the training rows with the same keys. `difference`, `ratio` and `zscore`
    compare the row's own value with its group's mean; `rank` is 1 plus the number of smaller values there.
    With times, a training row sees only earlier rows, and the earliest rows get missing values.

    Missing and unseen: missing values are left out of the statistics, and rows with a missing key are a
    group. An unseen group has 0 for `count`, `sum` and `distinct`, and is missing in the rest.
    """

    takes = ("number", *KEY_KINDS, "date")
    finds = ("number",)
    examples = (
        {"columns": ["price"], "by": ["customer"], "stats": ["count", "sum", "mean", "median", "std"]},
        {"columns": ["age"], "by": ["city", "quantity"], "stats": ["min", "max", "rank"]},
        {"columns": ["price"], "by": ["city"], "stats": ["difference", "ratio", "zscore"]},
        {"columns": ["city"], "by": ["customer"], "stats": ["distinct"]},
    )

    by: Names = option((), "The columns that together make a group. Required.")
    stats: Stats = option(
        ("mean",),
        "Any of `count`, `sum`, `mean`, `median`, `std`, `min`, `max`, `distinct`, `rank`, `difference`, "
        "`ratio`, `zscore`. Only `count` and `distinct` take columns that are not numbers.",
    )

    def check(self) -> None:
        if not self.by:
            raise KilnError("it does not say what makes a group. Add `by: [COLUMN]`.")

    def also_reads(self) -> list[str]:
        return list(self.by)

    def key_columns(self) -> list[str]:
        return [name for name in self.by if name not in self.names]

    def split(self, frame: Frame, offered: Sequence[str], context: Context) -> list[Self]:
        numeric = [stat for stat in self.stats if stat not in _FOR_ANY_KIND]
        offered = [name for name in offered if not numeric or frame.kind(name) == "number"]
        units = super().split(frame, offered, context)
        for unit in units:
            if numeric and frame.kind(unit.column) != "number":
                raise KilnError(
                    f'column "{unit.column}" is of type {frame.kind(unit.column)}, which has no '
                    f"{numeric[0]}. Choose a column of numbers, or the stats count and distinct."
                )
        return units

    def learn(self, frame: Frame, context: Context) -> State:
        keys, column = [frame[name] for name in self.by], frame[self.column]
        index = learn_index(keys)
        known = ~is_missing(column)
        groups = _groups(index, keys)[known]
        values = (column.codes if isinstance(column, Keys) else column)[known]
        needed = sorted({table for stat in self.stats for table in _NEEDS.get(stat, (stat,))})
        state = {"index": index, "tables": _tables(values, groups, index["size"] + 2, needed)}
        return state | ({"ranks": _learn_ranks(values, groups)} if "rank" in self.stats else {})

    def features(self, state: State) -> list[Feature]:
        words = {"column": self.column, "by": " and ".join(self.by)}
        return [
            Feature(
                f"{self.column}_{stat}_by_{'_'.join(self.by)}",
                _FORMULAS.get(stat, stat + " of {column} by {by}").format(**words),
            )
            for stat in self.stats
        ]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        groups = _groups(state["index"], [frame[name] for name in self.by])
        found = {stat: table[groups] for stat, table in state["tables"].items()}
        for stat in _NEEDS.keys() & self.stats:
            values = frame.array(self.column)
            if stat == "rank":
                found[stat] = _ranks(state["ranks"], values, groups)
            elif stat == "ratio":
                found[stat] = values / found["mean"]
            else:
                found[stat] = (values - found["mean"]) / (found["std"] if stat == "zscore" else 1)
        return [found[stat] for stat in self.stats]


def _groups(index: State, keys: list[Column]) -> np.ndarray:
    """Each row's group number. Unseen keys get 0 and missing ones 1."""
    return locate(index, keys) + 2


def _tables(values: np.ndarray, groups: np.ndarray, size: int, stats: list[str]) -> dict[str, np.ndarray]:
    # As categories, the group numbers need no hashing, and empty groups get their rows too.
    grouped = pd.Series(values).groupby(pd.Categorical.from_codes(groups, range(size)), observed=False)
    return {stat: grouped.agg("nunique" if stat == "distinct" else stat).to_numpy(float) for stat in stats}


def _learn_ranks(values: np.ndarray, groups: np.ndarray) -> State:
    """One sorted whole number for each training value, so that a single search serves every group."""
    distinct, places = np.unique(values, return_inverse=True)
    return {"distinct": distinct, "ordered": np.sort(groups * (len(distinct) + 1) + places)}


def _ranks(learned: State, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    ordered, width = learned["ordered"], len(learned["distinct"]) + 1
    starts = np.searchsorted(ordered, np.arange(groups.max(initial=0) + 2) * width)
    below = _search(ordered, groups * width + _search(learned["distinct"], values)) - starts[groups]
    return np.where(np.isnan(values) | (np.diff(starts) == 0)[groups], np.nan, below + 1.0)


def _search(ordered: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """`searchsorted`, which is several times faster on large arrays when asked in order."""
    order = np.argsort(wanted)
    found = np.empty(len(wanted), dtype=np.intp)
    found[order] = np.searchsorted(ordered, wanted[order])
    return found
