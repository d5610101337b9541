"""Steps that summarise many rows of a related table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field

from featurekiln.errors import KilnError, within
from featurekiln.steps.aggregation.linked import ALL, Linked, listed_option, microseconds
from featurekiln.steps.aggregation.related import Pairs, Related
from featurekiln.steps.aggregation.statistics import STATISTICS, Seen
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.expression import parse
from featurekiln.steps.creation.operations import number
from featurekiln.tables.durations import duration_in_words
from featurekiln.tables.frame import Column, Frame, Kind
from featurekiln.tables.keys import as_keys, key_text

MAX_LEVELS = 5
_SIGNS = {"==": "is", "!=": "not", ">=": "from", "<=": "to", ">": "over", "<": "under", "-": "minus"}


def _keys(given: Any) -> Any:
    return given if given is None else [key_text(level) for level in listed_option(given)]


Listed = BeforeValidator(listed_option)
ChildStat = Literal["count", "sum", "mean", "std", "min", "max", "median", "distinct", "share"]


class Measure(NamedTuple):
    column: str | None
    stat: str
    detail: Any  # a level, a lag or a half-life


@dataclass(eq=False, repr=False, kw_only=True)
class Summary(Linked):
    stats: Annotated[list[ChildStat], Listed, Field(min_length=1)] = option(
        ("count", "mean"),
        "Any of `count`, `sum`, `mean`, `std`, `min`, `max`, `median`, `distinct`, `share`.",
    )
    where: str | None = option(None, "Only the table's rows for which this formula holds.")
    levels: Annotated[list[str] | None, BeforeValidator(_keys)] = option(
        None, f"The values that `share` counts. Default: each column's {MAX_LEVELS} commonest."
    )

    def check(self) -> None:
        self._filter_reads()

    def _filter_reads(self) -> list[str]:
        with within("where"):
            names = list(parse(self.where).columns) if self.where else []
            if self.where and not names:
                raise KilnError("it names no column. Use at least one.")
            return names

    def kinds(self) -> tuple[Kind, ...]:
        needs = [STATISTICS[stat].takes for stat in self.stats if STATISTICS[stat].takes]
        return tuple(kind for kind in self.takes if needs and all(kind in kinds for kinds in needs))

    def their_columns(self) -> list[str]:
        return [*super().their_columns(), *self._filter_reads()]

    def only(self, columns: list[str], of_rows: bool) -> list[Self]:
        """The unit for these columns, with or without the stats that read none. It may come to nothing."""
        stats = [stat for stat in self.stats if (columns if STATISTICS[stat].takes else of_rows)]
        return [replace(self, columns=columns, stats=stats)] if stats else []

    def units(self, table: Related, frame: Frame, context: Context) -> list[Self]:
        return self.with_levels(table, np.arange(table.frame.n_rows))

    def with_levels(self, table: Related, rows: np.ndarray) -> list[Self]:
        """Each column has its own commonest levels, and so its own unit."""
        if "share" not in self.stats or self.levels is not None:
            return self.only(self.names, of_rows=True)
        return self.only([], of_rows=True) + [
            replace(unit, levels=as_keys(table.frame[name][rows]).commonest(MAX_LEVELS))
            for name in self.names
            for unit in self.only([name], of_rows=False)
        ]

    def measures(self) -> list[Measure]:
        return [
            Measure(column, stat, detail)
            for column, stat in product([None, *self.names], dict.fromkeys(self.stats))
            if (column is None) != bool(STATISTICS[stat].takes)
            for detail in self._details(STATISTICS[stat].varies)
        ]

    def singles(self) -> list[Self]:
        singles = []
        for column, stat, detail in self.measures():
            varies = STATISTICS[stat].varies
            options: dict[str, Any] = {"stats": [stat]} | ({varies: [detail]} if varies else {})
            singles.append(replace(self, columns=[column] if column else [], rename=None, **options))
        return singles

    def _details(self, option_name: str | None) -> list[Any]:
        return list(dict.fromkeys(getattr(self, option_name) or ())) if option_name else [None]

    def feature(self, measure: Measure, tag: str = "", words: str = "") -> Feature:
        column, stat, detail = measure
        condition = re.sub("|".join(_SIGNS), lambda sign: f" {_SIGNS[sign[0]]} ", self.where or "")
        parts = [
            column or self.table,
            stat,
            detail,
            tag,
            self.link and "by",
            *self.link,
            condition and "if",
            condition,
        ]
        if STATISTICS[stat].varies == "half_lives":
            detail = duration_in_words(detail)
        of = (
            ".".join(filter(None, [self.table, column]))
            + self.by_words
            + (f" where {self.where}" if self.where else "")
        )
        return Feature(
            "_".join(str(part) for part in parts if part),
            STATISTICS[stat].words.format(of=of, detail=detail) + words,
            self.sources(*([column] if column else self.link.values() or ["*"]), *self._filter_reads()),
        )

    def compute(
        self, table: Related, frame: Frame, link: Pairs, windows: Sequence[str], time: str | None = None
    ) -> list[list[Column]]:
        """For each measure, a column for each window."""
        search = table.search(frame, link, time, self.target_aware)
        spans = search.spans([microseconds(window) for window in windows])
        if self.where:
            with within("where"):
                cells = table.frame.select(self._filter_reads()).take(spans.events)
                spans = spans.keeping(np.nan_to_num(number(parse(self.where).compute(cells))) != 0)
        times = table.times(self.target_aware) if time else np.empty(0)
        results, seen, last = [], None, None
        for column, stat, detail in self.measures():
            values = table.frame[column] if column else None
            if STATISTICS[stat].of_commonness:
                values = table.commonness(str(column), self.target_aware)
            if seen is None or values is not last:
                seen, last = Seen(spans, values, times, search.moments), values
            varies = STATISTICS[stat].varies
            given = [microseconds(detail) if varies == "half_lives" else detail] if varies else []
            results.append([search.unsorted(found) for found in STATISTICS[stat].compute(seen, *given)])
        return results


@step("children")
class Children(Summary):
    """Summarises all the rows of a [related table](related.md) without times that have the row's key.

    Missing and unseen: `count` counts rows, and the other stats leave missing values out. A key without
    rows has 0 for `count`, `sum` and `distinct`, and is missing in the rest. A missing key is missing in all.
    """

    examples = (
        {"table": "cards", "by": [{"customer": "member"}], "columns": ["limit"], "stats": ["count", "max"]},
        {"table": "cards", "by": [{"customer": "member"}], "columns": ["brand"], "stats": ["share"]},
    )

    def features(self, state: State) -> list[Feature]:
        return [self.feature(measure) for measure in self.measures()]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        return [columns[0] for columns in self.compute(context.related[self.table], frame, self.link, [ALL])]
