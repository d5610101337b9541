"""A related table as steps see it: typed, joined to its own look-ups, and sorted once for each link."""

from __future__ import annotations

import threading
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from featurekiln.errors import KilnError, suggestion, within
from featurekiln.steps.aggregation.timeline import Clock, Search, Timeline, cells_at
from featurekiln.steps.contract import Context, make_step
from featurekiln.steps.fitted import Fitted
from featurekiln.tables.column_types import ColumnType
from featurekiln.tables.frame import Column, Frame, is_missing
from featurekiln.tables.keys import as_keys
from featurekiln.tables.schema import Schema

Pairs = dict[str, str]  # one link, as {our column: their column}
Result = TypeVar("Result")

GROUP_FOLDS = 5
_BUILDING = threading.RLock()


@dataclass(frozen=True)
class Join:
    """A look-up from a related table into a further one. `names` is {name here: column there}."""

    table: str
    link: Pairs
    names: dict[str, str]


@dataclass(frozen=True)
class Outcomes:
    """The columns that hold labels, or are made from them, and when those become known."""

    columns: list[str] = field(default_factory=list)
    horizon: int = 0  # microseconds
    since: str | None = None  # the column from which the horizon runs, if not the table's time
    group: str | None = None
    target: str | None = None


@dataclass(frozen=True, eq=False)
class Related:
    """`cells` is None in a stored model until the table has been read again."""

    name: str
    schema: Schema
    cells: Frame | None
    time: str | None
    links: list[Pairs]
    offered: list[str]  # the columns that features may be made of
    lookups: Mapping[str, Related] = field(default_factory=dict)
    further: list[str] = field(default_factory=list)  # the names of all its look-ups, used or not
    joins: tuple[Join, ...] = ()
    steps: tuple[Fitted, ...] = ()
    outcomes: Outcomes = Outcomes()
    many: bool | None = None
    path: str | None = None
    test_path: str | None = None  # of the card's test rows, where the labelled table is its own history
    rows_before_test: int = 0  # how many rows that table had in training
    stamp: list[int] | None = None  # tells whether the file has changed since `cells` were read
    patience: int = 0  # microseconds for which the table may be silent before it is stale
    start: int = 0  # its first time in training
    day_zone: str | None = None  # where its times are only dates, the zone of their midnights
    digits: dict[str, int] = field(default_factory=dict)  # of link columns whose zeros one side has lost
    hindsight: list[str] = field(default_factory=list)  # dates that are not offered: they lie after the rows
    unread: list[str] = field(default_factory=list)  # what its card's `columns` left out
    familiar: dict[str, list[str]] = field(default_factory=dict)  # each link column's commonest keys then

    def __getstate__(self) -> dict[str, Any]:
        """Copies leave out the sorted forms, which are large and can be made again."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def _once(self, key: tuple[Any, ...], make: Callable[[], Result]) -> Result:
        with _BUILDING:
            made = self.__dict__.setdefault("_made", {})
            if key not in made:
                made[key] = make()
            return made[key]

    @property
    def frame(self) -> Frame:
        """The cells, with the columns of its look-ups and row-wise steps."""
        return self._once(("frame",), self._extended)

    def _extended(self) -> Frame:
        assert self.cells is not None
        frame = self.cells
        with within(self.name):
            for join in self.joins:
                other = self.lookups[join.table]
                other.refuse_respelled(join.link, frame)
                rows = other.matching_rows(frame, join.link, self.time)
                found = {name: cells_at(other.frame[theirs], rows) for name, theirs in join.names.items()}
                frame = frame.with_columns(found)
            for fitted in self.steps:
                frame = frame.with_columns(fitted.apply(frame, Context()))
        return frame

    def require(self, names: Iterable[str]) -> None:
        for name in (name for name in names if name not in self.frame):
            if name in self.unread:
                raise KilnError(f'the `columns` of "{self.name}" leave out "{name}". List it there.')
            raise KilnError(f'"{self.name}" has no usable column "{name}". {suggestion(name, self.frame)}')

    def times(self, late: bool = False) -> np.ndarray:
        """A row of the table counts for moments after this. `late` is for its outcomes."""
        assert self.time is not None
        times = self.frame.array(self.time)
        if not late:
            return times
        # A label counts at the very moment that its horizon ends.
        wait = np.timedelta64(max(self.outcomes.horizon - 1, 0), "us")
        since = self.frame.array(self.outcomes.since or self.time)
        return self._once(("late",), lambda: np.maximum(times, since + wait))

    def clock(self, late: bool = False) -> Clock:
        return self._once(("clock", late), lambda: Clock.of(self.times(late), self.day_zone))

    def known(self, late: bool = False) -> Clock:
        """The clock. With `late`, rows that have no label yet are left out."""
        target = self.outcomes.target
        if not late or target is None or target not in self.frame:
            return self.clock(late)

        def labelled() -> Clock:
            clock = self.clock(late)
            kept = ~is_missing(self.frame[target])[clock.rows]
            return replace(clock, rows=clock.rows[kept], times=clock.times[kept])

        return self._once(("labelled",), labelled)

    def timeline(self, link: Pairs, late: bool = False) -> Timeline:
        def sort() -> Timeline:
            keys = [self.frame[name] for name in link.values()]
            digits = [self.digits.get(name, 0) for name in link.values()]
            return Timeline(keys, self.frame.n_rows, self.clock(late) if self.time else None, digits)

        return self._once(("timeline", late, *link.values()), sort)

    def search(self, ours: Frame, link: Pairs, time: str | None, late: bool = False) -> Search:
        times = ours.array(time) if self.time and time else None
        return self.timeline(link, late).search([ours[name] for name in link], times, ours.n_rows)

    def commonness(self, name: str, late: bool = False) -> np.ndarray:
        """For each row, the share of all rows up to its time that have its value in this column."""

        def count() -> np.ndarray:
            column, clock = self.frame[name], replace(self.clock(late), day_zone=None)
            just_after = self.times(late) + np.timedelta64(1, "us")
            # Not `self.timeline`, which would keep this sort and its search in memory.
            search = Timeline([column], len(column), clock).search([column], just_after, len(column))
            so_far = np.searchsorted(clock.times, search.moments).clip(1)
            return np.asarray(search.unsorted((search.edge(0) - search.edge(None)) / so_far))

        return self._once(("commonness", name, late), count)

    def matching_rows(self, ours: Frame, link: Pairs, time: str | None) -> np.ndarray:
        """For each of our rows the one row with its key, or with times the latest earlier one."""
        if self.time is None:
            self.refuse_repeats(link)
        return self.search(ours, link, time).latest()

    def refuse_respelled(self, link: Pairs, ours: Frame) -> None:
        """Rows may well be all new to a table, but not to one that also lacks the keys of training."""

        def is_changed(name: str) -> bool:
            return name in self.familiar and set(self.familiar[name]).isdisjoint(
                as_keys(self.frame[name]).levels
            )

        if ours.n_rows and any(self._once(("changed", n), partial(is_changed, n)) for n in link.values()):
            refuse_strangers(self, link, ours)

    def refuse_repeats(self, link: Pairs) -> None:
        repeats = self.timeline(link).repeats
        if len(repeats):
            others = f" (as do {len(repeats) - 1:,} other keys)" if len(repeats) > 1 else ""
            key = spelled(self.frame, link.values(), repeats[0])
            raise KilnError(
                f'"{self.name}" has several rows for {key}{others}, '
                "and a look-up needs one. Remove the duplicates, give the table's `time`, "
                "or set `many: true` and aggregate its rows."
            )

    def made_from(self, names: Iterable[str]) -> list[str]:
        """These columns, and those that its look-ups and steps make from them."""
        made = set(names)
        for join in self.joins:
            made |= set(join.names if made & set(join.link) else ())
        for fitted in self.steps:
            made |= {feature.name for feature in fitted.features if made & set(fitted.step.inputs())}
        return sorted(made)

    def without_fold(self, fold: int) -> Related:
        """The table without the rows of one fold of groups."""

        def leave_out() -> Related:
            assert self.cells is not None and self.outcomes.group is not None
            kept = np.flatnonzero(group_folds(self.cells[self.outcomes.group]) != fold)
            return replace(self, cells=self.cells.take(kept))

        return self._once(("fold", fold), leave_out)

    def keeping(self, names: Iterable[str]) -> Related:
        """Only what it takes to make these columns."""
        needed = {*names, *filter(None, [self.time])}
        steps: list[Fitted] = []
        for fitted in reversed(self.steps):
            if needed & {feature.name for feature in fitted.features}:
                steps.insert(0, fitted)
                needed |= set(fitted.step.inputs())
        joins = [replace(j, names={a: b for a, b in j.names.items() if a in needed}) for j in self.joins]
        joins = [join for join in joins if join.names]
        needed |= {name for join in joins for name in join.link}
        theirs: dict[str, list[str]] = {}
        for join in joins:
            theirs.setdefault(join.table, []).extend([*join.link.values(), *join.names.values()])
        schema = {name: column_type for name, column_type in self.schema.items() if name in needed}
        return replace(
            self,
            schema=schema,
            cells=None if self.cells is None else self.cells.select(schema),
            lookups={name: self.lookups[name].keeping(columns) for name, columns in theirs.items()},
            joins=tuple(joins),
            steps=tuple(steps),
        )

    def stored(self, with_rows: bool) -> dict[str, Any]:
        """A table that is stored with its rows no longer follows its file."""
        cells = self.cells if with_rows else None
        return self.__getstate__() | {
            "schema": {name: asdict(column_type) for name, column_type in self.schema.items()},
            "cells": None if cells is None else {"columns": cells.columns, "n_rows": cells.n_rows},
            "lookups": {name: table.stored(with_rows) for name, table in self.lookups.items()},
            "joins": [asdict(join) for join in self.joins],
            "steps": [fitted.step.declaration() for fitted in self.steps],
            "outcomes": asdict(self.outcomes),
            "path": self.path if cells is None else None,
            "stamp": None,
        }

    @classmethod
    def restored(cls, tree: dict[str, Any]) -> Related:
        parts: dict[str, Any] = {
            "schema": {name: ColumnType(**facts) for name, facts in tree["schema"].items()},
            "cells": tree["cells"] and Frame(**tree["cells"]),
            "lookups": {name: cls.restored(table) for name, table in tree["lookups"].items()},
            "joins": tuple(Join(**join) for join in tree["joins"]),
            "steps": tuple(Fitted(make_step(declaration), {}) for declaration in tree["steps"]),
            "outcomes": Outcomes(**tree["outcomes"]),
        }
        return cls(**tree | parts)


def group_folds(groups: Column) -> np.ndarray:
    """By name, so that a group is in the same fold in every table, with or without its leading zeros."""
    keys = as_keys(groups)
    names = [level.lstrip("0") or "0" for level in keys.levels]
    return np.array([zlib.crc32(name.encode()) % GROUP_FOLDS for name in names] + [0])[keys.codes]


def refuse_strangers(table: Related, link: Pairs, ours: Frame) -> None:
    """A link on which no key matches is a mistake, and would give only empty features."""
    timeline = table.timeline(link)
    if not (timeline.codes([ours[name] for name in link], ours.n_rows) >= 0).any():
        sides = [_first_key(ours, list(link)), _first_key(table.frame, list(link.values()))]
        raise KilnError(
            f'no key matches: the rows have {sides[0]}, and "{table.name}" has {sides[1]}. '
            "Check `by`, and that both tables spell their keys alike."
        )


def _first_key(frame: Frame, names: list[str]) -> str:
    whole = np.flatnonzero(~np.any([is_missing(frame[name]) for name in names], axis=0))
    return (
        f"keys such as {spelled(frame, names, int(whole[0]))}" if len(whole) else f"no {' and '.join(names)}"
    )


def spelled(frame: Frame, names: Iterable[str], row: int) -> str:
    """One row's key, for a message."""
    return " and ".join(f'{name} "{as_keys(frame[name][row : row + 1]).strings("")[0]}"' for name in names)
