"""What one column's cells mean, decided once and then applied to every later batch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError
from featurekiln.tables.frame import Column, Keys, Kind
from featurekiln.tables.keys import keys_from

_MISSING_MARKERS = {"na", "n/a", "nan", "null", "none", "?", "-"}
_DATE_FORMATS = ("ISO8601", "%m/%d/%Y", "%d/%m/%Y")


@dataclass(frozen=True)
class ColumnType:
    kind: Kind
    date_format: str | None = None
    zoned: bool = False
    doubt: str | None = None  # why the guess may be wrong
    unused: str | None = None  # why the column is never a feature


def infer_type(cells: pd.Series, kind: Kind | None = None) -> ColumnType:
    """How to read these cells. `kind` is the user's word on what they are."""
    if kind in ("category", "text", "identifier"):
        return ColumnType(kind)
    if cells.dtype.kind == "M":
        return ColumnType("date", zoned=cells.dt.tz is not None)
    if cells.dtype.kind in "biuf" or kind == "number":
        return ColumnType("number")
    levels = _known(keys_from(cells))
    if kind is None and not levels.str.match(r"0\d").any() and _numbers(levels).notna().all():
        return ColumnType("number")
    for date_format in _DATE_FORMATS:
        if _dates(levels[:20], date_format).notna().all() and _dates(levels, date_format).notna().all():
            return ColumnType("date", date_format)
    words = levels.str.count(" ").mean() + 1
    return ColumnType("text" if words >= 3 and len(levels) > 0.3 * cells.count() else "category")


def convert(cells: pd.Series, column_type: ColumnType) -> Column:
    if column_type.kind not in ("number", "date"):
        return keys_from(cells, column_type.kind)
    if column_type.kind == "date" and cells.dtype.kind == "M":
        return (cells.dt.tz_convert(None) if cells.dt.tz else cells).to_numpy("datetime64[us]")
    if column_type.kind == "number" and cells.dtype.kind in "biuf":
        numbers = cells.to_numpy(float, na_value=np.nan)
        infinite = np.isinf(numbers)
        return np.where(infinite, np.nan, numbers) if infinite.any() else numbers
    keys = keys_from(cells)
    levels = pd.Series([*keys.levels, "na"], dtype="str")
    is_number = column_type.kind == "number"
    parsed = _numbers(levels) if is_number else _dates(levels, column_type.date_format or "ISO8601")
    bad = levels[parsed.isna() & ~levels.str.lower().isin(_MISSING_MARKERS)]
    if len(bad):
        raise KilnError(f'column "{cells.name}" holds "{bad.iloc[0]}", which is not a {column_type.kind}.')
    return parsed.to_numpy(float if is_number else "datetime64[us]")[keys.codes]


def _known(keys: Keys) -> pd.Series:
    levels = pd.Series(keys.levels, dtype="str")
    return levels[~levels.str.lower().isin(_MISSING_MARKERS)]


def _numbers(levels: pd.Series) -> pd.Series:
    return pd.to_numeric(levels.replace({"true": "1", "false": "0"}), errors="coerce")


def _dates(levels: pd.Series, date_format: str) -> pd.Series:
    return pd.to_datetime(levels, format=date_format, errors="coerce", utc=True).dt.tz_convert(None)
