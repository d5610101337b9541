"""The row-wise operations that a formula may use. None returns infinity, and missing values propagate."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError
from featurekiln.tables.frame import MISSING, Column, Keys, is_missing, kind_of
from featurekiln.tables.keys import as_keys

Operation = Callable[..., Column]

DAY = np.timedelta64(86_400_000_000, "us")
_FARTHEST_DAYS = 3_650_000  # ten thousand years; much more would wrap around
_FLOAT = np.dtype(np.float64)


def number(value: Column) -> np.ndarray:
    if isinstance(value, Keys) or value.dtype != _FLOAT:
        raise KilnError(
            f"it uses a {kind_of(value)} value where a number is needed. Subtract one date from another, "
            "compare text with == or in, or list the column under `numeric` in the data card."
        )
    return value


def numeric(function: Callable[..., np.ndarray]) -> Operation:
    def operation(*values: Column) -> np.ndarray:
        result = function(*map(number, values))
        result[np.isinf(result)] = np.nan
        return result

    return operation


_sum, _difference = numeric(np.add), numeric(np.subtract)


def add(left: Column, right: Column) -> Column:
    if _is_date(left):
        return left + _span(number(right))
    return add(right, left) if _is_date(right) else _sum(left, right)


def subtract(left: Column, right: Column) -> Column:
    if not (_is_date(left) or _is_date(right)):
        return _difference(left, right)
    if kind_of(right) == "number":
        return left - _span(number(right))
    return (_date(left) - _date(right)) / DAY


def power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    # NumPy says that nan ** 0 and 1 ** nan are 1.
    return np.where(np.isnan(base) | np.isnan(exponent), np.nan, base**exponent)


def comparison(compare: np.ufunc) -> Operation:
    def operation(left: Column, right: Column) -> np.ndarray:
        if _is_date(left) or _is_date(right):
            first, second = _date(left), _date(right)
        elif compare in (np.equal, np.not_equal) and (isinstance(left, Keys) or isinstance(right, Keys)):
            first, second = _shared_codes(as_keys(left), as_keys(right))
        else:
            first, second = number(left), number(right)
        return np.where(np.isnan(first) | np.isnan(second), np.nan, compare(first, second))

    return operation


equal = comparison(np.equal)


def among(value: Column, *options: Column) -> np.ndarray:
    return either(*(equal(value, option) for option in options))


def negate(value: Column) -> np.ndarray:
    return 1 - np.sign(np.abs(number(value)))


def both(*values: Column) -> np.ndarray:
    """One false part decides, even beside a missing one, as in SQL."""
    return negate(either(*map(negate, values)))


def either(*values: Column) -> np.ndarray:
    """One true part decides, even beside a missing one, as in SQL."""
    truths = [np.sign(np.abs(number(value))) for value in values]
    return np.where(reduce(np.fmax, truths) == 1, 1.0, reduce(np.maximum, truths))


def choose(condition: Column, if_true: Column, if_false: Column) -> np.ndarray:
    test = number(condition)
    first, second = _alike(if_true, if_false)
    chosen = np.where(test != 0, first, second)
    return np.where(
        np.isnan(test), np.array("nan" if chosen.dtype == _FLOAT else "NaT", chosen.dtype), chosen
    )


def _first_known(*values: Column) -> np.ndarray:
    return reduce(lambda first, second: np.where(np.isnan(first), second, first), _alike(*values))


def _rounded(values: np.ndarray, digits: np.ndarray | int = 0) -> np.ndarray:
    scale = 10.0**digits
    return np.rint(values * scale) / scale


def _alike(*values: Column) -> list[np.ndarray]:
    return list(map(_date if any(map(_is_date, values)) else number, values))


def _is_date(value: Column) -> bool:
    return not isinstance(value, Keys) and value.dtype.kind == "M"


def _date(value: Column) -> np.ndarray:
    if not isinstance(value, Keys) and value.dtype.kind == "M":
        return value
    # Only quoted text is read as a date here: a column's format is fixed when it is typed.
    if isinstance(value, Quoted):
        moment = pd.to_datetime(value.levels[0], format="ISO8601", utc=True, errors="coerce")
        if moment is not pd.NaT and value.levels[0][:1].isdigit():
            return np.array([moment.tz_convert(None)], "datetime64[us]")
    raise KilnError('it sets a date against something that is not one. Write dates as "2024-12-31".')


def _span(days: np.ndarray) -> Any:
    return np.where(np.abs(days) < _FARTHEST_DAYS, days, np.nan) * DAY


def _shared_codes(left: Keys, right: Keys) -> tuple[np.ndarray, np.ndarray]:
    """Numbers that are equal where the keys are."""
    places = {level: place for place, level in enumerate(right.levels.tolist())}
    matched = np.array([*(places.get(level, MISSING) for level in left.levels.tolist()), np.nan])
    return matched[left.codes], np.where(right.codes == MISSING, np.nan, right.codes)


class Quoted(Keys):
    """Text written in the formula itself."""


_ONE_NUMBER = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "ceil": np.ceil,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
}

# Each with the fewest and the most arguments that it takes.
FUNCTIONS: dict[str, tuple[Operation, int, float]] = {
    **{name: (numeric(function), 1, 1) for name, function in _ONE_NUMBER.items()},
    "round": (numeric(_rounded), 1, 2),
    "atan2": (numeric(np.arctan2), 2, 2),
    "clip": (numeric(np.clip), 3, 3),
    "min": (lambda *values: reduce(np.minimum, _alike(*values)), 2, np.inf),
    "max": (lambda *values: reduce(np.maximum, _alike(*values)), 2, np.inf),
    "coalesce": (_first_known, 2, np.inf),
    "is_missing": (lambda value: is_missing(value).astype(float), 1, 1),
}
