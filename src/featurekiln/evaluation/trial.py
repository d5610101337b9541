"""A plan and a model, fitted on some rows and tried on others."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from featurekiln.engineer.choice import Plan
from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.settings import Settings
from featurekiln.models.learner import Learner, fit_learner
from featurekiln.recipe.draft import Draft
from featurekiln.tables.frame import Frame
from featurekiln.tables.splits import Labelled


@dataclass(frozen=True, eq=False)
class Trial:
    draft: Draft
    learner: Learner
    given: Frame  # the held-out rows' own columns
    held_out: Labelled  # and their features
    predictions: np.ndarray


def try_plan(plan: Plan, dataset: Dataset, settings: Settings, fit: np.ndarray, rest: np.ndarray) -> Trial:
    return try_draft(plan.refit(dataset, settings, fit), dataset.rows.take(rest), settings)


def try_draft(draft: Draft, rows: Labelled, settings: Settings) -> Trial:
    learner = fit_learner(settings.model, draft.output, settings.random_state, settings.n_jobs)
    held_out = draft.transformed(rows)
    return Trial(draft, learner, rows.frame, held_out, learner.predict(held_out.frame, settings.n_jobs))
