"""The other spellings under which a later file may hold a category's levels."""

from __future__ import annotations

import numpy as np
import polars as pl

from featurekiln.tables.cells import without_markers
from featurekiln.tables.frame import Keys
from featurekiln.tables.keys import key_text
from featurekiln.tables.numbers import each_as_number
from featurekiln.tables.text_files import WESTERN

PADDED = r"^0[0-9]+$"
_OTHER_LATIN = ("cp1250", "cp1254", "cp1257")
_MOST_ACCENTED = 1000  # levels whose misreadings are stored


def code_spellings(levels: pl.Series) -> tuple[bool, dict[str, str]]:
    """Whether the levels are mostly numbers, and those that another reader would spell another way."""
    known = without_markers(levels).drop_nulls()
    is_whole = known.str.contains(r"^[0-9]+$")
    others = known.filter(~is_whole & known.str.contains(r"^\P{L}*$|^(?:true|false)$"))
    numbers = {
        level: key_text(number)
        for level, number in zip(others, each_as_number(others), strict=True)
        if not np.isnan(number)
    }
    taken = set(known) if numbers else set()
    aliases = {number: level for level, number in sorted(numbers.items()) if number not in taken}
    return len(known) > 0 and 2 * (is_whole.sum() + len(numbers)) >= len(known), aliases


def fixed_digits(levels: pl.Series) -> int:
    codes = levels.filter(levels.str.contains(r"^[0-9]+$"))
    lengths = codes.str.len_bytes().unique()
    return lengths[0] if len(lengths) == 1 and codes.str.contains(PADDED).any() else 0


def code_page_spellings(keys: Keys) -> dict[str, str]:
    """No file's bytes say which Latin code page it has, so a level is also known by its misreadings."""
    accented = [level for level in keys.commonest(len(keys.levels)) if not level.isascii()][:_MOST_ACCENTED]
    taken = set(keys.levels)
    return {other: level for level in accented[::-1] for other in sorted(_misreadings(level) - taken)}


def _misreadings(level: str) -> set[str]:
    """How this text comes out of a file in another Latin code page, and what it may have been in one."""
    pairs = [pair for page in _OTHER_LATIN for pair in ((page, WESTERN), (WESTERN, page))]
    spellings = {level.encode(saved, "replace").decode(read, "replace") for saved, read in pairs}
    return {
        text for text in spellings - {level} if text.count("?") == level.count("?") and "\ufffd" not in text
    }
