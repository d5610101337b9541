"""Fitting a chain of steps, and what the recipe then knows of its columns."""

import pandas as pd
import pytest

from featurekiln.errors import KilnError
from featurekiln.recipe.draft import Draft
from featurekiln.recipe.recipe import Recipe
from featurekiln.recipe.storage import load_tree, save_tree
from featurekiln.steps import (
    Formula,
    GroupStats,
    OneHot,
    Pca,
    Power,
    RowStats,
    Scale,
    TargetMean,
    Variance,
    ZScore,
)
from featurekiln.steps.contract import Context
from tests.sample import labelled, labels, shop

REVENUE = Formula(name="revenue", expression="price * quantity")
CHAIN = [
    REVENUE,
    Power(["revenue"], method="log1p"),
    Scale(["revenue"]),
    TargetMean(["city"]),
    OneHot(["size"]),
]


def drafted(*steps, n_jobs=1, table=None):
    rows = labelled(shop() if table is None else table, labels(shop()))
    return Draft.start(rows, rows.frame, Context(n_jobs=n_jobs)).add("creation", "user", steps)


def new_features(recipe):
    rows = shop(30, seed=1)
    return recipe.to_pandas(recipe.apply(labelled(rows, labels(rows)).frame, Context()))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_chain_equals_its_steps_run_one_after_another(n_jobs):
    draft, train, new = drafted(*CHAIN, n_jobs=n_jobs), shop(), shop(30, seed=1)
    for step in CHAIN:
        step = step.validated()
        train, new = step.fit_transform(train, labels(shop())), step.transform(new)
    made = ["revenue", "city_target_mean", "size_XL"]
    assert list(draft.recipe.output) == list(train)
    pd.testing.assert_frame_equal(draft.output.frame.to_pandas()[made], train[made])
    pd.testing.assert_frame_equal(new_features(draft.recipe)[made], new[made])


def test_adding_steps_leaves_the_earlier_draft_as_it_was():
    first = drafted(REVENUE)
    before = first.output.frame.to_pandas()
    first.add("scaling", "user", [Scale()])
    pd.testing.assert_frame_equal(first.output.frame.to_pandas(), before)


def test_a_feature_is_traced_to_the_users_columns_and_to_the_labels():
    draft = drafted(*CHAIN, Formula(name="mix", expression="revenue * city_target_mean"))
    mix, revenue = draft.recipe.entries["mix"], draft.recipe.entries["revenue"]
    assert (mix.sources, mix.target_aware) == (("price", "quantity", "city"), True)
    assert (revenue.family, revenue.target_aware) == ("formula", False)
    assert revenue.formula.startswith("price * quantity; then log1p(revenue); then ")
    assert draft.reasons["city"] == "replaced by its target features"


@pytest.mark.parametrize("column", ["city_target_mean", "doubled"])
def test_no_fitted_step_may_read_a_column_that_comes_from_labels(column):
    steps = [TargetMean(["city"]), Formula(name="doubled", expression="2 * city_target_mean")]
    for carrier in (
        GroupStats([column], by=["size"]),
        GroupStats(["price"], by=[column]),
        TargetMean([column]),
    ):
        with pytest.raises(KilnError, match=f'"{column}" comes from labels'):
            drafted(*steps, carrier)
    assert drafted(*steps, Pca()).recipe.entries["pca_1"].sources == ("age", "balance", "price", "quantity")


def test_a_new_feature_never_takes_the_name_of_a_column_or_of_another_feature():
    table = shop().assign(price_zscore=shop()["balance"])
    draft = drafted(ZScore(["price"]), Formula(name="price_zscore", expression="age"), table=table, n_jobs=2)
    found = draft.output.frame.to_pandas()
    assert found["price_zscore"].equals(table["balance"])
    assert found["price_zscore_2"].corr(table["price"]) == pytest.approx(1)
    assert found["price_zscore_3"].equals(table["age"])


def test_keeping_some_columns_drops_the_steps_and_inputs_that_they_do_not_need():
    recipe = drafted(*CHAIN).recipe
    small = recipe.keeping(["revenue"])
    assert [placed.step.key for placed in small.steps()] == ["formula", "power", "scale"]
    assert small.needs == ["price", "quantity"]
    assert new_features(small).equals(new_features(recipe)[["revenue"]])


def test_a_column_that_a_selector_drops_still_feeds_the_features_made_from_it():
    draft = drafted(REVENUE, Variance(["price", "quantity", "revenue"], top_k=1))
    new = shop(30, seed=1)
    assert "price" not in draft.recipe.output
    assert draft.reasons["price"].endswith("not in the top 1")
    assert new_features(draft.keeping(draft.recipe.output).recipe)["revenue"].equals(
        new.eval("price * quantity")
    )


def test_an_error_names_the_stage_and_the_step():
    with pytest.raises(KilnError, match='^creation: scale: there is no column "prize". Did you mean "price"'):
        drafted(Scale(["prize"]))


def test_a_stored_recipe_gives_the_same_features_and_descriptions(tmp_path):
    recipe = drafted(*CHAIN).recipe
    save_tree(recipe.stored(), tmp_path / "recipe.json")
    opened = Recipe.restored(load_tree(tmp_path / "recipe.json"))
    assert new_features(opened).equals(new_features(recipe))
    assert opened.entries == recipe.entries


def test_a_step_made_in_code_is_fitted_as_its_settings_would_be():
    (placed,) = drafted(RowStats(["price", "age"], stats="mean")).recipe.steps()
    assert placed.step.declaration()["stats"] == ["mean"]
