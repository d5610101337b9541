import shlex

import numpy as np
import pandas as pd
import pytest

from featurekiln import KilnError
from featurekiln.evaluation.audit import audit
from featurekiln.evaluation.findings import Rerun
from tests.evaluation.runs import by_hand, dataset_of, shop_with

PLAIN = ["price", "quantity", "age", "balance", "city"]
DAYS = pd.date_range("2024-01-01", periods=600)


def plain(task="binary", n_rows=600):
    return shop_with(task, n_rows, PLAIN)


def found(data, **facts):
    return {finding.kind: finding for finding in audit(dataset_of(data, **facts), by_hand())}


def cleaned(command):
    """Runs the first half of `python -c ... && kedro run ...`, and reads the table that the second names."""
    words = shlex.split(command)
    exec(words[2], {})
    return pd.read_parquet(words[-1].removeprefix("table="))


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("n_rows", [12, 40, 600])
def test_an_ordinary_table_has_no_findings(task, n_rows):
    assert found(plain(task, n_rows)) == {}


@pytest.mark.parametrize(
    ("task", "leak"),
    [
        ("binary", lambda t: np.where(t["y"] == "yes", "Cancelled", t["quantity"].astype(str) + " nights")),
        ("binary", lambda t: pd.Series(DAYS).where(t["y"] == "yes")),
        ("multiclass", lambda t: t["y"].map({"low": 5, "mid": 1, "top": 3}) + t["quantity"] / 10),
        ("regression", lambda t: np.exp(t["y"]) * 1.2),
    ],
    ids=["a status", "a date that only one class has", "a score", "another scale"],
)
def test_a_column_that_fixes_the_target_stops_the_run_until_dropped_or_allowed(task, leak):
    table = plain(task).assign(after=leak)
    with pytest.raises(KilnError, match=r'(?s)"after" by itself.*drop=age\+after.*allow=after'):
        found(table, drop="age")
    assert "leak" not in found(table, drop="after") | found(table, allow="after")


def test_unique_keys_in_a_file_sorted_by_the_target_are_no_leak():
    table = plain().sort_values("y").assign(code=[f"k{place:04}" for place in range(600)])
    assert found(table, categorical="code") == {}


def test_a_trait_of_a_group_is_no_leak_though_it_fixes_the_groups_label():
    patients = plain(n_rows=40).assign(patient=range(40))
    visits = patients.loc[patients.index.repeat(150)].assign(pulse=np.random.default_rng(0).random(6000))
    assert "leak" not in found(visits, group="patient")


@pytest.mark.parametrize(("join", "word"), [(np.add, "sum"), (np.multiply, "product")])
def test_columns_that_make_up_the_target_are_named_first(join, word):
    table = plain().assign(
        y=lambda t: join(t["price"], t["age"].fillna(30)), age=lambda t: t["age"].fillna(30)
    )
    first = audit(dataset_of(table.assign(day=DAYS)), by_hand())[0]
    assert (first.kind, first.columns) == ("leak", ["age", "price"])
    assert word in first.message
    assert first.command == "kedro run --params drop=age+price"


def test_a_gap_between_dates_can_give_the_target_away():
    table = plain().assign(due=DAYS)
    table["closed"] = DAYS + pd.to_timedelta(
        np.where(table["y"] == "yes", -1, 1) * table["quantity"] * 9, "D"
    )
    assert found(table, time="due")["leak"].columns == ["closed"]


def test_copies_across_the_split_are_found_and_the_command_removes_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.concat([plain(), plain()[:200]]).assign(key=np.arange(800) * 3)
    table.to_csv("my $ales.csv", index=False)
    left = cleaned(found(table, id="key", table="my $ales.csv")["duplicates"].command)
    assert len(left) == 600
    assert found(left, id="key") == {}


def test_rows_that_repeat_by_chance_are_not_copies():
    assert found(shop_with(columns=["quantity", "city"])) == {}


def test_repeated_entities_ask_for_a_group():
    table = plain().assign(patient_nbr=np.random.default_rng(0).integers(0, 200, 600))
    assert found(table)["entities"].command == "kedro run --params group=patient_nbr"
    assert found(table, group="patient_nbr") == {}


def test_ordered_times_ask_for_a_time_and_unrelated_dates_do_not():
    assert found(plain().assign(day=DAYS))["time"].command == "kedro run --params time=day"
    assert found(plain().assign(day=DAYS), time="day") == {}
    assert found(plain().assign(born=np.random.default_rng(0).permutation(DAYS))) == {}


def test_labels_whose_horizon_outlasts_the_history_are_counted_and_can_be_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = plain().assign(day=DAYS, shop="a")
    table.to_csv("labels.csv", index=False)
    related = {"sales": {"table": pd.DataFrame({"at": DAYS, "shop": "a"}), "time": "at", "by": "shop"}}
    facts = {"time": "day", "horizon": "10d", "related": related, "table": "labels.csv"}
    finding = found(table, **facts)["horizon"]
    assert "of 10 rows" in finding.message
    left = cleaned(finding.command)
    assert len(left) == 590
    assert found(left, **facts) == {}


def test_drift_between_training_and_test_rows_names_the_column():
    table = plain().assign(day=DAYS, balance=lambda t: t["balance"] + np.arange(600))
    assert found(table, time="day")["drift"].command == "kedro run --params drop=balance"


def test_a_command_repeats_the_runs_own_parameters_and_survives_a_shell():
    command = Rerun("featurekiln run", {"data": "a b.csv", "drop": "x"}).command(drop=["x", "it's $y"])
    assert shlex.split(command) == ["featurekiln", "run", "--params", "data=a b.csv,drop=x+it's $y"]
