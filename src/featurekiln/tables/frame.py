"""The typed table that steps work on. Plain arrays keep a single row as cheap as a million."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

Kind = Literal["number", "date", "category", "text", "identifier"]
KEY_KINDS: tuple[Kind, ...] = ("category", "text", "identifier")
MISSING = -1

Rows: TypeAlias = np.ndarray | slice


@dataclass(frozen=True, eq=False)
class Keys:
    """A column of strings: `levels[codes]`. The levels are distinct, in any order, and may be unused."""

    codes: np.ndarray
    levels: np.ndarray
    kind: Kind = "category"

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> Keys:
        return replace(self, codes=self.codes[rows])

    def counts(self) -> np.ndarray:
        """How many rows hold each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def commonest(self, most: int) -> list[str]:
        counts = self.counts()
        cut = max(1, np.sort(counts)[-most:].min(initial=len(self)))
        found = np.flatnonzero(counts >= cut)
        return self.levels[found[np.lexsort((self.levels[found], -counts[found]))[:most]]].tolist()

    def strings(self, missing: str | None = None) -> np.ndarray:
        return np.append(self.levels, np.array([missing], dtype=object))[self.codes]


# Numbers are float64 with NaN and no infinities; dates are datetime64[us] in UTC with NaT.
Column: TypeAlias = np.ndarray | Keys


def kind_of(column: Column) -> Kind:
    if isinstance(column, Keys):
        return column.kind
    return "date" if column.dtype.kind == "M" else "number"


def is_missing(column: Column) -> np.ndarray:
    return column.codes == MISSING if isinstance(column, Keys) else np.isnan(column)


@dataclass(frozen=True, eq=False)
class Frame:
    """Named columns of one length. Nothing ever writes into a column, so frames share them freely."""

    columns: Mapping[str, Column]
    n_rows: int

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def kind(self, name: str) -> Kind:
        return kind_of(self.columns[name])

    def array(self, name: str) -> np.ndarray:
        """A column known to hold numbers or dates."""
        column = self.columns[name]
        assert not isinstance(column, Keys), name
        return column

    def matrix(self, names: Iterable[str]) -> np.ndarray:
        """Number columns side by side, in a new array."""
        names = list(names)
        matrix: np.ndarray = np.empty((self.n_rows, len(names)), order="F")
        for place, name in enumerate(names):
            matrix[:, place] = self.array(name)
        return matrix

    def select(self, names: Iterable[str]) -> Frame:
        return Frame({name: self.columns[name] for name in names}, self.n_rows)

    def take(self, rows: np.ndarray) -> Frame:
        """The rows at these positions."""
        return Frame({name: column[rows] for name, column in self.columns.items()}, len(rows))

    def with_columns(self, columns: Mapping[str, Column]) -> Frame:
        return Frame({**self.columns, **columns}, self.n_rows)

    def to_pandas(self, index: pd.Index | None = None, copy: bool = True) -> pd.DataFrame:
        """Without `copy`, the table takes the arrays over."""
        columns = {name: _for_pandas(column) for name, column in self.columns.items()}
        return pd.DataFrame(columns, index=pd.RangeIndex(self.n_rows) if index is None else index, copy=copy)


def _for_pandas(column: Column) -> np.ndarray | pd.Categorical:
    if isinstance(column, Keys):
        return pd.Categorical.from_codes(column.codes, pd.Index(column.levels, dtype="str"), validate=False)
    # A read-only array is a view of a caller's own table, and is copied.
    return np.require(column, requirements="W")
