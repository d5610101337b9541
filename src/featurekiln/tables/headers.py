"""Finding the row of names below titles, export details and group names."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence

from featurekiln.errors import KilnError, listed
from featurekiln.tables.cells import shortened

log = logging.getLogger(__name__)

TOP_ROWS = 60  # the header is among these
VALUE = re.compile(r"[-+(]?\W?\d[\d.,:/ -]*[%)]?")
_YEAR = re.compile(r"[12]\d{3}")

Rows = Sequence[Sequence[str]]


def header_place(rows: Rows) -> int:
    """The first row that is mostly filled, or a fuller row of names between it and the data."""
    rows = [[cell.strip() for cell in row] for row in rows]
    # The first cell always counts, because an index often has no name.
    filled = [1 + sum(map(bool, row[1:])) if any(row) else 0 for row in rows]
    if not any(filled):
        raise KilnError("it is empty. Export the table again.")
    usual = _usual(filled)
    first = next(place for place, count in enumerate(filled) if 2 * count > usual)
    data = (at for at in range(first + 1, len(rows)) if filled[at] >= usual and _holds_data(rows, at))
    if end := next(data, None):
        place = max(range(first, end), key=lambda at: filled[at] * (at == first or not _holds_data(rows, at)))
    else:
        place = _among_words(rows, filled)
    if any(filled[:place]):
        names = [shortened(name) for name in rows[place] if name]
        _refuse_numbers(names, place)
        log.info(
            f"The names are taken from row {place + 1} ({listed(names, 3)}); rows above it are left out."
        )
    return place


def _usual(filled: list[int]) -> int:
    """How full a row of data is. Neither titles above it nor a few notes beside it count."""
    counts = [count for count in filled if count]
    lower = sorted(counts[len(counts) // 2 :])
    return lower[len(lower) * 3 // 4]


def _holds_data(rows: Rows, place: int) -> bool:
    """A run of years above other numbers is a row of names."""
    values = {at: cell for at, cell in enumerate(rows[place]) if VALUE.fullmatch(cell)}
    years = {int(cell) for cell in values.values() if _YEAR.fullmatch(cell)}
    if len(years) < 2 or max(years) - min(years) >= len(years):
        return bool(values)
    below = [cell for row in rows[place + 1 : place + 2] for at, cell in enumerate(row) if at in values]
    are_names = below and all(map(_YEAR.fullmatch, values.values())) and all(below)
    return not are_names or any(map(_YEAR.fullmatch, below))


def _among_words(rows: Rows, filled: list[int]) -> int:
    """With no number to mark the data, only a short row or one with gaps inside it is passed over."""
    first = next(place for place, count in enumerate(filled) if 2 * count > max(filled))
    below = next((place for place in range(first + 1, len(rows)) if filled[place]), first)
    is_patchy = len(rows[first]) < len(rows[below]) or any(rows[first][filled[first] :])
    return below if is_patchy and filled[below] > filled[first] else first


def _refuse_numbers(names: list[str], place: int) -> None:
    if all(VALUE.fullmatch(name) and not _YEAR.fullmatch(name) for name in names):
        raise KilnError(
            f"row {place + 1} is the first full one, and holds {listed(names, 3)} in place of names. "
            "Give each column a name, and write a lone column's numbers with a decimal point."
        )
