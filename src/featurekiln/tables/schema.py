"""The column types of a whole table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from featurekiln.errors import KilnError, listed, suggestion
from featurekiln.tables.arrow import in_pandas
from featurekiln.tables.card import Card, TableFacts
from featurekiln.tables.cells import check_width
from featurekiln.tables.column_types import ColumnType, convert, read_column
from featurekiln.tables.few_rows import FEW_ROWS, convert_few
from featurekiln.tables.frame import Column, Frame, Kind
from featurekiln.tables.guesses import CONSTANT, guessed, is_constant
from featurekiln.tables.habits import SEPARATOR, Habits
from featurekiln.tables.names import folded, match_names
from featurekiln.tables.units import UNITS

Schema = Mapping[str, ColumnType]


def as_table(data: object) -> pd.DataFrame:
    """Whatever a Python caller passed, as a DataFrame with distinct text names."""
    table = data if isinstance(data, pd.DataFrame) else _as_data_frame(data)
    names = table.columns.tolist()
    if not all(type(name) is str for name in names):
        names = [str(name) for name in names]
        table = table.set_axis(names, axis=1)
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise KilnError(f"more than one column is called {listed(twice)}. Give each its own name.")
    return table


def _as_data_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, str | Path):
        raise KilnError(f'"{data}" is not a table. To read a file, pass read_table("{data}").')
    if hasattr(data, "to_pandas"):
        data = in_pandas(data)
    elif hasattr(data, "toarray"):
        data = data.toarray()
    elif isinstance(data, Mapping) and not any(map(pd.api.types.is_list_like, data.values())):
        data = [data]
    try:
        return pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise KilnError(f"the data is not a table ({error}). Pass a DataFrame or a 2-D array.") from None


def habits_of(table: pd.DataFrame, facts: TableFacts) -> Habits:
    decimal = {"point": ".", "comma": ",", None: None}[facts.decimal]
    return Habits(table, decimal, None if facts.date_order is None else facts.date_order == "day_first")


def infer_schema(table: pd.DataFrame, facts: TableFacts, keys: Iterable[str] = ()) -> tuple[Schema, Frame]:
    """Each column's type, and the typed table. Dropped columns and the target are in neither.

    `keys` are further columns that link tables, and so are codes whatever they look like.
    """
    check_width(table.shape[1])
    declared, roles = _declared_kinds(facts, keys), _roles(facts)
    table = match_names(table, [*declared, *facts.named_columns()])
    for name in [*declared, *roles]:
        if name not in table:
            raise KilnError(f'the table has no column "{name}". {suggestion(name, table.columns)}')
    target = facts.target if isinstance(facts, Card) else None
    habits, spellings = habits_of(table, facts), Counter(map(folded, table.columns))
    schema, columns = {}, {}
    for name in table.columns:
        if name == target or (name in facts.drop and name not in declared):
            continue
        column_type, columns[name] = _typed(table[name], declared.get(name), habits)
        unused = roles.get(name, column_type.unused)
        schema[name] = replace(column_type, unused=unused, exact_name=spellings[folded(name)] > 1)
    return schema, Frame(columns, len(table))


def _typed(cells: pd.Series, kind: Kind | None, habits: Habits) -> tuple[ColumnType, Column]:
    column_type, column = read_column(cells, kind, habits)
    if kind is not None:
        return column_type, column
    if is_constant(column):
        return replace(column_type, unused=CONSTANT, doubt=None), column
    return guessed(cells, column_type, column)


def type_notes(schema: Schema) -> list[str]:
    """The guesses that are too costly, if wrong, to be left in the card's comments."""
    spoilt = {name: kind for name, kind in schema.items() if kind.stray and not kind.unused}
    if not spoilt:
        return []
    name, first = next(iter(spoilt.items()))
    return [
        f'Read as codes: {listed(spoilt)}. Take "{name}": {first.doubt}. '
        "If that is a slip, correct it; if not, list them under categorical."
    ]


def to_frame(table: pd.DataFrame, schema: Schema) -> Frame:
    """The schema's columns of a later batch, matched by name and read as they were in training."""
    places = {name: place for place, name in enumerate(table.columns.tolist())}
    if not schema.keys() <= places.keys():
        return to_frame(_with_all_names(table, schema), schema)
    few = table.to_numpy(object).T.tolist() if schema and len(table) <= FEW_ROWS else None
    columns, habits, units = {}, None, table.attrs.get(UNITS)
    for name, column_type in schema.items():
        is_signed = units and folded(name) in units
        column = convert_few(few[places[name]], column_type) if few and not is_signed else None
        if column is None:
            habits = habits or Habits(table, witnesses=_witnesses(table, schema))
            column = convert(table[name], column_type, habits)
        columns[name] = column
    return Frame(columns, len(table))


def _with_all_names(table: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    table = match_names(
        table, [name for name, kind in schema.items() if name in table or not kind.exact_name]
    )
    absent = [name for name in schema if name not in table]
    if absent:
        spare = [name for name in table.columns if name not in schema]
        others = f" Its other columns are {listed(spare)}." if spare else ""
        raise KilnError(
            f"the table lacks {listed(absent)}, which the features need. Add what is missing.{others}"
        )
    return table


def _witnesses(table: pd.DataFrame, schema: Schema) -> list[str]:
    """In a few rows a list or a version can pass for a number, so unknown columns are seldom asked."""
    asked = [name for name, column_type in schema.items() if column_type.kind in ("number", "date")]
    if table.attrs.get(SEPARATOR) == ";":
        asked += [name for name in table.columns if name not in schema]
    return asked


def _declared_kinds(facts: TableFacts, keys: Iterable[str]) -> dict[str, Kind]:
    codes = [*facts.categorical, *facts.link_keys(), *keys]
    if isinstance(facts, Card):
        codes += [*facts.id, *filter(None, [facts.group])]
    lists: dict[Kind, list[str]] = {
        "category": codes,
        "text": facts.text,
        "number": facts.numeric,
        "date": [*facts.dates, *filter(None, [facts.time])],
    }
    return {name: kind for kind, names in lists.items() for name in names}


def _roles(facts: TableFacts) -> dict[str, str]:
    roles = dict.fromkeys(facts.drop, "dropped by the card")
    if isinstance(facts, Card):
        roles |= dict.fromkeys(facts.id, "the card's id")
        roles |= dict.fromkeys(filter(None, [facts.group]), "the card's group")
    return roles
