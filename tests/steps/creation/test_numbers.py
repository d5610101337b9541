import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.preprocessing import KBinsDiscretizer, PolynomialFeatures, SplineTransformer

from featurekiln.errors import KilnError
from featurekiln.steps import Bins, Cross, PercentileRank, Polynomial, RowStats, Splines, ZScore
from tests.sample import shop

NUMBERS = shop()[["price", "quantity", "balance"]]


def made(step, train, new=None):
    """The features of one column, as a matrix, or as a vector if there is only one."""
    step.fit(pd.DataFrame({"x": np.array(train, float)}))
    output = step.transform(pd.DataFrame({"x": np.array(train if new is None else new, float)}))
    return output.drop(columns="x").squeeze(axis=1).to_numpy()


def test_zscore():
    age = shop()["age"]
    assert_allclose(made(ZScore(), age), stats.zscore(age, nan_policy="omit"))
    assert_allclose(made(ZScore(), [0.1] * 7, [0.1, 1.1]), [0, 1])


def test_percentile_rank_is_against_the_training_values():
    assert made(PercentileRank(), [1, 2, 3, 4, 5], [3]) == [0.6]
    train, new = shop()["quantity"], [-1, 1, 2.5, 8, 99, nan]
    assert_allclose(made(PercentileRank(), train, new), stats.percentileofscore(train, new, "weak") / 100)


def test_a_coarse_rank_keeps_its_bound_and_its_size():
    train = np.random.default_rng(0).normal(size=5000).clip(min=0)
    step = PercentileRank(resolution=50)
    shortfall = stats.rankdata(train, "max") / 5000 - made(step, train)
    assert 0 <= shortfall.min() < shortfall.max() <= 1 / 50
    assert len(step.fitted_[0].state["values"]) <= 51


@pytest.mark.parametrize(("method", "strategy"), [("quantile", "quantile"), ("equal_width", "uniform")])
def test_learned_bins_match_scikit_learn(method, strategy):
    train, new = NUMBERS[["balance"]].to_numpy(), np.linspace(-900, 900, 301)
    library = KBinsDiscretizer(
        8, encode="ordinal", strategy=strategy, quantile_method="averaged_inverted_cdf"
    )
    expected = library.fit(train).transform(new[:, None])[:, 0]
    assert_array_equal(made(Bins(method=method, bins=8), train[:, 0], new), expected)


@pytest.mark.parametrize("count", [2, 4, 10])
def test_quantile_bins_never_collapse_on_repeated_values(count):
    for sign in (1, -1):
        bins = made(Bins(bins=count), sign * np.array([0] * 8 + [1, 2]))
        assert len(set(bins[:8])) == 1
        assert bins[0] not in bins[8:]
    assert made(Bins(bins=count), [-1, 1, 1, 1, -1, 1]).tolist() == [0, 1, 1, 1, 0, 1]


@pytest.mark.parametrize(
    ("options", "values", "expected"),
    [
        ({"width": 10}, [0, 9.9, 10, 47, -1, nan], [0, 0, 1, 4, -1, nan]),
        ({"width": 0.1}, [0.3, 0.29], [3, 2]),
        ({"method": "powers_of_ten"}, [0, 0.5, 1, 999, 1000, -20, nan], [0, 0, 1, 3, 4, -2, nan]),
        ({"edges": [0, 18, 65]}, [-1, 0, 18, 65, 66, nan], [nan, 0, 1, 1, nan, nan]),
        ({"edges": [0, 18, inf], "closed": "right"}, [0, 18, 19, 1e9], [0, 0, 1, 1]),
        ({}, [5, 5, nan], [0, 0, nan]),
    ],
)
def test_fixed_bins(options, values, expected):
    assert_array_equal(made(Bins(**options), values), expected)


def test_bins_as_categories():
    labelled = made(Bins(edges=[0, 18, 120], labels=["child", "adult"]), [40, 3, nan])
    assert labelled[:2].tolist() == ["adult", "child"]
    assert pd.isna(labelled[2])
    assert made(Bins(width=10, output="category"), [11, 47, 25], [47, 11]).tolist() == ["4", "1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "fixed_width"}, "needs `width`"),
        ({"bins": 3, "width": 2}, "`bins` does not go with"),
        ({"edges": [0, 5, 5]}, "rising numbers"),
        ({"edges": [0, 5, 9], "labels": ["a", "a"]}, "its own label"),
        ({"labels": ["a", "b"]}, "Add `edges`"),
    ],
)
def test_bad_bins_are_explained(options, message):
    with pytest.raises(KilnError, match=message):
        made(Bins(**options), [1, 2])


@pytest.mark.parametrize("interactions_only", [False, True])
def test_polynomial_matches_scikit_learn(interactions_only):
    ours = Polynomial(columns=list(NUMBERS), degree=3, interactions_only=interactions_only)
    theirs = PolynomialFeatures(3, interaction_only=interactions_only, include_bias=False)
    assert_allclose(ours.fit_transform(NUMBERS), theirs.fit_transform(NUMBERS))


def test_a_product_names_only_its_own_factors():
    features = Polynomial(degree=3).fit(NUMBERS).explain().set_index("name")
    assert features.loc["price_squared_times_quantity"].tolist() == [
        "price ** 2 * quantity",
        ("price", "quantity"),
    ]


def test_too_many_products_are_refused_before_they_are_listed():
    with pytest.raises(KilnError, match="lower degree"):
        Polynomial(degree=10).fit(pd.DataFrame(np.eye(60)).add_prefix("x"))


@pytest.mark.parametrize(("spacing", "degree"), [("quantile", 3), ("uniform", 1)])
def test_splines_match_scikit_learn(spacing, degree):
    train, new = NUMBERS["price"].to_numpy(), np.append(np.linspace(-50, 900, 200), nan)
    library = SplineTransformer(6, degree, knots=spacing, handle_missing="zeros").fit(train[:, None])
    ours = made(Splines(knots=6, degree=degree, spacing=spacing), train, new)
    assert_allclose(ours, library.transform(new[:, None]), atol=1e-12)


@pytest.mark.parametrize("train", [[0] * 20 + [1, 2], [1e20] * 3, [nan] * 3])
def test_splines_sum_to_one_where_quantiles_coincide(train):
    assert_allclose(made(Splines(), train, [0, 1, 2, 1e30]).sum(axis=1), 1)


def test_row_stats_match_pandas():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 5, (200, 4)), columns=list("abcd")).mask(rng.random((200, 4)) < 0.5)
    expected = {name: table.agg(name, axis=1) for name in ("mean", "std", "min", "max", "median")}
    expected |= {
        "sum": table.sum(axis=1, min_count=1),
        "range": expected["max"] - expected["min"],
        "missing": table.isna().sum(axis=1),
        "zeros": (table == 0).sum(axis=1),
    }
    output = RowStats(stats=list(expected)).fit_transform(table)
    for name, values in expected.items():
        assert_allclose(output[f"row_{name}"], values, err_msg=name)


def test_a_cross_spells_out_its_levels():
    step = Cross(columns=["city", "code"]).fit(
        pd.DataFrame({"city": ["Oslo", None, "Lima"], "code": [7, 7, 8]})
    )
    new = pd.DataFrame({"city": ["Oslo", None, "Oslo", "Rome"], "code": [7.0, 7.0, 8.0, nan]})
    assert step.transform(new)["city_and_code"].tolist() == [
        "Oslo & 7",
        "(missing) & 7",
        "(unseen)",
        "(unseen)",
    ]


def test_combinations_that_would_read_alike_stay_apart():
    table = pd.DataFrame({"a": ["x & y", "x", "(missing)", None], "b": ["z", "y & z", "z", "z"]})
    assert Cross(columns=["a", "b"]).fit_transform(table)["a_and_b"].nunique() == 4
