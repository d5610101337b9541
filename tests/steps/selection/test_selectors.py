import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_regression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from featurekiln.errors import KilnError
from featurekiln.steps import (
    Boruta,
    CorrelationPruning,
    Importance,
    MutualInformation,
    RecursiveElimination,
    TargetCorrelation,
    Variance,
)
from featurekiln.steps.selection import correlation

BY_TREES = [
    Importance(top_k=2, trees=20),
    Importance(top_k=2, trees=20, model="boosting"),
    RecursiveElimination(top_k=2, trees=20, share=0.4),
]
RANKERS = [TargetCorrelation(top_k=2), MutualInformation(top_k=2), *BY_TREES]
QUICK_BORUTA = Boruta(rounds=10, trees=12, keep_tentative=False)


def noise(n_rows=500, width=6, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, width))).add_prefix("x")


def kept(step, table, y=None):
    return sorted(clone(step).fit(table, y).get_feature_names_out())


def found(step, table, y=None):
    """The verdict: `kept`, `dropped` and `evidence`."""
    return clone(step).fit(table, y).fitted_[0].state


def scores(step, table, y=None):
    return pd.Series(found(step, table, y)["evidence"]["scores"])[list(table)]


def test_variance_matches_scikit_learn():
    table = (noise() * [0.1, 0.5, 1, 2, 3, 4]).mask(noise(seed=1) > 1.5)
    library = VarianceThreshold(0.5).fit(table)
    assert_allclose(scores(Variance(), table), library.variances_)
    assert kept(Variance(threshold=0.5), table) == list(library.get_feature_names_out())
    assert kept(Variance(top_k=2), table) == ["x4", "x5"]


def test_only_constants_go_by_default_and_one_value_beside_gaps_is_none():
    table = pd.DataFrame({"same": 0.1, "word": "a", "empty": nan, "flag": [1, nan, nan], "c": list("aab")})
    assert kept(Variance(), table) == ["c", "flag"]
    assert scores(Variance(), table[["c"]])["c"] == pytest.approx(
        pd.get_dummies(table["c"]).var(ddof=0).sum()
    )


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_target_correlation_matches_pandas(method):
    table = noise()
    y = np.exp(table["x1"] - 2 * table["x4"])
    assert_allclose(
        scores(TargetCorrelation(method=method), table, y), table.corrwith(y, method=method).abs()
    )


def test_half_the_columns_stay_by_default_as_select_k_best_would_choose_them():
    table = noise()
    y = table @ np.arange(-3, 3)
    library = SelectKBest(f_regression, k=3).fit(table, y)
    assert kept(TargetCorrelation(), table, y) == list(library.get_feature_names_out())


def test_mutual_information_is_scikit_learns_less_its_bias():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"level": rng.choice(list("abcd"), 2000), "number": rng.normal(size=2000)})
    y = (table["number"].abs() + (table["level"] == "a") + rng.random(2000) > 1.5).astype(int)
    cells = [table["level"], pd.qcut(table["number"], 16, labels=False)]
    expected = [mutual_info_score(y, column) - (column.nunique() - 1) / 4000 for column in cells]
    assert_allclose(scores(MutualInformation(), table, y), expected)


@pytest.mark.parametrize("step", [*RANKERS, QUICK_BORUTA], ids=repr)
@pytest.mark.parametrize("classes", [None, 2, 3])
def test_the_columns_that_matter_win_despite_gaps_and_an_identifier(step, classes):
    rng, table = np.random.default_rng(1), noise(width=3)
    table["shop"] = rng.choice([f"s{number}" for number in range(40)], len(table))
    table["ticket"] = [f"t{number}" for number in rng.integers(0, 140, len(table))]
    y = table["x1"] + 2 * table["shop"].str.contains("[02468]$") + rng.normal(0, 0.3, len(table))
    table = table.mask(rng.random(table.shape) < 0.05)
    assert kept(step, table, pd.qcut(y, classes).astype(str) if classes else y) == ["shop", "x1"]


@pytest.mark.parametrize("step", [*BY_TREES, QUICK_BORUTA], ids=repr)
def test_trees_find_columns_that_matter_only_together(step):
    table = noise(1000)
    assert kept(step, table, table["x2"] * table["x5"] > 0) == ["x2", "x5"]


@pytest.mark.parametrize("step", [*RANKERS, QUICK_BORUTA, Variance(top_k=2), CorrelationPruning()], ids=repr)
def test_duplicate_columns_in_any_order_give_the_same_selection(step):
    table = noise(200, 3)
    table = table.assign(b=table["x0"], a=table["x0"], c=-table["x0"])
    y, rng = table["x0"] > 0, np.random.default_rng(0)
    first, *others = (kept(step, table[rng.permutation(list(table))], y) for _ in range(3))
    assert first
    assert others == [first, first]


def test_boruta_keeps_every_copy_of_a_relevant_column():
    table = noise().assign(copy=lambda table: table["x0"])
    assert kept(QUICK_BORUTA, table, table["x0"] > 0) == ["copy", "x0"]


@pytest.mark.parametrize("rounds", [1, 3, 7, 12])
@pytest.mark.parametrize("keep_tentative", [False, True])
def test_boruta_stopped_early_gives_each_column_one_status(rounds, keep_tentative):
    table = noise(200)
    verdict = found(Boruta(rounds=rounds, trees=8, keep_tentative=keep_tentative), table, table["x0"] > 0)
    status = verdict["evidence"]["status"]
    assert sorted(status) == sorted([*verdict["kept"], *verdict["dropped"]]) == list(table)
    assert status["x0"] == ("confirmed" if rounds == 12 else "tentative")
    keeps = {"confirmed", "tentative"} if keep_tentative else {"confirmed"}
    assert set(verdict["kept"]) == {name for name in status if status[name] in keeps}


def test_boruta_confirms_nothing_on_a_random_target():
    y = np.random.default_rng(5).integers(0, 2, 500)
    assert "confirmed" not in found(Boruta(trees=12), noise(width=40), y)["evidence"]["status"].values()


@pytest.mark.parametrize("step", [*RANKERS, QUICK_BORUTA], ids=repr)
def test_five_hundred_classes_some_with_a_single_row(step):
    y = np.concatenate([np.arange(500), np.repeat(np.arange(10), 50)])
    table = noise(len(y), 3).assign(clue=y)
    assert "clue" in kept(clone(step).set_params(task="multiclass"), table, y)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("n_rows", [300, 3000])
def test_in_a_chain_no_kept_pair_is_above_the_threshold_and_each_dropped_column_has_a_twin(method, n_rows):
    table = noise(n_rows, 30).cumsum(axis=1).mask(noise(n_rows, 30, seed=1) > 1.5)
    names = kept(CorrelationPruning(threshold=0.9, method=method), table, noise(n_rows, 1, seed=2)["x0"])
    sizes = table.corr(method).abs() - np.eye(30)
    assert sizes.loc[names, names].max().max() <= 0.9
    assert (sizes.drop(names)[names].max(axis=1) > 0.9 - 0.005).all()


def test_of_a_correlated_pair_the_more_useful_or_the_protected_one_stays():
    base = noise()
    table, y = pd.DataFrame({"a": base["x0"] + base["x1"] / 5, "b": -base["x0"]}), base["x0"]
    assert kept(CorrelationPruning(), table, y) == ["b"]
    assert kept(CorrelationPruning(protect=["a"]), table, y) == ["a"]
    assert kept(CorrelationPruning(keep="first"), table) == ["a"]
    reason = f'correlation {table["a"].corr(table["b"]):.3f} with "b", which is kept'
    assert found(CorrelationPruning(), table, y)["dropped"] == {"a": reason}


def test_a_misspelt_protected_column_is_named():
    with pytest.raises(KilnError, match='no column "x_1". Did you mean "x1"'):
        CorrelationPruning(protect=["x_1"], keep="first").fit(noise())


def test_of_five_thousand_columns_only_likely_pairs_are_measured(monkeypatch):
    table, measured, exact = noise(100, 5000), [], correlation._correlation
    table["x4999"] = table["x7"] * 2
    monkeypatch.setattr(correlation, "_correlation", lambda *pair: measured.append(1) or exact(*pair))
    assert list(found(CorrelationPruning(keep="first"), table)["dropped"]) == ["x7"]
    assert len(measured) == 1


def test_selecting_inside_the_folds_scores_at_chance_where_selecting_first_does_not():
    table, y = noise(100, 300), np.arange(100) % 2
    step, model = TargetCorrelation(top_k=15), LogisticRegression()
    assert cross_val_score(model, step.fit_transform(table, y), y, cv=3).mean() > 0.7
    assert cross_val_score(make_pipeline(step, model), table, y, cv=3).mean() < 0.62


def test_boruta_with_few_trees_sees_every_strong_column_of_a_wide_table():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 1200))).add_prefix("x")
    strong = ["x0", "x1", "x2", "x3"]
    assert set(strong) <= set(Boruta(rounds=8, trees=8).fit_transform(table, table[strong].sum(axis=1)))
