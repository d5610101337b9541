"""features.parquet: each labelled row's features, as they were when the test rows were scored."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.engineer.dataset import Dataset
from featurekiln.evaluation.trial import Trial
from featurekiln.models.metrics import in_own_units
from featurekiln.tables.frame import Column, Frame, Keys
from featurekiln.tables.names import free_name
from featurekiln.tables.target import Target

SPLITS = ["train", "test", "unused"]


def labelled_features(trial: Trial, dataset: Dataset) -> pd.DataFrame:
    """In input order. `unused` rows would link training to test rows, and are in neither."""
    rows, draft = dataset.rows, trial.draft
    split = np.full(len(rows), 2, np.int8)
    split[dataset.training], split[dataset.test] = 0, 1
    unused = np.flatnonzero(split == 2)
    parts = [draft.output.frame, trial.held_out.frame]
    if len(unused):
        parts.append(draft.transformed(rows.take(unused)).frame)
    order = np.argsort(np.concatenate([dataset.training, dataset.test, unused]))
    columns = {name: _stacked([part[name] for part in parts])[order] for name in draft.recipe.output}
    table = draft.recipe.to_pandas(Frame(columns, len(rows)))
    for place, name in enumerate(dataset.card.id):
        table.insert(place, free_name(name, table), as_given(rows.frame[name]))
    table[free_name(dataset.card.target or "target", table)] = _labels(rows.target)
    table[free_name("split", table)] = pd.array(SPLITS, dtype="str").take(split)
    return table


def _stacked(parts: list[Any]) -> Column:
    if not isinstance(parts[0], Keys):
        return np.concatenate(parts)
    # An output category is encoded, so every part has the training levels.
    return replace(parts[0], codes=np.concatenate([part.codes for part in parts]))


def as_given(column: Column) -> Any:
    """Ids are held as text. Whole numbers go back to being numbers, so that they join the user's table."""
    if not isinstance(column, Keys):
        return column
    levels = pd.Series(column.levels, dtype="str")
    if levels.str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
        levels = levels.astype("Int64" if (column.codes < 0).any() else "int64")
    return levels.array.take(column.codes, allow_fill=True)


def _labels(target: Target) -> Any:
    if target.task == "regression":
        return in_own_units(target, target.values)
    return pd.Index(target.classes).array.take(target.values.astype(int))
