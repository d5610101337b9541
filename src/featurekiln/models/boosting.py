"""LightGBM, set up so that results do not depend on the thread count."""

from __future__ import annotations

from typing import Any

import lightgbm as lgb
import numpy as np

from featurekiln.tables.frame import Frame, Keys
from featurekiln.tables.target import Target
from featurekiln.threads import thread_count

# Below this many cells, more threads cost more than they save.
CELLS_PER_THREAD = 250_000
_LARGEST = float(np.finfo(np.float32).max)
_RARE_SHARE = 0.03
_PATIENCE = 25


def tree_matrix(frame: Frame, dtype: type = np.float64) -> tuple[np.ndarray, list[int]]:
    """The frame as one matrix, and the places of its categories, which stand there as their codes."""
    matrix: np.ndarray = np.empty((frame.n_rows, len(frame.columns)), dtype, order="F")
    categories = []
    for place, column in enumerate(frame.columns.values()):
        if isinstance(column, Keys):
            matrix[:, place] = np.where(column.codes < 0, np.nan, column.codes)
            categories.append(place)
        else:
            matrix[:, place] = column if dtype is np.float64 else column.clip(-_LARGEST, _LARGEST)
    return matrix, categories


def parameters(target: Target, seed: int, n_jobs: int, cells: int, **changes: Any) -> dict[str, Any]:
    return {
        "objective": target.task,
        "num_class": len(target.classes) if target.task == "multiclass" else 1,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": min(thread_count(n_jobs), 1 + cells // CELLS_PER_THREAD),
        "seed": seed,
        "verbose": -1,
        **changes,
    }


def step_bound(target: Target) -> float:
    """Without a bound (0), a rare class's leaves overshoot and the loss diverges."""
    is_rare = target.task == "binary" and not _RARE_SHARE < target.values.mean() < 1 - _RARE_SHARE
    return 3.0 if is_rare or target.task == "multiclass" else 0


def train(
    settings: dict[str, Any],
    matrix: np.ndarray,
    categories: list[int],
    y: np.ndarray,
    rounds: int,
    stop_on: tuple[np.ndarray, np.ndarray] | None = None,
) -> lgb.Booster:
    """Train for `rounds`, or until the loss on the matrix and labels of `stop_on` stops falling."""
    rows = lgb.Dataset(matrix, y, categorical_feature=categories, params=settings)
    if stop_on is None:
        return lgb.train(settings, rows, rounds)
    stop = lgb.early_stopping(_PATIENCE, verbose=False)
    return lgb.train(settings, rows, rounds, valid_sets=[rows.create_valid(*stop_on)], callbacks=[stop])
