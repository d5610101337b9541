"""What was assumed of the related tables, for the user."""

from __future__ import annotations

from collections.abc import Mapping

from featurekiln.errors import listed
from featurekiln.steps.aggregation.related import Related
from featurekiln.steps.aggregation.sources import has_children
from featurekiln.tables.frame import Frame
from featurekiln.tables.schema import type_notes


def related_notes(tables: Mapping[str, Related], ours: Frame, time: str | None) -> list[str]:
    notes = []
    for name, table in tables.items():
        notes += [f'In "{name}": {note}' for note in type_notes(table.schema)]
        notes += related_notes(table.lookups, table.frame, table.time)
        if table.day_zone and time:
            moments = ours.array(time)
            if (table.clock().seen_from(moments) < moments).any():
                notes.append(f'"{name}" has dates without times, so its rows count from the next day on.')
        if table.hindsight:
            notes.append(
                f'In "{name}", {listed(table.hindsight)} often lies after "{time}", so it is not tried. '
                "If it is known beforehand, list it under allow. If not, the rest may be as late."
            )
        if table.time and (untimed := table.frame.n_rows - len(table.clock().rows)):
            notes.append(f'{untimed:,} rows of "{name}" have no time and are never counted.')
        if table.outcomes.columns:
            notes.append(f'In "{name}", {", ".join(table.outcomes.columns)} counts only after the horizon.')
        dates = [column for column, kind in table.schema.items() if kind.kind == "date"]
        if table.time is None and dates and any(has_children(table, link) for link in table.links):
            notes.append(
                f'All rows of "{name}" count at all times. If they are events, set its time: {dates[0]}.'
            )
    return notes
