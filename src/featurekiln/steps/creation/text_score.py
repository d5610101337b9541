"""A linear model's score on the TF-IDF of one or more texts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import LogisticRegression, Ridge

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import Count, Positive
from featurekiln.steps.creation.terms import (
    TEXT_KINDS,
    Analyzer,
    Counts,
    Cutter,
    NgramRange,
    distinct_texts,
    rows_of_each,
    rows_with_term,
    smooth_idf,
    weigh,
)
from featurekiln.steps.fitted import Fitted
from featurekiln.steps.supervised import TargetStep
from featurekiln.tables.frame import MISSING, Column, Frame, Keys
from featurekiln.tables.keys import as_keys
from featurekiln.tables.names import quoted
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target
from featurekiln.threads import one_thread

LOGISTIC_PENALTY = 0.3
RIDGE_PENALTY = 1.0
# Single letters and signs count as words: "Engineer I" is not "Engineer V", and "!" tells much.
_PATTERNS = {"word": r"\w+|[^\w\s]", "char": r"\S+"}
_NGRAMS = {"word": (1, 2), "char": (3, 4)}

Line = tuple[np.ndarray, float]  # slopes and intercept

_counts: WeakKeyDictionary[Keys, dict[Cutter, tuple[Counts, np.ndarray]]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class _Texts:
    """The weights of each distinct text or set of texts, and each row's place among them."""

    weights: csr_array
    places: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> _Texts:
        return replace(self, places=self.places[rows])


@step("text_score")
class TextScore(TargetStep):
    """Predicts the target from text with a linear model on its TF-IDF, cross-fitted.

    Several columns share one model; for a score each, give a step each. For a numeric target the score is
    a ridge regression's prediction. For classes it is a logistic regression's log odds, with the terms first
    scaled by how unevenly they fall between the classes. Terms found in only one training row are left out.

    Missing and unseen: unseen terms are ignored. The score is missing where every text is.
    """

    takes = TEXT_KINDS
    finds = ("text",)
    jointly = True
    examples = (
        {"columns": ["review"]},
        {"columns": ["title", "city"], "analyzer": "char"},
    )

    analyzer: Analyzer = option("word", "Terms are words and signs, or runs of characters within words.")
    ngrams: NgramRange | None = option(
        None, "The shortest and longest term. Default: [1, 2] words, or [3, 4] characters."
    )
    max_terms: Count = option(100_000, "Keep each column's most used terms.")
    penalty: Positive | None = option(
        None,
        f"The L2 penalty; more is smoother. Default: {LOGISTIC_PENALTY} for classes, else {RIDGE_PENALTY}.",
    )

    def key_columns(self) -> list[str]:
        return self.names

    def fit_unit(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Fitted:
        # The task picks the model. A fold's labels alone could pass for another task's.
        unit = self if target is None else replace(self, task=target.task)
        return TargetStep.fit_unit(unit, frame, target, rule, context)

    def learn(self, frame: Frame, context: Context) -> State:
        parts = [self._learn_terms(frame[name]) for name in self.names]
        # At unit length each, a three-word title would drown the long text beside it.
        longest = max(part["mean_terms"] for part in parts)
        return {"parts": [{**part, "length": (part["mean_terms"] / longest) ** 0.25} for part in parts]}

    def features(self, state: State) -> list[Feature]:
        unit = "word" if self.analyzer == "word" else "character"
        return self.per_class(
            f"{'_'.join(self.names[:3])}_{self.analyzer}_score",
            f"linear score for the target on the {unit} TF-IDF of {', '.join(map(quoted, self.names))}",
        )

    def design(self, state: State, frame: Frame) -> _Texts:
        blocks = [self._weights(part, frame[n]) for part, n in zip(state["parts"], self.names, strict=True)]
        return blocks[0] if len(blocks) == 1 else _side_by_side(blocks)

    def learn_target(self, state: State, design: _Texts, y: np.ndarray, context: Context) -> State:
        n_texts = design.weights.shape[0]
        rows = rows_of_each(design.places, n_texts)
        used = np.flatnonzero(rows)
        weights = design.weights[used]
        totals = [np.bincount(design.places + 1, column, n_texts + 1)[1:][used] for column in y.T]
        fit, penalty = (_ridge, RIDGE_PENALTY) if self.task == "regression" else (_logistic, LOGISTIC_PENALTY)
        with one_thread():
            lines = [fit(weights, rows[used], total, self.penalty or penalty) for total in totals]
        slopes, intercepts = zip(*lines, strict=True)
        return {"slopes": np.column_stack(slopes), "intercepts": np.array(intercepts)}

    def apply_target(self, state: State, learned: State, design: _Texts) -> np.ndarray:
        scores = (design.weights @ learned["slopes"] + learned["intercepts"])[design.places]
        scores[design.places == MISSING] = np.nan
        return scores

    @property
    def _cutter(self) -> Cutter:
        return Cutter(self.analyzer, self.ngrams or _NGRAMS[self.analyzer], _PATTERNS[self.analyzer])

    def _learn_terms(self, column: Column) -> State:
        counts, places = _counted(column, self._cutter)
        rows = rows_of_each(places, counts.matrix.shape[0])
        terms = counts.commonest(rows, self.max_terms, min_rows=2)
        holding = rows_with_term(counts.within(terms), rows)
        mean_terms = max(holding.sum() / max(rows.sum(), 1), 1)
        return {"terms": terms, "idf": smooth_idf(holding, len(places)), "mean_terms": mean_terms}

    def _weights(self, part: State, column: Column) -> _Texts:
        counts, places = _counted(column, self._cutter)
        matrix = counts.within(part["terms"])
        matrix.data = 1 + np.log(matrix.data)
        weigh(matrix, part["idf"]).data *= part["length"]
        return _Texts(matrix, places)


def _counted(column: Column, cutter: Cutter) -> tuple[Counts, np.ndarray]:
    """Kept while the column lives: one fit needs them three times, and cutting is most of its work."""
    known = _counts.setdefault(as_keys(column), {})
    if cutter not in known:
        texts, places = distinct_texts(column)
        known[cutter] = cutter.count([*texts, ""]), places  # the last stands for a missing text
    return known[cutter]


def _side_by_side(blocks: list[_Texts]) -> _Texts:
    places = blocks[0].places
    for block in blocks[1:]:
        places = pd.factorize(places * block.weights.shape[0] + block.places)[0]
    first_rows = np.unique(places, return_index=True)[1]
    weights = hstack([block.weights[block.places[first_rows]] for block in blocks], format="csr")
    blank = np.all([block.places == MISSING for block in blocks], axis=0)
    return _Texts(weights, np.where(blank, MISSING, places))


def _ridge(weights: csr_array, rows: np.ndarray, totals: np.ndarray, penalty: float) -> Line:
    """Rows with one text enter once, as their mean with their number as its weight."""
    means = totals / rows
    if weights.nnz == 0 or np.ptp(means) == 0:
        return np.zeros(weights.shape[1]), totals.sum() / max(rows.sum(), 1)
    model = Ridge(penalty, solver="sparse_cg").fit(weights, means, rows)
    return model.coef_, model.intercept_


def _logistic(weights: csr_array, rows: np.ndarray, positives: np.ndarray, penalty: float) -> Line:
    """Rows with one text enter once for each label that they have."""
    negatives = rows - positives
    if weights.nnz == 0 or not positives.any() or not negatives.any():
        return np.zeros(weights.shape[1]), np.log((positives.sum() + 1) / (negatives.sum() + 1))
    scale = _unevenness(weights, positives, negatives)
    counts = np.concatenate([negatives, positives])
    labels, texts = np.divmod(np.flatnonzero(counts), len(rows))
    scaled = weights[texts]
    scaled.data *= scale[scaled.indices]
    # Lighter rows stand for a heavier penalty, whose argument has another name in each scikit-learn release.
    model = LogisticRegression(solver="newton-cg").fit(scaled, labels, counts[counts > 0] / penalty)
    return model.coef_[0] * scale, model.intercept_[0]


def _unevenness(weights: csr_array, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """The root of each term's naive Bayes log ratio, so that telling terms are penalised less."""
    among_positives, among_negatives = (rows_with_term(weights, side) + 1 for side in (positives, negatives))
    ratio = np.abs(np.log(among_positives / among_negatives * among_negatives.sum() / among_positives.sum()))
    return np.sqrt(ratio / (np.average(ratio, weights=among_positives + among_negatives) or 1))
