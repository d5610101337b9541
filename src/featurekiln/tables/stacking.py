"""Putting a table of test rows under the training rows."""

from __future__ import annotations

import pandas as pd

from featurekiln.errors import KilnError, listed, within
from featurekiln.tables.card import Card
from featurekiln.tables.cells import is_text, texts
from featurekiln.tables.frame import Frame
from featurekiln.tables.keys import keys_from, padded
from featurekiln.tables.level_spellings import fixed_digits
from featurekiln.tables.names import match_names
from featurekiln.tables.schema import Schema, infer_schema, to_frame
from featurekiln.tables.units import note_units


def stacked(table: pd.DataFrame, test: pd.DataFrame, card: Card) -> pd.DataFrame:
    """One table, even where the two were saved in different ways."""
    table = match_names(table, card.named_columns())
    test = match_names(test, table.columns)
    if absent := [name for name in table if name not in test and name not in card.drop]:
        raise KilnError(
            f"the test table lacks {listed(absent)}. It needs the table's columns and its target."
        )
    test = test[[name for name in table if name in test]]
    for name in test:
        if is_text(table[name]) and (digits := fixed_digits(texts(table[name]).drop_nulls().unique())):
            test[name] = pd.Series(
                padded(keys_from(test[name]), digits).strings(), test.index, table[name].dtype
            )
    if table.attrs == test.attrs and table.dtypes[test.columns].equals(test.dtypes):
        return pd.concat([table, test], ignore_index=True)
    # Each is read by its own habits.
    schema, frame = infer_schema(table, card)
    schema = {name: kind for name, kind in schema.items() if kind.kind in ("number", "date")}
    with within("the test table"):
        parts = [_with_values(table, frame, schema), _with_values(test, to_frame(test, schema), schema)]
    both = pd.concat(parts, ignore_index=True)
    note_units(both, {name: vars(kind) for name, kind in schema.items()})
    return both


def _with_values(table: pd.DataFrame, frame: Frame, schema: Schema) -> pd.DataFrame:
    table = table.copy(deep=False)
    for name, column_type in schema.items():
        values = pd.Series(frame.array(name), table.index)
        table[name] = values.dt.tz_localize("UTC") if column_type.zoned else values
    return table
