"""The column types of a whole table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError, listed, suggestion
from featurekiln.tables.card import Card, TableFacts, link_columns
from featurekiln.tables.column_types import ColumnType, convert, infer_type
from featurekiln.tables.frame import Column, Frame, Keys, Kind

Schema = Mapping[str, ColumnType]


def as_table(data: object) -> pd.DataFrame:
    """Whatever a Python caller passed, as a DataFrame with distinct text names."""
    table = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)
    if not all(isinstance(name, str) for name in table.columns):
        table = table.rename(columns=str)
    if not table.columns.is_unique:
        twice = table.columns[table.columns.duplicated()]
        raise KilnError(f"more than one column is called {listed(twice)}. Give each its own name.")
    return table


def infer_schema(table: pd.DataFrame, facts: TableFacts, keys: Iterable[str] = ()) -> tuple[Schema, Frame]:
    """Each column's type, and the typed table. Dropped columns and the target are in neither.

    `keys` are further columns that link tables, and so are codes whatever they look like.
    """
    declared = _declared_kinds(facts, keys)
    roles = _roles(facts)
    target = facts.target if isinstance(facts, Card) else None
    for name in [*declared, *roles, *facts.drop]:
        if name not in table:
            raise KilnError(f'the table has no column "{name}". {suggestion(name, table.columns)}')
    schema, columns = {}, {}
    for name in table.columns:
        if name == target or (name in facts.drop and name not in declared):
            continue
        column_type = infer_type(table[name], declared.get(name))
        columns[name] = convert(table[name], column_type)
        unused = roles.get(name) or (None if name in declared else _useless(columns[name]))
        schema[name] = replace(column_type, unused=unused)
    return schema, Frame(columns, len(table))


def to_frame(table: pd.DataFrame, schema: Schema) -> Frame:
    """The schema's columns of a later batch, matched by name and read as they were in training."""
    absent = [name for name in schema if name not in table]
    if absent:
        raise KilnError(f"the table lacks {listed(absent)}, which the features need. Add what is missing.")
    return Frame(
        {name: convert(table[name], column_type) for name, column_type in schema.items()}, len(table)
    )


def _declared_kinds(facts: TableFacts, keys: Iterable[str]) -> dict[str, Kind]:
    links = [name for part in facts.related.values() for link in part.by for name in link_columns(link)]
    codes = [*facts.categorical, *links, *keys]
    if isinstance(facts, Card):
        codes += [*facts.id, *filter(None, [facts.group])]
    dates = [*facts.dates, *filter(None, [facts.time])]
    lists: dict[Kind, list[str]] = {
        "category": codes,
        "text": facts.text,
        "number": facts.numeric,
        "date": dates,
    }
    return {name: kind for kind, names in lists.items() for name in names}


def _roles(facts: TableFacts) -> dict[str, str]:
    roles = dict.fromkeys(facts.drop, "dropped by the card")
    if isinstance(facts, Card):
        roles |= dict.fromkeys(facts.id, "the card's id")
        roles |= dict.fromkeys(filter(None, [facts.group]), "the card's group")
    return roles


def _useless(column: Column) -> str | None:
    values = column.codes if isinstance(column, Keys) else column
    if len(pd.unique(values)) <= 1:
        return "constant"
    is_number = values.dtype.kind == "f"
    if (
        is_number
        and len(values) > 20
        and np.array_equal(np.sort(values), np.arange(len(values)) + values.min())
    ):
        return "a row counter"
    return None
