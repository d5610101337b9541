"""CSV and its relatives, with every cell read as text."""

from __future__ import annotations

import csv
import io
import re
from itertools import islice

import pandas as pd
import pyarrow as pa
from clevercsv import Detector
from pyarrow import compute as pc
from pyarrow import csv as arrow_csv

from featurekiln.errors import KilnError
from featurekiln.tables.cells import MAX_CELL_LENGTH, check_width, shortened
from featurekiln.tables.habits import SEPARATOR
from featurekiln.tables.headers import TOP_ROWS, header_place
from featurekiln.tables.layout import tidied

_SEPARATORS = [",", ";", "\t", "|"]
_BLOCK_BYTES = 16 * MAX_CELL_LENGTH  # a row must fit in one block
_SUSPECTS = 10  # in each column, cells that may hold whole rows
_LONG_ROW = (
    f"a cell is longer than the limit of {MAX_CELL_LENGTH:,} characters, or a quote is never closed. "
    "Shorten the cell, or close the quote."
)


def read_delimited(data: bytes) -> pd.DataFrame:
    """The table in these bytes of UTF-8."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    separator = _separator(data)
    try:
        rows, ends = _top_rows(data, separator)
        place = header_place(rows)
        header, body = rows[place], memoryview(data)[ends[place] :]
        check_width(len(header))
        if f'{separator} "'.encode() in data[: ends[-1]] and _is_spaced(data, ends, place, separator):
            body = memoryview(_unspaced(bytes(body), separator))
    except csv.Error:
        raise KilnError(_LONG_ROW) from None
    # Some programs end every row but the header with a separator.
    below = [row for row in rows[place + 1 :] if "".join(row).strip()]
    if below and all(row[len(header) :] == [""] for row in below):
        header = [*header, ""]
    table = tidied(header, _parsed(body, len(header), separator, b'"' in data))
    table.attrs[SEPARATOR] = separator
    return table


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _separator(data: bytes) -> str:
    # The detector is slow on long lines, and their starts show as much.
    sample = "\n".join(line[:2000].rstrip("\r\n") for line in islice(_lines(data), TOP_ROWS // 2))
    # Lists in cells can outvote the separator, but they are not in the header.
    rows = re.sub(r'"[^"]*("|$)', "x", sample).split("\n")
    everywhere = [sign for sign in _SEPARATORS if all(sign in row for row in rows if row)]
    dialect = Detector().detect(sample, delimiters=everywhere or _SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def _top_rows(data: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the byte at which each ends."""
    sizes: list[int] = []

    def measured(line: str) -> str:
        sizes.append(len(line.encode()))
        return line

    reader = csv.reader(map(measured, _lines(data)), delimiter=separator, skipinitialspace=True)
    found = [(row, sum(sizes)) for row in islice(reader, TOP_ROWS)]
    return [row for row, _ in found], [end for _, end in found]


def _is_spaced(data: bytes, ends: list[int], place: int, separator: str) -> bool:
    header = data[ends[place - 1] if place else 0 : ends[place]].decode()
    return header.count(f"{separator} ") == header.count(separator)


def _unspaced(body: bytes, separator: str) -> bytes:
    """Arrow takes a quote after a space for part of the cell."""
    rewritten = io.StringIO()
    rows = csv.reader(_lines(body), delimiter=separator, skipinitialspace=True)
    csv.writer(rewritten, delimiter=separator).writerows(rows)
    return rewritten.getvalue().encode()


def _parsed(body: memoryview, width: int, separator: str, has_quotes: bool) -> pd.DataFrame:
    names = [str(place) for place in range(width)]
    if not bytes(body[:1000]).strip() and len(body) < 1000:
        return pd.DataFrame(columns=names, dtype="str")
    ragged = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(f" \t\x1a{separator}"):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        # On one thread: the handler is Python, which Arrow's own threads may still be calling at exit.
        cells = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=has_quotes, invalid_row_handler=on_ragged
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        raise KilnError(_ragged_message(ragged[0], separator) if ragged else _LONG_ROW) from None
    if has_quotes:
        _refuse_open_quote(cells, body, separator)
    return cells.to_pandas()


def _ragged_message(row: arrow_csv.InvalidRow, separator: str) -> str:
    return (
        f"the header has {row.expected_columns:,} cells, but row {row.number:,} below it has "
        f'{row.actual_columns:,}: "{shortened(row.text.splitlines()[0])}". Delete or complete that row, '
        f"and put quotes around any cell that holds {separator!r}."
    )


def _refuse_open_quote(cells: pa.Table, body: memoryview, separator: str) -> None:
    """A quote that is never closed swallows the rows after it, up to the end or to the next stray quote."""
    suspects = [(cell, body[-4000:]) for cell in cells.columns[-1][-1:].drop_null().to_pylist()]
    for column in cells.columns:
        tall = column.filter(pc.match_substring(column, "\n"))
        breaks, separators = (pc.count_substring(tall, sign).to_numpy() for sign in ("\n", separator))
        like_rows = tall.filter(separators == breaks * (cells.num_columns - 1))
        suspects += [(cell, body) for cell in like_rows[:_SUSPECTS].to_pylist()]
    for cell, text in suspects:
        closed = cell[-20:].replace('"', '""') + '"'
        if len(cell.splitlines()) > 1 and not re.search(re.escape(closed.encode()), text):
            raise KilnError(
                f'the quote before "{shortened(cell.splitlines()[0])}" is never closed. Close it.'
            )
