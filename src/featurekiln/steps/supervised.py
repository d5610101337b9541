"""Steps that learn from labels, and the cross-fitting that keeps a row's own label out of its features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from featurekiln.steps.contract import Context, Feature, State, option
from featurekiln.steps.fitted import Fitted, settle
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target, Task

MAX_CLASS_COLUMNS = 10


@dataclass(eq=False, repr=False, kw_only=True)
class TargetStep(Transformer):
    """`learn` and `design` are label-free; `learn_target` and `apply_target` run for each fold."""

    folds: Annotated[int, Field(ge=2, le=100)] = option(
        5, "Folds for cross-fitting; twice as many with times."
    )
    task: Task | None = option(None, "The kind of target, for use alone. Default: inferred from `y`.")
    classes: list[str] | None = option(
        None, f"For multiclass, the classes that get columns. Default: the {MAX_CLASS_COLUMNS} commonest."
    )

    def design(self, state: State, frame: Frame) -> Any:
        """The rows in the form that the step learns from: anything that `[rows]` can index."""
        raise NotImplementedError

    def learn_target(self, state: State, design: Any, y: np.ndarray, context: Context) -> State:
        """`y` has one column, or one for each of `classes`. It may be constant, or a single row."""
        raise NotImplementedError

    def learn_fold(self, state: State, design: Any, y: np.ndarray, context: Context) -> State:
        """`learn_target` for the training features only."""
        return self.learn_target(state, design, y, context)

    def apply_target(self, state: State, learned: State, design: Any) -> np.ndarray:
        """A matrix with a column for each feature."""
        raise NotImplementedError

    @property
    def target_aware(self) -> bool:
        return True

    def per_class(self, name: str, formula: str) -> list[Feature]:
        """One feature for each column of `y`."""
        if self.classes is None:
            return [Feature(name, formula)]
        return [Feature(f"{name}_{label}", f"{formula}, for class {label}") for label in self.classes]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        return _columns(self.apply_target(state, state["learned"], self.design(state, frame)))

    def fit_unit(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Fitted:
        y, unit = np.zeros((frame.n_rows, 1)), self
        if target is not None and self.target_aware:
            classes = (
                self.classes or target.commonest_classes(MAX_CLASS_COLUMNS) if target.classes[2:] else None
            )
            y, unit = target.matrix(classes), replace(self, classes=classes)
        state = unit.learn(frame, context)
        learned = unit.learn_target(state, unit.design(state, frame), y, context)
        return settle(unit, {**state, "learned": learned}, frame)

    def training_columns(
        self, fitted: Fitted, frame: Frame, target: Target | None, rule: SplitRule, context: Context
    ) -> dict[str, Column]:
        if target is None or not self.target_aware:
            return fitted.apply(frame, context)
        state = {name: part for name, part in fitted.state.items() if name != "learned"}
        design, y = self.design(state, frame), target.matrix(self.classes)
        values = np.full((frame.n_rows, len(fitted.features)), np.nan, order="F")
        # Forward folds learn from half the rows on average, so twice as many cost the same.
        count = self.folds * 2 if rule.times is not None and rule.groups is None else self.folds
        for fit_rows, other_rows in rule.folds(count, context.seed):
            learned = self.learn_fold(state, design[fit_rows], y[fit_rows], context)
            with np.errstate(all="ignore"):
                values[other_rows] = self.apply_target(state, learned, design[other_rows])
        return fitted.named(_columns(values))


def _columns(matrix: np.ndarray) -> list[Column]:
    return list(np.ascontiguousarray(matrix.T))
