"""What the steps that read a related table share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator
from sklearn.utils.validation import check_is_fitted

from featurekiln.errors import KilnError, suggestion, within
from featurekiln.steps.aggregation.history import Newer, refreshed, refuse_short_history
from featurekiln.steps.aggregation.related import GROUP_FOLDS, Pairs, Related, group_folds, refuse_strangers
from featurekiln.steps.aggregation.sources import Ours, read_related
from featurekiln.steps.contract import Columns, Context, State, Step, option
from featurekiln.steps.fitted import Fitted
from featurekiln.steps.transformer import Alone, Transformer
from featurekiln.tables.card import Link, link_columns, make_card
from featurekiln.tables.durations import duration
from featurekiln.tables.frame import KEY_KINDS, Column, Frame, Kind
from featurekiln.tables.names import safe_name
from featurekiln.tables.schema import as_table, to_frame
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target

ALL = "all"


def listed_option(given: Any) -> Any:
    return given if given is None or isinstance(given, list | tuple) else [given]


def microseconds(window: str) -> int | None:
    return None if window == ALL else int(duration(window).astype(np.int64))


def as_link(pairs: Pairs) -> Link:
    """The shortest spelling of a link."""
    if any(ours != theirs for ours, theirs in pairs.items()):
        return dict(sorted(pairs.items()))  # YAML may reorder it, and names must not change
    return next(iter(pairs)) if len(pairs) == 1 else list(pairs)


@dataclass(eq=False, repr=False, kw_only=True)
class Linked(Transformer):
    """A unit has one link, and its `columns` are those of the related table."""

    takes: ClassVar[tuple[Kind, ...]] = ("number", "date", *KEY_KINDS)
    jointly = True
    open_levels = True

    columns: Columns = field(
        default=None,
        kw_only=False,
        metadata={"meaning": "Columns of the related table, in any of the usual forms."},
    )
    table: str = option("", "Its name under `related` in the data card. Default: the only one.")
    by: Annotated[list[Link] | None, BeforeValidator(listed_option)] = option(
        None, "Links, as in the card: each gives its own features. Default: the card's."
    )
    related: dict[str, Any] | None = option(None, "For use alone: the tables, as in the data card.")

    @property
    def link(self) -> Pairs:
        return link_columns(self.by[0]) if self.by else {}

    @property
    def by_words(self) -> str:
        return f" by {' and '.join(self.link)}" if self.link else ""

    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name for link in self.by or () for name in link_columns(link)))

    def their_columns(self) -> list[str]:
        """All that a unit reads in the related table."""
        return [*self.link.values(), *self.names]

    def suits(self, table: Related) -> None:
        if table.time:
            raise KilnError(
                f'"{table.name}" has a time, so only its earlier rows may count. Use latest or window.'
            )

    def kinds(self) -> tuple[Kind, ...]:
        """The kinds of column that it can use with its options."""
        return self.takes

    def units(self, table: Related, frame: Frame, context: Context) -> list[Self]:
        """What a step with one link and named columns becomes."""
        return [self] if self.names else []

    def split(self, frame: Frame, offered: Sequence[str], context: Context) -> list[Self]:
        if self.related is not None:
            raise KilnError("`related` is for a step that is used alone. Put its tables in the data card.")
        table = context.related[self._table_name(context.related)]
        self.suits(table)
        names, units = self._their_names(table), []
        for link in table.links if self.by is None else [link_columns(link) for link in self.by] or [{}]:
            unit = replace(self, columns=names, table=table.name, by=[as_link(link)] if link else [])
            for name in (name for name in link if name not in frame):
                raise KilnError(f'there is no column "{name}". {suggestion(name, frame)}')
            table.require(unit.their_columns())
            if link and link not in table.links:
                refuse_strangers(table, link, frame)
            units += unit.units(table, frame, context)
        return units

    def _table_name(self, known: Iterable[str]) -> str:
        known = list(known)
        if not known:
            raise KilnError("there is no related table. Add one under `related`.")
        if not self.table and len(known) > 1:
            raise KilnError(
                f"it does not say which related table it reads. Add `table`. {suggestion('', known)}"
            )
        if self.table and self.table not in known:
            raise KilnError(f'there is no related table "{self.table}". {suggestion(self.table, known)}')
        return self.table or known[0]

    def _their_names(self, table: Related) -> list[str]:
        named = isinstance(self.columns, str | list)
        names = self.chosen(table.frame, table.offered)
        table.require(names)
        misfits = [name for name in names if table.frame.kind(name) not in self.kinds()]
        if named and misfits and not self.kinds():
            raise KilnError("these stats are about whole rows, and read no column. Leave `columns` out.")
        if named and misfits:
            raise KilnError(
                f'column "{misfits[0]}" is of type {table.frame.kind(misfits[0])}, but these options need '
                f"{' or '.join(self.kinds())}. Choose another column, or other stats."
            )
        return [name for name in names if name not in misfits]

    def singles(self) -> list[Self]:
        """For each of a unit's features, a unit that makes it alone."""
        return [replace(self, columns=[name], rename=None) for name in self.names]

    def named(self, name: str) -> Self:
        """A unit with one feature, under this name."""
        (feature,) = self.features({})
        return replace(self, rename={safe_name(feature.name): name})

    def sources(self, *theirs: str) -> tuple[str, ...]:
        return (*(f"{self.table}.{name}" for name in theirs), *self.inputs())

    def declaration(self) -> dict[str, Any]:
        declared = super().declaration()
        return {"step": self.key, "table": self.table} | declared if self.table else declared

    def alone(self, context: Context, given: Alone) -> tuple[Self, Context]:
        part = self._own_entry()
        time = getattr(self, "time", None)
        facts = {"time": time, "horizon": given.horizon, "target": given.target, "related": part}
        tables = read_related(make_card(facts), Ours(given.schema, given.frame, time), given.cells)
        return replace(self, related=None), replace(context, time=time, related=tables)

    def _own_entry(self) -> dict[str, Any]:
        """The one table that it reads, with the step's links in place of the card's."""
        name = self._table_name(self.related or {})
        entry = (self.related or {})[name]
        entry = dict(entry) if isinstance(entry, Mapping) else {"table": entry}
        return {name: entry if self.by is None else {**entry, "by": self.by}}

    def _reads(self, table: pd.DataFrame) -> dict[str, Kind | None]:
        (part,) = make_card({"related": self._own_entry()}).related.values()
        kinds: dict[str, Kind | None] = {name: "category" for link in part.by for name in link_columns(link)}
        if time := getattr(self, "time", None):
            kinds[time] = "date"
        for name in (name for name in kinds if name not in table):
            raise KilnError(f'there is no column "{name}". {suggestion(name, table.columns)}')
        return kinds

    def transform(self, X: Any, related: Newer = None) -> pd.DataFrame:
        """The features of new rows. `related` gives newer tables, as {name: path or DataFrame}."""
        check_is_fitted(self, "fitted_")
        table, steps = as_table(X), [fitted.step for fitted in self.fitted_]
        made: dict[str, Column] = {}
        with within(self.key):
            frame = to_frame(table, self.schema_)
            known = self.context_.related
            context = replace(self.context_, related=refreshed(known, related, list(self.related or ())))
            if not related:
                self.context_ = context
            check_histories(steps, frame, context.related)
            for fitted in self.fitted_:
                made |= fitted.apply(frame, context)
            return self._output(table, made)


@dataclass(eq=False, repr=False, kw_only=True)
class Timed(Linked):
    """A step that sees only the rows of a related table from before each row's time."""

    time: str | None = option(None, "The column with each row's moment. Default: the card's `time`.")
    after_horizon: bool = option(
        False, "Count a row of the table only once `horizon` has passed. Always so for the target."
    )

    @property
    def target_aware(self) -> bool:
        return self.after_horizon

    def needs_labels(self) -> bool:
        return False

    def inputs(self) -> list[str]:
        return [*super().inputs(), *filter(None, [self.time])]

    def history_needed(self, table: Related, frame: Frame) -> int | None:
        """How many microseconds of history these rows cannot do without. None is all of it."""
        raise NotImplementedError

    def suits(self, table: Related) -> None:
        if not table.time:
            raise KilnError(f'"{table.name}" has no time. Give its `time`, or use lookup or children.')

    def parts(self, late: list[str]) -> list[Self]:
        """The unit as those that read no outcomes and those that do."""
        early = [name for name in self.names if name not in late]
        rest = [name for name in self.names if name in late]
        return [replace(self, columns=early)] * bool(early) + [replace(self, columns=rest)] * bool(rest)

    def units(self, table: Related, frame: Frame, context: Context) -> list[Self]:
        if self.time not in (None, context.time):
            raise KilnError(
                f'`time` is "{self.time}", but rows are predicted at "{context.time}". Leave it out.'
            )
        late = table.outcomes.columns
        return [
            replace(
                part,
                time=context.time,
                after_horizon=self.after_horizon or bool(set(part.their_columns()) & set(late)),
            )
            for part in self.parts(late)
        ]

    def training_columns(
        self, fitted: Fitted, frame: Frame, target: Target | None, rule: SplitRule, context: Context
    ) -> dict[str, Column]:
        """With groups, a row sees no label of its own fold of groups."""
        if rule.groups is None or not self.after_horizon:
            return fitted.apply(frame, context)
        table = context.related[self.table]
        group = table.outcomes.group
        if group is None or group not in frame:
            raise KilnError(
                f'nothing says which group each row of "{self.table}" is in, so a row could see its own '
                "group's labels. Name `group` in the data card, and keep that column in the table."
            )
        ours, values = group_folds(frame[group]), np.empty((len(fitted.features), frame.n_rows))
        for fold in range(GROUP_FOLDS):
            others = replace(context, related={self.table: table.without_fold(fold)})
            rows = np.flatnonzero(ours == fold)
            made = fitted.apply(frame.select(self.inputs()).take(rows), others)
            values[:, rows] = Frame(made, len(rows)).matrix(made).T
        return fitted.named(list(values))

    def learn(self, frame: Frame, context: Context) -> State:
        table = context.related[self.table]
        copied = [name for name in self.copies() if table.frame.kind(name) != "number"]
        if self.after_horizon and copied:
            raise KilnError(
                f'"{copied[0]}" counts as a label, and labels can only become numbers. '
                "Use the stat share, or make a number of it with a formula in the table's `steps`."
            )
        return {}

    def copies(self) -> list[str]:
        """The columns whose cells become features as they are."""
        return self.names


def tables_read(steps: Iterable[Step], tables: Mapping[str, Related]) -> dict[str, Related]:
    """Only the tables and columns that these units read."""
    read: dict[str, list[str]] = {}
    for unit in steps:
        if isinstance(unit, Linked):
            since = tables[unit.table].outcomes.since if unit.target_aware else None
            read.setdefault(unit.table, []).extend([*unit.their_columns(), *filter(None, [since])])
    return {name: tables[name].keeping(columns) for name, columns in read.items()}


def check_histories(steps: Iterable[Step], frame: Frame, tables: Mapping[str, Related]) -> None:
    units = [unit for unit in steps if isinstance(unit, Linked)]
    for unit in units:
        tables[unit.table].refuse_respelled(unit.link, frame)
    needs = [
        (unit.table, unit.time, unit.after_horizon, unit.history_needed(tables[unit.table], frame))
        for unit in units
        if isinstance(unit, Timed) and unit.time
    ]
    for name, time, late, reach in dict.fromkeys(needs):
        refuse_short_history(tables[name], frame.array(time), late, reach)
