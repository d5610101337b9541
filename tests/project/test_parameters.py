from pathlib import Path

import pandas as pd
import pytest
import yaml

from featurekiln import load
from featurekiln.engineer.settings import Settings
from featurekiln.running.parameters import Scoring, Source, read_parameters
from tests.project.running import (
    MODEL,
    QUICK,
    REPORTS,
    ROOT,
    coded_shop,
    contents,
    only,
    refused,
    run,
    write_shop,
)

SHOP = "data=shop.csv,target=y"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_the_shipped_parameters_are_the_defaults():
    conf = yaml.safe_load((ROOT / "conf/base/parameters.yml").read_text())
    read = read_parameters(conf, {}, ROOT, "kedro run")
    assert (read["settings"], read["scoring"], read["source"]) == (Settings(), Scoring(), Source())


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("data=absent.csv,target=y", "there is no file"),
        ("data=shop.csv", "there is no target"),
        ("data=shop.csv,target=prise", 'Did you mean "price"?'),
        ("data=shop.csv,traget=y", 'there is no setting "traget". Did you mean "target"?'),
        (f"{SHOP},search.atuo=false", 'Did you mean "auto"?'),
        (f"{SHOP},model=xgboost", "'lightgbm', 'random_forest' or 'linear'"),
        (f"{SHOP},test_size=2", '"test_size" cannot be'),
        (f"{SHOP},format=xml", "'parquet' or 'csv'"),
        (f"{SHOP},drop=age+sity", 'Did you mean "city"?'),
        (f"{SHOP},settings=absent.yml", "cannot read the settings"),
        (f"{SHOP},settings=shop.csv", "Give a file like the steps.yml"),
        (f"{SHOP},output=shop.csv", "cannot use"),
        ("data=one_class.csv,target=y", "only one class"),
        ("data=few.csv,target=y", "at least 10 are needed"),
    ],
)
def test_bad_input_gives_one_message(params, message):
    write_shop("shop.csv")
    coded_shop().assign(y="no").to_csv("one_class.csv", index=False)
    coded_shop(6).to_csv("few.csv", index=False)
    said = refused(params)
    assert said.startswith("Error: ") and message in said and said.count("\n") == 1
    assert not Path("data").exists() or contents() == {}


def test_bad_arguments_give_one_message():
    assert 'Did you mean "predict"?' in refused("", only("predcit"))
    assert 'Did you mean "tutorial"?' in refused("", "--env=tutorail")
    for picked in ("--nodes=nope", "--to-outputs=nope", "--namespaces=nope", "--tags=nope"):
        assert "Choose whole stages" in refused("", picked)
    assert "Leave out --runner" in refused("", "--runner=ParallelRunner")
    assert "drop=a+b" in run("drop=a,b", status=2)
    assert "twice" in run("drop=a,drop=b", status=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("creation: {steps: [{step: formla}]}", 'Did you mean "formula"?'),
        ("creation: {steps: [formula]}", "step"),
        ("efort: low", 'Did you mean "effort"?'),
        ("data: [a.csv, b.csv]", "a.csv"),
        ("model: [linear", "parameters.yml"),
        ("- model", "conf"),
    ],
)
def test_bad_settings_in_conf_give_one_message(text, message):
    write("conf/local/parameters.yml", text)
    assert message in refused("")


def test_params_reach_the_card_as_they_were_typed():
    table = coded_shop().rename(columns={"y": "007", "age": "no", "city": "1e3"})
    table.to_csv("shop.csv", index=False)
    run(f"data=shop.csv,target=007,positive=no,drop=no+1e3,{QUICK}")
    assert load(MODEL).target.classes == ("yes", "no")
    assert {"no", "1e3"} <= set(yaml.safe_load((REPORTS / "dataset.yml").read_text())["drop"])


def test_an_env_keeps_a_data_set_apart_and_params_win():
    write_shop("shop.csv")
    write(
        "conf/shop/parameters.yml",
        "data: shop.csv\ntarget: y\noutput: out\nmodel: linear\ndrop: [price]\n"
        "creation: {steps: [{step: formula, name: revenue, expression: price * quantity}]}",
    )
    said = run(f"drop=age,{QUICK}", "--env=shop")
    features = set(pd.read_parquet("out/04_feature/features.parquet"))
    assert {"revenue", "price"} <= features and "age" not in features
    assert Path("out/08_reporting/coefficients.csv").exists() and not Path("data").exists()
    assert "featurekiln run --env shop --pipelines predict" in said
