"""A table's rows sorted by key and time, and the search for those that each of our rows may see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from featurekiln.steps.aggregation.ranges import picks, running_count
from featurekiln.tables.frame import Column, Keys, is_missing
from featurekiln.tables.keys import as_keys, learn_index, locate, padded

NO_ROW = -1
_ZONED_YEARS = np.array(["0002", "9999"], "datetime64[us]")  # placeholders beyond them overflow
STRAYS = 0.01  # the share of a table's times that may be placeholders or slips


@dataclass(frozen=True, eq=False)
class Clock:
    """The rows that have a time, earliest first. Ties keep the table's order."""

    rows: np.ndarray
    times: np.ndarray  # whole microseconds
    day_zone: str | None = None  # where the times are only dates, the zone of their midnights

    @classmethod
    def of(cls, times: np.ndarray, day_zone: str | None = None) -> Clock:
        rows = np.flatnonzero(~np.isnat(times))
        ticks = times.view(np.int64)
        rows = rows[np.argsort(ticks[rows], kind="stable")]
        return cls(rows, ticks[rows], day_zone)

    @cached_property
    def start(self) -> int:
        """The first time, but for a few such as 1970-01-01 that lie further off than the rest spans."""
        return _outermost(self.times)

    @cached_property
    def end(self) -> int:
        """The last time, likewise."""
        return _outermost(self.times[::-1])

    def holds(self, time: int) -> bool:
        return time in self.times[np.searchsorted(self.times, time) :][:1]

    def seen_from(self, moments: np.ndarray) -> np.ndarray:
        """An event with only a date may come at any hour, so rows look back from the start of their day."""
        return moments if self.day_zone is None else midnights(moments, self.day_zone)


def _outermost(times: np.ndarray) -> int:
    few = int(STRAYS * len(times))
    head = times[: few + 1]
    after_gap = np.flatnonzero(np.abs(np.diff(head)) > np.abs(times[-1 - few] - head[1:])) + 1
    return int(head[after_gap.max(initial=0)])


def midnights(moments: np.ndarray, zone: str) -> np.ndarray:
    """The start of each moment's day in this zone. Both are in UTC."""
    if zone == "UTC":
        return moments.astype("datetime64[D]").astype(moments.dtype)
    local = pd.DatetimeIndex(moments.clip(*_ZONED_YEARS), tz="UTC").tz_convert(zone)
    days = local.tz_localize(None).normalize()
    starts = days.tz_localize(zone, ambiguous=np.ones(len(days), bool), nonexistent="shift_forward")
    return starts.tz_convert(None).to_numpy(moments.dtype)


@dataclass(frozen=True, eq=False)
class Spans:
    """In window w, the sorted row r sees the table's rows `events[starts[w, r]:ends[r]]`, earliest first."""

    events: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    def keeping(self, mask: np.ndarray) -> Spans:
        """The same without some of `events`."""
        if mask.all():
            return self
        kept = running_count(mask)
        return Spans(self.events[mask], kept[self.starts], kept[self.ends])


class Timeline:
    """With no key columns all rows share one key. With no clock every row is visible at any time.

    `digits` has, for each key column, the width to which numeric codes are padded before they are compared.
    """

    def __init__(
        self, keys: Sequence[Column], n_rows: int, clock: Clock | None, digits: Sequence[int] = ()
    ) -> None:
        keys, self._digits = [as_keys(column) for column in keys], digits or [0] * len(keys)
        self.index = learn_index(self._padded(keys)) if keys and n_rows else None
        self.clock = clock
        rows = np.arange(n_rows) if clock is None else clock.rows
        codes = self.codes(keys, n_rows)[rows]
        # One whole number holds a row's key and its place in time, so one sorted array serves every key.
        self.width = len(rows) + 1
        self.ordered = np.sort((codes * self.width + np.arange(len(rows)))[codes >= 0])
        self.rows = rows[self.ordered % self.width]
        self._last: Search | None = None

    def codes(self, keys: Sequence[Column], n_rows: int) -> np.ndarray:
        """Each row's key number. It is negative for a key that the table lacks, or one with a gap."""
        if self.index is None:
            return np.full(n_rows, NO_ROW if keys else 0)
        return np.where(_any_missing(keys, n_rows), NO_ROW, locate(self.index, self._padded(keys)))

    def _padded(self, keys: Sequence[Column]) -> list[Column]:
        return [padded(key, width) if width else key for key, width in zip(keys, self._digits, strict=True)]

    @cached_property
    def repeats(self) -> np.ndarray:
        """One row for each key that has several."""
        return self.rows[(np.cumsum(self.sizes) - 1)[self.sizes > 1]]

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many rows have each key number."""
        return np.bincount(self.ordered // self.width)

    def search(self, keys: Sequence[Column], times: np.ndarray | None, n_rows: int) -> Search:
        """Steps that ask about the very same columns, one after another, get the same search."""
        last, asked = self._last, (*keys, times)
        if (
            last is None
            or last.n_rows != n_rows
            or any(a is not b for a, b in zip(last.asked, asked, strict=True))
        ):
            last = self._last = Search(self, keys, times, n_rows)
        return last


class Search:
    """One batch of our rows, sorted like the timeline. Each window's edge is searched for once."""

    def __init__(
        self, timeline: Timeline, keys: Sequence[Column], times: np.ndarray | None, n_rows: int
    ) -> None:
        self.asked, self.n_rows = (*keys, times), n_rows
        self._clock, self._ordered, self._rows = timeline.clock, timeline.ordered, timeline.rows
        self.unknown = _any_missing([*keys] if times is None else [*keys, times], n_rows)
        codes = np.where(self.unknown, NO_ROW, timeline.codes(keys, n_rows))
        if times is not None and self._clock is not None:
            times = self._clock.seen_from(times)
        ticks = (
            np.zeros(n_rows, np.int64) if times is None else np.where(self.unknown, 0, times.view(np.int64))
        )
        by_time = np.argsort(ticks)
        codes, self._by_key = np.divmod(np.sort(codes[by_time] * n_rows + np.arange(n_rows)), max(n_rows, 1))
        self._rising, self._bases = ticks[by_time], codes * timeline.width
        self._places = np.empty(n_rows, np.intp)
        self._places[by_time[self._by_key]] = np.arange(n_rows)
        self._edges: dict[int | None, np.ndarray] = {}
        if times is None:
            self._edges[0] = np.searchsorted(self._ordered, self._bases + timeline.width)

    @cached_property
    def moments(self) -> np.ndarray:
        """The sorted rows' times, in microseconds."""
        return self._rising[self._by_key]

    def edge(self, back: int | None) -> np.ndarray:
        """Where each row's events start, from `back` microseconds before its time. None is all time."""
        if back not in self._edges:
            wanted = self._bases
            if back is not None and self._clock is not None:
                wanted = wanted + np.searchsorted(self._clock.times, self._rising - back)[self._by_key]
            self._edges[back] = np.searchsorted(self._ordered, wanted)
        return self._edges[back]

    def spans(self, windows: Sequence[int | None]) -> Spans:
        """Only the events that some row sees are gathered, so a small batch costs little."""
        starts, ends = np.array([self.edge(back) for back in windows]), self.edge(0)
        fresh = ends - np.maximum(starts.min(axis=0), np.concatenate([[0], ends[:-1]]))
        skipped = ends - np.cumsum(fresh)
        events = self._rows[np.repeat(skipped, fresh) + np.arange(fresh.sum())]
        return Spans(events, starts - skipped, ends - skipped)

    def latest(self, window: int | None = None) -> np.ndarray:
        """The last row of the table that each of our rows sees, or NO_ROW. In our rows' own order."""
        ends = self.edge(0)
        return picks(self._rows, ends - 1, ends > self.edge(window))[self._places]

    def unsorted(self, values: Column) -> Column:
        """Results in our rows' own order. A row without its key or time knows nothing, not even a count."""
        values = values[self._places]
        if not isinstance(values, Keys) and values.dtype.kind == "f":
            values[self.unknown] = np.nan
        return values


def cells_at(column: Column, rows: np.ndarray) -> Column:
    """The column's cells, and gaps for NO_ROW."""
    if not isinstance(column, Keys):
        return picks(column, rows, rows != NO_ROW)
    codes = picks(column.codes, rows, rows != NO_ROW)
    if len(codes) >= len(column.levels):
        return Keys(codes, column.levels, column.kind)
    # Later steps go through all levels, which a small batch should not pay for.
    used = np.unique(codes[codes >= 0])
    return Keys(np.where(codes < 0, codes, np.searchsorted(used, codes)), column.levels[used], column.kind)


def _any_missing(columns: Sequence[Column], n_rows: int) -> np.ndarray:
    missing = np.zeros(n_rows, bool)
    for column in columns:
        missing |= is_missing(column)
    return missing
