"""Columns that give the target away. Only training rows are looked at."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from warnings import catch_warnings

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.linear_model import orthogonal_mp

from featurekiln.engineer.dataset import Dataset
from featurekiln.models.metrics import in_own_units
from featurekiln.tables.frame import Column, Keys
from featurekiln.tables.splits import Labelled

# Shares of the target's variation.
PERFECT = 0.99
SUSPECT = 0.95
_EXACT = 0.9999

_MAX_CELLS = 5_000_000
_LEAST_EVIDENCE = 15  # neighbours that chance would set apart
_ROWS_PER_LEVEL = 10
_MAX_TERMS = 6
_MAX_DATES = 6


@dataclass(frozen=True)
class Leak:
    columns: list[str]
    share: float
    how: str  # the columns as the subject of a sentence
    alone: bool = False

    @property
    def stops(self) -> bool:
        return self.alone and self.share >= PERFECT


class Neighbours:
    """Sorts the rows by one column, and sees how alike the labels of neighbours are.

    That measures what any function of the column could explain, with no model to overfit.
    """

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        most = int(np.clip(_MAX_CELLS // len(dataset.schema), 5000, 50_000))
        # Shuffled, so that tied rows do not keep the order of a file that is sorted by the target.
        self.rows = _one_per_group(dataset.rows.take(self.rng.permutation(dataset.training)[:most]))
        target = self.rows.target
        self.is_regression = target.task == "regression"
        self.labels = rankdata(target.values) if self.is_regression else target.values
        counts = np.unique(self.labels, return_counts=True)[1]
        self.unlike = len(self.rows) - (counts**2).sum() / len(self.rows)
        self.changes = len(counts) - 1

    def explained(self, column: Column) -> float:
        """About 0 for a column of noise, and 1 for one that fixes the label."""
        if self.unlike < _LEAST_EVIDENCE:
            return 0.0
        steps = np.diff(self.labels[np.argsort(self._sortable(column), kind="stable")])
        if self.is_regression:
            return float(1 - (steps**2).mean() / (2 * self.labels.var()))
        # Even a perfect column has to pass from each class to the next.
        spare = self.unlike - self.changes
        return float(1 - (np.count_nonzero(steps) - self.changes) / spare) if spare > 1 else 0.0

    def _sortable(self, column: Column) -> np.ndarray:
        if not isinstance(column, Keys):
            return column
        codes = pd.factorize(column.codes)[0]
        counts = np.bincount(codes)
        if len(counts) * _ROWS_PER_LEVEL > len(codes):
            return self.rng.permutation(len(counts))[codes]
        return np.argsort(np.argsort(np.bincount(codes, self.labels) / counts))[codes]


def find_leaks(dataset: Dataset, neighbours: Neighbours) -> list[Leak]:
    """The surest first. A column that is part of an exact formula is not named again alone."""
    card, frame = dataset.card, neighbours.rows.frame
    names = sorted(set(dataset.usable) - {*card.allow, card.time})
    singles = [Leak([name], neighbours.explained(frame[name]), f'"{name}" alone', True) for name in names]
    perfect = [leak for leak in singles if leak.stops]
    names = [leak.columns[0] for leak in singles if not leak.stops]
    dates = [name for name in names if frame.kind(name) == "date"][:_MAX_DATES]
    joint = [
        *_formulas(neighbours.rows, [name for name in names if frame.kind(name) == "number"]),
        *_date_gaps(neighbours, dates, card.time),
    ]
    named = {name for leak in perfect + joint for name in leak.columns}
    suspects = [leak for leak in singles if leak.share >= SUSPECT and leak.columns[0] not in named]
    return sorted(perfect + joint + suspects, key=lambda leak: (not leak.stops, -leak.share))


def _one_per_group(rows: Labelled) -> Labelled:
    """Where the label belongs to the group, any trait of the group would seem to fix it."""
    if rows.rule.groups is None:
        return rows
    pairs = pd.DataFrame({"group": rows.rule.groups, "label": rows.target.values}).drop_duplicates()
    return rows.take(pairs.index.to_numpy()) if len(pairs) < 1.2 * pairs["group"].nunique() else rows


def _date_gaps(neighbours: Neighbours, dates: list[str], time: str | None) -> Iterator[Leak]:
    frame = neighbours.rows.frame
    for first, second in combinations([*dates, *filter(None, [time])], 2):
        share = neighbours.explained(frame.array(first) - frame.array(second))
        if share >= SUSPECT:
            columns = [name for name in (first, second) if name != time]
            yield Leak(columns, share, f'The time between "{first}" and "{second}"')


def _formulas(rows: Labelled, names: list[str]) -> Iterator[Leak]:
    """A target that is a weighted sum of a few columns, or a product of their powers."""
    if rows.target.task != "regression" or len(names) < 2:
        return
    rows = rows.take(np.arange(min(len(rows), 5000)))
    matrix = np.column_stack([rows.frame.matrix(names), in_own_units(rows.target, rows.target.values)])
    logs = np.log(np.where(matrix > 0, matrix, np.nan))
    for word, values in (("sum", matrix), ("product or ratio", logs)):
        places, share = _few_terms(values)
        if share >= _EXACT and len(places) > 1:
            columns = [names[place] for place in places]
            yield Leak(columns, share, f"A {word} of " + " and ".join(f'"{name}"' for name in columns))
            return


def _few_terms(values: np.ndarray) -> tuple[np.ndarray, float]:
    """The few columns that best add up to the last one, and the share of it that they explain."""
    values = values[~np.isnan(values[:, -1])]
    places = np.flatnonzero(np.isnan(values).sum(axis=0) <= 0.2 * len(values))
    values = values[:, places][~np.isnan(values[:, places]).any(axis=1)]
    if len(values) < 5 * _MAX_TERMS or len(places) < 3 or np.ptp(values[:, -1]) == 0:
        return places[:0], 0.0
    values = values - values.mean(axis=0)
    values /= np.linalg.norm(values, axis=0).clip(1e-300)
    terms, total = values[:, :-1], values[:, -1]
    # It warns when it is done before its last term, which is the very case that is looked for.
    with catch_warnings(action="ignore"):
        weights = orthogonal_mp(terms, total, n_nonzero_coefs=min(_MAX_TERMS, terms.shape[1]))
    return places[:-1][np.abs(weights) > 0.003], float(1 - ((terms @ weights - total) ** 2).sum())
