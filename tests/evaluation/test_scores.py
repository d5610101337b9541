import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from featurekiln.evaluation import stage_gains
from featurekiln.evaluation.interval import paired_interval
from featurekiln.evaluation.scores import Evaluation, all_scores
from featurekiln.evaluation.trial import try_plan
from featurekiln.recipe.storage import load_tree, save_tree
from featurekiln.tables.frame import Frame
from featurekiln.tables.splits import Labelled, SplitRule
from featurekiln.tables.target import Target
from tests.evaluation.runs import COLUMNS, STEPS, by_hand, run_on, shop_with, usual_run


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_feature_that_the_model_lacks_beats_raw_columns_and_they_beat_a_constant(task):
    metrics = usual_run(task, "linear").evaluation.metrics
    assert metrics["engineered"] < metrics["raw"] < metrics["constant"]
    assert metrics["interval"][0] < metrics["difference"] < metrics["interval"][1]
    assert metrics["lift"] == pytest.approx(1 - metrics["engineered"] / metrics["raw"])
    assert not metrics["unreliable"]
    assert json.loads(json.dumps(metrics, allow_nan=False)) == metrics


def test_binary_scores_match_scikit_learn_at_the_chosen_class_and_threshold():
    run = run_on(shop_with(), by_hand(STEPS, threshold=0.3), metric="auc", positive="no")
    dataset, metrics = run.dataset, run.evaluation.metrics
    shares = try_plan(run.choice.plan, dataset, run.settings, dataset.training, dataset.test).predictions
    truth = run.table["y"].iloc[dataset.test] == "no"
    assert metrics["engineered"] == pytest.approx(reference.roc_auc_score(truth, shares))
    assert metrics["lift"] == pytest.approx(metrics["engineered"] / metrics["raw"] - 1)
    for name in ("precision", "recall", "accuracy"):
        expected = getattr(reference, f"{name}_score")(truth, shares >= 0.3)
        assert metrics["all"][name]["engineered"] == pytest.approx(expected)
    assert run.evaluation.thresholds["recall"][79] == reference.recall_score(truth, shares >= 0.8)


def test_ranking_metrics_match_scikit_learn_where_predictions_tie():
    rng = np.random.default_rng(0)
    truth, shares = rng.integers(0, 2, 300).astype(float), rng.random(300).round(1)
    scores = all_scores(Target(truth, "binary", (0, 1)), shares, 0.5)
    assert scores["auc"] == pytest.approx(reference.roc_auc_score(truth, shares))
    assert scores["average_precision"] == pytest.approx(reference.average_precision_score(truth, shares))


def test_raw_columns_differ_from_themselves_by_nothing():
    evaluation = run_on(shop_with(), by_hand()).evaluation
    assert evaluation.metrics["interval"] == [0, 0]
    assert evaluation.stages == {}


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_tiny_table_is_marked_unreliable(task):
    metrics = run_on(shop_with(task, 12), by_hand(STEPS), metric=None if task == "regression" else "auc")
    assert json.loads(json.dumps(metrics.evaluation.metrics, allow_nan=False))["unreliable"]


def test_features_are_in_input_order_with_id_target_and_split():
    table = shop_with(columns=[*COLUMNS, "ordered"]).assign(key=np.arange(600)[::-1] * 7)
    table.loc[5, "y"] = None
    features = run_on(table, by_hand(STEPS), id="key", time="ordered", horizon="20d").evaluation.features
    given = table.drop(5).reset_index(drop=True)
    assert list(features.columns[[0, -2, -1]]) == ["key", "y", "split"]
    pd.testing.assert_frame_equal(features[["key", "y", "price"]], given[["key", "y", "price"]])
    assert features["city"].astype("str").equals(given["city"])
    spans = given["ordered"].groupby(features["split"]).agg(["min", "max"])
    assert spans.loc["train", "max"] < spans.loc["unused", "min"] < spans.loc["test", "min"]


def test_test_labels_touch_no_feature():
    table = shop_with("regression")
    before = usual_run("regression")
    table.loc[before.dataset.test, "y"] *= -1
    after = run_on(table, before.settings)
    pd.testing.assert_frame_equal(*(run.evaluation.features.drop(columns="y") for run in (before, after)))


def test_stages_lead_from_the_raw_score_to_the_engineered_one():
    evaluation = usual_run("regression").evaluation
    first, created, _, last = evaluation.stages["scores"]
    assert evaluation.stages["names"] == ["raw", "creation", "encoding", "final"]
    assert (first, last) == (evaluation.metrics["raw"], evaluation.metrics["engineered"])
    assert created < first


def test_on_a_long_table_all_stages_learn_from_the_same_sample(monkeypatch):
    monkeypatch.setattr(stage_gains, "MAX_ROWS", 100)
    evaluation = run_on(shop_with("regression"), by_hand(STEPS)).evaluation
    assert evaluation.stages["rows"] == 100
    assert evaluation.stages["scores"][0] > evaluation.metrics["raw"]


def test_an_evaluation_survives_storage(tmp_path):
    evaluation = usual_run().evaluation
    save_tree(evaluation.stored(), tmp_path / "evaluation.json")
    restored = Evaluation.restored(load_tree(tmp_path / "evaluation.json"))
    assert restored.metrics == evaluation.metrics
    pd.testing.assert_frame_equal(restored.importance, evaluation.importance)
    np.testing.assert_equal(restored.effects, evaluation.effects)


def coverage(declared):
    """How often the interval holds zero, for two equally good models whose errors come in runs of 20."""
    rng, runs, hits = np.random.default_rng(0), np.arange(600) // 20, 0
    facts = {"groups": runs, "times": np.arange(600).astype("datetime64[us]")}
    rule = SplitRule(600, **{name: facts[name] for name in declared})
    rows = Labelled(Frame({}, 600), Target(np.zeros(600), "regression"), rule)
    for seed in range(150):
        low, high = paired_interval("rmse", rows, *rng.normal(size=(2, 30))[:, runs], seed)
        hits += low <= 0 <= high
    return hits / 150


@pytest.mark.parametrize("declared", ["groups", "times"])
def test_the_interval_holds_its_level_on_rows_that_hang_together(declared):
    assert 0.9 <= coverage([declared]) <= 0.99


def test_the_same_rows_taken_as_independent_would_break_it():
    assert coverage([]) < 0.6
