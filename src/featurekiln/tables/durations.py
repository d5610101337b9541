"""Lengths of time, such as `90m`, `2h` and `28d`."""

import re

import numpy as np

from featurekiln.errors import KilnError

_UNITS = {"w": ("week", 604_800), "d": ("day", 86_400), "h": ("hour", 3600), "m": ("minute", 60)}
_UNITS["s"] = ("second", 1)


def _parts(text: str | int) -> tuple[float, str]:
    spelled = "0s" if str(text) == "0" else str(text).strip().lower()
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+)", spelled)
    for letter, (word, _) in _UNITS.items():
        if match and match[2] in (letter, word, f"{word}s", word[:3]):
            return float(match[1]), letter
    raise KilnError(f'"{text}" is not a length of time. Write a number and s, m, h, d or w, such as 28d.')


def duration(text: str | int) -> np.timedelta64:
    count, letter = _parts(text)
    if count * _UNITS[letter][1] > 1e11:
        raise KilnError(f'"{text}" is thousands of years. Give a shorter time.')
    return np.timedelta64(round(count * _UNITS[letter][1] * 1_000_000), "us")


def duration_in_words(text: str) -> str:
    count, letter = _parts(text)
    word = _UNITS[letter][0]
    return word if count == 1 else f"{count:g} {word}s"
