import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from featurekiln import KilnError, load
from featurekiln.home import EXAMPLE
from tests.project.running import FEATURES, MODEL, PREDICTIONS, QUICK, coded_shop, only, refused, run

PREDICT = only("predict")


def test_predict_and_transform_need_only_the_model(trained):
    shutil.copytree(MODEL, "kept/06_models/model")
    shutil.rmtree("data")
    rows = coded_shop(30, seed=2).drop(columns="y")
    rows[rows.columns[::-1]].to_csv("new.csv", index=False)
    said = run("data=new.csv,output=kept", only("predict,transform"))
    assert 'Using the model for "y"' in said and "shop.csv" in said

    model = load("kept/06_models/model")
    assert_frame_equal(pd.read_parquet("kept/07_model_output/predictions.parquet"), model.predict(rows))
    features = pd.read_parquet("kept/07_model_output/features.parquet")
    assert features.pop("order").equals(rows["order"])
    assert_frame_equal(features, model.transform(rows))


def test_csv_takes_the_place_of_parquet_and_keeps_text_as_text(trained):
    coded_shop(3).assign(note=["=1+1", "b", "c"]).drop(columns="order").to_csv("new.csv", index=False)
    assert 'Did you mean "note"?' in refused("data=new.csv,id=notes", PREDICT)
    run("data=new.csv,target=y,id=order", PREDICT)
    assert list(pd.read_parquet(PREDICTIONS)) == ["prediction", "probability_no", "probability_yes"]
    run("data=new.csv,format=csv,id=note", PREDICT)
    assert not PREDICTIONS.exists()
    assert pd.read_csv(PREDICTIONS.with_suffix(".csv"))["note"].tolist() == ["'=1+1", "b", "c"]


def test_predict_takes_another_threshold(trained):
    assert '"yes" from a probability of 0.9.' in run("data=shop.csv,threshold=0.9", PREDICT)
    made = pd.read_parquet(PREDICTIONS)
    assert made["probability_yes"].between(0.5, 0.9).any()
    assert (made["prediction"] == "yes").equals(made["probability_yes"] >= 0.9)


def test_no_rows_give_no_predictions(trained):
    coded_shop(5)[:0].to_parquet("new.parquet")
    run("data=new.parquet", PREDICT)
    assert pd.read_parquet(PREDICTIONS).shape == (0, 4)


def test_predict_reports_drift_and_unseen_levels(trained):
    rows = coded_shop(200)
    rows.assign(price=rows["price"] * 100, city="Quito").to_csv("new.csv", index=False)
    said = run("data=new.csv", PREDICT)
    assert "differ from the training rows in" in said and '"price"' in said and '"Quito"' in said


def test_bad_rows_to_score_give_one_message(trained):
    coded_shop(5).drop(columns="price").to_csv("new.csv", index=False)
    assert 'lacks "price"' in refused("data=new.csv", PREDICT)
    assert "data=new.csv" in refused("", PREDICT)
    assert "there is no model" in refused("data=shop.csv,output=elsewhere", PREDICT)
    assert not PREDICTIONS.exists()


def test_a_card_gives_newer_history_and_as_of_a_time(with_history):
    rows = pd.read_csv(EXAMPLE / "upcoming.csv").drop(columns="cutoff_time")[:20]
    rows.to_csv("new.csv", index=False)
    assert "ends at 2013-06-23" in refused("data=new.csv,as_of=2013-08-01T12:00", PREDICT)

    flights = pd.read_parquet(EXAMPLE / "flights.parquet")
    later = flights.assign(arrived_utc=flights["arrived_utc"] + pd.Timedelta(days=42))
    later.to_parquet("later.parquet")
    Path("card.yml").write_text("table: new.csv\nrelated: {arrivals: {table: later.parquet}}")
    assert "ends at 2013-08-04" in run(f"data=card.yml,as_of=2013-08-01T12:00,{QUICK}", PREDICT)
    expected = load(MODEL).predict(rows, related={"arrivals": later}, as_of="2013-08-01T12:00")
    assert pd.read_parquet(PREDICTIONS)["probability_1"].equals(expected["probability_1"])


def test_the_test_file_stays_part_of_the_own_history_and_counts_once():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(301), "D")
    table = pd.DataFrame({"day": days, "shop": "007", "y": np.arange(301) % 7 + 0.5})
    table[:298].to_csv("train.csv", index=False)
    table[298:300].assign(shop=7).to_parquet("test.parquet")
    card = {"table": "train.csv", "test": "test.parquet", "target": "y", "time": "day", "horizon": "1d"}
    window = {"step": "window", "columns": ["y"], "stats": ["sum"]}
    Path("card.yml").write_text(json.dumps(card | {"related": {"past": {"by": ["shop"]}}}))
    Path("steps.yml").write_text(json.dumps({"aggregation": {"steps": [window]}}))
    run(f"data=card.yml,settings=steps.yml,{QUICK}")
    model, wanted = load(MODEL), [table["y"][:300].sum()]
    assert model.transform(table[300:])["y_sum_by_shop"].tolist() == wanted
    assert pd.read_parquet(FEATURES)["y_sum_by_shop"].max() == table["y"][:299].sum()
    for moved in (299, 300):
        table.loc[moved - 1, "y"] += 1
        table[:moved].to_csv("train.csv", index=False)
        wanted = [table["y"][:300].sum()]
        assert model.transform(table[300:])["y_sum_by_shop"].tolist() == wanted
    Path("test.parquet").unlink()
    with pytest.raises(KilnError, match="test.parquet.*is gone"):
        model.transform(table[300:])
    for path in ("train.csv", table[:300]):
        assert model.transform(table[300:], {"past": path})["y_sum_by_shop"].tolist() == wanted
