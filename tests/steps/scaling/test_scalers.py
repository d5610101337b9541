import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import (
    MinMaxScaler,
    Normalizer,
    PowerTransformer,
    RobustScaler,
    StandardScaler,
    normalize,
)

from featurekiln.errors import KilnError
from featurekiln.steps import Clip, Impute, Power, Scale, UnitRows
from tests.sample import shop

NUMBERS = ["price", "quantity", "age", "balance"]
TRAIN, NEW = shop()[NUMBERS], shop(50, seed=1)[NUMBERS]

# Of the dating data in Harrington's Machine Learning in Action: all that a scaler learns, and its first row.
DATING = pd.DataFrame(
    {
        "min": [0, 0, 0.001156],
        "max": [91273, 20.919349, 1.695517],
        "mean": [3.36354210e4, 6.55996083, 0.832072997],
        "variance": [4.81628039e8, 17.9902874, 0.246999554],
        "first": [40920, 8.326976, 0.953952],
    },
    index=["milage", "Liters", "Consumtime"],
).T


def made(step, train, new=None):
    step.fit(pd.DataFrame({"x": np.array(train, float)}))
    return step.transform(pd.DataFrame({"x": np.array(train if new is None else new, float)}))["x"].to_numpy()


def test_the_published_min_max_values():
    step = Scale(method="minmax", range=(2, 3)).fit(DATING.loc[["min", "max"]])
    assert_allclose(step.transform(DATING.loc[["first"]]), [[2.44832535, 2.39805139, 2.56233353]], atol=1e-8)


def test_the_published_standard_values():
    mean, spread = DATING.loc["mean"], np.sqrt(DATING.loc["variance"])
    step = Scale().fit(pd.DataFrame([mean - spread, mean + spread]))
    assert_allclose(step.transform(DATING.loc[["first"]]), [[0.33193158, 0.41660188, 0.24523407]], atol=1e-8)


@pytest.mark.parametrize(
    ("step", "library"),
    [
        (Scale(), StandardScaler()),
        (Scale(method="minmax", range=(-1, 4)), MinMaxScaler((-1, 4))),
        (Scale(method="robust"), RobustScaler()),
        (Impute(flag=False), SimpleImputer(strategy="median")),
        (Impute(strategy="mean", flag=False), SimpleImputer(strategy="mean")),
        (Impute(strategy="most_frequent"), SimpleImputer(strategy="most_frequent", add_indicator=True)),
        (
            Impute(strategy="constant", value=-3, flag=False),
            SimpleImputer(strategy="constant", fill_value=-3),
        ),
    ],
    ids=repr,
)
def test_new_rows_match_scikit_learn(step, library):
    assert_allclose(step.fit(TRAIN).transform(NEW), library.fit(TRAIN).transform(NEW), atol=1e-12)


@pytest.mark.parametrize(("method", "columns"), [("yeo_johnson", NUMBERS), ("box_cox", NUMBERS[:3])])
@pytest.mark.parametrize("shift", [0, 30])
def test_powers_match_scikit_learn(method, columns, shift):
    train, new = (table[columns] - shift * (method == "yeo_johnson") for table in (TRAIN, NEW))
    expected = PowerTransformer(method.replace("_", "-")).fit(train).transform(new)
    assert_allclose(Power(method=method).fit(train).transform(new), expected, atol=1e-5)


def test_a_power_fitted_on_a_sample_stays_close_to_the_full_fit():
    amounts = np.random.default_rng(0).gamma(2, 50, 30_000)
    assert_allclose(
        made(Power(), amounts), PowerTransformer().fit_transform(amounts[:, None])[:, 0], atol=0.02
    )


@pytest.mark.parametrize("method", ["yeo_johnson", "box_cox"])
@pytest.mark.parametrize(
    "values",
    [
        np.geomspace(1e4, 1e7, 200),
        1e7 - np.geomspace(1, 1e7 - 1e4, 200)[::-1],
        np.arange(1995, 2005),
        [1990, *np.arange(2001, 2010)],
        1.7e9 + np.arange(50) ** 2,
    ],
    ids=["amounts", "amounts near their top", "years", "skewed years", "seconds since 1970"],
)
def test_a_power_of_large_values_is_finite_varies_and_keeps_the_order(method, values):
    found = made(Power(method=method), values)
    assert (np.diff(found) > 0).all()
    assert (found.mean(), found.std()) == pytest.approx((0, 1), abs=1e-9)


@pytest.mark.parametrize(
    ("method", "expected"),
    [("log1p", [nan, nan, 0, np.log(5), nan]), ("sqrt", [nan, nan, 0, 2, nan])],
)
def test_fixed_curves_are_missing_where_they_have_no_value(method, expected):
    assert_allclose(made(Power(method=method), [-2, -1, 0, 4, nan]), expected)


def test_box_cox_of_a_later_zero_is_missing():
    found = made(Power(method="box_cox"), TRAIN["price"], [0, -1, 5])
    assert np.isnan(found).tolist() == [True, True, False]


def test_unit_length_by_column():
    full = TRAIN.dropna()
    assert_allclose(Scale(method="unit").fit_transform(full), normalize(full, axis=0))


@pytest.mark.parametrize("norm", ["l1", "l2", "max"])
def test_unit_length_by_row_skips_gaps(norm):
    table = TRAIN.astype(float)
    table.iloc[0] = 0
    expected = np.where(table.isna(), nan, Normalizer(norm).fit_transform(table.fillna(0)))
    assert_allclose(UnitRows(norm=norm).fit_transform(table), expected)


def test_huge_and_tiny_rows_get_unit_length_too():
    table = pd.DataFrame(np.outer([1e200, 1, 1e-200], [3, -4]))
    assert_allclose(UnitRows().fit_transform(table), [[0.6, -0.8]] * 3)


@pytest.mark.parametrize("method", ["standard", "minmax", "robust"])
def test_a_constant_is_only_shifted_and_huge_values_do_not_overflow(method):
    assert_allclose(made(Scale(method=method), [0.1] * 7, [0.1, 2.1]), [0, 2])
    small = made(Scale(method=method), [1, 2, 4])
    assert_allclose(made(Scale(method=method), [1e200, 2e200, 4e200]), small, atol=1e-12)


def test_clip_holds_new_values_within_the_training_bounds():
    assert_array_equal(made(Clip(), range(101), [-5, 50, 200, nan]), [0, 50, 100, nan])
    assert_allclose(made(Clip(quantiles=(0.1, 0.9)), range(101), [-5, 50, 200]), [10, 50, 90])


def test_a_category_is_filled_with_its_commonest_level_or_a_constant():
    train, new = pd.DataFrame({"c": ["b", "b", "a", "a", "z", None]}), pd.DataFrame({"c": [None, "new"]})
    assert Impute(["c"]).fit(train).transform(new).to_numpy().tolist() == [["a", 1], ["new", 0]]
    assert Impute(["c"], strategy="constant").fit(train).transform(new)["c"].tolist() == ["missing", "new"]


def test_a_gap_that_training_never_had_is_still_filled():
    filled = Impute().fit(pd.DataFrame({"x": [1, 2, 9]})).transform(pd.DataFrame({"x": [nan]}))
    assert filled.to_dict("list") == {"x": [2]}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Scale(method="minmax", range=(3, 2)), "lower end first"),
        (Scale(range=(2, 3)), "Set method to minmax"),
        (Clip(quantiles=(0.9, 0.1)), "lower first"),
        (Impute(strategy="constant", value="none"), "holds numbers"),
        (Impute(value=0), "Set strategy to constant"),
    ],
)
def test_bad_options_are_explained(step, message):
    with pytest.raises(KilnError, match=message):
        step.fit(TRAIN)
