"""Finding where the data ends, above totals and notes. A row goes only on strong evidence."""

from __future__ import annotations

import logging
import re

import numpy as np
import pandas as pd
import polars as pl

from featurekiln.errors import KilnError
from featurekiln.tables.cells import plain, shortened, texts
from featurekiln.tables.keys import cell_text
from featurekiln.tables.numbers import each_as_number

log = logging.getLogger(__name__)

_LAST_ROWS = 12  # a footer is among these
_LEAST_ROWS = 5  # fewer can add up by chance
_TOTAL = re.compile(
    r"(?i)((grand )?(totals?|sums?)|summe|gesamt\w*|totale|totaal|suma|итого|合计|合計)\b.{0,20}"
)
_MEAN = re.compile(r"(?i)(average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|media)[:.]?")

Row = list[str]


def without_footer(table: pd.DataFrame) -> pd.DataFrame:
    """A footer starts with a row that sums up those above it, or with an empty row that only notes follow."""
    start = max(0, len(table) - 2 * _LAST_ROWS)
    rows = [[cell_text(cell) for cell in row] for row in table.iloc[start:].to_numpy(object)]
    for place in range(max(len(rows) - _LAST_ROWS, 2), len(rows)):
        row, below = rows[place], [row for row in rows[place + 1 :] if any(row)]
        is_last = all(_is_note(other) or _label(other) is not None for other in below)
        if not any(row):
            found = bool(below) and all(map(_is_note, below)) and _stands_apart(below[0], rows[:place])
        elif (label := _label(row)) is not None:
            found = _is_as_labelled(table.iloc[: start + place + 1], row, label)
        else:
            found = is_last and _is_sums(table.iloc[: start + place + 1], rows[: place + 1])
        if found:
            shown = repr(shortened(", ".join(filter(None, row if any(row) else below[0]))))
            if not is_last:
                raise KilnError(
                    f"the row {shown} sums up those above it, but more follow. Delete all but the data."
                )
            log.warning(f"Totals or notes below the data are left out, from {shown}.")
            return table.iloc[: start + place]
    return table


def _is_note(row: Row) -> bool:
    """A lone phrase. A lone word or number may be a row with nothing but its key."""
    return sum(map(bool, row)) == 1 and bool(re.search(r"[^\W\d]{2}.*[\s:]", "".join(row)))


def _stands_apart(note: Row, above: list[Row]) -> bool:
    """Whether a lone phrase is unlike the cells above it."""
    place = next(at for at, cell in enumerate(note) if cell)
    sign = ": " if ": " in note[place] else " "
    return len(note) > (1 if sign == ": " else 2) and not any(sign in row[place] for row in above)


def _label(row: Row) -> int | None:
    return next((at for at, cell in enumerate(row) if _TOTAL.fullmatch(cell) or _MEAN.fullmatch(cell)), None)


def _is_as_labelled(table: pd.DataFrame, row: Row, label: int) -> bool:
    """The word alone is not enough: Total is also a company, and average a rating."""
    if (table.iloc[:-1, label].astype("str") == row[label]).any():
        return False
    columns = [table.iloc[:, at] for at in _numbered(row) if at != label]
    if _TOTAL.fullmatch(row[label]):
        return any(map(_ends_in_sum, columns))
    return len(table) > _LEAST_ROWS and bool(columns) and all(map(_ends_in_mean, columns))


def _is_sums(table: pd.DataFrame, rows: list[Row]) -> bool:
    """Whether most of the last row's numbers are. One alone counts only where the row has no key."""
    last = rows[-1]
    is_alone = not last[0] and sum(map(bool, last)) == 1
    needed = 1 if is_alone else max(2, len(_numbered(last)) // 2 + 1)
    if len(rows) <= _LEAST_ROWS or len(places := _towering(rows)) < needed:
        return False
    return sum(_ends_in_sum(table.iloc[:, at]) for at in places) >= needed


def _numbered(row: Row) -> list[int]:
    return [at for at, cell in enumerate(row) if re.search("[1-9]", cell)]


def _towering(rows: list[Row]) -> np.ndarray:
    """The columns whose last number is as large as a sum would be. Only they are worth reading whole."""
    digits = pl.Series([cell for row in rows for cell in row]).str.replace_all(r"[^\d.,]", "")
    sizes = np.nan_to_num(_under_either_mark(digits)).reshape(2, len(rows), -1)
    above, last = sizes[:, :-1], sizes[:, -1]
    towers = (last > 0.99 * above.sum(axis=1)) & ((above > 0).sum(axis=1) > 2)
    return np.flatnonzero(towers.any(axis=0))


def _ends_in_sum(cells: pd.Series) -> bool:
    return any(np.isclose(above.sum(), last, rtol=1e-3) for above, last in _readings(cells))


def _ends_in_mean(cells: pd.Series) -> bool:
    """To as many decimals as it shows. Whole numbers are too often a rounded mean by chance."""
    decimals = len(re.split("[.,]", re.sub(r"[^\d.,]", "", cell_text(cells.iloc[-1])) + ".")[1])
    slack = 0.51 / 10**decimals if decimals else 0
    return any(
        np.ptp(above) and np.isclose(above.mean(), last, atol=slack) for above, last in _readings(cells)
    )


def _readings(cells: pd.Series) -> list[tuple[np.ndarray, float]]:
    """The numbers above the last, and the last."""
    both = _under_either_mark(texts(plain(cells).astype("str")))
    parts = [(numbers[:-1][~np.isnan(numbers[:-1])], numbers[-1]) for numbers in both]
    return [(above, last) for above, last in parts if len(above)]


def _under_either_mark(text: pl.Series) -> np.ndarray:
    """The decimal mark is not known yet."""
    return np.array([each_as_number(text), each_as_number(text.str.replace_many({".": ",", ",": "."}))])
