"""TF-IDF of words or character n-grams, as a column for each term or reduced by SVD."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from featurekiln.errors import KilnError, listed
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import Count
from featurekiln.steps.creation.terms import (
    TEXT_KINDS,
    Analyzer,
    Counts,
    Cutter,
    NgramRange,
    Pattern,
    StopWords,
    distinct_texts,
    rows_of_each,
    rows_with_term,
    smooth_idf,
    weigh,
)
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame, Keys
from featurekiln.tables.keys import Levels, as_keys
from featurekiln.tables.names import quoted
from featurekiln.threads import one_thread

TERM_COLUMNS = 100
REDUCED_TERMS = 20_000
_PATTERNS = {"word": r"\w\w+", "char": r"\S+"}
_NGRAMS = {"word": (1, 1), "char": (3, 4)}

# Cutting is most of the work, so `learn` leaves a column's counts here for the `apply` that follows it.
_just_counted: WeakKeyDictionary[Keys, tuple[Cutter, Counts]] = WeakKeyDictionary()


@step("tfidf")
class Tfidf(Transformer):
    """Weighs the words or character n-grams of a text by how rare they are, in lower case.

    Each term gets a column, or `components` reduces them by SVD without ever making them dense. Character
    n-grams with components suit messy categories (`Sr. Engineer`, `Senior Engineer`) and scripts without
    spaces. The `sklearn` weighting is count x (ln((rows + 1) / (rows with the term + 1)) + 1), scaled to unit
    length. The `textbook` one is count / terms in the text x log10(rows / (rows with the term + 1)).

    Missing and unseen: unseen terms are ignored. A missing text is an empty one, with 0 in every column.
    """

    takes = TEXT_KINDS
    finds = ("text",)
    examples = (
        {"columns": ["review"], "max_terms": 5, "stop_words": "english"},
        {"columns": ["review"], "max_terms": 5, "weighting": "textbook", "token_pattern": "[a-z]{5,}"},
        {"columns": ["review"], "ngrams": [1, 2], "components": 3},
        {"columns": ["title"], "analyzer": "char", "components": 3},
    )

    analyzer: Analyzer = option("word", "Terms are words, or runs of characters within words.")
    ngrams: NgramRange | None = option(
        None, "The shortest and longest term. Default: [1, 1] words, or [3, 4] characters."
    )
    stop_words: StopWords = option(None, "Words to leave out: `english`, or a list.")
    token_pattern: Pattern | None = option(
        None, r"A regular expression for one word. Default: `\w\w+`, or `\S+` for characters."
    )
    max_terms: Count | None = option(
        None, f"Keep the most used terms. Default: {TERM_COLUMNS}, or {REDUCED_TERMS:,} with `components`."
    )
    min_rows: Count = option(1, "Leave out terms found in fewer training rows.")
    terms: tuple[str, ...] | None = option(None, "The terms to use, in lower case. Default: learned.")
    weighting: Literal["sklearn", "textbook"] = option("sklearn", "How a count becomes a weight.")
    components: Count | None = option(
        None, "Reduce to this many columns; any beyond what the texts span are 0. Default: one for each term."
    )

    def check(self) -> None:
        if self.terms and len(set(self.terms)) < len(self.terms):
            raise KilnError("`terms` holds a term twice. List each once.")

    def key_columns(self) -> list[str]:
        return self.names

    def learn(self, frame: Frame, context: Context) -> State:
        keys = as_keys(frame[self.column])
        texts, places = distinct_texts(keys)
        counts, rows = self._cutter.count(texts), rows_of_each(places, len(texts))
        _just_counted[keys] = self._cutter, counts
        most = self.max_terms or (REDUCED_TERMS if self.components else TERM_COLUMNS)
        terms = counts.commonest(rows, most, self.min_rows) if self.terms is None else Levels(self.terms)
        matrix = counts.within(terms)
        state: State = {"terms": terms, "idf": self._idf(rows_with_term(matrix, rows), frame.n_rows)}
        if self.components:
            weights = self._weighed(matrix, state, counts)
            state["axes"] = _axes(weights, rows, self.components, context.seed)
        return state

    def pinned(self, state: State) -> Self:
        return self if self.components else replace(self, terms=tuple(state["terms"].values))

    def features(self, state: State) -> list[Feature]:
        column, terms = quoted(self.column), state["terms"]
        if not self.components:
            return [Feature(f"{self.column}_tfidf_{t}", f'TF-IDF of "{t}" in {column}') for t in terms.values]
        unit = "word" if self.analyzer == "word" else "character"
        return [
            Feature(
                f"{self.column}_{self.analyzer}_svd_{number}",
                f"SVD axis {number} of the {unit} TF-IDF of {column}{_leading(axis, terms)}",
            )
            for number, axis in enumerate(state["axes"].T, 1)
        ]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        keys = as_keys(frame[self.column])
        texts, places = distinct_texts(keys)
        cutter, counts = _just_counted.pop(keys, (None, None))
        if counts is None or cutter != self._cutter:
            counts = self._cutter.count(texts)
        weights = self._weighed(counts.within(state["terms"]), state, counts)
        weights.resize(len(texts) + 1, weights.shape[1])  # the last row stands for a missing text
        table = weights @ state["axes"] if self.components else weights.toarray(order="F")
        return list(np.ascontiguousarray(table.T).take(places, axis=1))

    @property
    def _cutter(self) -> Cutter:
        pattern = self.token_pattern or _PATTERNS[self.analyzer]
        return Cutter(self.analyzer, self.ngrams or _NGRAMS[self.analyzer], pattern, self.stop_words)

    def _idf(self, holding: np.ndarray, n_rows: int) -> np.ndarray:
        return (
            smooth_idf(holding, n_rows) if self.weighting == "sklearn" else np.log10(n_rows / (holding + 1))
        )

    def _weighed(self, matrix: csr_array, state: State, counts: Counts) -> csr_array:
        return weigh(matrix, state["idf"], None if self.weighting == "sklearn" else counts.matrix.sum(axis=1))


def _axes(weights: csr_array, rows: np.ndarray, wanted: int, seed: int) -> np.ndarray:
    """Terms by components. A text scaled by the root of its row count stands for all of those rows."""
    axes = np.zeros((weights.shape[1], wanted))
    if weights.nnz:
        weights.data *= np.sqrt(rows).repeat(np.diff(weights.indptr))
        with one_thread():
            _, strengths, found = randomized_svd(
                weights, min(wanted, *weights.shape), n_iter=5, flip_sign=False, random_state=seed
            )
        # Axes that the texts do not span are rounding noise.
        found = found[strengths > 1e-8 * strengths[0]]
        axes[:, : len(found)] = found.T * np.sign(found[np.arange(len(found)), np.abs(found).argmax(axis=1)])
    return axes


def _leading(axis: np.ndarray, terms: Levels) -> str:
    places = np.argsort(-np.abs(axis).round(9), kind="stable")[:3]
    return f", led by {listed(terms.array[places])}" if axis.any() else ""
