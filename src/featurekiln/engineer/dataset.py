"""A typed, labelled table, and which of its rows decide what."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featurekiln.engineer.related import related_tables
from featurekiln.engineer.settings import Settings
from featurekiln.errors import KilnError, listed
from featurekiln.models.metrics import METRICS
from featurekiln.steps.aggregation.notes import related_notes
from featurekiln.steps.aggregation.related import Related
from featurekiln.steps.contract import Context
from featurekiln.tables.card import Card
from featurekiln.tables.durations import duration
from featurekiln.tables.names import match_names
from featurekiln.tables.schema import Schema, habits_of, infer_schema, type_notes
from featurekiln.tables.splits import Fold, Labelled, split_rule
from featurekiln.tables.target import Target, read_target

MIN_ROWS = 10
TINY_ROWS = 150  # fewer training rows cannot tell a good feature from luck
SMALL_ROWS = 5000  # fewer cannot spare confirmation rows, and repeat the choice in folds
CONFIRMATION_SHARE = 0.25
MAX_CHOOSING_ROWS = {"low": 20_000, "normal": 60_000, "high": 200_000}
WIDE_COLUMNS = 100  # wider tables are searched on fewer rows
_LARGEST_NORM = 1e19  # of the labels: LightGBM holds sums of their squares in single precision


@dataclass(frozen=True, eq=False)
class Dataset:
    """The four sets are positions in `rows`. `choosing` and `confirmation` are parts of `training`."""

    card: Card  # with its task and metric filled in
    schema: Schema
    rows: Labelled
    positions: np.ndarray  # of the labelled rows, in the table that was given
    training: np.ndarray
    test: np.ndarray
    choosing: np.ndarray
    confirmation: np.ndarray
    notes: tuple[str, ...] = ()  # what was assumed or left out, for the user
    related: Mapping[str, Related] = field(default_factory=dict)

    @property
    def usable(self) -> list[str]:
        """The raw columns that may be features."""
        return [name for name, column_type in self.schema.items() if column_type.unused is None]

    @property
    def is_tiny(self) -> bool:
        return len(self.training) < TINY_ROWS

    def context(self, settings: Settings) -> Context:
        return Context(settings.random_state, settings.n_jobs, self.card.time, self.related)


def prepare(
    table: pd.DataFrame, labels: pd.Series, card: Card, settings: Settings, test: float | np.ndarray = 0.0
) -> Dataset:
    """Type and split a table. `test` is the share of rows to set aside, or a mask of given test rows."""
    table = match_names(table, [*card.named_columns(), *settings.named_columns()])
    target = read_target(labels, card.task, card.positive, card.metric == "rmsle", habits_of(table, card))
    positions = np.flatnonzero(~np.isnan(target.values))
    if len(positions) < MIN_ROWS:
        raise KilnError(
            f"only {len(positions)} rows have a label, and at least {MIN_ROWS} are needed. Add rows."
        )
    if (largest := np.abs(target.values[positions]).max()) > _LARGEST_NORM / len(positions) ** 0.5:
        raise KilnError(
            f"the target reaches {largest:.3g}, which is too large for a model to fit. "
            "Blank it if it stands for missing, or else divide the target or take its log."
        )
    given = table
    if len(positions) < len(table):
        table, target = table.iloc[positions], target.take(positions)
    schema, frame = infer_schema(table, card)
    related = related_tables(card, given, labels, schema, frame)
    groups, times = (frame[name] if name else None for name in (card.group, card.time))
    rows = Labelled(frame, target, split_rule(len(table), groups, times, duration(card.horizon or "0")))
    training, test_rows = _outer_split(
        rows, test[positions] if isinstance(test, np.ndarray) else test, settings
    )
    notes = (*_notes(card, target, len(labels), len(training) + len(test_rows)), *type_notes(schema))
    if rows.rule.is_snapshot:
        notes += (
            "All rows have the same time, so rows are set aside at random and say nothing of later times.",
        )
    card = card.model_copy(update={"task": target.task, "metric": _metric(card, target)})
    inner = _inner_split(rows, training, settings)
    notes += tuple(related_notes(related, frame, card.time))
    dataset = Dataset(card, schema, rows, positions, training, test_rows, *inner, notes, related)
    if not dataset.usable and not card.related:
        raise KilnError("no column is left to make features from. Add columns, or drop fewer.")
    return dataset


def _outer_split(rows: Labelled, test: float | np.ndarray, settings: Settings) -> Fold:
    if isinstance(test, np.ndarray):
        training, aside = rows.rule.apart_from(test), np.flatnonzero(test)
    elif test:
        training, aside = rows.rule.hold_out(test, settings.random_state, rows.target)
    else:
        return np.arange(len(rows)), np.arange(0)
    if len(training) < MIN_ROWS // 2 or len(aside) == 0:
        raise KilnError(
            f"the split leaves {len(training):,} training rows and {len(aside):,} test rows. "
            + _split_remedy(rows, test)
        )
    return training, aside


def _split_remedy(rows: Labelled, test: float | np.ndarray) -> str:
    if isinstance(test, np.ndarray) and (test.all() or not test.any()):
        return "The table and the test table each need rows with a label."
    if rows.rule.times is not None or rows.rule.groups is not None:
        return (
            "Training rows must end a horizon before the test rows and share no group with them. "
            "Add rows, or check time, horizon and group."
        )
    if len(rows.target.classes) > len(rows) / 4:
        return "Most classes have too few rows to test. If the target is a quantity, set task=regression."
    return "Add rows, or change test_size."


def _inner_split(rows: Labelled, training: np.ndarray, settings: Settings) -> Fold:
    seed, most = settings.random_state + 1, MAX_CHOOSING_ROWS[settings.effort]
    most = max(SMALL_ROWS, most * WIDE_COLUMNS // max(WIDE_COLUMNS, len(rows.frame.columns)))
    choosing, confirmation = training, training[:0]
    if len(training) >= SMALL_ROWS:
        parts = rows.rule.take(training).hold_out(CONFIRMATION_SHARE, seed, rows.target.take(training))
        if min(map(len, parts)) >= TINY_ROWS:
            choosing, confirmation = training[parts[0]], training[parts[1]]
    return (
        choosing[rows.rule.take(choosing).sample(most, seed)],
        confirmation[rows.rule.take(confirmation).sample(most // 2, seed)],
    )


def _metric(card: Card, target: Target) -> str:
    known = METRICS[target.task]
    if card.metric and card.metric not in known:
        raise KilnError(
            f"metric {card.metric} does not suit a {target.task} task. "
            f"Choose from {listed(known[:3])}, or set task."
        )
    return card.metric or known[0]


def _notes(card: Card, target: Target, n_given: int, n_split: int) -> tuple[str, ...]:
    notes = []
    if card.task is None:
        notes.append(f"The task is taken to be {target.task}. Set task if it is not.")
    if card.time and card.horizon is None:
        notes.append(
            "Each label is taken to be known right after its row's time. Set horizon if it is later."
        )
    if n_given > len(target):
        notes.append(f"Rows without a target are left out: {n_given - len(target):,}.")
    if n_split < len(target):
        notes.append(f"Rows that would link training to test rows are in neither: {len(target) - n_split:,}.")
    if target.classes:
        lone = [
            target.classes[place] for place in np.flatnonzero(np.bincount(target.values.astype(int)) == 1)
        ]
        if lone:
            notes.append(f"Only one row has each of the classes {listed(lone)}, so they cannot be tested.")
    return tuple(notes)
