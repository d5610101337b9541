"""Calendar parts, positions on a cycle, and days elapsed."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import Positive, Several
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.names import quoted

Part = Literal[
    "year", "quarter", "month", "week", "day", "day_of_year", "weekday",
    "hour", "minute_of_day", "weekend", "month_start", "month_end",
]  # fmt: skip
Period = Literal["day", "week", "month", "year"]
OfDays = Callable[[np.ndarray], np.ndarray]  # takes whole days since 1970

_MINUTE = 60_000_000
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_NO_DATE = np.iinfo(np.int64).min


def _count(days: np.ndarray, unit: str) -> np.ndarray:
    """Whole months or years since 1970."""
    return days.view("M8[D]").astype(unit).view(np.int64)


def _first_day(count: np.ndarray, unit: str) -> np.ndarray:
    return count.view(unit).astype("M8[D]").view(np.int64)


def _days_into(days: np.ndarray, unit: str) -> np.ndarray:
    return days - _first_day(_count(days, unit), unit)


def _length(days: np.ndarray, unit: str) -> np.ndarray:
    count = _count(days, unit)
    return _first_day(count + 1, unit) - _first_day(count, unit)


def _weekday(days: np.ndarray) -> np.ndarray:
    return (days + 3) % 7


def _iso_week(days: np.ndarray) -> np.ndarray:
    # A week belongs to the year of its Thursday.
    return _days_into(days - _weekday(days) + 3, "M8[Y]") // 7 + 1


_CALENDAR: dict[str, OfDays] = {
    "year": lambda days: _count(days, "M8[Y]") + 1970,
    "quarter": lambda days: _count(days, "M8[M]") % 12 // 3 + 1,
    "month": lambda days: _count(days, "M8[M]") % 12 + 1,
    "week": _iso_week,
    "day": lambda days: _days_into(days, "M8[M]") + 1,
    "day_of_year": lambda days: _days_into(days, "M8[Y]") + 1,
    "weekday": _weekday,
    "weekend": lambda days: _weekday(days) >= 5,
    "month_start": lambda days: _days_into(days, "M8[M]") == 0,
    "month_end": lambda days: _days_into(days + 1, "M8[M]") == 0,
}
_CLOCK = {"hour": _HOUR, "minute_of_day": _MINUTE}
_WORDING = {
    "week": "ISO week of {}",
    "day": "day of the month of {}",
    "day_of_year": "day of the year of {}",
    "weekday": "weekday of {}, Monday being 0",
    "minute_of_day": "minutes since midnight of {}",
    "weekend": "1 if {} is a Saturday or Sunday",
    "month_start": "1 if {} is the first day of a month",
    "month_end": "1 if {} is the last day of a month",
}


class _Moments:
    """Dates as whole days and microseconds into the day."""

    def __init__(self, dates: np.ndarray) -> None:
        missing = np.isnat(dates)
        self._missing = missing if missing.any() else None
        ticks = dates.view(np.int64)
        if self._missing is not None:
            ticks = np.where(missing, ticks[missing.argmin()] * (not missing.all()), ticks)
        self._days = ticks // _DAY
        self.clock = ticks - self._days * _DAY
        # Calendar arithmetic is slow, so where days repeat it is done once for each.
        self._places = None
        if len(dates) > 100 and np.ptp(self._days) < len(dates) // 2:
            first = self._days.min()
            self._places, self._days = self._days - first, np.arange(first, self._days.max() + 1)

    def calendar(self, of_days: OfDays) -> np.ndarray:
        values = of_days(self._days).astype(float)
        return values if self._places is None else values.take(self._places)

    def with_gaps(self, values: np.ndarray) -> np.ndarray:
        if self._missing is not None:
            values[self._missing] = np.nan
        return values

    def part(self, part: str) -> np.ndarray:
        if part in _CLOCK:
            return self.with_gaps((self.clock // _CLOCK[part]).astype(float))
        return self.with_gaps(self.calendar(_CALENDAR[part]))

    def share_of(self, period: Period) -> np.ndarray:
        """How much of the day, week, month or year has passed."""
        share = self.with_gaps(self.clock / _DAY)
        if period == "day":
            return share
        if period == "week":
            return (self.calendar(_weekday) + share) / 7
        unit = "M8[M]" if period == "month" else "M8[Y]"
        passed = self.calendar(lambda days: _days_into(days, unit)) + share
        return passed / self.calendar(lambda days: _length(days, unit))


@step("date_parts")
class DateParts(Transformer):
    """Takes dates apart into calendar and clock fields. Zoned times are read in UTC.

    Missing and unseen: every part of a missing date is missing. Later dates need no training.
    """

    takes = ("date",)
    examples = (
        {"columns": ["ordered"]},
        {"columns": ["shipped"], "parts": ["day_of_year", "minute_of_day"]},
    )

    parts: Several[Part] = option(
        ("year", "quarter", "month", "week", "day", "weekday", "hour", "weekend", "month_start", "month_end"),
        "The fields; `day_of_year` and `minute_of_day` are also offered. Weeks are ISO, and Monday is 0.",
    )

    def features(self, state: State) -> list[Feature]:
        return [
            Feature(f"{self.column}_{part}", _WORDING.get(part, part + " of {}").format(quoted(self.column)))
            for part in self.parts
        ]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        moments = _Moments(frame.array(self.column))
        return [moments.part(part) for part in self.parts]


@step("cycles")
class Cycles(Transformer):
    """Puts a date or a number on a circle, as a sine and a cosine, so that 23:00 lies next to midnight.

    Each month and year has its true length, and weeks start on Monday.

    Missing and unseen: missing stays missing. Later values go on round the circle.
    """

    takes = ("date", "number")
    finds = ("date",)
    examples = (
        {"columns": ["shipped"], "periods": ["day", "week", "month", "year"]},
        {"columns": ["quantity"], "period": 12},
    )

    periods: Several[Period] = option(("day", "week", "year"), "For dates: day, week, month or year.")
    period: Positive | None = option(
        None, "For numbers: the length of one turn, such as 24 for hours or 360 for degrees."
    )

    def check(self) -> None:
        if self.period is not None and self.columns is None:
            raise KilnError("`period` is for number columns. Name them in `columns`.")

    def learn(self, frame: Frame, context: Context) -> State:
        if frame.kind(self.column) == "number" and self.period is None:
            raise KilnError(f'column "{self.column}" holds numbers. Give their `period`, such as 24.')
        if frame.kind(self.column) == "date" and self.period is not None:
            raise KilnError(f'column "{self.column}" holds dates. Give `periods`, not `period`.')
        return {}

    def features(self, state: State) -> list[Feature]:
        column = quoted(self.column)
        turns = {f"{self.column}_{name}": f"share of the {name} passed at {column}" for name in self.periods}
        if self.period is not None:
            turns = {self.column: f"{column} / {self.period:g}"}
        return [
            Feature(f"{name}_{wave}", f"{wave}(2 pi * {share})")
            for name, share in turns.items()
            for wave in ("sin", "cos")
        ]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        values = frame.array(self.column)
        shares = [values / self.period] if self.period else map(_Moments(values).share_of, self.periods)
        return [wave(angle) for angle in (2 * np.pi * share for share in shares) for wave in (np.sin, np.cos)]


@step("elapsed")
class Elapsed(Transformer):
    """Replaces a date with the days since the first training date, fractions included.

    For the days between two dates, use a formula such as `shipped - ordered`.

    Missing and unseen: missing stays missing, and earlier dates are negative.
    """

    takes = ("date",)
    replaces = True
    examples = ({"columns": ["ordered", "shipped"]},)

    def learn(self, frame: Frame, context: Context) -> State:
        ticks = frame.array(self.column).view(np.int64)
        first = ticks.min()
        if first == _NO_DATE:
            first = ticks.min(where=ticks != _NO_DATE, initial=ticks.max())
        return {"first": 0 if first == _NO_DATE else int(first)}

    def features(self, state: State) -> list[Feature]:
        return [Feature(f"{self.column}_days", f"days from the first training date to {quoted(self.column)}")]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        # As plain numbers, because NumPy's date arithmetic is several times slower.
        ticks = frame.array(self.column).view(np.int64)
        days = np.subtract(ticks, state["first"], dtype=float)
        days /= _DAY
        days[ticks == _NO_DATE] = np.nan
        return [days]
