"""The column to predict, as numbers."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError, listed, suggestion, within
from featurekiln.tables.column_types import read_column
from featurekiln.tables.frame import MISSING, Keys
from featurekiln.tables.habits import NO_HABITS, Habits
from featurekiln.tables.keys import Levels, key_text, keys_from

Task = Literal["binary", "multiclass", "regression"]
MAX_CLASSES = 1000
_FEW_CLASSES = 20  # such as 1, 2, 3 and "4+"; many more numbers and a stray word are a spoilt quantity
_NO_LABEL = frozenset({"?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"})


@dataclass(frozen=True, eq=False)
class Target:
    """`values` holds numbers, or positions in `classes` (1 is the positive class), with NaN for no label."""

    values: np.ndarray
    task: Task
    classes: tuple[Any, ...] = ()  # the user's own labels
    logged: bool = False  # the values are log1p of the user's

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> Target:
        return replace(self, values=self.values[rows])

    @property
    def class_keys(self) -> list[str]:
        return [key_text(label) for label in self.classes]

    def matrix(self, classes: list[str] | None = None) -> np.ndarray:
        """One column, or for multiclass a 0/1 column for each of `classes` (default: all)."""
        if self.task != "multiclass":
            return self.values[:, None]
        keys = self.class_keys
        places = [keys.index(key) if key in keys else MISSING for key in classes or keys]
        return (self.values[:, None] == np.array(places)).astype(float)

    def commonest_classes(self, most: int) -> list[str]:
        counts = np.bincount(self.values.astype(int), minlength=len(self.classes))
        keys = self.class_keys
        return [keys[place] for place in sorted(np.argsort(-counts, kind="stable")[:most])]

    def pooled(self, most: int) -> Target:
        """At most this many classes: the last one stands for all the rarer ones."""
        if len(self.classes) <= most:
            return self
        counts = np.bincount(self.values.astype(int), minlength=len(self.classes))
        order = np.argsort(-counts, kind="stable")
        values = np.minimum(np.argsort(order), most - 1)[self.values.astype(int)].astype(float)
        return replace(self, values=values, classes=tuple(self.classes[place] for place in order[:most]))


def logged(amounts: np.ndarray) -> np.ndarray:
    return np.log1p(amounts.clip(0))


def read_target(
    labels: pd.Series,
    task: Task | None = None,
    positive: object = None,
    logged: bool = False,
    habits: Habits = NO_HABITS,
) -> Target:
    """Without `task`: two values are binary, more numbers are regression, anything else is multiclass."""
    with within(f'target "{labels.name}"' if labels.name is not None else "target"):
        column_type, column = read_column(
            labels.rename(None), "number" if task == "regression" else None, habits
        )
        if column_type.kind != "number":
            keys = column if isinstance(column, Keys) else keys_from(labels)
            if task is None and column_type.stray and len(keys.levels) > _FEW_CLASSES:
                raise KilnError(f"{column_type.doubt}. Correct that cell, or set task=multiclass.")
            return _classes(_without_gaps(keys), task, positive)
        numbers = np.asarray(column)
        if task == "regression" or (task is None and _over_two_values(numbers)):
            return _regression(numbers, logged)
        return _classes(keys_from(labels.mask(np.isnan(numbers))), task, positive)


def _without_gaps(keys: Keys) -> Keys:
    """A row labelled ? or NA has no label, unless NA stands among codes such as DE and APAC."""
    others = [key for key in keys.levels if key not in _NO_LABEL]
    are_codes = all(re.fullmatch("[A-Z]{2,5}", key) and key not in ("YES", "NO") for key in others)
    gaps = _NO_LABEL - {"NA"} if are_codes else _NO_LABEL
    if gaps.isdisjoint(keys.levels) or len(others) < 2:
        return keys
    return keys_from(keys.strings(), spell=lambda key: "" if key in gaps else str(key))


def _over_two_values(numbers: np.ndarray) -> bool:
    low, high = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
    return bool(((numbers > low) & (numbers < high)).any())


def _regression(numbers: np.ndarray, logged: bool) -> Target:
    known = numbers[~np.isnan(numbers)]
    if len(known) == 0 or known.min() == known.max():
        raise KilnError("it never varies, so there is nothing to predict. Choose another column.")
    if logged and known.min() < 0:
        raise KilnError(f"rmsle needs values of 0 or more, but one is {known.min():g}. Use metric=rmse.")
    return Target(np.log1p(numbers) if logged else numbers, "regression", logged=logged)


def _classes(keys: Keys, task: Task | None, positive: object) -> Target:
    classes = (
        sorted(_own_label(key) for key in keys.levels) if _all_alike(keys.levels) else sorted(keys.levels)
    )
    if len(classes) < 2:
        found = f"only one class, {listed(classes)}" if classes else "no labels"
        raise KilnError(f"it has {found}. Give rows of at least two classes.")
    if len(classes) > MAX_CLASSES:
        raise KilnError(
            f"it has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "If it is a quantity, set task=regression; otherwise merge the rare classes."
        )
    if task == "binary" and len(classes) > 2:
        raise KilnError(f"task is binary, but the classes are {listed(classes)}. Set task=multiclass.")
    if positive is not None:
        classes = _positive_last(classes, key_text(positive))
    places = Levels(map(key_text, classes)).locate(keys)
    values = np.where(places == MISSING, np.nan, places)
    return Target(values, "binary" if len(classes) == 2 else "multiclass", tuple(classes))


def _own_label(key: str) -> Any:
    """The number or truth value that a key spells, so that a CSV and a Parquet file predict alike."""
    if key in ("true", "false"):
        return key == "true"
    for number in (int, float):
        try:
            return number(key) if key_text(number(key)) == key and np.isfinite(float(key)) else key
        except ValueError:
            continue
    return key


def _all_alike(keys: np.ndarray) -> bool:
    types = {type(_own_label(key)) for key in keys}
    return types <= {int, float} or types == {bool}


def _positive_last(classes: list[Any], positive: str) -> list[Any]:
    keys = [key_text(label) for label in classes]
    if len(classes) > 2:
        raise KilnError(f"positive is for two classes, but they are {listed(classes)}. Leave it out.")
    # On a command line, yes arrives as true.
    alike = {"true": ("true", "yes", "1"), "false": ("false", "no", "0")}.get(positive, (positive.lower(),))
    meant = [positive] if positive in keys else [key for key in keys if key.lower() in alike]
    if len(meant) != 1:
        raise KilnError(f'positive is "{positive}", which is not a class. {suggestion(positive, keys)}')
    return classes if keys[1] == meant[0] else classes[::-1]
