"""One small table, and ways to compare what is read from it."""

import numpy as np
import pandas as pd

from featurekiln.tables.card import make_card
from featurekiln.tables.frame import Keys
from featurekiln.tables.schema import as_table, infer_schema

CLEAN = pd.DataFrame(
    {
        "city": ["Zürich", "São Paulo", "Málaga", "Köln", "Zürich", "Besançon"],
        "unit_price": [1678.5, -20.25, np.nan, 0.75, 12345.0, 3.5],
        "visits": [2850, 992, 12, 0, 1200, 7],
        "joined": pd.to_datetime(
            ["2024-01-26", "2023-07-04", "2023-05-16", "2023-09-01", "2024-02-29", None]
        ),
        "zip": ["00123", "04567", "12345", "00123", "04567", "12345"],
        "member": [True, False, True, True, False, False],
        "note": ["fine, really", 'a "b"', None, "late", "late", "late"],
    }
)


def values(column):
    """A column as a list, with None for every gap."""
    if isinstance(column, Keys):
        return column.strings().tolist()
    if column.dtype.kind == "M":
        return [None if pd.isna(moment) else str(pd.Timestamp(moment)) for moment in column]
    return [None if np.isnan(number) else number for number in column.tolist()]


def contents(frame):
    return {name: (frame.kind(name), values(frame[name])) for name in frame}


def trained(table, **facts):
    """The schema and the typed table."""
    return infer_schema(as_table(table), make_card(facts))
