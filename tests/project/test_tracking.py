import json
from importlib import import_module
from io import StringIO
from pathlib import Path
from urllib.error import HTTPError

import mlflow
import pandas as pd
import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from featurekiln import KilnError, load
from featurekiln.home import EXAMPLE
from featurekiln.tables.card import Card
from featurekiln.tracking.runs import Store, experiment_name
from tests.project.running import MODEL, QUICK, coded_shop, metrics, recorded, run
from tests.project.serving import ask, served


def logged_model(trained):
    return f"runs:/{recorded(trained.folder / 'data')[0].info.run_id}/model"


def as_json(rows, orient):
    text = rows.assign(ordered=rows["ordered"].map(pd.Timestamp.isoformat))
    cells = text.to_json(orient=orient, date_format="iso", double_precision=15)
    return f'{{"dataframe_{orient}": {cells}}}'


def test_a_run_is_recorded_with_its_settings_scores_and_files(trained, store):
    [record], client = recorded(trained.folder / "data"), MlflowClient(store)
    assert record.info.status == "FINISHED"
    assert client.get_experiment(record.info.experiment_id).name == "shop"
    params, scores = record.data.params, record.data.metrics
    assert (params["target"], params["model"], params["search.auto"]) == ("y", "lightgbm", "False")
    assert len(params["fingerprint"]) == 16
    assert scores["engineered"] == metrics()["engineered"] and scores["importance.price"] > 0
    assert scores["auc.raw"] == metrics()["all"]["auc"]["raw"]
    files = {artifact.path for artifact in client.list_artifacts(record.info.run_id)}
    assert {"report.html", "steps.yml", "dataset.yml", "importance.png", "importance.json"} <= files


def test_nested_runs_take_any_names_and_end_as_their_blocks_do(store):
    names = {"a(b)": 1, "a[b]": 2, "../up": 3, "价格 %": 4, "x" * 300: 5, "gap": float("nan"), "word": "no"}
    with Store().run("nested", "parent") as parent:
        with parent.child("good") as good:
            good.log(params={"steps": {"long": "x" * 7000}}, metrics=names)
        with pytest.raises(KilnError), parent.child("bad") as bad:
            raise KilnError("bad input")
    records = [MlflowClient(store).get_run(one.id) for one in (parent, good, bad)]
    assert [record.info.status for record in records] == ["FINISHED", "FINISHED", "FAILED"]
    assert sorted(records[1].data.metrics.values()) == [1, 2, 3, 4, 5]
    assert records[1].data.tags["mlflow.parentRunId"] == parent.id and "steps.long" in records[1].data.params


def test_experiments_are_named_after_the_data():
    tables = {"sales.csv.gz": "sales", "flights/labels.parquet": "flights", "shop/train.csv": "shop"}
    assert {table: experiment_name(Card(table=Path(table))) for table in tables} == tables


def test_the_served_model_answers_as_predict_does(trained):
    rows = coded_shop(60, seed=3).drop(columns="y")
    rows["quantity"] = rows["quantity"].mask(rows.index % 7 == 0) + 0.7
    rows["branch"] = rows["branch"].mask(rows.index == 1)
    rows["order"] = rows["order"].mask(rows.index == 2)
    model = load(MODEL)
    zeros = rows[rows["branch"] == "007"]
    assert not model.predict(zeros).equals(model.predict(zeros.assign(branch="7")))
    nothing_known = rows[:1].assign(age=None, city=None, branch=None, shipped=None)

    with served(logged_model(trained)) as address:
        answers = [
            (rows, ask(address, as_json(rows, "split"))),
            (rows, ask(address, as_json(rows, "records"))),
            (nothing_known, ask(address, as_json(nothing_known, "records"))),
            (zeros, ask(address, zeros.to_csv(index=False), "text/csv")),
        ]
        with pytest.raises(HTTPError) as refusal:
            ask(address, as_json(rows.drop(columns="price"), "split"))
        with refusal.value as answer:
            assert answer.code == 400 and 'lacks "price"' in json.load(answer)["message"]
    for asked, answer in answers:
        expected = model.predict(asked)
        assert answer["prediction"].tolist() == expected["prediction"].tolist()
        assert answer["probability_yes"].tolist() == pytest.approx(expected["probability_yes"].tolist())


@pytest.mark.filterwarnings("ignore:.*AnyType")
def test_a_csv_body_keeps_levels_that_look_like_gaps():
    scoring_server = import_module("mlflow.pyfunc.scoring_server")  # it warns when imported
    table = pd.DataFrame({"region": ["NA", "None", "EU", ""] * 100, "size": [1, 2, 3, 4, 5] * 80})
    table.assign(y=[10, 20, 30, 40] * 100).to_csv("regions.csv", index=False)
    run(f"data=regions.csv,target=y,allow=region,{QUICK}")
    logged = mlflow.pyfunc.load_model(f"runs:/{recorded(Path('data'))[0].info.run_id}/model")
    body, schema = "region,size\nNA,2.125\nNone,NA\nEU,\n,2\n", logged.metadata.get_input_schema()
    answer = scoring_server.invocations(body, "text/csv", logged, schema)
    predictions = [row["prediction"] for row in json.loads(answer.response)["predictions"]]
    assert predictions == pytest.approx([10, 20, 30, 40], abs=1)
    Path("body.csv").write_text("region,size\nNA,2.125,\nEU,NA,\n")
    read = scoring_server.parse_csv_input("body.csv", schema)
    assert read["region"].tolist() == ["NA", "EU"] and read["size"].fillna(0).tolist() == [2.125, 0]
    with pytest.raises(MlflowException, match="header has 2 cells"):
        scoring_server.invocations(body + "EU,1,250.00\n", "text/csv", logged, schema)
    for_other_models = scoring_server.parse_csv_input(StringIO("region\nNA\nEU\n"))
    assert for_other_models["region"].count() == 1


@pytest.mark.filterwarnings("ignore:.*AnyType")
def test_a_csv_body_is_read_with_the_names_and_number_formats_of_training():
    scoring_server = import_module("mlflow.pyfunc.scoring_server")
    amounts = [4.5, 4500.0] * 200
    written = {"amount": ["4,50", "4.500,00"] * 200, "rate": ["10%", "10%", "20%", "20%"] * 100}
    pd.DataFrame(written).assign(y=amounts, bill=range(400)).to_csv("bills.csv", index=False)
    run(f"data=bills.csv,target=y,task=regression,id=bill,allow=amount,{QUICK}")
    logged = mlflow.pyfunc.load_model(f"runs:/{recorded(Path('data'))[0].info.run_id}/model")
    for body in ("bill,amount,rate\n7,4.500,90%\n", "Bill;Amount;RATE\n7;4.500;10%\n"):
        answer = scoring_server.invocations(body, "text/csv", logged, logged.metadata.get_input_schema())
        (row,) = json.loads(answer.response)["predictions"]
        assert row == {"bill": 7, "prediction": pytest.approx(4500, rel=0.05)}


@pytest.mark.filterwarnings("ignore:.*AnyType")
def test_the_logged_model_carries_its_history_and_refuses_rows_far_past_it(with_history, monkeypatch):
    rows = pd.read_csv(EXAMPLE / "upcoming.csv")[:50]
    expected = load(MODEL).predict(rows)["probability_1"]
    monkeypatch.delattr("featurekiln.steps.aggregation.history.read_cells")
    logged = mlflow.pyfunc.load_model(logged_model(with_history))
    assert logged.predict(rows)["probability_1"].equals(expected)
    with pytest.raises(MlflowException, match="ends at 2013-06-23"):
        logged.predict(rows.assign(cutoff_time="2013-09-01 12:00:00"))
