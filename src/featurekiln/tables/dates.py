"""Dates as people write them. Moments come out in UTC, to the microsecond."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from featurekiln.tables.cells import Ambiguous, Reading, without_markers

_NAT = int(np.iinfo(np.int64).min)
_SECOND, _DAY = 10**6, 86_400 * 10**6
_EPOCH = date(1970, 1, 1)
_SPREADSHEET_EPOCH = (date(1899, 12, 30) - _EPOCH).days
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelt: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelt in (name, name[:3], name[:4])
}

_CLOCK_START = re.compile(r"(?:T|,? +)(?=\d\d?:\d\d)|(?<=^\d{8})[T ]")
_CLOCK = re.compile(
    r"(?P<hour>\d\d?):?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[ap]m)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d)(?::?(?P<minutes>[0-5]\d))?)?"
)
_ORNAMENTS = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(?<=\d)(?:st|nd|rd|th)\b")
_YEAR, _NAME, _GAP = r"(?P<year>[12]\d{3})", r"(?P<month>[a-z]{3,9})", r"[-/., ]+"
_ANY_YEAR = r"(?P<year>[12]\d{3}|\d\d)"
_SHORT_DATE = r"^(\d\d)[-/.](\d\d)[-/.](\d\d)(?:$|[ T,])"
_DAYS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_YEAR}-(?P<month>\d\d)",
        rf"(?P<month>\d\d?)/{_YEAR}",
        rf"(?P<first>\d\d?)([-/])(?P<second>\d\d?)\2{_ANY_YEAR}",
        # Points need more digits, to tell dates from versions such as 1.2.10.
        rf"(?P<first>\d\d?)\. ?(?P<second>\d\d?)\. ?{_YEAR}",
        r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<year>\d\d)",
        rf"(?P<day>\d\d?){_GAP}{_NAME}{_GAP}{_ANY_YEAR}",
        rf"(?P<day>\d\d?){_NAME}{_YEAR}",
        rf"{_NAME}{_GAP}(?P<day>\d\d?){_GAP}{_ANY_YEAR}",
        rf"{_YEAR}{_GAP}{_NAME}{_GAP}(?P<day>\d\d?)",
        rf"{_NAME}{_GAP}{_YEAR}",
    )
]


def read_dates(text: pl.Series, settle: Callable[[str], bool]) -> Reading:
    """`settle` says whether the day comes first when every cell is like 04/07/2024."""
    if (reading := _read_iso(text)) is not None:
        return reading
    text = without_markers(text)
    codes, distinct = pd.factorize(text.to_pandas())
    cells = distinct.to_numpy(object)
    by_day, by_month, zoned = _both_ways(cells)
    unread = (by_day == _NAT) & (by_month == _NAT)
    if unread.any():
        return Reading(np.empty(0), cells[codes[np.append(unread, False)[codes]]].tolist())
    if zoned.any() and not zoned.all():
        raise Ambiguous(
            f'it mixes times that have a zone, such as "{cells[zoned.argmax()]}", with times that have '
            f'none, such as "{cells[zoned.argmin()]}". Give every time its zone, or none.'
        )
    day_first = _day_first(cells, by_day, by_month, settle)
    moments = np.append(by_day if day_first else by_month, _NAT)[codes].view("datetime64[us]")
    return Reading(moments, facts={"day_first": day_first, "zoned": bool(zoned[0]) if len(cells) else None})


def refuse_year_first(text: pl.Series) -> None:
    """23/04/18 ends in its year, unless its last part runs through a month. 23-04-18 may do either."""
    known = without_markers(text).drop_nulls()
    if known.is_empty() or not re.match(_SHORT_DATE, known[0]):
        return
    first, month, last = known.str.extract_groups(_SHORT_DATE).struct.unnest().cast(pl.Float64).to_numpy().T
    is_like_days = last.max() >= 30 and len(np.unique(last)) > max(20, len(np.unique(first)))
    if (is_like_days or known[0][2] == "-") and month.max() <= 12 and 1 <= last.min() <= last.max() <= 31:
        raise Ambiguous(
            f'"{known[0]}" could have the year first or last. Write its dates as 2024-01-31; '
            "or, in training, set date_order to day_first or month_first if the year is last."
        )


def share_of_dates(text: pl.Series) -> float:
    by_day, by_month, _ = _both_ways(text.to_numpy())
    return float(np.mean((by_day != _NAT) | (by_month != _NAT)))


def shown_order(text: pl.Series) -> bool | None:
    """Whether these cells prove that the day comes first, or that it does not."""
    by_day, by_month, _ = _both_ways(without_markers(text).drop_nulls().to_numpy())
    fits_day, fits_month = (by_day != _NAT).all(), (by_month != _NAT).all()
    return None if fits_day == fits_month else bool(fits_day)


def counted_dates(numbers: np.ndarray) -> np.ndarray | None:
    """Dates from years, 20240131, a spreadsheet's day counts, or Unix time. Their ranges tell them apart."""
    known = ~np.isnan(numbers)
    moments = np.full(len(numbers), _NAT)
    if known.any():
        counted = _counted(numbers[known])
        if counted is None:
            return None
        moments[known] = counted
    return moments.view("datetime64[us]")


def _counted(numbers: np.ndarray) -> np.ndarray | None:
    least, most, whole = numbers.min(), numbers.max(), (numbers % 1 == 0).all()
    if whole and 1000 <= least <= most < 3000:
        return (numbers.astype(int) - 1970).astype("datetime64[Y]").astype("datetime64[us]").view(np.int64)
    if whole and 1e7 <= least <= most < 3e7:
        distinct, places = np.unique(numbers.astype(int), return_inverse=True)
        moments = _both_ways(distinct.astype(str))[0]
        return None if (moments == _NAT).any() else moments[places]
    if 3000 <= least <= most < 80_000:
        return np.round((numbers + _SPREADSHEET_EPOCH) * 86_400_000).astype(np.int64) * 1000
    for per_second in (1, 1000, 10**6, 10**9):
        if 1e8 <= least / per_second <= most / per_second < 5e9:
            return np.round(numbers * (_SECOND / per_second)).astype(np.int64)
    return None


def _read_iso(text: pl.Series) -> Reading | None:
    """Nearly every large table has this spelling, which Arrow reads fifty times faster."""
    first = text.drop_nulls().head(1)
    if first.str.contains(r"^\d{4}-\d\d-\d\d").any():
        zoned = first.str.contains(r":\d\d.*[-+Z]").any()
        with suppress(pa.ArrowInvalid):
            moments = text.to_arrow().cast(pa.timestamp("us", "UTC" if zoned else None))
            return Reading(moments.to_numpy(zero_copy_only=False).copy(), facts={"zoned": zoned})
    return None


def _day_first(
    cells: np.ndarray, by_day: np.ndarray, by_month: np.ndarray, settle: Callable[[str], bool]
) -> bool | None:
    needs_day, needs_month = cells[by_month == _NAT], cells[by_day == _NAT]
    if len(needs_day) and len(needs_month):
        raise Ambiguous(
            f'it has the day first in "{needs_day[0]}" and the month first in "{needs_month[0]}". '
            "Write all its dates in one way."
        )
    if len(needs_day) or len(needs_month):
        return len(needs_day) > 0
    either = cells[by_day != by_month]
    return settle(either[0]) if len(either) else None


def _both_ways(cells: np.ndarray) -> np.ndarray:
    """Three rows: each moment if the day comes first, each if the month does, and whether it has a zone."""
    return np.array([_moment(cell) for cell in cells.tolist()], dtype=np.int64).reshape(-1, 3).T


def _moment(cell: str) -> tuple[int, int, bool]:
    if len(cell) > 60:
        return _NAT, _NAT, False
    day, *rest = _CLOCK_START.split(cell if cell.isascii() else " ".join(cell.split()), maxsplit=1)
    clock = _clock(rest[0]) if rest else (0, False)
    if clock is None:
        return _NAT, _NAT, False
    by_day, by_month = _midnights(day)
    since, zoned = clock
    return (_NAT if by_day is None else by_day + since, _NAT if by_month is None else by_month + since, zoned)


@lru_cache(maxsize=50_000)
def _midnights(text: str) -> tuple[int | None, int | None]:
    bare = _ORNAMENTS.sub("", text.lower())
    parts = next((match.groupdict() for pattern in _DAYS if (match := pattern.fullmatch(bare))), None)
    if parts is None:
        return None, None
    if "first" in parts:
        year, first, second = parts["year"], parts["first"], parts["second"]
        return _midnight(year, second, first), _midnight(year, first, second)
    midnight = _midnight(parts["year"], parts["month"], parts.get("day", "1"))
    return midnight, midnight


def _midnight(year: str, month: str, day: str) -> int | None:
    # A fixed pivot, so that nothing depends on today's date.
    century = 0 if len(year) == 4 else 2000 if int(year) < 50 else 1900
    try:
        return (date(century + int(year), int(_MONTHS.get(month, month)), int(day)) - _EPOCH).days * _DAY
    except ValueError:
        return None


@lru_cache(maxsize=100_000)
def _clock(text: str) -> tuple[int, bool] | None:
    """Microseconds since midnight in UTC, and whether a zone was given."""
    match = _CLOCK.fullmatch(text.lower())
    if match is None:
        return None
    hour, minute, second, hours, minutes = (
        int(match[part] or 0) for part in ("hour", "minute", "second", "hours", "minutes")
    )
    if hour > (12 if match["half"] else 24) or minute > 59 or second > 60:
        return None
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    offset = (hours * 60 + minutes) * (-1 if match["sign"] == "-" else 1)
    fraction = int((match["fraction"] or "")[:6].ljust(6, "0"))
    return ((hour * 60 + minute - offset) * 60 + second) * _SECOND + fraction, any(match.group("utc", "sign"))
