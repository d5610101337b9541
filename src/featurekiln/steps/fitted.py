"""A unit of a step together with what it learned."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, Step
from featurekiln.tables.frame import Column, Frame, Keys
from featurekiln.tables.names import free_name, safe_name

MAX_STEP_WIDTH = 5000
MAX_STEP_CELLS = 500_000_000


@dataclass(frozen=True, eq=False)
class Fitted:
    """`step` is pinned: fitting it again on other rows gives the same columns under the same names."""

    step: Step
    state: State

    @cached_property
    def features(self) -> list[Feature]:
        rename = self.step.rename or {}
        inputs = tuple(self.step.inputs())
        return [
            Feature(rename.get(name, name), feature.formula, feature.sources or inputs)
            for name, feature in _proposed(self.step, self.state).items()
        ]

    def named(self, columns: Sequence[Column]) -> dict[str, Column]:
        return {feature.name: _finite(column) for feature, column in zip(self.features, columns, strict=True)}

    def apply(self, frame: Frame, context: Context) -> dict[str, Column]:
        with np.errstate(all="ignore"):
            return self.named(self.step.apply(self.state, frame, context))


def settle(unit: Step, state: State, frame: Frame) -> Fitted:
    """Pin a unit that has learned, and give its features names that are free in `frame`."""
    unit = unit.pinned(state)
    proposed = _proposed(unit, state)
    check_size(len(proposed), frame.n_rows)
    taken = set(frame) - set(unit.names if unit.replaces else ())
    rename = {}
    for name in proposed:
        wanted = (unit.rename or {}).get(name)
        final = free_name(safe_name(wanted) if wanted else name, taken)
        taken.add(final)
        if final != name:
            rename[name] = final
    return Fitted(replace(unit, rename=rename or None), state)


def _proposed(unit: Step, state: State) -> dict[str, Feature]:
    """The unit's features under safe, distinct names. A column changed in place keeps its name."""
    proposed: dict[str, Feature] = {}
    for feature in unit.features(state):
        in_place = unit.replaces and feature.name in unit.names
        proposed[free_name(feature.name if in_place else safe_name(feature.name), proposed)] = feature
    return proposed


def check_size(width: int, n_rows: int) -> None:
    if width > MAX_STEP_WIDTH or width * n_rows > MAX_STEP_CELLS:
        raise KilnError(
            f"it would make {width:,} dense columns of {n_rows:,} rows, and the limit for one step is "
            f"{MAX_STEP_WIDTH:,} columns and {MAX_STEP_CELLS:,} cells. Ask for fewer columns."
        )


def _finite(column: Column) -> Column:
    if isinstance(column, Keys) or column.dtype.kind == "M":
        return column
    column = column.astype(np.float64, copy=False)
    infinite = np.isinf(column)
    return np.where(infinite, np.nan, column) if infinite.any() else column
