"""Category keys: one spelling for each value, and look-ups of the keys seen in training."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.tables.frame import MISSING, Column, Keys, Kind

# With MISSING at -1, a table with two extra last rows (unseen, missing) answers every look-up.
UNSEEN = -2

_WHOLE_NUMBER = re.compile(r"-?(0|[1-9]\d*)\.0+")
_MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")
_RESPELT = r"^$|^ | $|[^ -~]|\.0+$| 00:00:00$|^(?i:true|false)$"  # all that `key_text` might change
_TRUTH = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}


def key_text(value: object) -> str:
    """7, 7.0 and "7" are one key, "007" is another, and a blank cell is the empty string."""
    if isinstance(value, (float, np.floating)) and float(value).is_integer():
        return str(int(value))
    text = str(value).strip()
    if text.endswith(":00") and _MIDNIGHT.fullmatch(text):
        return text.partition(" ")[0]
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u00a0", " ")
    if text.endswith("0") and _WHOLE_NUMBER.fullmatch(text):
        return text.partition(".")[0]
    return _TRUTH.get(text, text)


def cell_text(cell: object) -> str:
    return "" if pd.isna(cell) else key_text(cell)


def keys_from(
    values: pd.Series | np.ndarray, kind: Kind = "category", spell: Callable[[object], str] = key_text
) -> Keys:
    """Keys from values of any dtype."""
    codes, distinct = pd.factorize(values)
    if spell is key_text and len(distinct) > 150 and _are_keys_already(distinct):
        return Keys(codes.astype(np.int32), np.asarray(distinct, dtype=object), kind)
    places = {"": MISSING}
    merged = [places.setdefault(spell(value), len(places) - 1) for value in distinct.tolist()]
    levels = np.array(list(places)[1:], dtype=object)
    if len(levels) == len(distinct):
        return Keys(codes.astype(np.int32), levels, kind)
    return Keys(np.array([*merged, MISSING], dtype=np.int32).take(codes), levels, kind)


def _are_keys_already(distinct: pd.Index | np.ndarray) -> bool:
    """One pass in Arrow spares a million ids a call each."""
    return isinstance(distinct.dtype, pd.StringDtype) and not pd.Index(distinct).str.contains(_RESPELT).any()


def as_keys(column: Column) -> Keys:
    return column if isinstance(column, Keys) else keys_from(column)


def padded(column: Column, digits: int) -> Keys:
    """With zeros before each numeric code that is shorter."""
    keys = as_keys(column)
    wide = np.array([key.zfill(digits) if key.isdecimal() else key for key in keys.levels], dtype=object)
    places, levels = pd.factorize(wide)
    return Keys(np.append(places, MISSING).astype(np.int32)[keys.codes], levels, keys.kind)


class Levels:
    """The keys that a step knows, each with a fixed position."""

    def __init__(self, values: Iterable[str]) -> None:
        self.values = list(values)

    @classmethod
    def seen_in(cls, column: Column) -> Levels:
        """Sorted, so that positions say nothing of row order."""
        keys = as_keys(column)
        used = np.zeros(len(keys.levels) + 1, dtype=bool)
        used[keys.codes] = True
        return cls(sorted(keys.levels[used[:-1]].tolist()))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def array(self) -> np.ndarray:
        return np.array(self.values, dtype=object)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {value: place for place, value in enumerate(self.values)}

    def locate(self, column: Column) -> np.ndarray:
        """Each row's position, UNSEEN or MISSING."""
        keys = as_keys(column)
        found = [*map(self._positions.get, keys.levels.tolist(), repeat(UNSEEN)), MISSING]
        return np.array(found, dtype=np.intp)[keys.codes]


KeyIndex = dict[str, Any]


def learn_index(columns: Sequence[Column]) -> KeyIndex:
    """Number the value combinations of one or more columns from 0 to index["size"] - 1."""
    keys = [as_keys(column) for column in columns]
    levels = [Levels.seen_in(column) for column in keys]
    places, size, pairs = levels[0].locate(keys[0]), len(levels[0]), []
    for known, column in zip(levels[1:], keys[1:], strict=True):
        places, seen = pd.factorize(_paired(places, known, column), sort=True)
        pairs.append(seen)
        size = len(seen)
    return {"levels": levels, "pairs": pairs, "size": size}


def locate(index: KeyIndex, columns: Sequence[Column]) -> np.ndarray:
    """Each row's combination, or UNSEEN. A lone column may give MISSING; among several, a gap is a value."""
    places = index["levels"][0].locate(columns[0])
    for known, column, seen in zip(index["levels"][1:], columns[1:], index["pairs"], strict=True):
        places = _found(seen, _paired(places, known, column))
    return places


def _found(seen: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Positions in the sorted `seen`. A hash table is several times faster, but not worth it for few rows."""
    if len(wanted) > len(seen) // 4 + 500:
        nearest = pd.Index(seen).get_indexer(wanted)
    else:
        nearest = np.searchsorted(seen, wanted).clip(max=len(seen) - 1)
    return np.where(seen[nearest] == wanted, nearest, UNSEEN)


def _paired(places: np.ndarray, known: Levels, column: Column) -> np.ndarray:
    return (places - UNSEEN) * (len(known) + 2) + (known.locate(column) - UNSEEN)
