"""The card's related tables, as the training rows see them."""

from __future__ import annotations

import pandas as pd

from featurekiln.errors import KilnError, listed
from featurekiln.steps.aggregation.related import Related
from featurekiln.steps.aggregation.sources import Ours, read_related
from featurekiln.tables.card import Card
from featurekiln.tables.frame import Frame
from featurekiln.tables.names import free_name
from featurekiln.tables.schema import Schema


def related_tables(
    card: Card, table: pd.DataFrame, labels: pd.Series, schema: Schema, frame: Frame
) -> dict[str, Related]:
    """`table` and `labels` hold every row that was given; `frame` holds the labelled ones, typed."""
    events = [name for name, part in card.related.items() if part.time or part.table is None]
    if events and card.time and card.horizon is None:
        raise KilnError(
            f"with events in {listed(events)}, the card must say how long after its time a row's label is "
            "known, or later rows could see it early. Add `horizon`, such as 28d, or 0."
        )
    name = card.target or (None if labels.name is None else str(labels.name))
    if any(part.table is None for part in card.related.values()) and card.target not in table:
        name = free_name(name or "target", table)
        table = table.assign(**{name: labels.array})
    return read_related(card.model_copy(update={"target": name}), Ours(schema, frame, card.time), table)
