"""Feature sets, selectors and models, compared on the same folds of the training rows.

The search, every learned step and every selector start afresh in each fold, so no score comes from
rows that helped to choose its features. The test rows are not touched.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import pandas as pd

from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.settings import Settings
from featurekiln.engineer.stages import run_stage
from featurekiln.errors import KilnError
from featurekiln.evaluation.feature_sets import FoldFeatures, set_names
from featurekiln.evaluation.grid import Grid, SelectorSpec, selector_name, selector_steps
from featurekiln.evaluation.importance import MEASURES, explain, strongest_first
from featurekiln.evaluation.scores import all_scores, lift
from featurekiln.evaluation.trial import try_draft
from featurekiln.models.learner import ModelName
from featurekiln.tables.splits import Fold
from featurekiln.threads import in_parallel

_CARE = 0.2  # importance is averaged over folds, so each needs fewer rows


@dataclass(frozen=True)
class Cell:
    model: ModelName
    feature_set: str
    selector: str
    spec: SelectorSpec = field(default="none", compare=False)

    @property
    def params(self) -> dict[str, str]:
        return {"model": self.model, "feature_set": self.feature_set, "selector": self.selector}

    @property
    def name(self) -> str:
        """What differs most comes first, since MLflow's table cuts names short."""
        return ", ".join(part for part in (self.feature_set, self.selector, self.model) if part != "none")


@dataclass(frozen=True, eq=False)
class Outcome:
    """Means over the folds. Beside each `name` is `name_std`, its spread over them."""

    cell: Cell
    metrics: dict[str, float]
    importance: pd.DataFrame


class Experiment:
    """The folds, and what has been found in them so far."""

    def __init__(self, grid: Grid, dataset: Dataset, settings: Settings) -> None:
        self.grid, self.dataset, self.settings = grid, dataset, settings
        self.folds = _folds(grid, dataset, settings.random_state)
        self._features: dict[ModelName, list[FoldFeatures]] = {}
        self._tried: dict[Cell, list[tuple[dict[str, float], pd.DataFrame]]] = {}

    @property
    def models(self) -> list[ModelName]:
        named = [model for block in self.grid.grid for model in block.models or [self.settings.model]]
        return list(dict.fromkeys(named))

    def cells(self, model: ModelName) -> list[Cell]:
        """One model's cells. Which stages and families there are is known only after the search."""
        blocks = [block for block in self.grid.grid if model in (block.models or [self.settings.model])]
        only_raw = all(block.feature_sets == ["raw"] for block in blocks)
        folds = self._features[model] = self._find_features(model, only_raw)
        cells = [
            Cell(model, name, selector_name(selector), selector)
            for block in blocks
            for wanted, selector in product(block.feature_sets, block.selectors)
            for name in set_names(wanted, folds)
        ]
        return list(dict.fromkeys(cells))

    def run(self, cell: Cell) -> Outcome:
        """`lift` is the share gained over the same model on raw columns, in the same fold."""
        metric, results = str(self.dataset.card.metric), self._in_folds(cell)
        raw = self._in_folds(Cell(cell.model, "raw", "none"))
        scores = pd.DataFrame([fold[0] for fold in results])
        scores["lift"] = [lift(metric, a[0][metric], b[0][metric]) for a, b in zip(raw, results, strict=True)]
        metrics = {**scores.mean(), **scores.std().add_suffix("_std")}
        return Outcome(cell, metrics, _over_folds([fold[1] for fold in results]))

    def _find_features(self, model: ModelName, only_raw: bool) -> list[FoldFeatures]:
        settings, nothing = self.settings.model_copy(update={"model": model, "n_jobs": 1}), np.arange(0)
        parts = [
            replace(self.dataset, training=fit, choosing=fit, confirmation=nothing, test=rest)
            for fit, rest in self.folds
        ]
        return in_parallel(lambda part: FoldFeatures(part, settings, only_raw), parts, self.settings.n_jobs)

    def _in_folds(self, cell: Cell) -> list[tuple[dict[str, float], pd.DataFrame]]:
        if cell not in self._tried:
            folds = self._features[cell.model]
            self._tried[cell] = in_parallel(lambda fold: _try(cell, fold), folds, self.settings.n_jobs)
        return self._tried[cell]


def results_table(outcomes: Iterable[Outcome]) -> pd.DataFrame:
    return pd.DataFrame([outcome.cell.params | outcome.metrics for outcome in outcomes])


def importance_table(outcomes: Iterable[Outcome]) -> pd.DataFrame:
    parts = [pd.DataFrame(outcome.cell.params | dict(outcome.importance.items())) for outcome in outcomes]
    return pd.concat(parts, ignore_index=True)


def _folds(grid: Grid, dataset: Dataset, seed: int) -> list[Fold]:
    rule = dataset.rows.rule
    rows = dataset.training[rule.take(dataset.training).sample(grid.max_rows, seed)]
    folds = [(rows[fit], rows[rest]) for fit, rest in rule.take(rows).scoring_folds(grid.folds, seed)]
    if len(folds) < 2:
        raise KilnError(
            "experiments: the training rows do not make two folds that keep groups whole and times in "
            "order. Add rows, or check time, horizon and group."
        )
    return folds


def _try(cell: Cell, fold: FoldFeatures) -> tuple[dict[str, float], pd.DataFrame]:
    dataset, settings = fold.dataset, fold.settings
    draft = fold.draft(cell.feature_set).add("selection", "user", selector_steps(cell.spec))
    if cell.spec == "automatic":
        draft = run_stage("selection", draft, dataset, settings)
    draft = draft.keeping(draft.recipe.output)
    trial = try_draft(draft, dataset.rows.take(dataset.test), settings)
    scores = all_scores(trial.held_out.target, trial.predictions, settings.threshold)
    importance, _ = explain(trial, settings, _CARE)
    return scores | {"features": len(draft.recipe.output)}, importance


def _over_folds(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """A feature counts as zero in the folds that did not have it. `folds` says how many did."""
    indexed = [table.set_index(["by", "name"]) for table in tables]
    found = pd.concat(indexed).groupby(["by", "name"]).size().rename("folds")
    grouped = pd.concat([table.reindex(found.index, fill_value=0.0) for table in indexed]).groupby(
        ["by", "name"]
    )
    table = pd.concat([found, grouped.mean(), grouped.std().add_suffix("_std")], axis=1)
    columns = ["folds", *(name for measure in MEASURES for name in (measure, f"{measure}_std"))]
    return strongest_first(table[columns].reset_index())
