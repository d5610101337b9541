"""JSON records: one on each line, or all in one array."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Iterator
from typing import Any

import pandas as pd

from featurekiln.errors import KilnError
from featurekiln.tables.cells import check_width, plain, shortened


def read_records(data: bytes) -> pd.DataFrame:
    """A nested object's keys become columns such as `address.city`, and a list becomes text."""
    records = _loaded(data, 1) if data[:1000].lstrip().startswith(b"[") else _by_line(data)
    table = pd.DataFrame([dict(_flat(record)) for record in map(_checked, records)], dtype=object)
    if len(table) == 1 and _is_whole_table(data):
        raise KilnError(
            "it is one object that holds the whole table. "
            'Write an object for each row, as to_json(orient="records", lines=True) does.'
        )
    if table.shape[1] == 0:
        raise KilnError("it is empty. Export the table again.")
    check_width(table.shape[1])
    table = pd.concat([plain(cells) for _, cells in table.items()], axis=1)
    return table.rename(columns=lambda name: unicodedata.normalize("NFC", name).strip())


def _is_whole_table(data: bytes) -> bool:
    """As pandas writes one by default, or with its rows under `data`."""
    only = json.loads(data)
    if not isinstance(only, dict):
        return False
    if isinstance(only.get("data"), list):
        return only.keys() <= {"columns", "index", "schema", "data"}
    return all(isinstance(part, dict) and "0" in part for part in only.values()) and bool(only)


def _by_line(data: bytes) -> Iterator[Any]:
    return (_loaded(line, number) for number, line in enumerate(data.splitlines(), 1) if line.strip())


def _loaded(text: bytes, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = error.doc.split("\n")[error.lineno - 1]
        raise KilnError(
            f"line {first_line + error.lineno - 1:,} is not JSON ({error.msg} at character {error.colno}): "
            f"{shortened(line)}. Put one whole object on each line, and nothing else."
        ) from None


def _checked(record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise KilnError(f'{shortened(json.dumps(record))} is not a record. Write each like {{"age": 31}}.')
    return record


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if type(value) is dict:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
