"""Target means, ordered means and bin counts."""

import category_encoders as ce
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import TargetEncoder

from featurekiln.steps import BinCounts, CatBoost, TargetMean
from tests.sample import START, labels, shop

NEW = pd.DataFrame({"city": ["Oslo", "Lima", "Rome", np.nan]})


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_target_mean_equals_scikit_learn(task):
    table, y = shop()[["city"]], labels(shop(), task)
    found = TargetMean(smoothing=7).fit(table, y).transform(NEW)
    assert_allclose(found, TargetEncoder(smooth=7).fit(table, y).transform(NEW))


def test_target_mean_equals_the_m_estimate_of_category_encoders():
    table, y = shop()[["city"]], labels(shop(), "regression")
    found = TargetMean(smoothing=3).fit(table, y).transform(NEW)
    assert_allclose(found, ce.MEstimateEncoder(m=3).fit(table, y).transform(NEW))


def test_a_cross_without_smoothing_is_the_plain_group_mean():
    table, y = shop()[["city", "quantity"]], labels(shop(), "regression")
    found = TargetMean("city", crossed_with="quantity", smoothing=0).fit(table, y).transform(table)
    assert list(found) == ["city", "quantity", "city_x_quantity_target_mean"]
    assert_allclose(
        found.iloc[:, -1], y.groupby([table["city"], table["quantity"]], dropna=False).transform("mean")
    )


@pytest.mark.parametrize(("spread", "rows"), [(0.5, 4), (0.25, 16), (0, 100), (10, 1)])
def test_automatic_smoothing_is_the_variance_within_levels_over_that_between(spread, rows):
    rng = np.random.default_rng(0)
    levels = np.append(rng.integers(1, 3000, 60_000), 0)
    y = rng.normal(0, spread, 3000)[levels] + rng.normal(size=len(levels))
    y[-1] = 5
    found = TargetMean("x").fit(pd.DataFrame({"x": levels}), y).transform(pd.DataFrame({"x": [0]}))
    trust = (found.iloc[0, 0] - y.mean()) / (5 - y.mean())
    assert 1 / trust - 1 == pytest.approx(rows, rel=0.1)


def test_many_classes_get_columns_for_the_commonest_only():
    y = [f"k{number:02}" for number in [*range(30), *range(20, 30)]]
    found = TargetMean().fit_transform(pd.DataFrame({"x": ["a", "b"] * 20}), y)
    assert list(found) == [f"x_target_mean_k{number}" for number in range(20, 30)]


def test_catboost_equals_category_encoders_on_new_rows():
    table, y = shop()[["city"]], labels(shop(), "regression")
    found = CatBoost(smoothing=2).fit(table, y).transform(NEW)
    assert_allclose(found, ce.CatBoostEncoder(a=2).fit(table, y).transform(NEW))


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("days", [0, 4])
def test_catboost_with_times_uses_exactly_the_labels_known_by_then(days, grouped):
    table, y, rng = shop()[["size"]], labels(shop(), "regression"), np.random.default_rng(0)
    day, group = rng.integers(0, 40, len(y)), rng.integers(0, 9, len(y)) if grouped else np.arange(len(y))
    times = START + pd.to_timedelta(day, "D")
    found = CatBoost().fit_transform(table, y, group if grouped else None, times, f"{days}d")
    expected = []
    for row, size in enumerate(table["size"]):
        known = (day < day[row]) & (day + days <= day[row]) & (group != group[row])
        alike = y[known & (table["size"] == size)]
        expected.append((alike.sum() + y[known].mean()) / (len(alike) + 1))
    assert_allclose(found["size_ordered_mean"], expected)


def test_catboost_without_times_takes_the_rows_in_a_random_order():
    # Each label is its own bit, so a row's sum shows which rows came before it.
    y, table = 2.0 ** np.arange(12), pd.DataFrame({"x": ["a"] * 12})
    means = CatBoost(smoothing=1e-12).fit_transform(table, y)["x_ordered_mean"].to_numpy()
    orders = [[first] for first in range(12)]
    for _ in range(11):
        orders = [
            [*order, row]
            for order in orders
            for row in range(12)
            if row not in order and np.isclose(means[row], y[order].mean())
        ]
    assert len(orders) == 1
    assert orders[0] != sorted(orders[0])


CLICKS = pd.DataFrame({"user": ["alice"] * 125 + ["bob"] * 75 + ["carol", "dave"]})
CLICKED = [1] * 5 + [0] * 120 + [1] * 30 + [0] * 45 + [1, 0]
ALL_STATS = ["positives", "negatives", "odds_ratio", "log_odds_ratio"]


def test_bin_counts_and_the_back_off_bin():
    step = BinCounts(stats=ALL_STATS).fit(CLICKS, CLICKED)
    alice, carol, unseen, missing = step.transform(
        pd.DataFrame({"user": ["alice", "carol", "eve", None]})
    ).values
    ratio = (5.5 / 120.5) / (31.5 / 46.5)
    assert_allclose(alice, [5, 120, ratio, np.log(ratio)])
    assert_allclose(carol[:3], [1, 1, 1 / (35.5 / 165.5)])
    assert_array_equal([unseen, missing], [carol, carol])


def test_an_empty_back_off_bin_is_neutral():
    step = BinCounts(stats=ALL_STATS, min_count=1).fit(CLICKS, CLICKED)
    assert step.transform(pd.DataFrame({"user": ["eve"]})).to_numpy().tolist() == [[0, 0, 1, 0]]


def test_training_counts_are_on_the_scale_of_new_rows():
    found = BinCounts(folds=2).fit_transform(CLICKS, CLICKED)
    assert found["user_negatives"][:125].mean() == pytest.approx(120, rel=0.05)


def test_bin_counts_of_a_number_count_rows_above_its_mean():
    table = pd.DataFrame({"x": list("aaabbb")})
    found = BinCounts().fit(table, [1, 9, 8, 2, 3, 7]).transform(table)
    assert found["x_positives"].tolist() == [2, 2, 2, 1, 1, 1]


def test_noise_has_its_scale_and_reaches_training_rows_only():
    rng = np.random.default_rng(0)
    table, y = pd.DataFrame({"x": rng.integers(0, 200, 20_000)}), rng.integers(0, 2, 20_000)
    plain, noisy = BinCounts("x"), BinCounts("x", noise=3)
    added = (noisy.fit_transform(table, y) - plain.fit_transform(table, y))["x_positives"]
    assert added.abs().mean() == pytest.approx(3, rel=0.15)
    assert added.round(6).nunique() > 900  # each fold draws its own for each level
    assert noisy.transform(table).equals(plain.transform(table))
