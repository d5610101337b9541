"""Cutting texts into terms and counting them. Each distinct text is read once, and counts stay sparse."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from featurekiln.tables.frame import MISSING, Column, Keys, Kind
from featurekiln.tables.keys import Levels, as_keys

TEXT_KINDS: tuple[Kind, ...] = ("text", "category", "identifier")
MAX_NGRAM = 8
_FEW_TEXTS = 4


def _checked_range(sizes: tuple[int, int]) -> tuple[int, int]:
    if not 1 <= sizes[0] <= sizes[1] <= MAX_NGRAM:
        raise ValueError(f"give the shortest and the longest, from 1 to {MAX_NGRAM}, such as [1, 2]")
    return sizes


def _checked_pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"it is not a regular expression ({error})") from None
    if groups > 1:
        raise ValueError("it has several capturing groups; write (?:...) for all but one")
    return pattern


Analyzer = Literal["word", "char"]
NgramRange = Annotated[tuple[int, int], AfterValidator(_checked_range)]
Pattern = Annotated[str, AfterValidator(_checked_pattern)]
StopWords = Literal["english"] | tuple[str, ...] | None


def distinct_texts(column: Column) -> tuple[list[str], np.ndarray]:
    """The texts that occur, and each row's place among them or MISSING."""
    keys = as_keys(column)
    if len(keys) == 1 == len(keys.levels):
        return keys.levels.tolist(), keys.codes
    # In the order of their first rows: the order of the levels must not reach any sum.
    first = np.full(len(keys.levels) + 1, len(keys))
    np.minimum.at(first, keys.codes, np.arange(len(keys)))
    used = np.flatnonzero(first[:-1] < len(keys))
    used = used[np.argsort(first[used])]
    places = np.full(len(first), MISSING)
    places[used] = np.arange(len(used))
    return keys.levels[used].tolist(), places[keys.codes]


def rows_of_each(places: np.ndarray, n_texts: int) -> np.ndarray:
    return np.bincount(places + 1, minlength=n_texts + 1)[1:]


@dataclass(frozen=True, eq=False)
class Counts:
    """A row for each text and a column for each of `terms`."""

    matrix: csr_array
    terms: Sequence[str]

    def within(self, vocabulary: Levels) -> csr_array:
        """The same counts with the vocabulary's columns."""
        asked = Keys(np.arange(len(self.terms)), np.array(self.terms, dtype=object))
        places = vocabulary.locate(asked).astype(np.int32)[self.matrix.indices]
        kept = np.flatnonzero(places >= 0)
        starts = np.searchsorted(kept, self.matrix.indptr).astype(self.matrix.indptr.dtype)
        shape = (self.matrix.shape[0], len(vocabulary))
        return csr_array((self.matrix.data[kept], places[kept], starts), shape=shape)

    def commonest(self, rows: np.ndarray, most: int, min_rows: int) -> Levels:
        """The most used terms in alphabetical order, given how many rows hold each text."""
        uses = rows @ self.matrix
        uses[rows_with_term(self.matrix, rows) < min_rows] = 0
        cut = max(np.partition(uses, -most)[-most], 1) if len(uses) > most else 1
        above = [self.terms[place] for place in np.flatnonzero(uses > cut).tolist()]
        tied = sorted(self.terms[place] for place in np.flatnonzero(uses == cut).tolist())
        return Levels(sorted(above + tied[: most - len(above)]))


@dataclass(frozen=True)
class Cutter:
    """scikit-learn's `word` and `char_wb` analyzers, in lower case."""

    analyzer: Analyzer
    sizes: tuple[int, int]
    pattern: str
    stop_words: StopWords = None

    def count(self, texts: Sequence[str]) -> Counts:
        if self.analyzer == "word":
            return _tally(texts, self._word_grams)
        if len(texts) <= _FEW_TEXTS:
            return _tally(texts, lambda text: [g for w in self._words(text) for g in self._char_grams(w)])
        # Words repeat far more than texts do, so each is cut only once.
        words = _tally(texts, self._words)
        grams = _tally(words.terms, self._char_grams)
        return Counts(words.matrix @ grams.matrix, grams.terms)

    def _words(self, text: str) -> list[str]:
        words = re.findall(self.pattern, text.lower())
        if self.stop_words is None:
            return words
        stop_words = _stop_set(self.stop_words)
        return [word for word in words if word not in stop_words]

    def _word_grams(self, text: str) -> list[str]:
        words = self._words(text)
        shortest, longest = self.sizes
        grams = words[:] if shortest == 1 else []
        for size in range(max(shortest, 2), longest + 1):
            grams += map(" ".join, zip(*[words[start:] for start in range(size)], strict=False))
        return grams

    def _char_grams(self, word: str) -> list[str]:
        padded = f" {word} "
        sizes = range(self.sizes[0], min(self.sizes[1], len(padded)) + 1)
        return [padded[at : at + size] for size in sizes for at in range(len(padded) - size + 1)] or [padded]


def rows_with_term(matrix: csr_array, rows: np.ndarray) -> np.ndarray:
    return np.bincount(matrix.indices, np.repeat(rows, np.diff(matrix.indptr)), matrix.shape[1])


def smooth_idf(holding: np.ndarray, n_rows: int) -> np.ndarray:
    return np.log((n_rows + 1) / (holding + 1)) + 1


def weigh(matrix: csr_array, idf: np.ndarray, divisors: np.ndarray | None = None) -> csr_array:
    """Turn counts into TF-IDF in place. Each row is divided by its divisor, or else to unit length."""
    matrix.data *= idf[matrix.indices]
    widths = matrix.indptr[1:] - matrix.indptr[:-1]
    filled = widths > 0
    if divisors is None:
        lengths = np.sqrt(np.add.reduceat(matrix.data**2, matrix.indptr[:-1][filled]))
    else:
        lengths = divisors[filled]
    matrix.data /= lengths.repeat(widths[filled])
    return matrix


@lru_cache(maxsize=32)
def _stop_set(stop_words: str | tuple[str, ...]) -> frozenset[str]:
    return ENGLISH_STOP_WORDS if stop_words == "english" else frozenset(map(str.lower, stop_words))


def _tally(texts: Iterable[str], cut: Callable[[str], list[str]]) -> Counts:
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    found: list[int] = []
    starts = [0]
    for text in texts:
        found += map(numbers.__getitem__, cut(text))
        starts.append(len(found))
    parts = (np.ones(len(found)), np.array(found, np.int32), np.array(starts, np.int32))
    matrix = csr_array(parts, shape=(len(starts) - 1, len(numbers)))
    matrix.sum_duplicates()
    return Counts(matrix, list(numbers))
