import csv
import io

import numpy as np
import pandas as pd
import pytest

from featurekiln.engineer.model import fit_model
from featurekiln.models.linear import linked
from featurekiln.reporting.sheets import INTERCEPT, coefficient_table, csv_bytes, feature_table
from tests.evaluation.runs import REVENUE, by_hand, run_on, shop_with, usual_run


def read_back(table):
    return list(csv.reader(io.StringIO(csv_bytes(table).decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_text_that_a_spreadsheet_would_run_stays_text(dtype):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t1", " =1", "-price * 2"]
    harmless = ["-1.5e3", "a\r=1", "城市", "007"]
    table = pd.DataFrame({"=head": pd.Series([*risky, *harmless, None], dtype=dtype), "number": -1})
    header, *rows = read_back(table)
    assert header == ["'=head", "number"]
    assert rows == [[cell, "-1"] for cell in [*(f"'{cell}" for cell in risky), *harmless, ""]]
    assert table["=head"][0] == "=1+1"


def test_the_dictionary_lists_kept_features_by_importance_and_then_the_dropped():
    run = usual_run()
    table = feature_table(run.choice, run.evaluation.importance)
    assert table.loc[0, ["name", "sources"]].tolist() == ["revenue", "price, quantity"]
    assert table["kept"].is_monotonic_decreasing
    assert table["shap"].notna().equals(table["kept"])
    assert table["reason"].str.len().gt(0).all()


@pytest.mark.parametrize(
    ("task", "metric"),
    [("binary", None), ("multiclass", None), ("regression", None), ("regression", "rmsle")],
)
def test_coefficients_reproduce_the_predictions_from_the_users_own_numbers(task, metric):
    table = shop_with(task, columns=["price", "quantity", "balance", "size"]).assign(
        twice=lambda t: t["price"] * 2
    )
    table = table.assign(y=np.exp(table["y"])) if metric else table
    steps = {
        "creation": [REVENUE],
        "scaling": [{"step": "scale", "columns": ["balance"], "method": "minmax"}],
    }
    run = run_on(table, by_hand(steps, model="linear"), metric=metric)
    model = fit_model(run.choice.plan, run.dataset, run.settings)
    weights = pd.read_csv(io.BytesIO(csv_bytes(coefficient_table(model))), index_col="feature")
    own = pd.get_dummies(table.drop(columns="y"), dtype=float)
    own = own.assign(**{INTERCEPT: 1, "revenue": np.log(table["price"] * table["quantity"])})[weights.index]
    assert np.linalg.matrix_rank(own) == own.shape[1] == 8
    assert not weights["formula"].str.contains("scaling").any()
    mine = linked(own.to_numpy() @ weights.filter(like="coefficient").to_numpy(), task)
    wanted = {"binary": "probability_yes", "multiclass": "probability_", "regression": "prediction"}[task]
    theirs = model.predict(table).filter(like=wanted).squeeze()
    np.testing.assert_allclose(np.expm1(mine) if metric else mine, theirs, rtol=1e-7, atol=1e-12)
    assert f"or {table['balance'].median():.6g} where missing" in weights.loc["balance", "formula"]
    scaled = model.transform(table).assign(**{INTERCEPT: 1})[weights.index]
    np.testing.assert_allclose(
        linked(scaled.to_numpy() @ weights.filter(like="scaled").to_numpy(), task), mine
    )


def test_trees_have_no_coefficients():
    run = usual_run()
    assert coefficient_table(fit_model(run.choice.plan, run.dataset, run.settings)) is None
