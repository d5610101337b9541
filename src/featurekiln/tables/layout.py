"""The rows and columns below a header that hold data."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError, listed
from featurekiln.tables.cells import is_text, texts
from featurekiln.tables.footers import without_footer
from featurekiln.tables.headers import TOP_ROWS, VALUE
from featurekiln.tables.keys import cell_text
from featurekiln.tables.names import free_name


def tidied(header: Sequence[str], body: pd.DataFrame) -> pd.DataFrame:
    """The body under its names, with only the rows and columns that hold data."""
    names = [" ".join(unicodedata.normalize("NFC", name).split()) for name in header]
    kept = [place for place, name in enumerate(names) if name or not _is_blank(body.iloc[:, place]).all()]
    table = body.iloc[:, kept].set_axis(
        [names[place] or free_name(f"column_{place + 1}", names) for place in kept], axis=1
    )
    empty = _rows_of(table, [""] * len(kept))
    # Spreadsheets pad the end with any number of empty rows, and a footer lies above those.
    end = 1 + np.delete(np.arange(len(table)), empty).max(initial=-1)
    table = without_footer(table.iloc[:end])
    table = _without(table, empty[empty < len(table)])
    if len(kept) > 1:
        table = _without(table, _rows_of(table, [header[place].strip() for place in kept]))
    _refuse_units(table)
    return table


def _is_blank(cells: pd.Series) -> np.ndarray:
    return texts(cells).is_null().to_numpy() if is_text(cells) else cells.isna().to_numpy()


def _rows_of(table: pd.DataFrame, row: Sequence[str]) -> np.ndarray:
    """The positions of the rows that hold just these cells."""
    places = np.arange(len(table))
    for (_, column), cell in zip(table.items(), row, strict=True):
        if len(places) == 0:
            break
        cells = column if len(places) == len(table) else column.iloc[places]
        places = places[cells.astype("str").str.strip() == cell if cell else _is_blank(cells)]
    return places


def _without(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return table.drop(index=rows).reset_index(drop=True) if len(rows) else table


def _refuse_units(table: pd.DataFrame) -> None:
    """Left in, one such row would turn every column of numbers into a category."""
    top = table.iloc[:TOP_ROWS]
    if len(top) < 5 or any(VALUE.fullmatch(cell_text(cell)) for cell in top.iloc[0]):
        return
    columns = [[cell_text(cell) for cell in column] for column in top.to_numpy(object).T]
    if any(first and first in rest for first, *rest in columns):
        return
    units = [
        first
        for first, *rest in columns
        if first and any(rest) and all(VALUE.fullmatch(cell) for cell in rest if cell)
    ]
    if units and table.shape[1] > 1:
        raise KilnError(
            f"the row under the header holds {listed(units)} above numbers, like a row of units. "
            "Delete that row."
        )
