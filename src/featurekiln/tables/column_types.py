"""What one column's cells mean, decided once and then applied to every later batch."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import polars as pl

from featurekiln.errors import KilnError, within
from featurekiln.tables.cells import (
    MARKERS,
    Reading,
    check_length,
    is_text,
    plain,
    shortened,
    texts,
    without_markers,
)
from featurekiln.tables.dates import counted_dates, read_dates, refuse_year_first, share_of_dates
from featurekiln.tables.frame import KEY_KINDS, Column, Keys, Kind
from featurekiln.tables.habits import NO_HABITS, Habits
from featurekiln.tables.keys import key_text, keys_from
from featurekiln.tables.level_spellings import PADDED, code_page_spellings, code_spellings, fixed_digits
from featurekiln.tables.numbers import each_as_number, finite, read_numbers
from featurekiln.tables.units import largest, noted_units

_FIRST_LOOK = 40  # cells that say whether a full reading as numbers or dates is worth its time
_MOST_STRAYS = 0.2  # a column with no more than this share of strays was probably meant to have none


@dataclass(frozen=True)
class ColumnType:
    """Stored with the model, so every field is a JSON value."""

    kind: Kind
    decimal: str | None = None  # the decimal mark of numbers written as text
    grouped: bool = False  # they had the other mark between thousands
    percent: bool = False  # they had percent signs
    currency: str = ""  # or this sign
    fractions: bool = False  # they were all from -1 to 1
    largest: float = 1.0  # how far they went, if they were percentages or fractions
    day_first: bool | None = None  # in dates such as 04/07/2024
    zoned: bool | None = None  # None where the cells cannot say, as with Unix time
    coded: bool = False  # the levels are mostly numbers, so NA and ? are gaps
    digits: int = 0  # of every code, where some have a leading zero that a spreadsheet would drop
    aliases: dict[str, str] = field(default_factory=dict)  # 250.8 for the level 250.80, Gdañsk for Gdańsk
    exact_name: bool = False  # another column's name differed only in case or spaces
    stray: str | None = None  # a cell that kept it from being numbers or dates
    doubt: str | None = None  # why the guess may be wrong
    unused: str | None = None  # why the column is never a feature

    def key(self, value: object) -> str:
        """The level that a cell holds, or "" for none."""
        key = key_text(value)
        if len(key) < self.digits and key.isdecimal():
            key = key.zfill(self.digits)
        return "" if self.coded and key.lower() in MARKERS else self.aliases.get(key, key)


def read_column(
    cells: pd.Series, kind: Kind | None = None, habits: Habits = NO_HABITS
) -> tuple[ColumnType, Column]:
    """A training column's type, and its values."""
    cells = plain(cells)
    if kind in KEY_KINDS:
        return _read_keys(cells, kind)
    if kind is None and is_text(cells):
        return _read_unknown(cells, habits)
    blank = ColumnType(kind or ("date" if cells.dtype.kind == "M" else "number"))
    return _learned(blank, _insisting(cells, blank, habits))


def convert(cells: pd.Series, column_type: ColumnType, habits: Habits = NO_HABITS) -> Column:
    """Cells of any batch, read as they were in training."""
    cells = plain(cells)
    if column_type.kind in KEY_KINDS:
        return _keys(cells, column_type)
    reading = _insisting(cells, column_type, habits)
    with within(_place(cells)):
        _check_units(reading, column_type)
        _check_dates(reading, column_type)
    return reading.values


def _place(cells: pd.Series) -> str:
    return "the column" if cells.name is None else f'column "{cells.name}"'


def _learned(blank: ColumnType, reading: Reading) -> tuple[ColumnType, Column]:
    values = reading.values
    # Most columns show in their first rows that they are not.
    fractions = blank.kind == "number" and not any(
        (np.abs(part) > 1).any() for part in (values[:500], values)
    )
    size = largest(values) if fractions or reading.facts.get("percent") else blank.largest
    return replace(blank, **reading.facts, fractions=fractions, largest=size), values


def _read_unknown(cells: pd.Series, habits: Habits) -> tuple[ColumnType, Column]:
    text = texts(cells)
    if text.null_count() == len(text):
        return ColumnType("number"), np.full(len(text), np.nan)
    kind = _likely_kind(text)
    if kind is None:
        return _read_keys(cells, None)
    padded = text.filter(text.str.contains(PADDED))
    if kind == "number" and len(padded):
        return _read_keys(cells, "category", doubt=f'the leading zero of "{padded[0]}" makes it a code')
    with within(_place(cells)):
        reading = _read_text(text, ColumnType(kind), habits)
    if not reading.strays:
        return _learned(ColumnType(kind, doubt=_doubt(text, kind)), reading)
    if len(reading.strays) > _MOST_STRAYS * text.count():
        return _read_keys(cells, None)
    stray = shortened(min(reading.strays))
    doubt = f'it holds mostly {kind}s, but also "{stray}"'
    return _read_keys(cells, "category", doubt=doubt, stray=stray)


def _likely_kind(text: pl.Series) -> Kind | None:
    known = text.drop_nulls()
    look = without_markers(known.gather_every(len(known) // _FIRST_LOOK + 1)).drop_nulls()
    if look.is_empty():
        look = without_markers(known).drop_nulls().head(_FIRST_LOOK)
    if look.is_empty():
        return None
    if look.cast(pl.Float64, strict=False).null_count() == 0 or np.isnan(each_as_number(look)).mean() < 0.5:
        return "number"
    return "date" if share_of_dates(look) > 0.5 else None


def _doubt(text: pl.Series, kind: Kind) -> str | None:
    first = text.drop_nulls()[0]
    if kind == "date" and not re.search(r"\d{4}", first):
        return f'"{first}" is taken to end in a year from 1950 to 2049'
    return None


def _insisting(cells: pd.Series, known: ColumnType, habits: Habits) -> Reading:
    """Numbers or dates, or else an error."""
    with within(_place(cells)):
        reading = _read_text(texts(cells), known, habits) if is_text(cells) else _read_typed(cells, known)
    if reading.strays:
        example = "1234.5" if known.kind == "number" else "2024-01-31 18:30"
        raise KilnError(
            f'{_place(cells)} holds "{shortened(reading.strays[0])}", which is not a {known.kind}. '
            f"Write it like {example} or leave the cell empty, or give the column another type."
        )
    return reading


def _read_typed(cells: pd.Series, known: ColumnType) -> Reading:
    values: np.ndarray | None
    if cells.dtype.kind != "M":
        numbers = finite(cells.to_numpy(float, na_value=np.nan))
        if known.kind == "number":
            return Reading(numbers, facts=noted_units(cells, numbers))
        values = counted_dates(numbers)
    elif known.kind == "date":
        zoned = isinstance(cells.dtype, pd.DatetimeTZDtype)
        moments = (cells.dt.tz_convert(None) if zoned else cells).to_numpy("datetime64[us]")
        empty = np.isnat(moments[:1]).all() and np.isnat(moments).all()
        return Reading(moments, facts={"zoned": None if empty else zoned})
    else:
        values = np.full(len(cells), np.nan) if cells.isna().all() else None
    return Reading(np.empty(0), [key_text(cells.min())]) if values is None else Reading(values)


def _read_text(text: pl.Series, known: ColumnType, habits: Habits) -> Reading:
    def decimal_mark(cell: str) -> str:
        was_seen = known.decimal is not None and (known.grouped or known.decimal in cell)
        return habits.decimal_mark(cell, known.decimal if was_seen else None)

    if known.kind == "number":
        return read_numbers(text, decimal_mark)
    reading = read_dates(text, lambda cell: habits.is_day_first(cell, known.day_first))
    if reading.strays:
        numbers = without_markers(text).str.replace(",", ".", literal=True)
        counts = numbers.cast(pl.Float64, strict=False)
        moments = counted_dates(counts.to_numpy()) if counts.count() == numbers.count() else None
        return reading if moments is None else Reading(moments)
    if known.day_first is None and habits.day_first is None and reading.facts.get("day_first") is not None:
        refuse_year_first(text)
    return reading


def _check_units(reading: Reading, known: ColumnType) -> None:
    """40% is read as 0.4, but a file without the signs may have written it as 40."""
    percent, currency = reading.facts.get("percent"), reading.facts.get("currency")
    if percent and not known.percent:
        # Among training's 0.1 to 0.9, 0.5% could be 0.005 or 0.5.
        if not known.fractions or 0 < 100 * largest(reading.values) <= known.largest:
            raise KilnError("it has percent signs, and had none in training. Write its numbers as they were.")
    elif known.percent and not percent and largest(reading.values) > 2 * known.largest > 0:
        raise KilnError("it had percent signs in training, and has none now. Write 40 as 40% or as 0.4.")
    if currency and known.currency and currency != known.currency:
        raise KilnError(f"it is in {currency}, and was in {known.currency} in training. Convert its amounts.")


def _check_dates(reading: Reading, known: ColumnType) -> None:
    if {reading.facts.get("zoned"), known.zoned} == {True, False}:
        was, remedy = ("a zone", "Add their zone") if known.zoned else ("no zone", "Give them in that time")
        raise KilnError(f"its times had {was} in training, unlike these. {remedy}, as in training.")
    if {reading.facts.get("day_first"), known.day_first} == {True, False}:
        was, now = ("day", "month") if known.day_first else ("month", "day")
        raise KilnError(
            f"its dates had the {was} first in training, and these have the {now} first. "
            "Write them as in training, or as 2024-01-31."
        )


def _keys(cells: pd.Series, known: ColumnType) -> Keys:
    keys = keys_from(cells, known.kind, known.key if known.coded or known.aliases else key_text)
    check_length(max(map(len, keys.levels), default=0), cells.name)
    return keys


def _read_keys(
    cells: pd.Series, kind: Kind | None, doubt: str | None = None, stray: str | None = None
) -> tuple[ColumnType, Column]:
    keys = _keys(cells, ColumnType("category"))
    levels = texts(keys.levels)
    kind = kind or ("text" if _is_prose(levels, keys.counts().sum()) else "category")
    coded, aliases = code_spellings(levels) if kind != "text" else (False, {})
    if kind != "text" and levels.str.contains(r"[^\x00-\x7f]").any():
        aliases |= code_page_spellings(keys)
    digits = fixed_digits(levels) if coded else 0
    column_type = ColumnType(kind, coded=coded, digits=digits, aliases=aliases, doubt=doubt, stray=stray)
    if coded and without_markers(levels).null_count():
        keys = _keys(cells, column_type)
    return column_type, replace(keys, kind=kind)


def _is_prose(levels: pl.Series, n_cells: int) -> bool:
    """Phrases that seldom repeat, or many long ones. Chinese and Japanese have no spaces to count."""
    if levels.is_empty():
        return False
    gaps = levels.str.count_matches(r"\s+|[\p{Han}\p{Hiragana}\p{Katakana}]{2}").to_numpy()
    words = gaps.mean() + 1
    return (words >= 3 and len(levels) > 0.3 * n_cells) or (words >= 10 and len(levels) > 100)
