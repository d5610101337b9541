"""Trailing windows over a table of events."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, PositiveInt

from featurekiln.errors import KilnError
from featurekiln.steps.aggregation.linked import ALL, Timed, microseconds
from featurekiln.steps.aggregation.related import Pairs, Related
from featurekiln.steps.aggregation.statistics import DAY, STATISTICS, TOTALS
from featurekiln.steps.aggregation.summaries import ChildStat, Listed, Measure, Summary
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.tables.durations import duration_in_words
from featurekiln.tables.frame import Column, Frame, Kind


def _length(text: str) -> str:
    if microseconds(text) == 0:
        raise KilnError("it must be longer than 0")
    return text


Length = Annotated[str, AfterValidator(_length)]
TimeStat = Literal[
    "last",
    "lag",
    "since_first",
    "since_last",
    "mean_gap",
    "active_days",
    "ewm",
    "decayed_sum",
    "decayed_count",
    "decayed_active_days",
    "commonness",
]


@step("window")
class Window(Timed, Summary):
    """Summarises the rows of a [related table](related.md) that have the row's key, from the row's time
    minus the window up to, but not including, the row's time. `by: []` takes the rows of all keys.
    Lengths of time come out in days.

    Missing and unseen: stats of a column leave its missing values out. An empty window has 0 for counts
    and sums, and is missing in the rest. A row without its key or its time is missing in all.
    """

    examples = (
        {"table": "visits", "by": [{"customer": "member"}], "columns": ["minutes"], "windows": ["7d", "90d"]},
        {
            "table": "visits",
            "by": [{"customer": "member", "city": "town"}],
            "columns": ["page"],
            "stats": ["since_last", "distinct", "last"],
            "where": "minutes > 2",
        },
        {
            "table": "visits",
            "by": [{"city": "town"}],
            "stats": ["count"],
            "windows": ["7d"],
            "over": "all_keys",
        },
    )

    stats: Annotated[list[Literal[ChildStat, TimeStat]], Listed, Field(min_length=1)] = option(  # type: ignore[assignment]
        ("count", "mean"), f"Any of {', '.join(f'`{stat}`' for stat in STATISTICS)}."
    )
    windows: Annotated[list[Length], Listed, Field(min_length=1)] = option(
        (ALL,), "Lengths such as `2h` and `28d`, or `all`."
    )
    lags: Annotated[list[PositiveInt], Listed, Field(min_length=1)] = option(
        (2,), "Places from the end for `lag`; 1 is the last value."
    )
    half_lives: Annotated[list[Length], Listed] = option(
        (), "For `ewm` and the `decayed_` stats: the time in which an event's weight halves."
    )
    per_day: bool = option(
        False,
        "Divide counts and sums by the days of the window that the table covers.",
    )
    over: Literal["all_keys"] | Length | None = option(
        None, "Compare each feature with the same in this longer window, or with that of `all_keys`."
    )
    versus_earlier: Length | None = option(
        None, "Compare each feature with what it was this long before, such as `7d`."
    )
    compare: Literal["ratio", "difference"] = option(
        "ratio", "How `over` or `versus_earlier` compares the two."
    )

    def check(self) -> None:
        super().check()
        weighted = [stat for stat in self.stats if STATISTICS[stat].varies == "half_lives"]
        if weighted and (not self.half_lives or ALL in self.half_lives):
            raise KilnError(f"{weighted[0]} needs a length of time. Add `half_lives`, such as [7d].")
        if self.versus_earlier and (self.over or self.versus_earlier == ALL):
            raise KilnError("versus_earlier takes a length of time, such as 7d, and no `over` beside it.")
        others = [stat for stat in self.stats if stat not in TOTALS]
        if self.per_day and others:
            raise KilnError(f"per_day is for counts and sums, not for {others[0]}. Give that its own step.")

    def kinds(self) -> tuple[Kind, ...]:
        kinds = super().kinds()
        return kinds[:1] if (self.over or self.versus_earlier) and self._copying() else kinds

    def _copying(self) -> bool:
        return bool({"last", "lag"} & set(self.stats))

    def copies(self) -> list[str]:
        return self.names if self._copying() else []

    def parts(self, late: list[str]) -> list[Self]:
        early = self.only([name for name in self.names if name not in late], of_rows=True)
        return early + self.only([name for name in self.names if name in late], of_rows=False)

    def units(self, table: Related, frame: Frame, context: Context) -> list[Self]:
        units = super().units(table, frame, context)
        if "share" not in self.stats or self.levels is not None:
            return units
        # Later events have no say in which levels get a column.
        moments = frame.array(str(context.time))
        earlier = np.flatnonzero(table.times() < np.fmax.reduce(moments))
        return [part for unit in units for part in unit.with_levels(table, earlier)]

    def singles(self) -> list[Self]:
        windows = dict.fromkeys(self.windows)
        return [replace(single, windows=[window]) for single in super().singles() for window in windows]

    def _lengths(self) -> list[str]:
        """The windows, and then the one that they are compared with."""
        longer = [] if self.over in (None, "all_keys") else [str(self.over)]
        return [*dict.fromkeys(self.windows), *longer]

    def history_needed(self, table: Related, frame: Frame) -> int | None:
        return self.reach()

    def reach(self) -> int | None:
        lengths = self._lengths()
        if ALL in lengths or any(STATISTICS[stat].of_commonness for stat in self.stats):
            return None
        return max(microseconds(length) or 0 for length in lengths) + self._shift()

    def _shift(self) -> int:
        return microseconds(self.versus_earlier or ALL) or 0

    def features(self, state: State) -> list[Feature]:
        tag, words = ("_per_day", ", per day") if self.per_day else ("", "")
        sign = "over" if self.compare == "ratio" else "minus"
        if self.versus_earlier:
            tag = f"{tag}_{sign}_{self.versus_earlier}_earlier"
            words = f"{words}, {sign} the same {duration_in_words(self.versus_earlier)} earlier"
        elif self.over:
            other = "all keys" if self.over == "all_keys" else _in_words(self.over)
            tag, words = f"{tag}_{sign}_{self.over}", f"{words}, {sign} the same for {other}"
        return [
            self.feature(
                measure, (tag[1:] if window == ALL else window + tag), f", {_in_words(window)}{words}"
            )
            for measure, window in product(self.measures(), dict.fromkeys(self.windows))
        ]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        table = context.related[self.table]
        own: Any = self._results(table, frame, self.link)
        if self.versus_earlier:
            others: Any = self._results(table, self._set_back(table, frame), self.link)
        elif self.over is None:
            return [column for columns in own for column in columns]
        elif self.over == "all_keys":
            others = self._results(table, frame, {})
        else:
            own, others = [columns[:-1] for columns in own], [columns[-1:] for columns in own]
        compare = np.divide if self.compare == "ratio" else np.subtract
        return [column for pair in zip(own, others, strict=True) for column in compare(*pair)]

    def _set_back(self, table: Related, frame: Frame) -> Frame:
        """The rows at their earlier times. Before the table starts, no events does not mean none happened."""
        times = frame.array(str(self.time)) - np.timedelta64(self._shift(), "us")
        times[times <= np.datetime64(table.start, "us")] = np.datetime64("NaT", "us")
        return frame.with_columns({str(self.time): times})

    def _results(self, table: Related, frame: Frame, link: Pairs) -> list[list[Column]]:
        results: Any = self.compute(table, frame, link, self._lengths(), self.time)
        if not self.per_day:
            return results
        start = table.start + (table.outcomes.horizon if self.after_horizon else 0)
        moments = table.clock().seen_from(frame.array(str(self.time)))
        age = (moments - np.datetime64(start, "us")) / np.timedelta64(1, "D")
        age = np.where(age > 0, age, np.nan)
        return [
            [
                total / _days_covered(age, length, measure)
                for total, length in zip(totals, self._lengths(), strict=True)
            ]
            for measure, totals in zip(self.measures(), results, strict=True)
        ]


def _days_covered(age: np.ndarray, window: str, measure: Measure) -> np.ndarray:
    """Where events fade, so do the days."""
    days = np.minimum(age, (microseconds(window) or np.inf) / DAY)
    if measure.detail is None:
        return days
    mean_life = (microseconds(measure.detail) or 0) / DAY / np.log(2)
    return -mean_life * np.expm1(-days / mean_life)


def _in_words(window: str) -> str:
    return "all earlier time" if window == ALL else f"last {duration_in_words(window)}"
