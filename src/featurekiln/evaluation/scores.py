"""What the chosen features are worth, on the test rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.engineer.choice import Choice, Plan
from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.settings import Settings
from featurekiln.evaluation.importance import COLUMNS, explain
from featurekiln.evaluation.interval import CONFIDENCE, paired_interval
from featurekiln.evaluation.labelled_features import labelled_features
from featurekiln.evaluation.stage_gains import Side, stage_gains
from featurekiln.evaluation.trial import Trial, try_plan
from featurekiln.models.metrics import HIGHER_IS_BETTER, METRICS, constant_predictions, score
from featurekiln.tables.target import Target

THRESHOLDS = np.arange(1, 100) / 100


@dataclass(frozen=True, eq=False)
class Evaluation:
    metrics: dict[str, Any]  # metrics.json
    importance: pd.DataFrame  # by, name, gain, permutation, shap
    effects: list[dict[str, Any]]  # the top features' values and SHAP values
    stages: dict[str, Any]  # the score as each stage's features are added
    thresholds: dict[str, np.ndarray]  # precision and recall, for a binary task
    features: pd.DataFrame | None = None  # features.parquet, which is not part of the stored form

    def stored(self) -> dict[str, Any]:
        return {**vars(self), "importance": self.importance.to_dict("list"), "features": None}

    @classmethod
    def restored(cls, tree: dict[str, Any]) -> Evaluation:
        return cls(**{**tree, "importance": pd.DataFrame(tree["importance"], columns=COLUMNS)})


def evaluate(choice: Choice, dataset: Dataset, settings: Settings) -> Evaluation:
    """Refit the raw and the chosen columns on the training rows, and score one model on each."""

    def tried(plan: Plan) -> Trial:
        return try_plan(plan, dataset, settings, dataset.training, dataset.test)

    seed = settings.random_state
    raw = None if _same(choice.plan, choice.raw, settings) else Side.of(tried(choice.raw), seed)
    trial = tried(choice.plan)
    engineered, test = Side.of(trial, seed), trial.held_out
    raw = raw or engineered
    metrics = _metrics(raw, trial, choice, dataset, settings)
    return Evaluation(
        metrics,
        *explain(trial, settings),
        stage_gains(raw, engineered, metrics, settings),
        _by_threshold(test.target, trial.predictions) if test.target.task == "binary" else {},
        labelled_features(trial, dataset),
    )


def all_scores(target: Target, predictions: np.ndarray, threshold: float) -> dict[str, float]:
    """The task's usual metrics. A binary task's decisions are taken at `threshold`."""
    scores = {metric: score(metric, target, predictions) for metric in METRICS[target.task]}
    if target.task == "binary":
        at = _by_threshold(target, predictions, np.array([threshold]))
        scores["accuracy"] = float(((predictions >= threshold) == target.values).mean())
        scores |= {name: float(at[name][0]) for name in ("precision", "recall")}
    return scores


def lift(metric: str, raw: float, engineered: float) -> float:
    """The gain as a share of the raw columns' score. Positive is better."""
    gain = engineered - raw if metric in HIGHER_IS_BETTER else raw - engineered
    return gain / raw if raw else np.nan


def _same(plan: Plan, other: Plan, settings: Settings) -> bool:
    return plan.as_settings(settings) == other.as_settings(settings)


def _metrics(
    raw: Side, engineered: Trial, choice: Choice, dataset: Dataset, settings: Settings
) -> dict[str, Any]:
    metric, test = str(dataset.card.metric), engineered.held_out
    predictions = {
        "raw": raw.predictions,
        "engineered": engineered.predictions,
        "constant": constant_predictions(engineered.draft.rows.target, len(test)),
    }
    scores = {side: all_scores(test.target, made, settings.threshold) for side, made in predictions.items()}
    before, after = scores["raw"][metric], scores["engineered"][metric]
    interval = paired_interval(metric, test, raw.predictions, engineered.predictions, settings.random_state)
    binary, is_one_sided = test.target.task == "binary", bool(np.ptp(test.target.values) == 0)
    return {
        "metric": metric,
        **{side: _number(values[metric]) for side, values in scores.items()},
        "higher_is_better": metric in HIGHER_IS_BETTER,
        "difference": _number(after - before),
        "interval": list(interval) if np.isfinite(interval).all() else None,
        "confidence": CONFIDENCE,
        "lift": _number(lift(metric, before, after)),
        "unreliable": dataset.is_tiny or is_one_sided or not np.isfinite(interval).all(),
        "variant": choice.variant,
        "verdict": choice.verdict,
        "task": test.target.task,
        **({"positive": test.target.classes[1], "threshold": settings.threshold} if binary else {}),
        "model": settings.model,
        "rows": {"training": len(dataset.training), "test": len(test)},
        "columns": {"raw": len(choice.raw.keep), "engineered": len(choice.plan.keep)},
        "all": {name: {side: _number(scores[side][name]) for side in scores} for name in scores["raw"]},
    }


def _number(value: float) -> float | None:
    """JSON has no NaN."""
    return float(value) if np.isfinite(value) else None


def _by_threshold(
    target: Target, shares: np.ndarray, thresholds: np.ndarray = THRESHOLDS
) -> dict[str, np.ndarray]:
    positives = np.sort(shares[target.values == 1])
    flagged = len(shares) - np.searchsorted(np.sort(shares), thresholds)
    caught = len(positives) - np.searchsorted(positives, thresholds)
    with np.errstate(invalid="ignore"):
        return {"threshold": thresholds, "precision": caught / flagged, "recall": caught / len(positives)}
