"""Steps that keep some columns and drop the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from featurekiln.steps.contract import Context, Feature, State, option
from featurekiln.steps.fitted import Fitted
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame, Kind
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target, Task


@dataclass(frozen=True)
class Verdict:
    """Why each column was kept or dropped, and storable evidence for the report."""

    kept: dict[str, str]
    dropped: dict[str, str]
    evidence: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False, repr=False, kw_only=True)
class Selector(Transformer):
    """Subclasses write `judge`. Selecting changes no value, so it may read any column."""

    takes: ClassVar[tuple[Kind, ...]] = ("number", "category")
    jointly = True
    after_target = True

    task: Task | None = option(None, "The kind of target, for use alone. Default: inferred from `y`.")

    def judge(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Verdict:
        """`frame` holds the candidates, sorted by name. `target` is given wherever `needs_labels`."""
        raise NotImplementedError

    def needs_labels(self) -> bool:
        return True

    def fit_unit(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Fitted:
        return Fitted(self, vars(self.judge(frame.select(sorted(self.names)), target, rule, context)))

    def explain(self) -> pd.DataFrame:
        """Each column that was judged, whether it was kept, and why."""
        check_is_fitted(self, "fitted_")
        rows = [
            (name, outcome == "kept", reason)
            for fitted in self.fitted_
            for outcome in ("kept", "dropped")
            for name, reason in fitted.state[outcome].items()
        ]
        return pd.DataFrame(rows, columns=["name", "kept", "reason"])

    def leaves(self, fitted: Fitted) -> list[str]:
        return list(fitted.state["dropped"])

    def features(self, state: State) -> list[Feature]:
        return []

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        return []
