"""Finding where the data ends, above totals, averages and notes."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import polars as pl

from featurekiln.tables.cells import plain, shortened, texts
from featurekiln.tables.keys import cell_text
from featurekiln.tables.numbers import each_as_number

log = logging.getLogger(__name__)

_LAST_ROWS = 12  # a footer is among these
_LEAST_ROWS = 5  # fewer can add up by chance
_LABELS: dict[str, Callable[[np.ndarray], float]] = {
    r"(grand )?(totals?|sums?)|summe|gesamt\w*|totale|totaal|suma|итого|合计|合計": np.sum,
    r"average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|media": np.mean,
}


def without_footer(table: pd.DataFrame) -> pd.DataFrame:
    """A footer starts with a row that sums up those above it, or with an empty row that only notes follow."""
    start = max(0, len(table) - 2 * _LAST_ROWS)
    rows = [[cell_text(cell) for cell in row] for row in table.iloc[start:].to_numpy(object)]
    last = len(rows) - 1
    while last > 0 and (_is_note(rows[last]) or _summary_named(rows[last])):
        last -= 1
    for place in range(max(last, len(rows) - _LAST_ROWS, 2), len(rows)):
        rest = [row for row in rows[place:] if any(row)]
        is_apart = not any(rows[place]) and table.shape[1] > 2 and all(map(_is_note, rest))
        if rest and (is_apart or _sums_up(table.iloc[: start + place + 1], rows[: place + 1])):
            first = shortened(", ".join(filter(None, rest[0])))
            log.info(f"Totals or notes below the data are left out, from {first!r}.")
            return table.iloc[: start + place]
    return table


def _is_note(row: list[str]) -> bool:
    """Empty, or a lone phrase. A lone word or number may be a row with nothing but its key."""
    return not any(row) or (sum(map(bool, row)) == 1 and bool(re.search(r"[^\W\d]{2}.*[\s:]", "".join(row))))


def _summary_named(row: list[str]) -> Callable[[np.ndarray], float] | None:
    words = [cell.lower().rstrip(":.") for cell in row if 0 < len(cell) < 20]
    return next((how for label, how in _LABELS.items() if any(re.fullmatch(label, w) for w in words)), None)


def _sums_up(table: pd.DataFrame, rows: list[list[str]]) -> bool:
    """Whether the last row does. A word alone is not enough, since Total is also a company."""
    if how := _summary_named(rows[-1]):
        places = [at for at, cell in enumerate(rows[-1]) if any(map(str.isdigit, cell))]
        return any(_ends_in(how, table.iloc[:, at]) for at in places)
    if len(rows) <= _LEAST_ROWS or not any(rows[-1]) or table.shape[1] == 1:
        return False
    sums = sum(_ends_in(np.sum, table.iloc[:, at]) for at in _towering(rows))
    return sums >= min(2, sum(map(bool, rows[-1])))


def _towering(rows: list[list[str]]) -> np.ndarray:
    """The columns whose last number is as large as a sum would be. Only they are worth reading whole."""
    digits = pl.Series([cell for row in rows for cell in row]).str.replace_all(r"[^\d.,]", "")
    sizes = np.nan_to_num(_both_ways(digits)).reshape(2, len(rows), -1)
    above, last = sizes[:, :-1], sizes[:, -1]
    towers = (last > 0.99 * above.sum(axis=1)) & ((above > 0).sum(axis=1) > 2)
    return np.flatnonzero(towers.any(axis=0))


def _ends_in(how: Callable[[np.ndarray], float], cells: pd.Series) -> bool:
    for numbers in _both_ways(texts(plain(cells).astype("str"))):
        above = numbers[:-1][~np.isnan(numbers[:-1])]
        if len(above) and numbers[-1] != 0 and np.isclose(how(above), numbers[-1], rtol=1e-3):
            return True
    return False


def _both_ways(text: pl.Series) -> np.ndarray:
    """The decimal mark is not known yet."""
    return np.array([each_as_number(text), each_as_number(text.str.replace_many({".": ",", ",": "."}))])
