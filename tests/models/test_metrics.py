from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics

from featurekiln.models.metrics import METRICS, paired_gap, score
from featurekiln.tables.target import read_target

RNG = np.random.default_rng(0)
AMOUNTS, GUESSES = RNG.lognormal(size=(2, 200))
SHARES, CLASSES = special.softmax(RNG.normal(size=(200, 3)), axis=1), RNG.integers(0, 3, 200)
LIBRARY = {
    "log_loss": metrics.log_loss,
    "auc": partial(metrics.roc_auc_score, multi_class="ovr"),
    "average_precision": metrics.average_precision_score,
    "accuracy": lambda y, shares: metrics.accuracy_score(
        y, shares.argmax(1) if shares.ndim > 1 else shares > 0.5
    ),
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "r2": metrics.r2_score,
}
CASES = {
    "binary": (CLASSES > 0, SHARES[:, 0]),
    "multiclass": (CLASSES, SHARES),
    "regression": (AMOUNTS, GUESSES),
}


@pytest.mark.parametrize(("task", "metric"), [(task, metric) for task in METRICS for metric in METRICS[task]])
def test_metrics_match_scikit_learn(task, metric):
    y, predictions = CASES[task]
    assert score(metric, read_target(pd.Series(y), task), predictions) == pytest.approx(
        LIBRARY[metric](y, predictions)
    )


@pytest.mark.parametrize("metric", METRICS["regression"])
def test_a_logged_target_is_scored_in_its_own_units(metric):
    target = read_target(pd.Series(AMOUNTS), logged=True)
    assert score(metric, target, np.log1p(GUESSES)) == pytest.approx(LIBRARY[metric](AMOUNTS, GUESSES))


def test_a_metric_that_the_rows_do_not_define_is_missing():
    one_class = read_target(pd.Series([0, 0, 1])).take(np.arange(2))
    assert np.isnan(score("auc", one_class, np.array([0.2, 0.7])))
    assert np.isnan(score("rmsle", read_target(pd.Series([-1, 2, 3])), np.ones(3)))


def test_the_paired_error_is_that_of_the_differences_and_copies_in_a_group_do_not_shrink_it():
    expected = ((AMOUNTS - GUESSES).mean(), stats.sem(AMOUNTS - GUESSES, ddof=0))
    assert paired_gap(AMOUNTS, GUESSES) == pytest.approx(expected)
    assert paired_gap(AMOUNTS.repeat(4), GUESSES.repeat(4), np.arange(200).repeat(4)) == pytest.approx(
        expected
    )
