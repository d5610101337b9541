"""Filling gaps."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.scaling.moments import mean_and_spread, present
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame, Keys, is_missing
from featurekiln.tables.keys import key_text
from featurekiln.tables.names import quoted


@step("impute")
class Impute(Transformer):
    """Fills a column's gaps with one value, and can add `<column>_missing` to say where they were.

    A category has no median or mean, so it takes its most frequent level. Of tied values the smallest wins.

    Missing and unseen: a column that is empty in training is filled with 0 or `missing`. Unseen levels stay.
    """

    takes = ("number", "category")
    finds = ("number",)
    replaces = True
    after_target = True
    open_levels = True
    examples = (
        {"columns": ["age"]},
        {"columns": ["age", "city"], "strategy": "most_frequent", "flag": False},
        {"columns": ["price"], "strategy": "constant", "value": -1, "flag": True},
    )

    strategy: Literal["median", "mean", "most_frequent", "constant"] = option(
        "median", "`median`, `mean`, `most_frequent` or `constant`."
    )
    value: float | str | None = option(None, "The constant. Default: 0, or `missing` for a category.")
    flag: bool | None = option(None, "Add `<column>_missing`. Default: only where training has gaps.")

    def check(self) -> None:
        if self.value is not None and self.strategy != "constant":
            raise KilnError(f"value has no effect on the {self.strategy}. Set strategy to constant.")

    def learn(self, frame: Frame, context: Context) -> State:
        column = frame[self.column]
        fill = self._level(column) if isinstance(column, Keys) else self._number(present(column))
        return {"fill": fill, "flag": bool(is_missing(column).any()) if self.flag is None else self.flag}

    def pinned(self, state: State) -> Self:
        return replace(self, flag=state["flag"])

    def features(self, state: State) -> list[Feature]:
        name, fill = quoted(self.column), state["fill"]
        shown = f'"{fill}"' if isinstance(fill, str) else f"{fill:.6g}"
        filled = Feature(self.column, f"{name}, or {shown} where missing")
        flag = Feature(f"{self.column}_missing", f"1 where {name} is missing")
        return [filled, flag] if state["flag"] else [filled]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        column, fill = frame[self.column], state["fill"]
        gaps = is_missing(column)
        filled = _with_level(column, fill) if isinstance(column, Keys) else np.where(gaps, fill, column)
        return [filled, gaps] if state["flag"] else [filled]

    def _number(self, values: np.ndarray) -> float:
        if self.strategy == "constant" or len(values) == 0:
            return self._constant()
        if self.strategy == "median":
            return float(np.median(values))
        if self.strategy == "mean":
            return mean_and_spread(values)[0]
        distinct, counts = np.unique(values, return_counts=True)
        return float(distinct[counts.argmax()])

    def _constant(self) -> float:
        try:
            number = float(self.value or 0)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise KilnError(f'column "{self.column}" holds numbers, but value is "{self.value}". Give one.')
        return number

    def _level(self, keys: Keys) -> str:
        counts = keys.counts()
        if self.strategy == "constant" or not counts.any():
            return "missing" if self.value in (None, "") else key_text(self.value)
        return min(keys.levels[counts == counts.max()])


def _with_level(keys: Keys, fill: str) -> Keys:
    levels = keys.levels if fill in keys.levels else np.append(keys.levels, np.array([fill], dtype=object))
    place = np.int32((levels == fill).argmax())
    return replace(keys, codes=np.where(is_missing(keys), place, keys.codes), levels=levels)
