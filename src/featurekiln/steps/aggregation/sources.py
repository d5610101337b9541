"""Reading the card's related tables for training, and checking them against the rows that they serve."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError, suggestion, within
from featurekiln.steps.aggregation.hindsight import day_zone, late_columns, reads_as_dates
from featurekiln.steps.aggregation.history import patience, stamp_of
from featurekiln.steps.aggregation.related import Join, Outcomes, Pairs, Related, refuse_strangers
from featurekiln.steps.contract import Context, make_step
from featurekiln.steps.fitted import Fitted, settle
from featurekiln.steps.selector import Selector
from featurekiln.tables.card import Card, RelatedCard, link_columns
from featurekiln.tables.durations import duration
from featurekiln.tables.frame import Frame
from featurekiln.tables.keys import as_keys, padded
from featurekiln.tables.names import free_name, match_names
from featurekiln.tables.read import read_cells
from featurekiln.tables.schema import Schema, infer_schema

# With this share of its keys repeated or less, a table is a look-up with duplicates, not a child table.
_ACCIDENTAL_REPEATS = 0.1

_FAMILIAR_KEYS = 30


@dataclass(frozen=True, eq=False)
class Ours:
    """The typed rows that look into a related table."""

    schema: Schema
    frame: Frame
    time: str | None
    given: tuple[str, ...] = ()  # all their columns, typed or not


def read_related(card: Card, ours: Ours, own_cells: pd.DataFrame) -> dict[str, Related]:
    """`own_cells` is the labelled table, which is its own history for an entry without a `table`."""
    tables = {}
    for name, part in card.related.items():
        with within(f'related table "{name}"'):
            cells = own_cells if part.table is None else read_cells(part.table)
            part = own_history(part, card) if part.table is None else part
            table = _read(name, part, cells, card, replace(ours, given=tuple(own_cells)))
            tables[name] = _without_hindsight(table, ours, card.allow)
    return tables


def _without_hindsight(table: Related, ours: Ours, allowed: list[str]) -> Related:
    """A date that lies after the row's time, in a table that has no time, was probably written later."""
    if ours.time is None:
        return table
    found: set[str] = set()
    for link in table.links:
        is_child = table.time is None and has_children(table, link)
        names = late_columns(table, link, ours.frame, ours.time, allowed, same_day=not is_child)
        if names and is_child:
            raise KilnError(
                f'its "{names[0]}" often lies after "{ours.time}", and without a `time` all its rows would '
                "count at any moment. Set its `time` to when each row became known. If they are all known "
                f'beforehand, list "{names[0]}" under the card\'s `allow`.'
            )
        found.update(names)
    late = [name for name in table.made_from(found) if name in table.offered]
    offered = [name for name in table.offered if name not in late]
    return replace(table, offered=offered, hindsight=sorted(found)) if late else table


def own_history(part: RelatedCard, card: Card) -> RelatedCard:
    if card.time is None:
        raise KilnError(
            "it has no `table`, so it is the rows' own history, and that needs their `time`. Add one."
        )
    kinds = {
        kind: getattr(card, kind) + getattr(part, kind)
        for kind in ("categorical", "text", "dates", "numeric")
    }
    return part.model_copy(update={"table": card.table, "time": part.time or card.time, **kinds})


def has_children(table: Related, link: Pairs) -> bool:
    """Whether a table without times has several rows for a key by design."""
    if table.many is not None:
        return table.many
    timeline = table.timeline(link)
    n_keys = int(np.count_nonzero(timeline.sizes))
    return len(timeline.repeats) > max(_ACCIDENTAL_REPEATS * n_keys, min(1, n_keys - 2))


def _read(
    name: str, part: RelatedCard, cells: pd.DataFrame, card: Card, ours: Ours, nested: bool = False
) -> Related:
    # Our names too, or a target in other letter case would pass for an ordinary column.
    cells = match_names(cells, [*part.named_columns(), *card.named_columns(), *ours.given])
    links = [link_columns(link) for link in part.by] or [{}]
    cells = match_names(cells, [*part.named_columns(), *filter(None, [card.target, card.group, ours.time])])
    _check_facts(part, cells, links, ours)
    outcomes = _outcomes(part, cells, card, ours)
    if nested or part.time is None or (card.group and card.group not in cells):
        # Nothing would say when these labels became known, or whose they are.
        cells, outcomes = cells.drop(columns=outcomes.columns), Outcomes()
    keys = [*(theirs for link in links for theirs in link.values()), *filter(None, [outcomes.group])]
    pairs = [(our, theirs) for link in links for our, theirs in link.items() if our in ours.schema]
    on_dates = [
        pair for pair in pairs if ours.frame.kind(pair[0]) == "date" and pair[1] not in part.categorical
    ]
    dates = [theirs for _, theirs in on_dates]
    schema, frame = _typed(part, cells, keys, [*dates, *filter(None, [outcomes.since])])
    table = Related(
        name,
        schema,
        frame,
        part.time,
        links,
        [],
        many=part.many,
        unread=[] if part.columns is None else [name for name in cells if name not in schema],
        path=str(part.table.expanduser().resolve()) if isinstance(part.table, Path) else None,
        day_zone=day_zone(cells[part.time], frame.array(part.time)) if part.time else None,
        digits=_digits(pairs, ours, Ours(schema, frame, part.time)),
    )
    table = replace(table, stamp=stamp_of(table))
    table = _with_steps(_with_lookups(table, part, card), part)
    outcomes = replace(outcomes, columns=table.made_from(outcomes.columns))
    table = replace(table, offered=_offered(table, part, keys, card), outcomes=outcomes)
    for our, theirs in on_dates:
        _check_zones(table, theirs, ours, our)
    if table.time and ours.time:
        _check_times(table, ours)
        moments = ours.frame.array(ours.time)
        table = replace(table, patience=patience(table, moments), start=table.clock().start)
    for link in filter(None, links):
        refuse_strangers(table, link, ours.frame)
        if table.time is None and not has_children(table, link):
            table.refuse_repeats(link)
    known = {
        name: as_keys(table.frame[name]).commonest(_FAMILIAR_KEYS) for link in links for name in link.values()
    }
    return replace(table, familiar=known)


def _digits(pairs: list[tuple[str, str]], ours: Ours, theirs: Ours) -> dict[str, int]:
    """The widths of codes whose zeros one side has lost. A side with both 007 and 7 tells them apart."""
    widths = {}
    for our, their in (pair for pair in pairs if pair[1] in theirs.schema):
        narrow, wide = sorted([ours.schema[our].digits, theirs.schema[their].digits])
        sides = (as_keys(side) for side in (ours.frame[our], theirs.frame[their]))
        if narrow < wide and all(len(padded(keys, wide).levels) == len(keys.levels) for keys in sides):
            widths[their] = wide
    return widths


def _check_facts(part: RelatedCard, cells: pd.DataFrame, links: list[Pairs], ours: Ours) -> None:
    if len(cells) == 0:
        raise KilnError("it has no rows. Give a table with rows, or leave it out.")
    if part.time is None and not all(links):
        raise KilnError("nothing links it to the rows. Add `by: [COLUMN]`.")
    if part.time and ours.time is None:
        raise KilnError(
            "it has a time, so the rows that look into it need one too. "
            "Set `time` to the column with the moment at which each of them is predicted."
        )
    for name in (name for link in links for name in link if name not in ours.frame):
        raise KilnError(f'`by` names "{name}", which the rows lack. {suggestion(name, ours.frame)}')


def _outcomes(part: RelatedCard, cells: pd.DataFrame, card: Card, ours: Ours) -> Outcomes:
    """In a table that holds the target, so do the columns that the card drops: they often give it away."""
    timed = ours.time is not None and ours.time in cells
    if card.target is None and timed and _same_moments(cells, ours):
        # The labels came without a name, so any column that the rows lack may be them.
        names = [name for name in cells if name not in ours.given or name in card.drop]
    elif card.target in cells or (timed and card.drop and _same_moments(cells, ours)):
        names = [name for name in cells if name == card.target or name in card.drop]
    else:
        return Outcomes()
    own = {part.time, ours.time, *(theirs for link in part.by for theirs in link_columns(link).values())}
    names = [name for name in names if name not in own]
    horizon = int(duration(card.horizon or "0").astype(np.int64))
    since, target = ours.time if timed else None, card.target if card.target in names else None
    return Outcomes(names, horizon, since, card.group, target) if names else Outcomes()


def _same_moments(cells: pd.DataFrame, ours: Ours) -> bool:
    """Whether the table holds our rows themselves: it has all their columns, and all their times."""
    assert ours.time is not None
    if not all(name in cells for name in ours.given):
        return False
    theirs = infer_schema(cells[[ours.time]], RelatedCard(time=ours.time))[1].array(ours.time)
    return bool(np.isin(ours.frame.array(ours.time), theirs).all())


def _typed(part: RelatedCard, cells: pd.DataFrame, keys: list[str], dates: list[str]) -> tuple[Schema, Frame]:
    facts = part.model_copy(update={"dates": [*part.dates, *dates]})
    named = {*facts.named_columns(), *keys}
    if part.columns is not None and not part.steps and named <= set(cells):
        # Without a time, its other dates may show that it needs one.
        kept = [
            name for name in cells if name in named or (part.time is None and reads_as_dates(cells[name]))
        ]
        cells = cells[kept]
    return infer_schema(cells, facts, keys)


def _with_lookups(table: Related, part: RelatedCard, card: Card) -> Related:
    ours, lookups, joins = Ours(table.schema, table.frame, table.time), {}, []
    taken = set(ours.frame)
    for name, other in part.related.items():
        with within(f'related table "{name}"'):
            if other.table is None:
                raise KilnError("it does not say where it is. Add `table: FILE`.")
            lookups[name] = _read(name, other, read_cells(other.table), card, ours, nested=True)
        for link in lookups[name].links:
            names = {}
            for column in lookups[name].offered:
                wanted = f"{column}_of_{'_'.join(link)}" if column in taken or len(other.by) > 1 else column
                names[free_name(wanted, taken)] = column
                taken |= set(names)
            joins.append(Join(name, link, names))
    return replace(table, lookups=lookups, further=list(lookups), joins=tuple(joins))


def _with_steps(table: Related, part: RelatedCard) -> Related:
    frame, context = table.frame, Context()
    steps: list[Fitted] = []
    for step in map(make_step, part.steps):
        with within(step.key):
            learns = KilnError(
                "it learns from other rows, later ones too. A related table takes only steps "
                "that work on each row alone, such as formula, date_parts and text_stats."
            )
            if step.target_aware or isinstance(step, Selector) or step.replaces:
                raise learns
            for unit in step.split(frame, list(frame), context):
                if unit.learn(frame, context):
                    raise learns
                steps.append(settle(unit, {}, frame))
                frame = frame.with_columns(steps[-1].apply(frame, context))
    return replace(table, steps=tuple(steps))


def _offered(table: Related, part: RelatedCard, keys: list[str], card: Card) -> list[str]:
    """What look-ups and steps add is always offered. A lone link's keys say nothing that our rows lack."""
    table.require(part.columns or ())
    idle = {table.time, card.time, card.group, *card.id, *part.drop, *(keys if len(table.links) == 1 else ())}
    own = [name for name, kind in table.schema.items() if kind.unused is None and name not in idle]
    added = [name for name in table.frame if name not in table.schema]
    return list(dict.fromkeys([*(own if part.columns is None else part.columns), *added]))


def _check_times(table: Related, ours: Ours) -> None:
    assert table.time is not None and ours.time is not None
    if len(table.clock().times) == 0:
        raise KilnError(f'no row has a time in "{table.time}". Choose another column as its `time`.')
    _check_zones(table, table.time, ours, ours.time)


def _check_zones(table: Related, theirs: str, ours: Ours, our: str) -> None:
    if {table.schema[theirs].zoned, ours.schema[our].zoned} == {True, False}:
        zoned, naive = (theirs, our)[:: 1 if table.schema[theirs].zoned else -1]
        raise KilnError(
            f'"{zoned}" has a time zone and "{naive}" has none, so their times cannot be compared. '
            "Give both a zone, or neither."
        )
