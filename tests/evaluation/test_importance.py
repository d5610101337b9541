import numpy as np
import pytest
from scipy.special import logit

from featurekiln.evaluation.importance import MEASURES, ranked
from featurekiln.evaluation.trial import try_plan
from featurekiln.models.importance import shap_values
from tests.evaluation.runs import STEPS, by_hand, run_on, shop_with, usual_run

MODELS = ["lightgbm", "random_forest", "linear"]


@pytest.mark.parametrize("model", MODELS)
def test_every_measure_finds_the_feature_its_sources_and_its_family(model):
    importance = usual_run("regression", model).evaluation.importance
    features, sources, families = (
        ranked(importance, by).set_index("name") for by in ("feature", "source", "family")
    )
    for measure in MEASURES:
        assert features[measure].idxmax() == "revenue"
        assert set(sources[measure].nlargest(2).index) == {"price", "quantity"}
        assert families[measure].idxmax() == "formula"
    assert abs(features.loc["balance", "permutation"]) < 0.1
    assert set(families.index) == {"raw", "formula", "target"}
    assert [table["gain"].sum() for table in (features, sources, families)] == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("task", ["regression", "binary"])
def test_shap_values_add_up_to_the_score(task, model):
    run = usual_run(task, model)
    trial = try_plan(run.choice.plan, run.dataset, run.settings, run.dataset.training, run.dataset.test)
    sample, shap = shap_values(trial.learner, trial.held_out, 0, 1)
    predictions = trial.predictions[sample]
    # A forest's probabilities are pulled a little towards the prior, and others add up as log-odds.
    forest = model == "random_forest"
    left = (logit(predictions) if task == "binary" and not forest else predictions) - shap.sum(axis=(1, 2))
    assert np.ptp(left) < (0.01 if task == "binary" and forest else 1e-6)


def test_sources_are_told_apart_inside_a_feature_that_reads_several():
    mixed = {"step": "formula", "name": "mixed", "expression": "log(price * quantity) + balance / 1000000"}
    settings = by_hand({"creation": [mixed]}, model="linear")
    sources = ranked(run_on(shop_with("regression"), settings).evaluation.importance, "source")
    assert list(sources["name"][:2]) == ["price", "quantity"]
    assert abs(sources.set_index("name").loc["balance", "permutation"]) < 0.05


def test_effects_of_a_linear_model_are_in_the_features_own_units():
    run = usual_run("regression", "linear")
    effect = run.evaluation.effects[0]
    revenue = np.log(run.table["price"] * run.table["quantity"]).iloc[run.dataset.test]
    np.testing.assert_allclose(np.sort(effect["values"]), np.sort(revenue), atol=1e-9)


def test_a_multiclass_effect_names_its_class():
    effect = usual_run("multiclass", "linear").evaluation.effects[0]
    slope = np.corrcoef(effect["values"], effect["shap"])[0, 1]
    assert slope == pytest.approx({"top": 1, "low": -1}[effect["class"]])


def test_results_do_not_depend_on_the_thread_count():
    evaluation = run_on(shop_with(), by_hand(STEPS, n_jobs=2)).evaluation
    assert evaluation.metrics == usual_run().evaluation.metrics
    assert evaluation.importance.equals(usual_run().evaluation.importance)
