"""Neighbour means and the linear score."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from featurekiln.errors import KilnError
from featurekiln.steps import LinearScore, Neighbours
from featurekiln.steps.creation.ranked import learn_quantiles, ranked_matrix
from featurekiln.tables.frame import Frame
from tests.sample import labels, shop


def points(n_rows, seed):
    return pd.DataFrame(np.random.default_rng(seed).uniform(-2, 2, (n_rows, 2)), columns=["a", "b"])


TRAIN, NEW = points(400, 0), points(60, 1)


def made(step, train, y, new):
    return step.fit(train, y).transform(new).drop(columns=list(new)).to_numpy().squeeze()


def normal_scores(table):
    """The scale on which the step measures distance."""
    train, frame = (Frame({name: t[name].to_numpy() for name in t}, len(t)) for t in (TRAIN, table))
    return ranked_matrix(learn_quantiles(train, list(TRAIN)), frame, list(TRAIN))


@pytest.mark.parametrize("weights", [(1, 1), (3, 0.5)])
def test_neighbour_means_match_scikit_learn(weights):
    y = np.sin(TRAIN["a"]) * TRAIN["b"]
    known, asked = normal_scores(TRAIN) * weights, normal_scores(NEW) * weights
    expected = [KNeighborsRegressor(k).fit(known, y).predict(asked) for k in (1, 7)]
    assert_allclose(made(Neighbours(["a", "b"], k=[1, 7], weights=weights), TRAIN, y, NEW).T, expected)


def test_each_class_gets_its_share_among_the_neighbours():
    y = pd.qcut(TRAIN["a"] * TRAIN["b"], 3, labels=["p", "q", "r"]).astype(str)
    expected = KNeighborsClassifier(10).fit(normal_scores(TRAIN), y).predict_proba(normal_scores(NEW))
    assert_allclose(made(Neighbours(), TRAIN, y, NEW), expected, atol=1e-12)


def test_kriging_is_a_gaussian_process_on_the_nearest_rows():
    y, known, asked = (TRAIN["a"] * TRAIN["b"]).to_numpy(), normal_scores(TRAIN), normal_scores(NEW[:5])
    process = GaussianProcessRegressor(Matern(np.sqrt(3), nu=1.5), alpha=0.2, optimizer=None)
    expected = []
    for point in asked:
        near = np.linalg.norm(known - point, axis=1).argsort()[:12]
        expected += [y.mean() + process.fit(known[near], y[near] - y.mean()).predict([point]).item()]
    assert_allclose(made(Neighbours(k=12, noise=0.2), TRAIN, y, NEW[:5]), expected, atol=1e-6)


def test_rows_at_one_point_count_together_and_a_gap_is_the_median():
    train, y = pd.DataFrame({"x": [1, 1, 2, 2, 2, 3, 3]}), [0, 2, 3, 4, 8, 9, 11]
    assert_allclose(made(Neighbours(k=1), train, y, pd.DataFrame({"x": [-50, nan, 3]})), [1, 5, 10])


def test_neighbours_do_not_depend_on_a_columns_unit():
    y, stretched = TRAIN["a"] * TRAIN["b"], [1e6, 1e-3]
    assert_allclose(
        made(Neighbours(), TRAIN * stretched, y, NEW * stretched), made(Neighbours(), TRAIN, y, NEW)
    )


def test_a_trend_is_taken_out_before_averaging():
    y, truth = TRAIN @ [5, -3], NEW @ [5, -3]
    plain, added, removed = (
        made(Neighbours(k=80, trend=trend), TRAIN, y, NEW) for trend in ("none", "added", "removed")
    )
    assert np.std(added - truth) < np.std(plain - truth) / 3
    assert np.abs(removed).max() < 0.5


@pytest.mark.parametrize("step", [Neighbours, LinearScore])
def test_the_log_link_is_the_step_on_the_logged_target_converted_back(step):
    y = np.exp(TRAIN["a"] + TRAIN["b"])
    assert_allclose(made(step(link="log"), TRAIN, y, NEW), np.expm1(made(step(), TRAIN, np.log1p(y), NEW)))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Neighbours(["price", "age"], weights=[1]), "one number for each name"),
        (Neighbours(["price"], k=100, noise=1), "Lower k"),
        (Neighbours(["price", "city"]), "Give its levels in orders"),
    ],
)
def test_bad_neighbours_are_explained(step, message):
    with pytest.raises(KilnError, match=message):
        step.fit(shop(), labels(shop()))


@pytest.mark.parametrize("task", ["regression", "multiclass", "binary"])
def test_the_linear_score_matches_scikit_learn(task):
    # Whole numbers with many rows at both ends, so that the step clips none.
    table, columns = shop(600), ["quantity", "size", "customer"]
    y, new = labels(table, task), shop(40, seed=1)[columns].replace({"size": {"S": "unseen"}})
    inputs = make_column_transformer(
        (StandardScaler(), columns[:1]),
        (OneHotEncoder(handle_unknown="ignore"), columns[1:]),
        sparse_threshold=0,
    )
    if task == "binary":
        expected = make_pipeline(inputs, LogisticRegression(tol=1e-8))
        expected.fit(table[columns], y, logisticregression__sample_weight=np.full(len(y), 1 / 3))
        expected = expected.decision_function(new)
    else:
        numbers = pd.get_dummies(y, dtype=float) if task == "multiclass" else y
        expected = make_pipeline(inputs, Ridge(3)).fit(table[columns], numbers).predict(new)
    found = made(LinearScore(columns), table[columns], y, new)
    assert_allclose(found, expected, atol=0.03 if task == "binary" else 1e-3)


@pytest.mark.parametrize(
    ("options", "shape"),
    [({"knots": 5}, lambda t: t["a"].abs()), ({"pairs": [["a", "b"]]}, lambda t: t["a"] * t["b"])],
    ids=["knots", "pairs"],
)
def test_knots_and_pairs_fit_what_a_line_cannot(options, shape):
    assert r2_score(shape(NEW), made(LinearScore(), TRAIN, shape(TRAIN), NEW)) < 0.1
    assert r2_score(shape(NEW), made(LinearScore(**options), TRAIN, shape(TRAIN), NEW)) > 0.85


def test_a_gap_scores_as_the_median_and_a_far_value_as_the_end_of_the_range():
    new = pd.DataFrame({"a": [nan, TRAIN["a"].median(), 1e9, 2], "b": 0.0})
    gap, median, far, end = made(LinearScore(), TRAIN, TRAIN @ [2, 1], new)
    assert (gap, far) == pytest.approx((median, end))
