"""Finding the row of names below titles, export details and group names."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence

from featurekiln.errors import KilnError, listed
from featurekiln.tables.cells import MARKERS, shortened

log = logging.getLogger(__name__)

TOP_ROWS = 60  # the header is among these
VALUE = re.compile(r"[-+(]?\W?\d[\d.,:/ -]*[%)]?")
_YEAR = re.compile(r"(19|20)\d\d")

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
    first = _below_details(rows, filled, first)
    data = (at for at in range(first + 1, len(rows)) if filled[at] >= usual and _holds_data(rows, at))
    if end := next(data, None):
        place = max(range(first, end), key=lambda at: filled[at] * (at == first or not _holds_data(rows, at)))
    else:  # among words alone, a row that is fuller than usual is no likelier to be the names
        place = max(range(first, len(rows)), key=lambda at: min(filled[at], usual))
    if any(filled[:place]):
        _announce(rows[place], place)
    return place


def _usual(filled: list[int]) -> int:
    """How full a row of data is. Neither titles above it nor a few notes beside it count."""
    counts = [count for count in filled if count]
    lower = sorted(counts[len(counts) // 2 :])
    return lower[len(lower) * 3 // 4]


def _holds_data(rows: Rows, place: int) -> bool:
    """Years above other numbers are names."""
    values = {at: cell for at, cell in enumerate(rows[place]) if VALUE.fullmatch(cell)}
    below = [cell for row in rows[place + 1 : place + 2] for at, cell in enumerate(row) if at in values]
    are_years = len(values) > 1 and all(map(_YEAR.fullmatch, values.values()))
    return bool(values) and not (are_years and all(below) and below and not any(map(_YEAR.fullmatch, below)))


def _below_details(rows: Rows, filled: list[int], first: int) -> int:
    """Pairs such as `Report, Sales` are as full as a narrow table, but an empty row and names follow them."""
    gap = next((place for place in range(first, len(rows)) if filled[place] != 2), len(rows))
    top = next((place for place in range(gap, len(rows) - 1) if filled[place]), gap)
    if top == gap or filled[top] < 2 or rows[top] == rows[first]:
        return first
    are_names = not _holds_data(rows, top) and not any(cell and cell.lower() in MARKERS for cell in rows[top])
    return top if are_names and _holds_data(rows, top + 1) else first


def _announce(header: Sequence[str], place: int) -> None:
    names = [shortened(name) for name in header if name]
    if all(VALUE.fullmatch(name) and not _YEAR.fullmatch(name) for name in names):
        raise KilnError(
            f"row {place + 1} is the first full one, and holds {listed(names, 3)} in place of names. "
            "Give each column a name, and write a lone column's numbers with a decimal point."
        )
    log.info(f"The names are taken from row {place + 1} ({listed(names, 3)}); rows above it are left out.")
