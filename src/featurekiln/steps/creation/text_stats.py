"""Simple measures of a text."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import Several
from featurekiln.steps.creation.terms import TEXT_KINDS, distinct_texts
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.names import quoted

Measure = Literal["length", "words", "capitals", "exclamations", "word_length", "questions", "digits"]


def _counter(test: Callable[[str], bool]) -> Callable[[str], int]:
    """Counts the characters that pass, without a loop where the text is ASCII."""
    others = bytes(code for code in range(128) if not test(chr(code)))
    return lambda text: len(text.encode().translate(None, others)) if text.isascii() else sum(map(test, text))


def _word_length(text: str) -> float:
    words = text.split()
    return len("".join(words)) / len(words) if words else np.nan


_MEASURES: dict[str, tuple[Callable[[str], float], str]] = {
    "length": (len, "characters in"),
    "words": (lambda text: len(text.split()), "words in"),
    "capitals": (_counter(str.isupper), "capital letters in"),
    "exclamations": (lambda text: text.count("!") + text.count("！"), "exclamation marks in"),
    "word_length": (_word_length, "mean word length of"),
    "questions": (lambda text: text.count("?") + text.count("？"), "question marks in"),
    "digits": (_counter(str.isdigit), "digits in"),
}


@step("text_stats")
class TextStats(Transformer):
    """Measures a text: its length, words, capitals, exclamation marks and mean word length.

    Words are what white space separates.

    Missing and unseen: every measure of a missing or blank text is missing. New texts need no training.
    """

    takes = TEXT_KINDS
    finds = ("text",)
    examples = ({"columns": ["review"]}, {"columns": ["customer"], "stats": ["digits", "questions"]})

    stats: Several[Measure] = option(
        ("length", "words", "capitals", "exclamations", "word_length"),
        "The measures; `questions` and `digits` are also offered.",
    )

    def key_columns(self) -> list[str]:
        return self.names

    def features(self, state: State) -> list[Feature]:
        return [
            Feature(f"{self.column}_{name}", f"{_MEASURES[name][1]} {quoted(self.column)}")
            for name in self.stats
        ]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        texts, places = distinct_texts(frame[self.column])
        return [np.array([*map(_MEASURES[name][0], texts), np.nan])[places] for name in self.stats]
