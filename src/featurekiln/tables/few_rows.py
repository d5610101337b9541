"""A quick way through small batches, where pandas' cost for each column would outweigh all the work.

It takes only cells that need no judgement, and leaves any other column to `convert`.
"""

from __future__ import annotations

import re
from datetime import datetime
from math import isinf, nan
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.tables.cells import MAX_CELL_LENGTH
from featurekiln.tables.column_types import ColumnType
from featurekiln.tables.frame import MISSING, Column, Keys

FEW_ROWS = 32

_NUMBER_TYPES = frozenset({float, int, bool, np.float64, np.int64})
_KEY_TYPES = _NUMBER_TYPES | {str}
# Not 1.234, whose point may stand between thousands.
_PLAIN_NUMBER = re.compile(r"-?(?![1-9]\d{0,2}\.\d{3}$)\d+(\.\d+)?", re.ASCII)
_PLAIN_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?(Z|[-+]\d\d:\d\d)?)?", re.ASCII)


def convert_few(values: list[Any], column_type: ColumnType) -> Column | None:
    """What `convert` would give, or None if it has to be asked."""
    if column_type.kind == "number":
        return None if column_type.percent else _numbers(values)
    if column_type.kind == "date":
        return _dates(values, column_type.zoned)
    return _keys(values, column_type)


def _is_gap(value: Any) -> bool:
    if isinstance(value, str):
        return not value
    return value is None or value is pd.NA or value is pd.NaT or (type(value) is float and value != value)


def _numbers(values: list[Any]) -> np.ndarray | None:
    numbers = []
    for value in values:
        if type(value) in _NUMBER_TYPES or (type(value) is str and _PLAIN_NUMBER.fullmatch(value)):
            number = float(value)
            numbers.append(nan if isinf(number) else number)
        elif _is_gap(value):
            numbers.append(nan)
        else:
            return None
    return np.array(numbers, dtype=float)


def _dates(values: list[Any], zoned: bool | None) -> np.ndarray | None:
    moments = np.full(len(values), "NaT", dtype="datetime64[us]")
    for place, value in enumerate(values):
        if _is_gap(value):
            continue
        if type(value) is str and _PLAIN_DATE.fullmatch(value):
            try:
                value = datetime.fromisoformat(value)
            except ValueError:
                return None
        if not isinstance(value, datetime) or (value.tzinfo is not None) is not zoned:
            return None
        moments[place] = pd.Timestamp(value).asm8
    return moments


def _keys(values: list[Any], column_type: ColumnType) -> Keys | None:
    places, codes = {"": MISSING}, []
    for value in values:
        if _is_gap(value):
            codes.append(MISSING)
        elif type(value) in _KEY_TYPES and value == value:
            key = column_type.key(value)
            if len(key) > MAX_CELL_LENGTH:
                return None
            codes.append(places.setdefault(key, len(places) - 1))
        else:
            return None
    return Keys(np.array(codes, dtype=np.int32), np.array(list(places)[1:], dtype=object), column_type.kind)
