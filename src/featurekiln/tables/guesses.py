"""What a column's name and its values together suggest: a row counter, a constant, an identifier, a code."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from featurekiln.tables.column_types import ColumnType, read_column
from featurekiln.tables.dates import counted_dates
from featurekiln.tables.frame import Column, Keys, is_missing

CONSTANT, COUNTER = "constant", "a row counter"

_LEAST_ROWS = 20  # in fewer, distinct values are no sign of anything
_NEARLY_ALL = 0.9
_SPREADSHEET_DAYS = (36_526, 49_310)  # the years 2000 to 2034
_UNNAMED = re.compile(r"|unnamed \d+|column 1|level 0|index level 0")
_COUNTER_NAMES = re.compile(r"(row ?)(id|no|nr|num|number|names?|index)?|index|idx|instant|id")
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "nbr", "no", "nr", "key", "sku"}
_DATE_WORDS = {"date", "timestamp", "datetime"}


def is_constant(column: Column) -> bool:
    """A gap counts as a value, since it may tell something."""
    values = column.codes if isinstance(column, Keys) else column
    return bool(is_missing(column).all() or (values == values[0]).all())


def guessed(cells: pd.Series, column_type: ColumnType, column: Column) -> tuple[ColumnType, Column]:
    """A closer look at a column whose type the card does not give."""
    if isinstance(column, Keys):
        return _identified(column_type, column)
    if column_type.kind != "number":
        return column_type, column
    known = column[~np.isnan(column)]
    if _SPREADSHEET_DAYS[0] <= known.min() <= known.max() < _SPREADSHEET_DAYS[1]:
        column_type = replace(
            column_type, doubt="if these are a spreadsheet's day counts, list it under dates"
        )
    if (known != np.floor(known)).any():
        return column_type, column
    words = _words(str(cells.name))
    if len(known) == len(column) and _is_counter(" ".join(words), known):
        return replace(column_type, unused=COUNTER), column
    if _is_compact_date(known):
        return read_column(pd.Series(column, name=cells.name), "date")
    if words[-1:] == ["id"] or (words[:1] == ["id"] and len(words) == 2):
        as_codes, keys = read_column(cells, "category")
        assert isinstance(keys, Keys)
        return _identified(replace(as_codes, doubt="its name says that its numbers are codes"), keys)
    return replace(column_type, doubt=_doubt(words, known) or column_type.doubt), column


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _identified(column_type: ColumnType, keys: Keys) -> tuple[ColumnType, Column]:
    n_known = keys.counts().sum()
    if column_type.kind == "category" and n_known >= _LEAST_ROWS and len(keys.levels) > _NEARLY_ALL * n_known:
        doubt = column_type.doubt if column_type.stray else None
        return replace(column_type, kind="identifier", aliases={}, doubt=doubt), replace(
            keys, kind="identifier"
        )
    return column_type, keys


def _is_counter(name: str, numbers: np.ndarray) -> bool:
    """Also one that was shuffled or sampled. Being distinct is never enough: a measurement may be."""
    least, span = numbers.min(), np.ptp(numbers) + 1
    is_unnamed = _UNNAMED.fullmatch(name) is not None
    is_named = is_unnamed or _COUNTER_NAMES.fullmatch(name) is not None
    if len(numbers) < _LEAST_ROWS:
        return is_named and bool((np.diff(numbers) == 1).all())
    if is_unnamed and least in (0, 1) and (np.diff(numbers) == 1).mean() > _NEARLY_ALL:
        return True  # files that were stacked each start again
    is_dense = span <= 2 * len(numbers) and 0 <= least <= 10
    is_years = least >= 1000 and least + span <= 2200
    is_run = span == len(numbers) and not is_years and (np.diff(numbers) == 1).all()
    return bool((is_named and name != "id") or is_dense or is_run) and len(pd.unique(numbers)) == len(numbers)


def _is_compact_date(numbers: np.ndarray) -> bool:
    """Like 20240131. An amount of that size would seldom be a date by chance, and never ten times."""
    in_range = 19_000_101 <= numbers.min() <= numbers.max() <= 21_001_231
    return bool(in_range) and len(pd.unique(numbers)) >= 10 and counted_dates(numbers) is not None


def _doubt(words: list[str], numbers: np.ndarray) -> str | None:
    if _CODE_WORDS.intersection(words[-1:]):
        return "its name suggests codes, which belong under categorical"
    if _DATE_WORDS.intersection(words[-1:] + words[:1]) and counted_dates(numbers) is not None:
        return "its name suggests dates, which belong under dates"
    if len(numbers) >= _LEAST_ROWS and (np.diff(numbers) > 0).all():
        return "it rises with every row; if it only numbers the rows, drop it"
    return None
