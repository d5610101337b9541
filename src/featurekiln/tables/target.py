"""The column to predict, as numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError, listed, suggestion, within
from featurekiln.tables.column_types import convert, infer_type
from featurekiln.tables.frame import MISSING
from featurekiln.tables.keys import Levels, key_text, keys_from

Task = Literal["binary", "multiclass", "regression"]
MAX_CLASSES = 1000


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
    labels: pd.Series, task: Task | None = None, positive: object = None, logged: bool = False
) -> Target:
    """Without `task`: two values are binary, more numbers are regression, anything else is multiclass."""
    with within(f'target "{labels.name}"' if labels.name is not None else "target"):
        column_type = infer_type(labels, "number" if task == "regression" else None)
        if column_type.kind != "number":
            return _classes(labels, task, positive)
        numbers = np.asarray(convert(labels, column_type))
        if task == "regression" or (task is None and _over_two_values(numbers)):
            return _regression(numbers, logged)
        return _classes(labels.mask(np.isnan(numbers)), task, positive)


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


def _classes(labels: pd.Series, task: Task | None, positive: object) -> Target:
    keys = keys_from(labels)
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
        raise KilnError(f"positive is for two classes, and there are {len(classes)}. Leave it out.")
    if positive not in keys:
        raise KilnError(f'positive is "{positive}", which is not a class. {suggestion(positive, keys)}')
    return classes if keys[1] == positive else classes[::-1]
