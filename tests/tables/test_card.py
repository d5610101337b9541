from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from featurekiln import KilnError
from featurekiln.tables.card import make_card, read_card
from featurekiln.tables.inferred_card import inferred_card
from featurekiln.tables.read import read_cells
from featurekiln.tables.schema import infer_schema
from featurekiln.tables.stacking import stacked
from tests.sample import shop
from tests.tables.samples import CLEAN, contents, trained


@pytest.fixture
def card(tmp_path):
    def from_text(text, encoding="utf-8", **overrides):
        (tmp_path / "dataset.yml").write_bytes(text.encode(encoding))
        return read_card(tmp_path / "dataset.yml", overrides)

    return from_text


def test_paths_start_from_the_card_and_overrides_win(card, tmp_path):
    read = card("table: a.csv\ntarget: y\nrelated:\n  b: {table: more/b.csv, by: k}", target="z")
    assert (read.table, read.related["b"].table) == (tmp_path / "a.csv", tmp_path / "more/b.csv")
    assert (read.target, read.related["b"].by) == ("z", ["k"])


def test_names_that_yaml_would_take_for_something_else(card):
    read = card("target: on\npositive: yes\ndrop: [no, 007, 1.10, 2024-01-31, 12, 1_0, 10:30]")
    assert (read.target, read.positive) == ("on", "yes")
    assert read.drop == ["no", "007", "1.10", "2024-01-31", "12", "1_0", "10:30"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_card_as_people_type_it(card, encoding):
    read = card("Target:\u00a0Größe \r\ntask: Binary\r\nmetric: Log Loss\r\ndrop:\r\nrelated:\r\n", encoding)
    assert read == make_card({"target": "Größe", "task": "binary", "metric": "log_loss"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it has no keys"),
        ("- a", "it has no keys"),
        ("taget: y", 'no setting "taget". Did you mean "target"'),
        ("drop: [a]\ndrop: [b]", '"drop" more than once'),
        ("drop:\n\t- a", "not valid YAML.*line 2"),
        ("table: !!python/name:os.getcwd", "not valid YAML"),
        ("table: [a, b]", "cannot be"),
        ("related: [a]", '"related" cannot be'),
        ("horizon: soon", "not a length of time"),
        ("numeric: [a]\ncategorical: [a]", '"a" is in more than one of'),
        ("target: y\ngroup: y", '"y" is both the target and under group'),
    ],
)
def test_a_bad_card_is_named_with_the_cause(card, text, message):
    with pytest.raises(KilnError, match=f'dataset.yml": .*{message}'):
        card(text)


def test_the_inferred_card_gives_the_same_types_when_passed_back(card, tmp_path):
    rows = np.arange(240)
    odd = dict.fromkeys(("no", "1.10", "a: b # c", "two\nlines", "价格", "null", "zip"), rows % 7)
    table = shop().assign(
        row=rows, one=1, order=[f"o{n}" for n in rows], store_id=rows % 5, y=rows % 2, **odd
    )
    facts = {"target": "y", "positive": False, "time": "ordered", "group": "customer", "drop": "age"}
    given = make_card({"table": tmp_path / "t.csv", **facts})
    schema, frame = infer_schema(table, given)
    text = inferred_card(given, schema)
    again = card(text)
    schema_again, frame_again = infer_schema(table, again)

    def usable(types):
        return {name: replace(kind, doubt=None) for name, kind in types.items() if not kind.unused}

    assert usable(schema_again) == usable(schema)
    assert contents(frame_again) == contents(frame.select(frame_again))
    assert (again.table, again.positive, again.group) == (given.table, False, "customer")
    assert "- row  # a row counter\n- one  # constant\n" in text
    assert "- zip  # check: its name suggests codes" in text
    assert "#   order\n" in text


@pytest.mark.parametrize("other", ["t.parquet", "t.csv"])
def test_test_rows_saved_another_way_join_the_training_rows(other, tmp_path):
    CLEAN.to_csv(tmp_path / "first.csv", index=False, date_format="%m/%d/%Y")
    test = CLEAN.rename(columns=str.upper)
    test.to_parquet(tmp_path / "t.parquet")
    test.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    table = stacked(read_cells(tmp_path / "first.csv"), read_cells(tmp_path / other), make_card({}))
    assert contents(trained(table)[1]) == contents(trained(pd.concat([CLEAN, CLEAN]))[1])
