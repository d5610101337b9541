"""Finding the table among what people put around it: titles, empty rows, units and totals."""

from __future__ import annotations

import logging
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError, listed
from featurekiln.tables.cells import is_text, plain, texts
from featurekiln.tables.keys import key_text
from featurekiln.tables.names import free_name
from featurekiln.tables.numbers import each_as_number

log = logging.getLogger(__name__)

TOP_ROWS = 60  # the header is among these

_VALUE = re.compile(r"[-+(]?\W?\d[\d.,:/ -]*[%)]?")
_TOTAL = re.compile(r"((grand )?(totals?|sums?)|summe|gesamt\w*|totale|totaal|suma|итого|合计|合計):?")


def header_place(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is mostly filled, or a fuller row of names between it and the data."""
    # The first cell always counts, because an index often has no name.
    filled = [1 + sum(bool(cell.strip()) for cell in row[1:]) if "".join(row).strip() else 0 for row in rows]
    if not any(filled):
        raise KilnError("it is empty. Export the table again.")
    first = last = next(place for place, count in enumerate(filled) if 2 * count > max(filled))
    while last + 1 < len(rows) and not _holds_data(rows[last + 1], filled[last + 1] == max(filled)):
        last += 1
    return max(range(first, last + 1), key=filled.__getitem__)


def _holds_data(row: Sequence[str], is_full: bool) -> bool:
    return is_full and any(_VALUE.fullmatch(cell.strip()) for cell in row)


def tidied(header: Sequence[str], body: pd.DataFrame) -> pd.DataFrame:
    """The body under its names, with only the rows and columns that hold data."""
    names = [" ".join(unicodedata.normalize("NFC", name).split()) for name in header]
    kept = [place for place, name in enumerate(names) if name or not _is_blank(body.iloc[:, place]).all()]
    table = body.iloc[:, kept].set_axis(
        [names[place] or free_name(f"column_{place + 1}", names) for place in kept], axis=1
    )
    table = _without(table, _rows_of(table, [""] * len(kept)))
    if len(kept) > 1:
        table = _without(table, _rows_of(table, [header[place].strip() for place in kept]))
    _refuse_units(table)
    if _ends_in_totals(table):
        log.info("The last row holds totals, and is left out.")
        table = table.iloc[:-1]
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
    if len(top) < 5 or any(_VALUE.fullmatch(_text(cell)) for cell in top.iloc[0]):
        return
    columns = [[_text(cell) for cell in column] for column in top.to_numpy(object).T]
    if any(first and first in rest for first, *rest in columns):
        return
    units = [
        first
        for first, *rest in columns
        if first and any(rest) and all(_VALUE.fullmatch(cell) for cell in rest if cell)
    ]
    if units and table.shape[1] > 1:
        raise KilnError(
            f"the row under the header holds {listed(units)} above numbers, like a row of units. "
            "Delete that row."
        )


def _ends_in_totals(table: pd.DataFrame) -> bool:
    """The word alone is not enough: Total is also a company."""
    if len(table) < 3 or not any(_TOTAL.fullmatch(_text(cell).lower()) for cell in table.iloc[-1]):
        return False
    return any(_ends_in_sum(column) for _, column in table.items())


def _ends_in_sum(cells: pd.Series) -> bool:
    if not any(char.isdigit() for char in _text(cells.iloc[-1])):
        return False
    text = texts(plain(cells).astype("str"))
    # Read both ways, since the decimal mark is not known yet.
    swapped = text.str.replace_many({".": ",", ",": "."})
    return any(
        numbers[-1] != 0 and np.isclose(np.nansum(numbers[:-1]), numbers[-1], rtol=1e-3)
        for numbers in (each_as_number(text), each_as_number(swapped))
    )


def _text(cell: object) -> str:
    return "" if pd.isna(cell) else key_text(cell)
