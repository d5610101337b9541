"""The search finds features that were planted, and nothing where there is nothing."""

import numpy as np
import pandas as pd
import pytest

from featurekiln import FeatureEngineer
from featurekiln.models.learner import fit_learner
from tests.sample import labelled

N = 5200  # enough for confirmation rows, which is quicker than repeating the choice in folds


def noise_table(n_rows=N, seed=0, width=5):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.lognormal(0, 0.7, (n_rows, width)), columns=list("abcdefgh")[:width]), rng


def fitted(table, y, **settings):
    return FeatureEngineer(effort="low", n_jobs=1, **settings).fit(table, y)


def added(engineer):
    return engineer.explain().query("kept and origin == 'automatic'")


def ratio_case(n_rows=N):
    table, rng = noise_table(n_rows)
    return table, np.sin(3 * np.log(table.a / table.b)) + rng.normal(0, 0.05, n_rows)


def crossed_case():
    rng = np.random.default_rng(0)
    left, right = rng.integers(0, 25, (2, N))
    table = pd.DataFrame({"shop": left, "item": right, "x": rng.normal(size=N)})
    return table, rng.normal(size=(25, 25))[left, right] + rng.normal(0, 0.5, N)


@pytest.mark.parametrize("n_rows", [600, N])
def test_finds_a_ratio_as_a_plain_formula(n_rows):
    features = added(fitted(*ratio_case(n_rows), interpretable=True))
    assert {"a / b", "b / a"} & set(features.formula)
    assert not features.target_aware.any()


def test_finds_a_ratio_that_trees_already_follow_without_bias():
    table, rng = noise_table()
    features = added(fitted(table, table.a / table.b + rng.normal(0, 0.3, N), interpretable=True))
    assert {"a / b", "b / a"} & set(features.formula)


def test_finds_the_cross_of_two_categories():
    features = added(fitted(*crossed_case(), categorical=["shop", "item"]))
    assert "smoothed mean of the target by item and shop" in set(features.formula)


def test_finds_the_days_between_two_dates():
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 2000, N), "D")
    days = rng.integers(0, 10, N)
    table = pd.DataFrame({"sent": start, "got": start + pd.to_timedelta(days, "D")})
    assert {"got - sent", "sent - got"} & set(added(fitted(table, days + rng.normal(size=N))).formula)


def test_finds_the_count_of_an_identifier():
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.repeat(np.arange(4000), rng.choice([1, 1, 1, 4], 4000)))
    table = pd.DataFrame({"device": [f"d{code:05}" for code in codes], "x": rng.normal(size=len(codes))})
    y = (np.bincount(codes)[codes] > 1) ^ (rng.random(len(codes)) < 0.1)
    assert "frequency" in set(added(fitted(table, y, interpretable=True)).family)


def test_neighbours_learn_which_columns_make_rows_alike():
    table, rng = noise_table()
    y = np.sin(5 * np.log(table.a)) * np.cos(5 * np.log(table.b)) + rng.normal(0, 0.1, N)
    engineer = fitted(table, y)
    sources = engineer.explain().set_index("name").sources
    steps = [step for step in engineer.steps_["search"]["steps"] if step["step"] == "neighbours"]
    assert steps
    for step in steps:
        assert {source for name in step["columns"][:2] for source in sources[name]} == {"a", "b"}


def test_reads_a_text():
    rng = np.random.default_rng(0)
    words = rng.choice([f"word{chr(97 + a)}{chr(97 + b)}" for a in range(9) for b in range(9)], (1000, 8))
    y = np.isin(words, ["wordaa", "wordab", "wordac"]).any(axis=1)
    engineer = fitted(pd.DataFrame({"note": [" ".join(row) for row in words]}), y)
    assert "text_score" in set(added(engineer).family)


@pytest.mark.parametrize("seed", range(3))
def test_adds_nothing_for_a_random_target(seed):
    table, rng = noise_table(seed=seed)
    table["code"] = rng.integers(0, 900, N).astype(str)
    engineer = fitted(table, rng.integers(0, 2, N), categorical=["code"])
    assert sorted(engineer.get_feature_names_out()) == sorted(table)
    assert "did not clearly beat" in engineer.choice_.verdict


@pytest.mark.parametrize("most", [0, 2])
def test_max_features_caps_what_is_added(most):
    assert len(added(fitted(*ratio_case(), max_features=most))) in ({0} if most == 0 else {1, 2})


def test_columns_that_track_the_clock_are_not_built_on():
    table, y = ratio_case()
    table["when"] = pd.date_range("2020-01-01", periods=N, freq="h")
    table["meter"] = np.arange(N) ** 1.5
    features = added(fitted(table, y, time="when"))
    assert len(features)
    assert not any("meter" in sources for sources in features.sources)


def test_a_linear_model_gets_the_curves_and_products_that_it_lacks():
    table, rng = noise_table(N + 1000)
    y = pd.Series(np.sin(2 * table.a) + np.log(table.b) * np.log(table.c) + rng.normal(0, 0.1, len(table)))
    engineer = FeatureEngineer(model="linear", effort="low", n_jobs=1)
    train = labelled(engineer.fit_transform(table[:N], y[:N]), y[:N])
    test = labelled(engineer.transform(table[N:]), y[N:])
    errors = fit_learner("linear", train).predict(test.frame) - y[N:]
    assert errors.std() < 0.3 * y.std()


def test_chosen_steps_give_the_same_features_with_nothing_searched():
    table, y = crossed_case()
    first = FeatureEngineer(effort="low", categorical=["shop", "item"])
    features = first.fit_transform(table, y)
    again = FeatureEngineer(categorical=["shop", "item"], settings=first.steps_).fit_transform(table, y)
    assert len(added(first))
    pd.testing.assert_frame_equal(again, features)


def test_threads_and_column_order_do_not_change_the_features():
    table, y = ratio_case()
    one = FeatureEngineer(effort="low", n_jobs=1).fit_transform(table, y)
    two = FeatureEngineer(effort="low", n_jobs=2).fit_transform(table.iloc[:, ::-1], y)
    pd.testing.assert_frame_equal(one, two, check_like=True)


def test_a_column_encoded_by_hand_is_not_encoded_again_and_hand_written_features_stay():
    rng = np.random.default_rng(0)
    table, y = ratio_case()
    codes = rng.integers(0, 300, N)
    table["code"] = [f"c{code}" for code in codes]
    settings = {
        "creation": {"steps": [{"step": "formula", "name": "idle", "expression": "d + e"}]},
        "encoding": {"steps": [{"step": "ordinal", "columns": ["code"]}]},
    }
    engineer = fitted(table, y + rng.normal(size=300)[codes], settings=settings)
    assert "idle" in engineer.get_feature_names_out()
    assert ["code"] not in list(added(engineer).sources)


def test_every_candidate_that_lost_says_why():
    dropped = fitted(*ratio_case()).explain().query("not kept")
    assert (dropped.stage == "search").any()
    assert dropped.name.is_unique
    assert dropped.reason.str.len().min() > 5
