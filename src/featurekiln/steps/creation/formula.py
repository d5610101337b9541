"""A feature written as a formula over one row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError, within
from featurekiln.steps.contract import Columns, Context, Feature, State, option, step
from featurekiln.steps.creation.expression import MAX_DEPTH, MAX_LENGTH, parse
from featurekiln.steps.creation.operations import FUNCTIONS, number
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame, Kind


@step("formula")
class Formula(Transformer):
    """Computes a number from a row's own cells. The formula is parsed, and never run as Python.

    It may hold `+ - * / ** % //`, comparisons, `and`, `or`, `not`, `a if condition else b` and
    `size in ("S", "M")`. A condition is 1 or 0, so `price > 50` is a threshold and `sign(balance)` a sign.
    Put a name with spaces or signs in backticks. A date minus a date is days, a date plus a number is a
    later date, and `ordered < "2024-06-01"` compares dates.

    Missing and unseen: an operation on a missing value is missing, and so is one without a finite answer,
    such as a division by zero. The exceptions are `is_missing`, `coalesce`, the branch not taken, and an
    `and` or `or` that its other side decides. An unseen level is compared like any other.
    """

    jointly = True
    after_target = True
    examples = (
        {"name": "revenue", "expression": "price * quantity"},
        {"name": "days_to_ship", "expression": "shipped - ordered"},
        {"name": "local_price", "expression": 'log(price) if city in ("Oslo", "Kyiv") else 0'},
        {"name": "senior_in_debt", "expression": "age >= 65 and sign(balance) == -1"},
    )

    columns: Columns = option(None, "Not used: the expression names its columns.")
    name: str = option("", "The feature's name. Required.")
    expression: str = option(
        "",
        f"Required. At most {MAX_LENGTH:,} characters and {MAX_DEPTH} operations deep. "
        f"Functions: {', '.join(FUNCTIONS)}.",
    )

    def check(self) -> None:
        if not self.name or not self.expression.strip():
            raise KilnError("name and expression are required, as in {name: area, expression: a * b}.")
        if self.columns:
            raise KilnError("the expression names its own columns. Leave `columns` out.")
        with within(self._place):
            if not parse(self.expression).columns:
                raise KilnError("it names no column, so it would be constant. Use at least one.")

    def chosen(self, frame: Frame, offered: Sequence[str]) -> list[str]:
        return []

    def also_reads(self) -> list[str]:
        return list(parse(self.expression).columns)

    def inputs(self) -> list[str]:
        return self.also_reads()

    def learn(self, frame: Frame, context: Context) -> State:
        # A run on no rows finds every wrong type.
        with within(self._place), np.errstate(all="ignore"):
            number(parse(self.expression).compute(frame.select(self.inputs()).take(np.arange(0))))
        return {}

    def features(self, state: State) -> list[Feature]:
        return [Feature(self.name, self.expression)]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        return [parse(self.expression).compute(frame)]

    @property
    def _place(self) -> str:
        return f'expression of "{self.name}"'

    def _reads(self, table: pd.DataFrame) -> dict[str, Kind | None]:
        return Transformer._reads(replace(self, columns=[]), table)
