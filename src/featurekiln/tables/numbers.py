"""Numbers as people write them: 1,234.5, 1.234,5, $12, 40%, (3), 12,-."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import polars as pl

from featurekiln.tables.cells import Ambiguous, Reading, without_markers

_OTHER_MARK = {".": ",", ",": "."}
_TRUTH = {"true": 1.0, "false": 0.0}
_LOOKALIKES = dict(zip("０１２３４５６７８９．，％−–’\u00a0\u202f\u2009", "0123456789.,%--'   ", strict=True))
_CURRENCY = r"(?:US|[RAC])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr|zł|Kč"
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "CAD": "C$", "AUD": "A$"}


def _grammar(mark: str) -> str:
    # Groups of two are India's: 12,34,567.
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:[{_OTHER_MARK[mark]} '][0-9]{{3}})+|(?:,[0-9]{{2}})+,[0-9]{{3}})"
    return rf"^[-+]?(?:(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


_GRAMMARS = {mark: _grammar(mark) for mark in _OTHER_MARK}


def read_numbers(text: pl.Series, settle: Callable[[str], str]) -> Reading:
    """`settle` gives the decimal mark when every cell that has one is like 1,234."""
    values = text.cast(pl.Float64, strict=False)
    is_plain = values.null_count() == text.null_count()
    if not is_plain:
        text = without_markers(text)
        if _is_truth(text):
            return Reading(text.str.to_lowercase().replace_strict(_TRUTH).to_numpy())
    digits = text if is_plain else _undecorated(text)
    marked = _marked(digits)
    mark = _shown_by(marked)
    if not is_plain and (strays := _strays(text, digits, mark or ".")):
        return Reading(np.empty(0), strays)
    if mark is None and len(marked):
        mark = settle(marked[0])
    if is_plain and mark != ",":
        return Reading(finite(values.to_numpy()), facts={"decimal": mark})
    percent = text.str.contains("%", literal=True).fill_null(False).to_numpy()
    grouped = mark is not None and marked.str.contains(_OTHER_MARK[mark], literal=True).any()
    numbers, currency = _values(digits, mark or "."), "" if digits is text else _currency(text)
    if percent.any() and len(bare := text.filter(~percent & (np.abs(numbers) > 1))):
        raise Ambiguous(
            f'it has percent signs, but not in "{bare[0]}". '
            "Write all its numbers in one way, or list it under categorical."
        )
    units = {"percent": bool(percent.any()), "currency": _SIGNS.get(currency, currency)}
    return Reading(numbers / np.where(percent, 100, 1), facts={"decimal": mark, "grouped": grouped, **units})


def each_as_number(text: pl.Series) -> np.ndarray:
    """What each cell would be in a column of numbers, or NaN."""
    digits = _undecorated(text.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0"))
    point, comma = (digits.str.contains(_GRAMMARS[mark]).fill_null(False).to_numpy() for mark in ".,")
    values = np.where(point, _values(digits, "."), np.where(comma, _values(digits, ","), np.nan))
    return values / np.where(text.str.contains("%", literal=True).fill_null(False).to_numpy(), 100, 1)


def shown_mark(text: pl.Series) -> str | None:
    """The decimal mark that these cells prove, if they are all numbers."""
    digits = _undecorated(without_markers(text))
    mark = _shown_by(_marked(digits))
    return mark if mark and digits.str.contains(_GRAMMARS[mark]).all() else None


def finite(numbers: np.ndarray) -> np.ndarray:
    infinite = np.isinf(numbers)
    return np.where(infinite, np.nan, numbers) if infinite.any() else numbers


def _is_truth(text: pl.Series) -> bool:
    known = text.drop_nulls()
    words = list(_TRUTH)
    return len(known) > 0 and known[0].lower() in words and known.str.to_lowercase().is_in(words).all()


def _undecorated(text: pl.Series) -> pl.Series:
    """Without currency and percent signs, and with the minus sign first."""
    if not text.str.contains(r"[^0-9.,eE+-]|-$").any():
        return text
    text = text.str.replace_many(_LOOKALIKES)
    # One currency only: dollars beside euros are not one quantity.
    currency = pl.escape_regex(_currency(text))
    if currency:
        text = text.str.replace(rf"^{currency} *-+$|^-+ *{currency}$", "0")  # as accountants write it
    unit = currency or "%"
    text = text.str.replace(rf"^([-(]?){unit} *| *{unit}([-)]?)$", "${1}${2}")
    if text.str.contains(r"[-)]$").any():
        text = text.str.replace(r"(\d[.,])-+$", "${1}00")  # a whole price, as in 12,-
        text = text.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    return text


def _currency(text: pl.Series) -> str:
    signed = text.filter(text.str.contains(_CURRENCY)).head(1)
    return signed.str.extract(f"({_CURRENCY})")[0] if len(signed) else ""


def _marked(digits: pl.Series) -> pl.Series:
    return digits.filter(digits.str.contains("[.,]"))


def _shown_by(marked: pl.Series) -> str | None:
    for part in (marked.head(100), marked):
        point, comma = (part.str.contains(_GRAMMARS[mark]) for mark in ".,")
        only_point, only_comma = (point & ~comma).sum(), (comma & ~point).sum()
        if only_point or only_comma:
            return "." if only_point >= only_comma else ","
    return None


def _strays(text: pl.Series, digits: pl.Series, mark: str) -> list[str]:
    stray = ~digits.str.contains(_GRAMMARS[mark])
    strays = text.filter(stray).to_list()
    if strays and digits.filter(stray).str.contains(_GRAMMARS[_OTHER_MARK[mark]]).all():
        raise Ambiguous(
            f'it mixes decimal points and decimal commas, as in "{strays[0]}". '
            "Write all its numbers in one way, or list it under categorical."
        )
    return strays


def _values(digits: pl.Series, mark: str) -> np.ndarray:
    bare = digits.str.replace_all(f"[{_OTHER_MARK[mark]} ']", "").str.replace(mark, ".", literal=True)
    return finite(bare.cast(pl.Float64, strict=False).to_numpy())
