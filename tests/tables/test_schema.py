import json
from dataclasses import asdict
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from featurekiln import KilnError
from featurekiln.tables.cells import MAX_CELL_LENGTH, MAX_COLUMNS
from featurekiln.tables.column_types import ColumnType, convert
from featurekiln.tables.few_rows import FEW_ROWS
from featurekiln.tables.schema import as_table, to_frame, type_notes
from tests.sample import shop
from tests.tables.samples import CLEAN, contents, trained, values

N = 200
RNG = np.random.default_rng(0)
COUNT = np.arange(N)


def verdict(name, cells, **facts):
    column = trained({name: cells}, **facts)[0][name]
    return column.unused or column.kind


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("column_1", COUNT + 1, "a row counter"),
        ("instant", (COUNT + 1).astype(str), "a row counter"),
        ("n", RNG.permutation(N), "a row counter"),
        ("n", COUNT + 5001, "a row counter"),
        ("n", RNG.permutation(N)[:140], "a row counter"),
        ("Unnamed: 0", RNG.choice(10**5, N, replace=False), "a row counter"),
        ("Unnamed: 0", COUNT % 100, "a row counter"),
        ("index", COUNT[:12], "a row counter"),
        ("year", COUNT[:70] + 1950, "number"),
        ("salary", RNG.choice(10**5, N, replace=False), "number"),
        ("paid", np.sort(RNG.choice(10**5, N, replace=False)), "number"),
        ("height", RNG.normal(size=N).astype(str), "number"),
        ("price_index", RNG.integers(90, 110, N), "number"),
        ("order_id", RNG.choice(10**9, N, replace=False), "identifier"),
        ("storeID", RNG.integers(0, 9, N), "category"),
        ("customer", [f"C-{n}" for n in COUNT], "identifier"),
        ("customer", [f"C-{n % 50}" for n in COUNT], "category"),
        ("review", shop()["review"], "text"),
        ("review", [f"这件衣服质量很好{n}" for n in COUNT], "text"),
        ("title", shop()["title"], "category"),
        ("day", pd.date_range("2024", periods=N).strftime("%Y%m%d").astype(int), "date"),
        ("revenue", RNG.integers(20_000_000, 20_300_000, N), "number"),
        ("diagnosis", [*(COUNT % 40).astype(str), "V57"], "category"),
        ("charges", [" "] * 500 + ["29.85", "1889.5"], "number"),
        ("charges", ["NA"] * 500 + ["29.85", "1889.5"], "number"),
        ("flag", [1.0, np.nan] * 9, "number"),
        ("flag", ["yes"] * 9, "constant"),
        ("flag", [None] * 9, "constant"),
    ],
)
def test_what_a_column_is_taken_for(name, cells, expected):
    assert verdict(name, cells) == expected


def test_the_card_overrides_every_guess():
    assert verdict("row", COUNT, numeric="row") == "number"
    assert verdict("x", COUNT, categorical="x") == "category"
    assert verdict("x", ["a", "b"], text="x") == "text"
    assert values(trained({"x": ["007", "08"]}, numeric="x")[1]["x"]) == [7, 8]


def test_one_stray_word_among_numbers_is_pointed_out():
    schema = trained({"weight": [*(COUNT / 4).astype(str), "about 3"]})[0]
    assert 'mostly numbers, but also "about 3"' in type_notes(schema)[0]


def test_the_target_and_dropped_columns_are_never_typed():
    table = {"y": [0, 1], "when": ["01/02/2024", "03/04/2024"], "x": [1, 5]}
    assert list(trained(table, target="y", drop="when")[0]) == ["x"]


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT, "", " "])
@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_every_gap_is_one_kind_of_missing_in_any_dtype(gap, dtype):
    table = pd.DataFrame({"key": ["a", gap, "b"], "n": ["1", gap, "2"], "day": ["2024-01-31", gap, gap]})
    table = table.astype(object).astype(dtype)
    schema, frame = trained(table)
    expected = {
        "key": ("category", ["a", None, "b"]),
        "n": ("number", [1, None, 2]),
        "day": ("date", ["2024-01-31 00:00:00", None, None]),
    }
    assert contents(frame) == contents(to_frame(table, schema)) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pd.Series([Decimal("1.5"), None]), [1.5, None]),
        (pd.Series([1, "?", 2.5, np.inf], dtype=object), [1, None, 2.5, None]),
        (pd.Series([1, "2.5"], dtype=object), [1, 2.5]),
        (pd.Series([3, None], dtype="category"), [3, None]),
        (pd.Series([True, None]), [1, None]),
        (pd.Series([True, None], dtype="boolean"), [1, None]),
        (pd.Series([2, None], dtype="int64[pyarrow]"), [2, None]),
        (pd.Series([2.0, 0.0], dtype="Sparse[float]"), [2, 0]),
        (pd.to_timedelta(["90s", None]), [90, None]),
        (pd.Series([date(2024, 1, 31), None]), ["2024-01-31 00:00:00", None]),
        (pd.Series([date(2024, 1, 31)], dtype=pd.ArrowDtype(pa.date32())), ["2024-01-31 00:00:00"]),
        (pd.period_range("2024-01", periods=1, freq="M"), ["2024-01-01 00:00:00"]),
        (pd.cut([1, 9], [0, 5, 10]), ["(0, 5]", "(5, 10]"]),
    ],
)
def test_less_usual_dtypes(cells, expected):
    schema, frame = trained({"x": cells})
    assert values(frame["x"]) == values(to_frame(pd.DataFrame({"x": cells}), schema)["x"]) == expected


def test_codes_countries_and_gaps():
    frame = trained({"code": ["007", "7", "NA"], "country": ["DE", "NA", "FR"], "n": ["1", "NA", "?"]})[1]
    assert [values(frame[name]) for name in frame] == [
        ["007", "7", None],
        ["DE", "NA", "FR"],
        [1, None, None],
    ]


@pytest.mark.parametrize("batch", [[7.0, np.nan], ["7", ""], ["7.0", "NULL"], pd.array([7, None])])
def test_integer_codes_keep_their_keys_beside_a_gap(batch):
    schema = trained({"x": [7, 8]}, categorical="x")[0]
    assert values(to_frame(pd.DataFrame({"x": batch}), schema)["x"]) == ["7", None]


def test_codes_that_a_batch_s_reader_took_for_numbers_are_found_again():
    schema = trained({"code": ["250.80", "V57", "3"], "answer": ["true", "false", "maybe"]})[0]
    frame = to_frame(pd.DataFrame({"code": [250.8], "answer": [1]}), schema)
    assert [values(frame[name]) for name in frame] == [["250.80"], ["true"]]


def test_batches_with_no_rows_or_only_gaps_keep_their_types():
    schema, frame = trained(CLEAN)
    gaps = [pd.DataFrame(gap, range(n), CLEAN.columns) for gap in (np.nan, None, pd.NaT, "") for n in (1, 40)]
    for batch in (CLEAN[:0], pd.DataFrame(columns=CLEAN.columns), *gaps):
        expected = {name: (frame.kind(name), [None] * len(batch)) for name in frame}
        assert contents(to_frame(batch, schema)) == expected


@pytest.mark.parametrize("spell", [lambda table: table, lambda table: table.astype("str")])
def test_a_few_rows_are_read_exactly_like_many(spell):
    table = shop(FEW_ROWS * 2)
    table["zoned"] = table["ordered"].dt.tz_localize("Asia/Tokyo")
    table["code"] = np.where(table["age"] > 50, table["quantity"], np.nan)
    table = spell(table.assign(small=table["price"].astype("float32"), old=table["age"] > 50))
    schema, frame = trained(table, categorical="code")
    for rows in np.split(np.arange(len(table)), [1, 2, 9, FEW_ROWS]):
        assert contents(to_frame(table.iloc[rows], schema)) == contents(frame.take(rows))


def test_types_survive_json():
    table = CLEAN.astype("str").assign(code=["1.50", "x"] * 3, share=["1,5%"] * 6, day=["28/01/2023"] * 6)
    schema = trained(table)[0]
    assert {
        name: ColumnType(**json.loads(json.dumps(asdict(kind)))) for name, kind in schema.items()
    } == schema


def test_columns_are_matched_by_name_and_rows_by_position():
    schema, frame = trained(CLEAN)
    batch = CLEAN.iloc[:, ::-1].assign(extra=1).rename(columns=str.upper).set_axis([5, 5, 9, 0, 2, 2])
    assert contents(to_frame(batch, schema)) == contents(frame)
    with pytest.raises(KilnError, match='lacks "city", which the features need.*"town"'):
        to_frame(CLEAN.rename(columns={"city": "town"}), schema)


def test_a_column_never_stands_in_for_its_near_namesake():
    table = pd.DataFrame({"a b": [1, 2], "a_b": [3, 5]})
    needed = {"a_b": trained(table)[0]["a_b"]}
    assert values(to_frame(table, needed)["a_b"]) == [3, 5]
    with pytest.raises(KilnError, match='lacks "a_b"'):
        to_frame(table[["a b"]], needed)


@pytest.mark.parametrize("data", [{"0": 1.5}, [{"0": 1.5}], np.array([[1.5]]), pl.DataFrame({"0": [1.5]})])
def test_what_python_callers_pass(data):
    assert as_table(data).to_dict("list") == {"0": [1.5]}


def test_limits_hold_for_tables_in_memory():
    with pytest.raises(KilnError, match="10,001 columns, and the limit is 10,000"):
        trained(np.zeros((1, MAX_COLUMNS + 1)))
    too_long = pd.DataFrame({"x": ["a" * (MAX_CELL_LENGTH + 1)]})
    for read in (trained, lambda table: to_frame(table, {"x": ColumnType("text")})):
        with pytest.raises(KilnError, match='"x" has a cell of 1,000,001 characters'):
            read(too_long)
    assert len(convert(too_long["x"].str[1:], ColumnType("text")).levels[0]) == MAX_CELL_LENGTH


@pytest.mark.parametrize(
    ("cell", "key"), [("a", "a"), (" a", "a"), ("7.0", "7"), ("TRUE", "true"), ("", None)]
)
def test_keys_are_spelt_alike_among_thousands_of_levels(cell, key):
    ids = [f"c{n}" for n in range(1500)]
    assert values(trained({"x": [cell, None, *ids]})[1]["x"]) == [key, None, *ids]
