"""The test score as each stage's kept features join the raw columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from featurekiln.engineer.settings import STAGES, Settings
from featurekiln.evaluation.trial import Trial
from featurekiln.models.learner import fit_learner
from featurekiln.models.metrics import score
from featurekiln.recipe.recipe import Recipe
from featurekiln.tables.splits import Labelled
from featurekiln.threads import in_parallel

MAX_ROWS = 30_000

Split = tuple[Labelled, ...]  # rows to learn from, and rows to score


@dataclass(frozen=True, eq=False)
class Side:
    """What is kept of a trial, so that a long table's columns need not stay in memory."""

    recipe: Recipe
    predictions: np.ndarray
    sample: Split

    @classmethod
    def of(cls, trial: Trial, seed: int) -> Side:
        parts = (trial.draft.output, trial.held_out)
        sample = tuple(rows.take(rows.rule.sample(MAX_ROWS, seed)) for rows in parts)
        return cls(trial.draft.recipe, trial.predictions, sample)


def stage_gains(raw: Side, engineered: Side, metrics: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """`names` and `scores` from the raw columns to the final set, and how many `rows` those learned from."""
    if raw is engineered:
        return {}
    entries, output = engineered.recipe.entries, engineered.recipe.output
    made = {name: entries[name].stage for name in output if entries[name].origin != "required"}
    stages = [stage for stage in STAGES if stage in made.values()]
    drops_raw = not set(raw.recipe.output) <= set(output)
    names = ["raw", *stages, *(["final"] if drops_raw or not stages else [])]

    def scored(split: Split) -> float:
        learner = fit_learner(settings.model, split[0], settings.random_state, 1)
        return score(metrics["metric"], split[1].target, learner.predict(split[1].frame, 1))

    def up_to(count: int) -> Split:
        added = [name for name, stage in made.items() if stage in stages[:count]]
        return tuple(
            base.with_frame(base.frame.with_columns(full.frame.select(added).columns))
            for base, full in zip(raw.sample, engineered.sample, strict=True)
        )

    between, rows = [up_to(count) for count in range(1, len(names) - 1)], metrics["rows"]["training"]
    if between and max(metrics["rows"].values()) > MAX_ROWS:
        scores = in_parallel(scored, [raw.sample, *between, engineered.sample], settings.n_jobs)
        rows = len(raw.sample[0])
    else:
        scores = [metrics["raw"], *in_parallel(scored, between, settings.n_jobs), metrics["engineered"]]
    # An AUC on test rows of one class, say, has no value to draw.
    return (
        {"names": names, "scores": scores, "rows": rows} if np.isfinite(np.array(scores, float)).all() else {}
    )
