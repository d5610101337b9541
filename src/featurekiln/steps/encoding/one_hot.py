"""A column for each level."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import Encoder, Level, totals
from featurekiln.tables.frame import MISSING, Column, Frame
from featurekiln.tables.keys import UNSEEN, Levels, as_keys
from featurekiln.tables.names import quoted


@step("one_hot")
class OneHot(Encoder):
    """Makes a 0/1 column for each level. `dummy` coding has no column for the first level. `effect` coding
    has none for the last, and marks that level with -1 in all the others.

    Missing and unseen: an unseen level counts as `other`, and a missing value as `missing`. Where training
    gave no cause for that column, the row is 0 throughout.
    """

    examples = (
        {"columns": ["city"]},
        {"columns": ["size"], "coding": "dummy"},
        {"columns": ["city"], "coding": "effect"},
        {"columns": ["customer"], "max_levels": 5},
    )

    coding: Literal["one_hot", "dummy", "effect"] = option("one_hot", "`one_hot`, `dummy` or `effect`.")
    max_levels: Annotated[int, Field(ge=1)] | None = option(
        100, "The commonest levels get columns and the rest are pooled as `other`. `null` for no limit."
    )
    levels: list[Level] | None = option(None, "The levels that get columns, in order. Default: learned.")
    other: bool | None = option(None, "A column for all other levels. Default: if training has any.")
    missing: bool | None = option(None, "A column for missing values. Default: if training has any.")

    def check(self) -> None:
        if self.levels and len(set(self.levels)) < len(self.levels):
            raise KilnError("levels names a level twice. Give each once.")

    def learn(self, frame: Frame, context: Context) -> State:
        keys = as_keys(frame[self.column])
        levels = Levels.seen_in(keys) if self.levels is None else Levels(self.levels)
        counts = totals(levels.locate(keys), len(levels))
        pooled = bool(counts[UNSEEN])
        if self.levels is None and self.max_levels and len(levels) > self.max_levels:
            commonest = np.argsort(-counts[:UNSEEN], kind="stable")[: self.max_levels]
            levels, pooled = Levels(levels.array[np.sort(commonest)]), True
        return {
            "levels": levels,
            "other": pooled if self.other is None else self.other,
            "missing": bool(counts[MISSING]) if self.missing is None else self.missing,
        }

    def pinned(self, state: State) -> Self:
        return replace(self, levels=state["levels"].values, other=state["other"], missing=state["missing"])

    def features(self, state: State) -> list[Feature]:
        levels, column = state["levels"].values, quoted(self.column)
        described = {place: (level, f'{column} is "{level}"') for place, level in enumerate(levels)}
        described[UNSEEN] = ("other", f"{column} is none of its {len(levels)} main levels")
        described[MISSING] = ("missing", f"{column} is missing")
        contrast = f'; -1 where it is "{levels[-1]}"' if self.coding == "effect" and levels else ""
        return [
            Feature(f"{self.column}_{described[place][0]}", described[place][1] + contrast * (place >= 0))
            for place in self._marked(state)
        ]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        places, last = state["levels"].locate(frame[self.column]), len(state["levels"]) - 1
        marked = np.array(self._marked(state), dtype=int)
        marks = (marked[:, None] == places).astype(float)
        if self.coding == "effect":
            marks[: max(last, 0)] -= places == last
        return list(marks)

    def _marked(self, state: State) -> list[int]:
        """The places that have a column."""
        places = list(range(len(state["levels"])))
        places = {"one_hot": places, "dummy": places[1:], "effect": places[:-1]}[self.coding]
        return places + [UNSEEN] * state["other"] + [MISSING] * state["missing"]
