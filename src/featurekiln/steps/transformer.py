"""The base of all steps: how a unit is fitted, and the scikit-learn interface on top of that."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from featurekiln.errors import KilnError, suggestion, within
from featurekiln.steps.contract import Context, Step
from featurekiln.steps.fitted import Fitted, settle
from featurekiln.tables.column_types import read_column
from featurekiln.tables.durations import duration
from featurekiln.tables.frame import Column, Frame, Kind
from featurekiln.tables.keys import keys_from
from featurekiln.tables.schema import Schema, as_table, to_frame
from featurekiln.tables.splits import SplitRule, split_rule
from featurekiln.tables.target import Target, read_target


class Alone(NamedTuple):
    """What `fit` was given."""

    cells: pd.DataFrame
    schema: Schema
    frame: Frame
    target: str | None
    horizon: str


# A wider table is copied into one block, or pandas would warn of fragments when a user adds a column.
_LOOSE_COLUMNS = 50


class Transformer(Step, TransformerMixin, BaseEstimator):
    """A step that works alone: pandas in, pandas out, with the columns that it does not replace passed on."""

    def fit_unit(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Fitted:
        return settle(self, self.learn(frame, context), frame)

    def training_columns(
        self, fitted: Fitted, frame: Frame, target: Target | None, rule: SplitRule, context: Context
    ) -> dict[str, Column]:
        """The features of the rows that `fitted` learned from."""
        return fitted.apply(frame, context)

    def leaves(self, fitted: Fitted) -> list[str]:
        """The inputs that are no longer part of the output."""
        return self.names if self.replaces else []

    def needs_labels(self) -> bool:
        return self.target_aware

    def key_columns(self) -> list[str]:
        """The inputs that are codes whatever they look like, when the step is used alone."""
        return []

    def alone(self, context: Context, given: Alone) -> tuple[Self, Context]:
        """The step and its context when it is used alone."""
        return self, context

    def fit(self, X: Any, y: Any = None, groups: Any = None, times: Any = None, horizon: str = "0") -> Self:
        """Learn from these rows. `groups`, `times` and `horizon` set the split rule for cross-fitting."""
        self._fit(as_table(X), y, groups, times, horizon)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, groups: Any = None, times: Any = None, horizon: str = "0"
    ) -> pd.DataFrame:
        """Learn, and return the training features. Target-aware columns are cross-fitted."""
        table = as_table(X)
        frame, target, rule = self._fit(table, y, groups, times, horizon)
        made: dict[str, Column] = {}
        with within(self.key):
            for fitted in self.fitted_:
                made |= unit_of(fitted).training_columns(fitted, frame, target, rule, self.context_)
        return self._output(table, made)

    def transform(self, X: Any) -> pd.DataFrame:
        """The features of new rows."""
        check_is_fitted(self, "fitted_")
        table = as_table(X)
        made: dict[str, Column] = {}
        with within(self.key):
            frame = to_frame(table, self.schema_)
            for fitted in self.fitted_:
                made |= fitted.apply(frame, self.context_)
            return self._output(table, made)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "fitted_")
        return np.array(self.output_, dtype=object)

    def explain(self) -> pd.DataFrame:
        """Each feature's name, formula and source columns."""
        check_is_fitted(self, "fitted_")
        rows = [vars(feature) for fitted in self.fitted_ for feature in fitted.features]
        return pd.DataFrame(rows, columns=["name", "formula", "sources"])

    def _fit(
        self, table: pd.DataFrame, y: Any, groups: Any, times: Any, horizon: str
    ) -> tuple[Frame, Target | None, SplitRule]:
        with within(self.key):
            if len(table) == 0:
                raise KilnError("there are no rows to learn from. Give at least one.")
            checked = self.validated()
            schema, frame = _typed(table, checked._reads(table))
            target = (
                _target(y, len(table), getattr(checked, "task", None)) if checked.needs_labels() else None
            )
            rule = _rule(len(table), groups, times, horizon)
            given = Alone(table, schema, frame, getattr(y, "name", None), horizon)
            checked, context = checked.alone(Context(), given)
            # Untouched columns stand in as placeholders, so that no feature takes their names.
            taken = Frame(dict.fromkeys(table.columns, np.empty(0)), len(table)).with_columns(frame.columns)
            units = []
            for unit in checked.split(frame, list(frame), context):
                units.append(unit.fit_unit(taken, target, rule, context))
                taken = taken.with_columns(
                    {f.name: np.empty(0) for f in units[-1].features if f.name not in taken}
                )
        self._remember(table, schema, units, context)
        return frame, target, rule

    def _reads(self, table: pd.DataFrame) -> dict[str, Kind | None]:
        """The columns to type. A named column is read as the one kind that the step takes."""
        given = [self.columns] if isinstance(self.columns, str) else self.columns
        named = given if isinstance(given, list) else []
        for name in [*named, *self.also_reads()]:
            if name not in table:
                raise KilnError(f'there is no column "{name}". {suggestion(name, table.columns)}')
        kinds: dict[str, Kind | None] = dict.fromkeys(self.also_reads() if named is given else table.columns)
        kinds |= dict.fromkeys(named, self.takes[0] if len(self.takes) == 1 else None)
        keys = replace(self, columns=named).key_columns()
        return kinds | dict.fromkeys(keys, "category")

    def _remember(self, table: pd.DataFrame, schema: Schema, units: list[Fitted], context: Context) -> None:
        read = {name for fitted in units for name in fitted.step.inputs()}
        made = [feature.name for fitted in units for feature in fitted.features]
        gone = {name for fitted in units for name in unit_of(fitted).leaves(fitted)} - set(made)
        self.fitted_, self.context_ = units, context
        self.schema_ = {name: column_type for name, column_type in schema.items() if name in read}
        self.output_ = [name for name in dict.fromkeys([*table.columns, *made]) if name not in gone]
        self.feature_names_in_ = np.array(table.columns, dtype=object)
        self.n_features_in_ = table.shape[1]

    def _output(self, table: pd.DataFrame, made: dict[str, Column]) -> pd.DataFrame:
        # Two features can be one array, and a user who edits one must not change the other.
        shared = len(set(map(id, made.values()))) < len(made)
        new = Frame(made, len(table)).to_pandas(
            table.index, copy=shared or len(self.output_) > _LOOSE_COLUMNS
        )
        if self.open_levels:
            new = new.astype(dict.fromkeys(new.select_dtypes("category"), "str"))
        passed = [name for name in self.output_ if name not in made]
        absent = [name for name in passed if name not in table]
        if absent:
            raise KilnError(f'the table lacks "{absent[0]}", which it had in training. Add that column.')
        return pd.concat([table[passed], new], axis=1)[self.output_]


def unit_of(fitted: Fitted) -> Transformer:
    assert isinstance(fitted.step, Transformer)
    return fitted.step


def aligned(values: Any, n_rows: int, what: str) -> pd.Series:
    """One value for each row, matched by position."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if np.ndim(values) != 1 or len(values) != n_rows:
        raise KilnError(f"{what} must be one column with a value for each of the {n_rows:,} rows.")
    return pd.Series(values).reset_index(drop=True)


def _typed(table: pd.DataFrame, kinds: dict[str, Kind | None]) -> tuple[Schema, Frame]:
    schema, columns = {}, {}
    for name, kind in kinds.items():
        schema[name], columns[name] = read_column(table[name], kind)
    return schema, Frame(columns, len(table))


def _target(y: Any, n_rows: int, task: Any) -> Target:
    if y is None:
        raise KilnError("this step needs labels. Pass y.")
    target = read_target(aligned(y, n_rows, "y"), task)
    if np.isnan(target.values).any():
        raise KilnError("some rows have no label. Leave them out of X and y.")
    return target


def _rule(n_rows: int, groups: Any, times: Any, horizon: str) -> SplitRule:
    keys = None if groups is None else keys_from(aligned(groups, n_rows, "groups"))
    cells = None if times is None else aligned(times, n_rows, "times")
    moments = None if cells is None else read_column(cells, "date")[1]
    return split_rule(n_rows, keys, moments, duration(horizon))
