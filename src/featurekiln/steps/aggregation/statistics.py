"""What can be said of the rows that each of our rows sees in a related table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.steps.aggregation import ranges
from featurekiln.steps.aggregation.timeline import NO_ROW, Spans, cells_at
from featurekiln.tables.frame import KEY_KINDS, Column, Keys, Kind, is_missing
from featurekiln.tables.keys import as_keys

DAY = 86_400_000_000  # microseconds


class Seen:
    """The events in some spans, or those of them that have a value in `column`.

    Every result has a row for each window, and a column for each of our sorted rows.
    """

    def __init__(self, spans: Spans, column: Column | None, times: np.ndarray, moments: np.ndarray) -> None:
        self._column, self._times, self._moments = column, times, moments
        self.values: Any = np.ones(len(spans.events)) if column is None else column[spans.events]
        known = ~is_missing(self.values)
        self.spans = spans.keeping(known)
        if self.spans is not spans:
            self.values = self.values[known]
        self.count = self.spans.lengths

    def over_ranges(self, function: Callable[..., np.ndarray], *given: Any, **options: Any) -> np.ndarray:
        found = function(*given, self.spans.starts.ravel(), self.count.ravel(), **options)
        return found.reshape(self.count.shape)

    @cached_property
    def total(self) -> np.ndarray:
        return self.over_ranges(ranges.sums, self.values)

    @cached_property
    def clock(self) -> np.ndarray:
        return self._times[self.spans.events].view(np.int64)

    def age(self, places: np.ndarray) -> np.ndarray:
        """Days from these events to the row's time."""
        ticks = ranges.picks(self.clock, places, self.count > 0)
        return np.where(self.count > 0, (self._moments - ticks) / DAY, np.nan)

    def mean_gap(self) -> np.ndarray:
        first, last = (
            ranges.picks(self.clock, at, self.count > 1) for at in (self.spans.starts, self.spans.ends - 1)
        )
        return np.where(self.count > 1, (last - first) / DAY / (self.count - 1), np.nan)

    def distinct(self, values: Column) -> np.ndarray:
        codes = values.codes if isinstance(values, Keys) else pd.factorize(values)[0]
        return ranges.distinct_counts(codes, self.spans.starts, self.spans.ends).astype(float)

    def lag(self, back: int) -> list[Column]:
        assert self._column is not None
        rows = ranges.picks(self.spans.events, self.spans.ends - back, self.spans.ends >= back)
        return [cells_at(self._column, np.where(count >= back, rows, NO_ROW)) for count in self.count]

    def share(self, level: str) -> np.ndarray:
        keys = as_keys(self.values)
        matches = ranges.running_count((keys.levels == level)[keys.codes])
        return (matches[self.spans.ends] - matches[self.spans.starts]) / self.count

    def mean(self) -> np.ndarray:
        return self.total / self.count

    def weighted(self, values: np.ndarray, half_life: int) -> np.ndarray:
        return self.over_ranges(ranges.decayed_sums, values, self.clock, half_life=half_life)

    def weighted_mean(self, half_life: int) -> np.ndarray:
        return self.weighted(self.values, half_life) / self.weighted(np.ones(len(self.values)), half_life)

    def _weight(self, places: np.ndarray, half_life: int) -> np.ndarray:
        return np.where(self.count > 0, np.exp2(-self.age(places) * DAY / half_life), 0.0)

    def decayed(self, half_life: int) -> np.ndarray:
        return self.weighted(self.values, half_life) * self._weight(self.spans.ends - 1, half_life)

    def decayed_days(self, half_life: int) -> np.ndarray:
        """A day weighs as much as its first event. A window's first event always starts a day."""
        is_new = (np.diff(self.clock // DAY, prepend=0) != 0).astype(float)
        starts, rest = self.spans.starts, np.maximum(self.count - 1, 0)
        later = ranges.decayed_sums(is_new, self.clock, starts.ravel() + 1, rest.ravel(), half_life)
        fading = self._weight(self.spans.ends - 1, half_life)
        return self._weight(starts, half_life) + later.reshape(rest.shape) * fading


@dataclass(frozen=True)
class Statistic:
    """`compute` takes a Seen, and one value of the option `varies` if there is one."""

    words: str
    compute: Callable[..., Any]
    takes: tuple[Kind, ...] = ("number",)  # none: it is about the events, and reads no column
    varies: str | None = None
    of_commonness: bool = False  # it is given how common each value is, which takes the whole table


_ANY: tuple[Kind, ...] = ("number", "date", *KEY_KINDS)
_HALVING = ", with weights that halve every {detail}"

STATISTICS = {
    "count": Statistic("number of rows of {of}", lambda seen: seen.count.astype(float), ()),
    "sum": Statistic("sum of {of}", lambda seen: seen.total),
    "mean": Statistic("mean of {of}", Seen.mean),
    "std": Statistic("std of {of}", lambda seen: seen.over_ranges(ranges.deviations, seen.values)),
    "min": Statistic("min of {of}", lambda seen: seen.over_ranges(ranges.extremes, np.minimum, seen.values)),
    "max": Statistic("max of {of}", lambda seen: seen.over_ranges(ranges.extremes, np.maximum, seen.values)),
    "median": Statistic("median of {of}", lambda seen: seen.over_ranges(ranges.medians, seen.values)),
    "distinct": Statistic("number of distinct values of {of}", lambda seen: seen.distinct(seen.values), _ANY),
    "share": Statistic('share of "{detail}" in {of}', Seen.share, ("number", *KEY_KINDS), "levels"),
    "last": Statistic("last value of {of}", lambda seen: seen.lag(1), _ANY),
    "lag": Statistic("value {detail} from the end of {of}", Seen.lag, _ANY, "lags"),
    "since_first": Statistic("days since the first of {of}", lambda seen: seen.age(seen.spans.starts), ()),
    "since_last": Statistic("days since the last of {of}", lambda seen: seen.age(seen.spans.ends - 1), ()),
    "mean_gap": Statistic("mean days between {of}", Seen.mean_gap, ()),
    "active_days": Statistic("number of days with {of}", lambda seen: seen.distinct(seen.clock // DAY), ()),
    "ewm": Statistic("mean of {of}" + _HALVING, Seen.weighted_mean, varies="half_lives"),
    "decayed_sum": Statistic("sum of {of}" + _HALVING, Seen.decayed, varies="half_lives"),
    "decayed_count": Statistic("number of rows of {of}" + _HALVING, Seen.decayed, (), "half_lives"),
    "decayed_active_days": Statistic(
        "number of days with {of}" + _HALVING, Seen.decayed_days, (), "half_lives"
    ),
    "commonness": Statistic(
        "mean commonness of the values of {of}", Seen.mean, ("number", *KEY_KINDS), of_commonness=True
    ),
}
# These grow with the length of the history that they cover.
TOTALS = ("count", "sum", "distinct", "active_days", "decayed_sum", "decayed_count", "decayed_active_days")
