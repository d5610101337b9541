"""Reading a table from a file."""

from __future__ import annotations

import re
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError

from featurekiln.errors import KilnError, suggestion, within
from featurekiln.tables.arrow import in_pandas
from featurekiln.tables.cells import Ambiguous, is_text, texts
from featurekiln.tables.column_types import ColumnType, read_column
from featurekiln.tables.delimited import read_delimited
from featurekiln.tables.frame import Column, Keys
from featurekiln.tables.habits import MARKS, Habits
from featurekiln.tables.json_lines import read_records
from featurekiln.tables.schema import as_table
from featurekiln.tables.text_files import read_utf8
from featurekiln.tables.units import note_units
from featurekiln.tables.workbooks import read_sheet

_PARQUET = {".parquet", ".pq", ".parq"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_JSON = {".jsonl", ".ndjson", ".json"}
_UNREAD = {".zip", ".bz2", ".xz", ".zst", ".7z", ".tar", ".pkl", ".pickle", ".feather", ".db", ".sqlite"}


def file_and_part(source: str | Path) -> tuple[Path, str | None]:
    """A path may end in a workbook's sheet or a text's encoding: `sales.xlsx#2024`, `sales.csv#cp1250`."""
    path = Path(source).expanduser()
    named = re.fullmatch(r"(.+?\.\w+)#(.+)", path.name)
    return (path.with_name(named[1]), named[2]) if named and not path.exists() else (path, None)


def read_cells(source: str | Path | pd.DataFrame) -> pd.DataFrame:
    """The cells as the file has them: text stays text until the column types say otherwise."""
    if isinstance(source, pd.DataFrame):
        return as_table(source)
    path, part = file_and_part(source)
    if not path.exists():
        raise KilnError(f'there is no file "{path}". {_nearest(path)}')
    with within(f'"{path}"'):
        try:
            return as_table(_read(path, part))
        except (OSError, EOFError, zlib.error, pa.ArrowException, CalamineError) as error:
            raise KilnError(
                f"it cannot be read ({str(error).strip()}). "
                "Check that it is whole, and in the format that its name says."
            ) from None


def _nearest(path: Path) -> str:
    hint = suggestion(path.name, [other.name for other in path.parent.glob("*")])
    return hint if hint.endswith("?") else "Check the path."


def _read(path: Path, part: str | None) -> pd.DataFrame:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.is_dir() or suffix in _PARQUET:
        return _read_parquet(path)
    if suffix in _WORKBOOKS:
        return read_sheet(path, part)
    if suffix in _UNREAD:
        raise KilnError(f"{suffix} files are not read. Save the table as CSV, Parquet, Excel or JSON Lines.")
    return (read_records if suffix in _JSON else read_delimited)(read_utf8(path, part))


def _read_parquet(path: Path) -> pd.DataFrame:
    stored = parquet.read_table(path)
    if stored.num_columns == 0:
        raise KilnError("it holds no Parquet table. Name a file, or a folder of Parquet files.")
    table = in_pandas(stored)
    named = [name for name in table.index.names if name is not None and name not in table]
    return (table.reset_index(named) if named else table).reset_index(drop=True)


def read_table(path: str | Path) -> pd.DataFrame:
    """Read CSV, TSV, Parquet, Excel or JSON Lines into typed columns.

    A column that could be read in two ways, such as one of 04/07/2024 alone, stays text.
    A trained model then reads it as it did in training.
    """
    return typed_table(read_cells(path))


def typed_table(cells: pd.DataFrame) -> pd.DataFrame:
    habits, columns, facts = Habits(cells), dict(cells.items()), {}
    for name in cells.columns:
        if is_text(cells[name]):
            try:
                column_type, column = read_column(cells[name], habits=habits)
            except Ambiguous:
                cells.attrs[MARKS] = sorted(habits.shown_marks)
            else:
                columns[name] = _typed(cells[name], column_type, column)
                facts[name] = vars(column_type)
    table = pd.DataFrame(columns)
    table.attrs = cells.attrs
    note_units(table, {name: known for name, known in facts.items() if not is_text(table[name])})
    return table


def _typed(cells: pd.Series, column_type: ColumnType, column: Column) -> pd.Series:
    if isinstance(column, Keys):
        return pd.Series(column.strings(), dtype="str")
    if column_type.kind == "date":
        return pd.Series(column).dt.tz_localize("UTC" if column_type.zoned else None)
    return _numbers(cells, column, column_type)


def _numbers(cells: pd.Series, numbers: np.ndarray, column_type: ColumnType) -> pd.Series:
    is_whole = column_type.decimal is None and not (numbers % 1 > 0).any()
    has_gaps = np.isnan(numbers).any()
    if is_whole and (np.abs(numbers) >= 2**53).any():
        return cells  # too long for a float, so probably ids
    if is_whole and texts(cells).str.contains("(?i)^(true|false)$").any():
        return pd.Series(numbers).astype("boolean" if has_gaps else bool)
    return pd.Series(numbers).astype(np.int64 if is_whole and not has_gaps else float)
