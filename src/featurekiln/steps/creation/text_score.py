"""A linear model's score on the TF-IDF of a text."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.one_thread import one_thread
from featurekiln.steps.creation.options import Count, Positive
from featurekiln.steps.creation.terms import (
    TEXT_KINDS,
    Analyzer,
    Cutter,
    NgramRange,
    distinct_texts,
    rows_of_each,
    rows_with_term,
    smooth_idf,
    weigh,
)
from featurekiln.steps.supervised import TargetStep
from featurekiln.tables.frame import MISSING, Frame
from featurekiln.tables.names import quoted

_PATTERNS = {"word": r"\w+", "char": r"\S+"}
_NGRAMS = {"word": (1, 2), "char": (3, 4)}


@dataclass(frozen=True, eq=False)
class _Texts:
    """The weights of each distinct text, and each row's place among them."""

    weights: csr_array
    places: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> _Texts:
        return replace(self, places=self.places[rows])


@step("text_score")
class TextScore(TargetStep):
    """Predicts the target from a text with a linear model on its TF-IDF, cross-fitted.

    Missing and unseen: a missing text has a missing score, and unseen terms are ignored.
    """

    takes = TEXT_KINDS
    finds = ("text",)
    examples = ({"columns": ["review"]}, {"columns": ["title"], "analyzer": "char"})

    analyzer: Analyzer = option("word", "Terms are words, or runs of characters within words.")
    ngrams: NgramRange | None = option(
        None, "The shortest and longest term. Default: [1, 2] words, or [3, 4] characters."
    )
    max_terms: Count = option(100_000, "Keep the most used terms.")
    penalty: Positive = option(2.0, "The ridge penalty. More gives a smoother score.")

    def key_columns(self) -> list[str]:
        return self.names

    def learn(self, frame: Frame, context: Context) -> State:
        texts, places = distinct_texts(frame[self.column])
        counts, rows = self._cutter.count(texts), rows_of_each(places, len(texts))
        terms = counts.commonest(rows, self.max_terms, 2)
        return {"terms": terms, "idf": smooth_idf(rows_with_term(counts.within(terms), rows), frame.n_rows)}

    def features(self, state: State) -> list[Feature]:
        return self.per_class(
            f"{self.column}_{self.analyzer}_score", f"linear score on the TF-IDF of {quoted(self.column)}"
        )

    def design(self, state: State, frame: Frame) -> _Texts:
        texts, places = distinct_texts(frame[self.column])
        return _Texts(weigh(self._cutter.count(texts).within(state["terms"]), state["idf"]), places)

    def learn_target(self, state: State, design: _Texts, y: np.ndarray, context: Context) -> State:
        known = design.places != MISSING
        if not known.any() or design.weights.nnz == 0:
            return {"slopes": np.zeros((len(state["terms"]), y.shape[1])), "intercept": y.mean(axis=0)}
        used, places, rows = np.unique(design.places[known], return_inverse=True, return_counts=True)
        means = np.column_stack([np.bincount(places, column) / rows for column in y[known].T])
        with one_thread():
            model = Ridge(self.penalty, solver="sparse_cg").fit(design.weights[used], means, rows)
        return {"slopes": model.coef_.reshape(y.shape[1], -1).T.copy(), "intercept": model.intercept_}

    def apply_target(self, state: State, learned: State, design: _Texts) -> np.ndarray:
        scores = design.weights @ learned["slopes"] + learned["intercept"]
        return np.vstack([scores, np.full(scores.shape[1], np.nan)])[design.places]

    @property
    def _cutter(self) -> Cutter:
        return Cutter(self.analyzer, self.ngrams or _NGRAMS[self.analyzer], _PATTERNS[self.analyzer])
