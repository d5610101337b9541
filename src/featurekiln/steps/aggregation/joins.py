"""Steps that copy the cells of one row of a related table."""

from __future__ import annotations

from collections.abc import Sequence

from featurekiln.steps.aggregation.linked import ALL, Linked, Timed, microseconds
from featurekiln.steps.aggregation.related import Related
from featurekiln.steps.aggregation.timeline import NO_ROW, cells_at
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.tables.card import Duration
from featurekiln.tables.durations import duration_in_words
from featurekiln.tables.frame import Column, Frame


@step("lookup")
class Lookup(Linked):
    """Copies columns from the one row of a [related table](related.md) that has the row's key.
    A key with several rows is an error that names it.

    Missing and unseen: a key that is missing, or that the table lacks, gives missing values.
    """

    examples = ({"table": "members", "by": [{"customer": "member"}], "columns": ["points", "tier"]},)

    def features(self, state: State) -> list[Feature]:
        return [
            Feature(
                f"{name}_of_{'_'.join(self.link)}", f"{self.table}.{name}{self.by_words}", self.sources(name)
            )
            for name in self.names
        ]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        table = context.related[self.table]
        rows = table.matching_rows(frame, self.link, None)
        return [cells_at(table.frame[name], rows) for name in self.names]


@step("latest")
class Latest(Timed):
    """Copies columns from the latest row of a [related table](related.md) that has the row's key and is
    strictly before the row's time: an as-of join. Of rows with the same time, the table's last one counts.

    Missing and unseen: a row with no earlier match, no key or no time gets missing values. A gap in the
    latest row stays a gap; the stat `last` of `window` goes back to the last value instead.
    """

    examples = (
        {"table": "visits", "by": [{"customer": "member"}], "columns": ["minutes", "page"], "within": "30d"},
    )

    within: Duration | None = option(None, "Ignore rows older than this, such as `6h`.")

    def features(self, state: State) -> list[Feature]:
        name = "_".join(filter(None, ["latest", self.within, "by" if self.link else None, *self.link]))
        limit = f", last {duration_in_words(self.within)}" if self.within else ""
        return [
            Feature(
                f"{column}_{name}",
                f"latest {self.table}.{column}{self.by_words}{limit}",
                self.sources(column),
            )
            for column in self.names
        ]

    def history_needed(self, table: Related, frame: Frame) -> int | None:
        """A match is the latest however short the table is. Only a row without one may have lost it."""
        search = table.search(frame, self.link, self.time, self.after_horizon)
        return 0 if (search.unknown | (search.latest() != NO_ROW)).all() else microseconds(self.within or ALL)

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        table = context.related[self.table]
        search = table.search(frame, self.link, self.time, self.after_horizon)
        rows = search.latest(microseconds(self.within or ALL))
        return [cells_at(table.frame[name], rows) for name in self.names]
