"""From the files that a card names to a typed, split dataset."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from featurekiln.engineer.dataset import Dataset, prepare
from featurekiln.engineer.settings import Settings
from featurekiln.errors import KilnError, suggestion
from featurekiln.running.parameters import Source
from featurekiln.running.partitions import sample
from featurekiln.steps.aggregation.history import with_test_file
from featurekiln.steps.aggregation.sources import own_history
from featurekiln.tables.card import Card
from featurekiln.tables.names import match_names
from featurekiln.tables.read import read_cells
from featurekiln.tables.stacking import stacked


def training_card(source: Source) -> Card:
    card = source.card()
    if card.target is None:
        raise KilnError(
            "there is no target. Name the column to predict, as in data=sales.csv,target=churned."
        )
    return card


def read_dataset(source: Source, settings: Settings) -> Dataset:
    card, notes = training_card(source), []

    def read(path: Path | pd.DataFrame | None) -> pd.DataFrame:
        assert isinstance(path, Path)
        if not path.is_dir():
            return read_cells(path)
        table, note = sample(path, source.max_rows, card.group, settings.random_state)
        notes.append(note)
        return table

    table, target = match_names(read(card.table), card.named_columns()), str(card.target)
    if target not in table:
        raise KilnError(f'the table has no target "{target}". {suggestion(target, table.columns)}')
    if any(notes):
        # A table that is its own history needs all of it, or windows would hold less than at predict time.
        whole = {name: own_history(part, card) for name, part in card.related.items() if part.table is None}
        card = card.model_copy(update={"related": card.related | whole})
    test: float | np.ndarray = settings.test_size
    if card.test is not None:
        n_training = len(table)
        table = stacked(table, read(card.test), card)
        test = np.arange(len(table)) >= n_training
    dataset = prepare(table, table[target], card, settings, test)
    if isinstance(card.test, Path):
        own = {
            name: with_test_file(dataset.related[name], card.test, n_training)
            for name, part in card.related.items()
            if part.table is None
        }
        dataset = replace(dataset, related={**dataset.related, **own})
    return replace(dataset, notes=(*filter(None, notes), *dataset.notes))
