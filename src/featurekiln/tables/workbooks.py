"""One sheet of a workbook. Cells keep the types that the spreadsheet gave them."""

from __future__ import annotations

from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from featurekiln.errors import KilnError, listed, suggestion
from featurekiln.tables.cells import check_width, plain
from featurekiln.tables.headers import TOP_ROWS, header_place
from featurekiln.tables.keys import key_text
from featurekiln.tables.layout import tidied
from featurekiln.tables.names import folded

Rows = list[list[Any]]


def read_sheet(path: Path, sheet: str | None) -> pd.DataFrame:
    with CalamineWorkbook.from_path(path) as book:
        rows = _only_table(book, path) if sheet is None else _named(book, sheet)
    place = header_place([[key_text(cell) for cell in row] for row in rows[:TOP_ROWS]])
    header = [key_text(cell) for cell in rows[place]]
    check_width(len(header))
    body = pd.DataFrame(rows[place + 1 :], columns=range(len(header)), dtype=object)
    table = tidied(header, body.mask(body == ""))
    # Typed last, when no "Total" is left among the numbers.
    return pd.concat([_typed(cells) for _, cells in table.items()], axis=1)


def _typed(cells: pd.Series) -> pd.Series:
    known = cells.dropna()
    if len(known) and all(isinstance(cell, date) for cell in known):
        return pd.to_datetime(cells).dt.round("ms")
    return plain(cells)


def _named(book: CalamineWorkbook, sheet: str) -> Rows:
    for name in book.sheet_names:
        if folded(name) == folded(sheet):
            return book.get_sheet_by_name(name, load_merged_cells=False).to_python()
    raise KilnError(f'it has no sheet "{sheet}". {suggestion(sheet, book.sheet_names)}')


def _only_table(book: CalamineWorkbook, path: Path) -> Rows:
    """Hidden sheets and notes are passed over. Between real tables, only the user can choose."""
    sheets = [
        book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1]
    if len(tables) > 1:
        raise KilnError(
            f"the sheets {listed(sheet.name for sheet in tables)} each hold a table. "
            f'Choose one, as in "{path.name}#{tables[0].name}".'
        )
    chosen = max(tables or sheets, key=lambda sheet: (sheet.width, sheet.height), default=None)
    return [] if chosen is None else chosen.to_python()
