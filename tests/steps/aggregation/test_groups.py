"""Group statistics, against published values and pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from featurekiln import KilnError
from featurekiln.steps import Frequency, GroupStats
from tests.sample import shop

ORDERS = pd.DataFrame({"customer": [1, 1, 1, 2, 2, 3], "amount": [100, 200, 150, 300, 250, 500]})


def test_the_published_values():
    found = GroupStats(by="customer", stats=["count", "sum", "std"]).fit_transform(ORDERS).iloc[[0, 3, 5]]
    assert found["amount_count_by_customer"].tolist() == [3, 2, 1]
    assert found["amount_sum_by_customer"].tolist() == [450, 550, 500]
    assert_allclose(found["amount_std_by_customer"], [50, 35.355, np.nan], atol=1e-3)


@pytest.mark.parametrize("by", [["city"], ["city", "quantity"]])
def test_every_statistic_equals_pandas(by):
    table = shop()
    ages, grouped = table["age"], table.groupby(by, dropna=False)["age"]
    expected = {
        stat: grouped.transform(stat) for stat in ("count", "sum", "mean", "median", "std", "min", "max")
    }
    expected |= {
        "distinct": grouped.transform("nunique"),
        "rank": grouped.rank(method="min"),
        "difference": ages - expected["mean"],
        "ratio": ages / expected["mean"],
        "zscore": (ages - expected["mean"]) / expected["std"],
    }
    for stat, values in expected.items():
        found = GroupStats("age", by=by, stats=stat).fit_transform(table)
        assert_allclose(found[f"age_{stat}_by_{'_'.join(by)}"], values, err_msg=stat)


def test_new_rows_are_placed_among_the_training_rows():
    step = GroupStats("amount", by="customer", stats=["rank", "difference", "count"]).fit(ORDERS)
    new = pd.DataFrame({"customer": [1, "1", 2.0, 1, 9, None], "amount": [5, 160, 900, None, 10, 10]})
    rank, difference, count = step.transform(new).iloc[:, 2:].to_numpy(float).T
    assert_array_equal(rank, [1, 3, 3, np.nan, np.nan, np.nan])
    assert_array_equal(difference, [-145, 10, 625, np.nan, np.nan, np.nan])
    assert_array_equal(count, [3, 3, 2, 3, 0, 0])


@pytest.mark.parametrize("column", ["city", "review", "shipped"])
def test_any_kind_of_column_can_be_counted(column):
    table = shop()
    found = GroupStats(column, by="customer", stats=["count", "distinct"]).fit_transform(table)
    grouped = table.groupby("customer")[column]
    assert_array_equal(found.iloc[:, -2:].T, [grouped.transform("count"), grouped.transform("nunique")])


def test_a_group_without_spread_or_with_a_mean_of_zero_gives_missing_values():
    step = GroupStats("x", by="key", stats=["zscore", "ratio"]).fit(pd.DataFrame({"key": "a", "x": [0, 0]}))
    assert step.transform(pd.DataFrame({"key": "a", "x": [1]})).iloc[0, 2:].isna().all()


def test_a_pattern_passes_over_columns_that_have_no_mean():
    step = GroupStats({"pattern": "*i*"}, by="quantity").fit(shop())
    assert step.explain()["name"].tolist() == ["price_mean_by_quantity"]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (GroupStats("price"), r"Add `by: \[COLUMN\]`"),
        (GroupStats("city", by="size"), 'column "city" is of type category, which has no mean'),
        (GroupStats("price", by="size", stats=["mode"]), "cannot be 'mode'"),
        (GroupStats("price", by="custmer"), 'Did you mean "customer"'),
    ],
)
def test_bad_options_are_refused(step, words):
    with pytest.raises(KilnError, match=words):
        step.fit(shop())


@pytest.mark.parametrize(
    "step",
    [GroupStats(["x"], by=["key"], stats=["mean", "rank"]), Frequency(["key"])],
    ids=["stats", "share"],
)
def test_with_times_later_rows_do_not_touch_earlier_features(step):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"key": rng.choice(list("abc"), 200), "x": rng.normal(size=200)})
    times = pd.date_range("2024-01-01", periods=200)
    changed = table.copy()
    changed.loc[150:] = ["a", 99.0]
    before, after = (step.fit_transform(rows, times=times)[:150] for rows in (table, changed))
    pd.testing.assert_frame_equal(before, after)
    assert before.iloc[50:, -1].notna().all()
    assert not step.fit_transform(table)[:150].equals(step.fit_transform(changed)[:150])
