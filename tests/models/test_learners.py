import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featurekiln.models import boosting, linear
from featurekiln.models.learner import Learner, fit_learner
from featurekiln.models.metrics import constant_predictions, row_losses
from featurekiln.recipe.storage import load_tree, save_tree
from tests.sample import labelled

MODELS = pytest.mark.parametrize("model", ["lightgbm", "random_forest", "linear"])
TASKS = pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)) * [1, 1e4, 1], columns=["a", "b", "c"])
SIGNAL = TABLE["a"] + TABLE["b"] / 1e4 + np.random.default_rng(1).normal(0, 0.3, 400)
LABELS = {
    "regression": SIGNAL,
    "binary": SIGNAL > 0,
    "multiclass": pd.qcut(SIGNAL, 3, list("pqr")).astype(str),
}
FIRST, LAST = np.arange(300), np.arange(300, 400)


@MODELS
@TASKS
def test_a_stored_model_predicts_new_rows_well_in_any_batch(model, task, tmp_path):
    rows = labelled(TABLE, LABELS[task])
    learner, new = fit_learner(model, rows.take(FIRST), n_jobs=1), rows.take(LAST)
    predictions = learner.predict(new.frame)
    guess = constant_predictions(rows.target.take(FIRST), len(new))
    assert row_losses(new.target, predictions).mean() < 0.6 * row_losses(new.target, guess).mean()

    save_tree(learner.state, tmp_path / "model.json")
    opened = Learner(model, task, learner.columns, load_tree(tmp_path / "model.json"))
    for batch in (np.arange(100), np.array([7]), np.arange(0)):
        assert_allclose(opened.predict(new.frame.select("cba").take(batch)), predictions[batch], strict=True)


@MODELS
def test_neither_threads_nor_column_order_change_the_model(model, monkeypatch):
    monkeypatch.setattr(boosting, "CELLS_PER_THREAD", 1)
    table = TABLE.assign(twin=TABLE["a"])[:60]
    one = fit_learner(model, labelled(table, SIGNAL[:60]), n_jobs=1)
    two = fit_learner(model, labelled(table.iloc[:, ::-1], SIGNAL[:60]), n_jobs=2)
    for name, part in one.state.items():
        assert_array_equal(two.state[name], part)


@TASKS
def test_the_linear_model_matches_scikit_learn_and_ignores_copies_and_constants(task, monkeypatch):
    monkeypatch.setattr(linear, "PENALTIES", (3.0, 3.0))
    rows = labelled(TABLE.assign(copy=2 * TABLE["a"] + 1, fixed=0.1), LABELS[task])
    estimator = Ridge() if task == "regression" else LogisticRegression(tol=1e-8)
    library = make_pipeline(StandardScaler(), estimator)
    penalty_of_three = {f"{library.steps[-1][0]}__sample_weight": np.full(len(TABLE), 1 / 3)}
    library.fit(TABLE, LABELS[task], **penalty_of_three)
    expected = library.predict(TABLE) if task == "regression" else library.predict_proba(TABLE)
    found = fit_learner("linear", rows).predict(rows.frame)
    assert_allclose(found, expected[:, 1] if task == "binary" else expected, atol=2e-3)


@MODELS
def test_a_class_that_training_lacks_keeps_its_column_and_is_unlikely(model):
    rows = labelled(TABLE, LABELS["multiclass"])
    learner = fit_learner(model, rows.take(np.flatnonzero(rows.target.values != 1)), n_jobs=1)
    shares = learner.predict(rows.frame)
    assert_allclose(shares.sum(axis=1), 1)
    assert 0 < shares[:, 1].min() <= shares[:, 1].max() < 0.05


@TASKS
def test_without_columns_the_prediction_is_the_training_mean(task):
    rows = labelled(TABLE[[]], LABELS[task])
    found = fit_learner("lightgbm", rows).predict(rows.frame)
    assert_allclose(found, constant_predictions(rows.target, len(rows)), atol=1e-4)


@pytest.mark.parametrize("labels", [[0, 1], ["p", "q", "r"]], ids=["binary", "multiclass"])
def test_a_forest_predicts_the_class_shares_of_its_leaves(labels):
    rng, side = np.random.default_rng(0), np.arange(4000) % 2
    y = pd.Series(np.where((side == 1) & (rng.random(4000) < 0.3), rng.choice(labels, 4000), labels[0]))
    rows = labelled(pd.DataFrame({"side": side}), y)
    found = fit_learner("random_forest", rows, n_jobs=1).predict(rows.frame.take(np.arange(2)))
    expected = pd.crosstab(side, y, normalize="index").to_numpy()
    assert_allclose(found, expected if len(labels) > 2 else expected[:, 1], atol=0.005)


def test_boosting_does_not_diverge_on_a_rare_positive_class():
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.normal(size=(48_000, 4)), columns=list("abcd"))
    y = table.a * table.b + rng.normal(0, 0.2, len(table)) > 3.8
    train, test = labelled(table[:16_000], y[:16_000]), labelled(table[16_000:], y[16_000:])
    losses = row_losses(test.target, fit_learner("lightgbm", train, n_jobs=1).predict(test.frame, 1))
    assert (
        losses.mean() < 0.35 * row_losses(test.target, constant_predictions(train.target, len(test))).mean()
    )
