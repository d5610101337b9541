"""How much a fitted model leans on its columns. The work is bounded by sampling rows, whatever the size."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from featurekiln.models.boosting import tree_matrix
from featurekiln.models.forest import slopes
from featurekiln.models.learner import Learner
from featurekiln.models.metrics import row_losses
from featurekiln.tables.frame import Frame
from featurekiln.tables.splits import Labelled
from featurekiln.threads import in_parallel, thread_count

# Each is about a second of work: leaves times rows for SHAP, trees times rows for predictions.
_SHAP_WORK = 2_500_000
_PERMUTATION_WORK = 30_000_000
_SHAP_CELLS = 5_000_000


def gain_shares(learner: Learner, frame: Frame) -> np.ndarray:
    """Each column's share of the splits' gain. A linear model has none: its weight times spread stands in."""
    if "weights" in learner.state:
        gains = np.abs(learner.state["weights"]).sum(axis=1) * frame.matrix(learner.columns).std(axis=0)
    else:
        gains = learner.booster.feature_importance("gain")
    return gains / (gains.sum() or 1.0)


def shap_values(
    learner: Learner, rows: Labelled, seed: int, n_jobs: int, care: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the rows, and what each column adds to their scores, as rows x columns x outputs.

    Measured from the sample's own mean. Otherwise a date, which moves all later rows alike, would rank first.
    """
    linear = "weights" in learner.state
    outputs = len(rows.target.classes) if learner.task == "multiclass" else 1
    most = min(1000, _SHAP_CELLS // (outputs * len(learner.columns) + 1))
    if not linear:
        most = min(most, _SHAP_WORK // _leaves(learner))
    sample = _sample(len(rows), max(int(most * care), 50), seed)
    matrix, _ = tree_matrix(rows.frame.select(learner.columns).take(sample))
    if linear:
        return sample, (matrix - matrix.mean(axis=0))[:, :, None] * learner.state["weights"]
    values = np.asarray(learner.booster.predict(matrix, pred_contrib=True, num_threads=thread_count(n_jobs)))
    if learner.model == "random_forest":
        # LightGBM adds up a forest's contributions, though it averages its scores.
        values = values / learner.booster.current_iteration()
    values = values.reshape(len(sample), outputs, -1)[:, :, :-1].transpose(0, 2, 1)
    values = values - values.mean(axis=0)
    return sample, values * slopes(learner.state["priors"]) if "priors" in learner.state else values


def permutation_rises(
    learner: Learner,
    rows: Labelled,
    sets: Iterable[frozenset[str]],
    seed: int,
    n_jobs: int,
    care: float = 1.0,
) -> dict[frozenset[str], float]:
    """By what share the loss rises when each set of columns is shuffled together."""
    sets = list(dict.fromkeys(sets))
    cost = len(learner.columns) // 5 + 1 if "weights" in learner.state else learner.booster.num_trees()
    most = np.clip(care * _PERMUTATION_WORK // (cost * len(sets) + 1), 300, 5000)
    rows = rows.take(_sample(len(rows), int(most), seed))
    shuffled = rows.frame.take(np.random.default_rng(seed).permutation(len(rows)))

    def loss(names: frozenset[str]) -> float:
        frame = rows.frame.with_columns(shuffled.select(names).columns)
        return float(row_losses(rows.target, learner.predict(frame, 1)).mean())

    base, *losses = in_parallel(loss, [frozenset(), *sets], n_jobs)
    return {names: rise(base, value) for names, value in zip(sets, losses, strict=True)}


def rise(before: float, after: float) -> float:
    return float((after - before) / (before or 1.0))


def _leaves(learner: Learner) -> int:
    text = learner.state["trees"].tobytes()
    return max(1, sum(int(tree[: tree.index(b"\n")]) for tree in text.split(b"\nnum_leaves=")[1:]))


def _sample(n_rows: int, most: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(n_rows)[:most]
