import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from featurekiln import FeatureEngineer
from featurekiln.engineer.settings import STAGES
from featurekiln.tables.names import match_names, safe_names
from tests.sample import labels, shop

BY_HAND = {stage: {"auto": False} for stage in STAGES}
ODD = ["a,b", "x[0]", "km/h", "e-mail", "价格", "Giá bán", "wartość", "a b", "a_b", "<script>", "=1+1", "?"]


@pytest.mark.parametrize(
    ("present", "wanted", "matched"),
    [
        ([" Unit  Price ", "b"], ["unit_price"], ["unit_price", "b"]),
        (["GRÖSSE"], ["größe"], ["größe"]),
        (["x", "X"], ["x"], ["x", "X"]),
        (["X"], ["x", "X"], ["X"]),
        (["Ab", "AB"], ["ab"], ["Ab", "AB"]),
    ],
)
def test_a_name_is_matched_only_where_one_column_can_be_meant(present, wanted, matched):
    assert match_names(pd.DataFrame(columns=present), wanted).columns.tolist() == matched


def test_safe_names_are_distinct_in_any_order():
    names = safe_names(ODD)
    assert names == safe_names(ODD[::-1])
    assert len(set(names.values())) == len(ODD)
    assert (names["a_b"], names["a b"], names["wartość"]) == ("a_b", "a_b_2", "wartość")


def test_odd_names_keep_their_own_values():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, len(ODD))), columns=ODD)
    made = FeatureEngineer(settings=BY_HAND, n_jobs=1).fit(table, table["?"] > 0).transform(table)
    assert_frame_equal(made, table.rename(columns=safe_names(ODD)), check_like=True)


def test_the_card_and_the_steps_find_headers_in_other_letter_case():
    table = shop(60)[["price", "quantity", "size", "customer", "city"]].assign(late=labels(shop(60)))
    steps = {
        "creation": {
            "auto": False,
            "steps": [{"step": "formula", "name": "paid", "expression": "price * 2"}],
        },
        "encoding": {"auto": False, "steps": [{"step": "frequency", "columns": ["size"]}]},
    }
    engineer = FeatureEngineer(
        target="late",
        group="customer",
        drop="city",
        categorical="quantity",
        settings=BY_HAND | steps,
        n_jobs=1,
    )
    expected = engineer.fit_transform(table)
    shouted = table.rename(columns=lambda name: f" {name.upper()} ")
    assert_frame_equal(engineer.transform(shouted), expected)
    assert_frame_equal(engineer.fit_transform(shouted), expected)


def test_a_related_table_s_target_is_known_in_other_letter_case():
    table = pd.DataFrame(
        {"K": [f"k{n}" for n in range(40)], "Late": np.arange(40) % 2, "x": np.arange(40) / 3}
    )
    related = {"same": {"table": table, "by": "k"}}
    steps = {"aggregation": {"auto": False, "steps": [{"step": "lookup", "table": "same"}]}}
    made = FeatureEngineer(target="late", related=related, settings=BY_HAND | steps, n_jobs=1).fit_transform(
        table
    )
    assert sum(np.array_equal(made[name], table["x"]) for name in made) == 2
    assert not any(np.array_equal(made[name], table["Late"]) for name in made)
