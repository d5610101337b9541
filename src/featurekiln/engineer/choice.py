"""What a run settles on: pinned steps and the columns to keep."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.settings import STAGES, Settings
from featurekiln.recipe.draft import Draft
from featurekiln.recipe.recipe import Placed, Recipe


@dataclass(frozen=True, eq=False)
class Plan:
    steps: tuple[Placed, ...]
    keep: tuple[str, ...]

    @classmethod
    def of(cls, recipe: Recipe) -> Plan:
        return cls(tuple(recipe.keeping(recipe.output).steps()), recipe.output)

    def refit(self, dataset: Dataset, settings: Settings, rows: np.ndarray | None = None) -> Draft:
        """The same steps and columns, with their statistics learned from these rows (default: all)."""
        labelled = dataset.rows if rows is None else dataset.rows.take(rows)
        return Draft.start(labelled, (), dataset.context(settings)).fit(self.steps).keeping(self.keep)

    def as_settings(self, settings: Settings) -> dict[str, Any]:
        """Settings that give the same features with nothing searched."""
        stages: dict[str, Any] = {stage: {"auto": False, "steps": []} for stage in STAGES}
        for placed in self.steps:
            _append(stages[placed.stage]["steps"], placed)
        stages["selection"]["keep"] = list(self.keep)
        return {"model": settings.model, "random_state": settings.random_state, **stages}


def _append(declarations: list[dict[str, Any]], placed: Placed) -> None:
    """Neighbouring units that differ only in their column are written as one step."""
    declaration = _plain(placed.step.declaration())
    last = declarations[-1] if declarations else {}
    alike = {**last, "columns": None} == {**declaration, "columns": None}
    per_column = not placed.step.jointly and "columns" in declaration and "rename" not in declaration
    if alike and per_column and declaration["columns"][0] not in last["columns"]:
        last["columns"] += declaration["columns"]
    else:
        declarations.append(declaration)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return value.item() if isinstance(value, np.generic) else value


@dataclass(frozen=True, eq=False)
class Choice:
    plan: Plan
    raw: Plan  # the raw columns with nothing hand-written: what test scores are compared with
    variant: str  # raw, engineered or selected
    verdict: str  # why, in a sentence
    losses: Mapping[str, float]  # of each variant, on rows that played no part in choosing
    dictionary: list[dict[str, Any]]  # every column that was considered
    evidence: Mapping[str, Any]  # the selectors' findings, by step
