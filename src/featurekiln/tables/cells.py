"""Cells before they have a type: numbers, moments or text, whatever held them."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from featurekiln.errors import KilnError
from featurekiln.tables.keys import key_text

MAX_COLUMNS = 10_000
MAX_CELL_LENGTH = 1_000_000

# These mean "missing" among numbers and dates only: NA is also Namibia, and None a fair answer.
MARKERS = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "nil", "missing", "\\n", "0000-00-00"}
    | {"?", ".", "-", "--", "–", "—", "inf", "-inf", "+inf", "infinity", "-infinity"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)


class Ambiguous(KilnError):
    """Cells that can be read in two ways, with nothing to say which."""


@dataclass(frozen=True, eq=False)
class Reading:
    """A column read as numbers or as dates. The rest counts only if there are no `strays`."""

    values: np.ndarray
    strays: list[str] = field(default_factory=list)  # cells that are neither of that kind nor missing
    facts: dict[str, Any] = field(default_factory=dict)  # how it was spelt, as fields of its type


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise KilnError(
            f"the table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Leave some out, and check that each row is one example."
        )


def check_length(longest: int, name: object) -> None:
    if longest > MAX_CELL_LENGTH:
        raise KilnError(
            f'column "{name}" has a cell of {longest:,} characters, and the limit is {MAX_CELL_LENGTH:,}. '
            "Shorten it or drop the column."
        )


def shortened(cell: str) -> str:
    """Enough of a cell to find it by, for a message."""
    return cell if len(cell) <= 60 else f"{cell[:60]}..."


def plain(cells: pd.Series) -> pd.Series:
    """The same values as numbers, truth values, moments or text, so that a dtype has no other effect."""
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = plain(pd.Series(dtype.categories)).convert_dtypes().array
        return pd.Series(levels.take(cells.array.codes, allow_fill=True), name=cells.name)
    if dtype.kind in "biuf" or isinstance(dtype, pd.StringDtype):
        return cells
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind == "M":
        return pa.array(cells).to_pandas(date_as_object=False).rename(cells.name)
    if dtype.kind == "M":
        return cells
    if dtype.kind == "m":
        return cells.dt.total_seconds()
    values = cells.to_numpy(object, copy=True)
    values[cells.isna()] = None
    return pd.Series(_of_one_type(values), name=cells.name)


def _of_one_type(values: np.ndarray) -> Any:
    types = set(map(type, values)) - {type(None)}
    if types == {str}:
        return pd.array(values, dtype="str")
    if types and types <= {bool, np.bool_}:
        return pd.array(values, dtype="boolean")
    if all(issubclass(one, Real | Decimal | str) and one is not bool for one in types):
        words = {value.strip().lower() for value in values if isinstance(value, str)}
        if words <= MARKERS | {""}:
            return _numbers([None if isinstance(value, str) else value for value in values])
    return pd.array([_as_text(value) for value in values], dtype="str")


def _numbers(values: list[Any]) -> Any:
    """Whole numbers stay whole, because a float cannot hold a long id."""
    known = [value for value in values if value is not None]
    if not known or not all(float(value).is_integer() for value in known):
        return np.array(values, dtype=float)
    fits = all(abs(value) < 2**63 for value in known)
    return pd.array([None if v is None else int(v) for v in values], dtype="Int64" if fits else "str")


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(key_text, value))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
    return key_text(value) if isinstance(value, date | Real) else str(value)


def is_text(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.StringDtype)


def texts(cells: pd.Series | np.ndarray) -> pl.Series:
    """Text cells without the spaces around them. Blank ones are null."""
    text = pl.Series(pa.array(cells, pa.large_string(), from_pandas=True)).str.strip_chars()
    return blanked(text, text == "")


def without_markers(text: pl.Series) -> pl.Series:
    return blanked(text, text.str.to_lowercase().is_in(list(MARKERS)))


def blanked(text: pl.Series, where: pl.Series) -> pl.Series:
    return text.set(where.fill_null(False), None) if where.any() else text
