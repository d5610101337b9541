import numpy as np
import pandas as pd
import pytest

from featurekiln import KilnError
from featurekiln.evaluation.experiments import Experiment, importance_table, results_table
from featurekiln.evaluation.grid import make_grid
from tests.evaluation.runs import STEPS, by_hand, dataset_of, shop_with

EVERY_SET = {"feature_sets": ["raw", "each_stage", "without_each_family"]}


def outcomes_of(dataset, settings, *blocks):
    experiment = Experiment(make_grid({"grid": list(blocks)}), dataset, settings)
    return [experiment.run(cell) for model in experiment.models for cell in experiment.cells(model)]


@pytest.fixture(scope="module")
def outcomes():
    selectors = {"selectors": ["none", "automatic", {"step": "importance", "top_k": 2, "trees": 10}]}
    linear = {**EVERY_SET, "models": "linear"}
    return outcomes_of(dataset_of(shop_with("regression")), by_hand(STEPS), EVERY_SET, selectors, linear)


def test_the_grid_has_each_cell_once_with_the_same_metrics(outcomes):
    sets = ["raw", "to creation", "all", "no formula", "no target"]
    assert [outcome.cell.name for outcome in outcomes] == [
        *(f"{name}, lightgbm" for name in sets),
        "all, automatic, lightgbm",
        "all, importance top_k=2 trees=10, lightgbm",
        *(f"{name}, linear" for name in sets),
    ]
    assert results_table(outcomes).notna().all(axis=None)


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_leaving_out_a_family_brings_back_what_it_replaced(outcomes, model):
    table = (
        results_table(outcomes).query(f"model == '{model}' and selector == 'none'").set_index("feature_set")
    )
    assert table.loc["no target", "rmse"] == pytest.approx(table.loc["to creation", "rmse"])
    assert table.loc["raw", "lift"] == 0
    assert table.loc["all", "lift"] > table.loc["no formula", "lift"]


def test_importance_has_its_spread_over_folds(outcomes):
    table = importance_table(outcomes).query("model == 'linear' and feature_set == 'all'")
    assert list(table.groupby("by")["name"].first()[["feature", "family"]]) == ["revenue", "formula"]
    assert table.iloc[0][["gain_std", "permutation_std", "shap_std"]].gt(0).all()


def test_a_selector_finds_nothing_in_noise_because_it_is_refitted_in_each_fold():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 300))).add_prefix("x").assign(y=rng.integers(0, 2, 200))
    dataset, settings = dataset_of(table), by_hand()
    block = {"selectors": {"step": "target_correlation", "top_k": 15}, "models": "linear"}
    experiment = Experiment(make_grid({"grid": [block]}), dataset, settings)
    assert experiment.run(*experiment.cells("linear")).metrics["auc"] < 0.6
    training = table.iloc[dataset.training]
    chosen_first = table[training.corrwith(training["y"]).abs().nlargest(16).index]
    (fooled,) = outcomes_of(dataset_of(chosen_first), settings, {"models": "linear"})
    assert fooled.metrics["auc"] > 0.7


def test_folds_keep_groups_whole_and_leave_the_test_rows_alone():
    table = shop_with()
    dataset = dataset_of(table, group="customer")
    for fit, rest in Experiment(make_grid({"grid": [{}]}), dataset, by_hand()).folds:
        assert not set(table["customer"][fit]) & set(table["customer"][rest])
        assert not {*fit, *rest} & {*dataset.test}


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"selectors": ["borutta"]}, 'Did you mean "boruta"'),
        ({"selectors": ["one_hot"]}, "not a selector"),
        ({"modles": ["linear"]}, 'Did you mean "models"'),
        ({"feature_sets": ["stages"]}, "each_stage"),
    ],
)
def test_a_wrong_grid_is_refused_before_any_work(block, message):
    with pytest.raises(KilnError, match=f"^experiments: .*{message}"):
        make_grid({"grid": [block]})
