from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from kedro.framework.project import configure_project
from pandas.testing import assert_frame_equal

from featurekiln import load
from featurekiln.home import EXAMPLE
from featurekiln.pipeline_registry import register_pipelines
from featurekiln.session import Session
from tests.project.running import (
    FEATURES,
    MODEL,
    PREDICTIONS,
    QUICK,
    REPORTS,
    ROOT,
    coded_shop,
    contents,
    in_new_process,
    metrics,
    only,
    refused,
    run,
    write_shop,
)
from tests.tables.test_names import ODD

MAKING = ["creation", "aggregation", "search", "encoding", "scaling", "selection"]
STAGES = ["ingest", *MAKING, "modeling", "reporting"]


def test_a_run_writes_every_output_and_says_where(trained):
    reports = {path.name for path in REPORTS.iterdir()}
    assert reports == {
        "metrics.json",
        "dataset.yml",
        "features.csv",
        "steps.yml",
        "report.html",
        "importance.png",
    }
    assert metrics()["metric"] == "log_loss" and metrics()["raw"] < metrics()["constant"]
    features = pd.read_parquet(FEATURES)
    assert features["order"].tolist() == coded_shop()["order"].tolist()
    assert features["split"].value_counts().to_dict() == {"train": 320, "test": 80}
    assert "report.html" in trained.said and "--pipelines predict --params data=new.csv" in trained.said


def test_the_default_pipeline_runs_the_stages_in_order():
    order = [node.namespace for node in register_pipelines()["__default__"].nodes]
    assert list(dict.fromkeys(order)) == STAGES


def test_stages_run_alone_give_what_one_run_gives():
    write_shop("shop.csv")
    method = "effort=low,n_jobs=1,model=linear,selection.auto=false"
    run(f"data=shop.csv,target=y,output=whole,{method}")
    run(f"data=shop.csv,target=y,{method}", only("ingest"))
    for stage in STAGES[1:]:
        run(method, only(stage))
    apart, whole = contents(), contents("whole")
    assert yaml.safe_load(apart["08_reporting/steps.yml"]) == yaml.safe_load(whole["08_reporting/steps.yml"])
    for name in ("features.csv", "metrics.json", "coefficients.csv"):
        assert apart[f"08_reporting/{name}"] == whole[f"08_reporting/{name}"]
    assert metrics()["variant"] != "raw"


def test_the_tutorial_has_steps_in_every_stage_and_its_steps_give_the_same_features():
    pd.read_parquet(EXAMPLE / "labels.parquet")[::10].to_parquet("fewer.parquet")
    card = f"data={EXAMPLE / 'dataset.yml'},table=fewer.parquet,n_jobs=1"
    run(card, "--env=tutorial")
    written = yaml.safe_load((ROOT / "conf/tutorial/parameters.yml").read_text())
    assert all(written[stage]["steps"] for stage in MAKING)
    assert metrics()["engineered"] < metrics()["raw"]
    run(f"settings={REPORTS / 'steps.yml'},output=again,{card}")
    assert_frame_equal(pd.read_parquet("again/04_feature/features.parquet"), pd.read_parquet(FEATURES))
    assert metrics("again")["engineered"] == metrics()["engineered"]


def test_the_example_needs_no_parameters_and_its_model_may_be_replaced(with_history):
    said = run("", only("predict"))
    assert 'The history in "arrivals" ends at 2013-06-23' in said and len(pd.read_parquet(PREDICTIONS)) == 812
    run(f"data={write_shop('shop.csv')},target=y,{QUICK}")
    assert load(MODEL).about["target"] == "y"


def test_no_file_of_an_earlier_model_is_left_behind(trained):
    names = {name for name in contents() if not name.endswith(".npz")}
    run(f"{trained.params},model=linear")
    assert (REPORTS / "coefficients.csv").exists()
    run(trained.params)
    assert names <= contents().keys() and len(contents()) == len(contents(trained.folder / "data"))


def test_later_stages_go_on_with_the_last_data_and_their_own_settings(trained):
    run(f"{QUICK},selection.keep=price+city", only("selection,modeling,reporting"))
    assert list(pd.read_parquet(FEATURES)) == ["order", "price", "city", "y", "split"]


@pytest.mark.parametrize(
    ("change", "stage", "message"),
    [
        ("model=linear", "modeling", 'model was "lightgbm", and is now "linear"'),
        ("random_state=1", "creation", "random_state was 0, and is now 1"),
        ("drop=age", "selection", 'drop was not set, and is now ["age"]'),
        ("data=shop.csv,target=y,id=order", "search", "table was"),
        ("threshold=0.3", "reporting", "threshold was 0.5"),
        ("selection.keep=price", "modeling", "selection.keep was not set"),
        ("output=elsewhere", "encoding", "ingest has left nothing"),
    ],
)
def test_a_stage_refuses_what_another_run_left(trained, change, stage, message):
    before = contents()
    assert message in refused(f"{QUICK},{change}", only(stage))
    assert contents() == before


@pytest.mark.parametrize("nodes", ["--to-outputs=evaluation", "--to-outputs=model"])
def test_the_model_and_its_score_are_never_renewed_apart(trained, nodes):
    before = contents()
    assert "belong together" in refused(f"{trained.params},model=linear", nodes)
    assert contents() == before


@pytest.mark.parametrize(
    ("params", "remedy"), [("test_size=0.999", "change test_size"), ("test=none.csv", "rows with a label")]
)
def test_a_split_that_leaves_too_little_names_its_own_cause(params, remedy):
    pd.read_csv(write_shop("shop.csv"))[:0].to_csv("none.csv", index=False)
    assert remedy in refused(f"data=shop.csv,target=y,{params},{QUICK}")


def test_test_rows_of_one_class_that_training_lacks_give_no_trusted_score(trained):
    pd.read_csv(write_shop("later.csv", n_rows=50, seed=1)).assign(y="other").to_csv("later.csv", index=False)
    assert '50 test rows are labelled "other"' in run(f"{trained.params},test=later.csv")
    assert metrics()["unreliable"]


def test_a_run_that_ends_before_reporting_still_names_a_leak():
    shop = pd.read_csv(write_shop("shop.csv"))
    shop.assign(y=shop["price"] * shop["quantity"]).to_csv("shop.csv", index=False)
    assert run(f"data=shop.csv,target=y,{QUICK}", only("ingest")).count("LEAK: ") == 1


def test_a_stage_refuses_data_that_has_changed(trained):
    run(f"data=shop.csv,target=y,{QUICK}", only("ingest,creation"))
    assert "what scaling left" in refused(QUICK, only("selection"))
    write_shop("shop.csv", seed=1)
    assert "the data has changed" in refused(QUICK, only("aggregation"))


def test_a_model_for_another_target_is_not_replaced(trained):
    before, other = contents(), f"data=shop.csv,target=size,drop=y,{QUICK}"
    assert "output=data/size" in refused(other)
    run(f"{other},output=data/size")
    assert load("data/size/06_models/model").target.task == "multiclass"
    assert before.items() <= contents().items()


def test_the_inferred_card_and_a_test_table_can_be_passed_in(trained):
    write_shop("later.csv", n_rows=50, seed=1)
    run(f"data={REPORTS / 'dataset.yml'},test=later.csv,{QUICK}")
    assert metrics()["rows"] == {"training": 400, "test": 50}


def test_the_catalog_gives_a_notebook_the_last_run(trained):
    configure_project("featurekiln")
    auto_off = {stage: {"auto": False} for stage in MAKING}
    with Session.create(runtime_params=auto_off) as session:
        catalog = session.load_context().catalog
    assert len(catalog.load("dataset").rows) == 400
    assert "price" in catalog.load("selected").recipe.output


# That run has made the experiment, which would otherwise keep its artifacts in the checkout.
@pytest.mark.usefixtures("first_run")
def test_kedro_itself_runs_the_project_without_a_warning(tmp_path):
    params = f"data={write_shop(tmp_path / 'shop.csv')},target=y,output={tmp_path / 'out'},{QUICK}"
    done = in_new_process("-m", "kedro", "run", "--params", params, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert "[9/9] reporting" in done.stderr and "kedro run --pipelines predict" in done.stdout
    assert not any(word in done.stderr.lower() for word in ("warn", "info", "error", "mlflow"))
    assert Path("out/06_models/model/model.json").exists()


def test_odd_names_come_through_a_whole_run():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, len(ODD))), columns=ODD)
    table.assign(y=table.sum(axis=1)).to_csv("odd.csv", index=False)
    assert "could not record" not in run("data=odd.csv,target=y,effort=low,n_jobs=1")
    run("data=odd.csv", only("predict"))
    assert pd.read_parquet(PREDICTIONS)["prediction"].corr(table.sum(axis=1)) > 0.8
