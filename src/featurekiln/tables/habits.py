"""What the rest of a table says about cells that can be read in two ways, such as 1,234 and 04/07/2024."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import pandas as pd
import polars as pl

from featurekiln.tables.cells import Ambiguous, is_text, texts
from featurekiln.tables.dates import shown_order
from featurekiln.tables.numbers import shown_mark

SEPARATOR = "featurekiln_separator"  # the key in a table's `attrs`, for one that came from delimited text
MARKS = "featurekiln_marks"  # and for the decimal marks of columns that have since become numbers

# Spreadsheets that write decimal commas separate by semicolons, and anyone may separate by tabs.
_UNSURE_MARKS = {";": ".,", "\t": ",", "|": ","}
_WITNESS_ROWS = 500

Answer = TypeVar("Answer")


@dataclass(frozen=True, eq=False)
class Habits:
    """`decimal` and `day_first` are the card's word. Only `witnesses` are asked (default: all columns)."""

    table: pd.DataFrame | None = None
    decimal: str | None = None
    day_first: bool | None = None
    witnesses: Sequence[str] | None = None

    def decimal_mark(self, cell: str, trained: str | None) -> str:
        """`trained` is the decimal mark in training, if training had cells like this one."""
        if self.decimal:
            return self.decimal
        separator = None if self.table is None else self.table.attrs.get(SEPARATOR)
        # Between commas, a quoted "1,2" is as likely a list as a number.
        if len(marks := self.shown_marks) == 1 and separator not in marks:
            return min(marks)
        if trained:
            return trained
        mark = "," if "," in cell else "."
        is_disputed = bool(marks) and (separator != "," or len(marks) == 1)
        if is_disputed or mark in _UNSURE_MARKS.get(separator or "", ""):
            raise Ambiguous(
                f'"{cell}" could be {cell.replace(mark, "")} or a number with three decimals. '
                "Write its numbers with a decimal point and no thousands mark, between commas; "
                "or, in training, set decimal to point or comma."
            )
        return "."

    def is_day_first(self, cell: str, trained: bool | None) -> bool:
        for answer in (trained, self.day_first):
            if answer is not None:
                return answer
        if len(self._shown_orders) == 1:
            return min(self._shown_orders)
        if "." in cell[:3]:
            return True
        raise Ambiguous(
            f'"{cell}" could have the day or the month first, and no other date says which. '
            "Write its dates as 2024-01-31; or, in training, set date_order to day_first or month_first, "
            "or list it under categorical."
        )

    @cached_property
    def shown_marks(self) -> set[str]:
        noted = () if self.table is None else self.table.attrs.get(MARKS, ())
        return self._answers(shown_mark) | set(noted)

    @cached_property
    def _shown_orders(self) -> set[bool]:
        return self._answers(shown_order)

    def _answers(self, shown: Callable[[pl.Series], Answer | None]) -> set[Answer]:
        if self.table is None:
            return set()
        names = self.table.columns if self.witnesses is None else self.witnesses
        columns = (self.table[name].head(_WITNESS_ROWS) for name in names)
        answers = (shown(texts(cells)) for cells in columns if is_text(cells))
        return {answer for answer in answers if answer is not None}


NO_HABITS = Habits()
