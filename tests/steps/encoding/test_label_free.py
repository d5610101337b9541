"""Encoders that need no target, against published values, category_encoders and scikit-learn."""

import zlib

import category_encoders as ce
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import OneHotEncoder

from featurekiln import KilnError
from featurekiln.steps import BaseN, Frequency, Hashing, MultiHot, Native, OneHot, Ordinal
from tests.sample import shop


def cells(*values):
    return pd.DataFrame({"x": pd.Series(values, dtype=object)})


COLOURS = cells("red", "blue", "green")


def test_labels_follow_sorted_order_not_row_order():
    assert Ordinal().fit_transform(COLOURS)["x"].tolist() == [2, 0, 1]


def test_numbers_as_labels_are_sorted_by_value():
    assert Ordinal("x").fit_transform(cells(10, 2, 1))["x"].tolist() == [2, 1, 0]


def test_ordinal_follows_the_order_or_the_map_and_knows_levels_absent_from_training():
    new = cells("S", "XL", "XXL", None)
    by_order = Ordinal("x", order=["S", "M", "XL"]).fit(cells("M", "S"))
    assert_array_equal(by_order.transform(new)["x"], [0, 2, np.nan, np.nan])
    by_map = Ordinal("x", map={"S": 1.5, "XL": -4}).fit(cells("S"))
    assert_array_equal(by_map.transform(new)["x"], [1.5, -4, np.nan, np.nan])


def test_an_order_of_numbers_or_truth_values_matches_any_spelling():
    assert Ordinal("x", order=[3.0, 1]).fit_transform(cells("1", 3))["x"].tolist() == [1, 0]
    assert Ordinal("x", order=[True, False]).fit_transform(cells("FALSE", True))["x"].tolist() == [1, 0]


def test_a_level_outside_the_order_is_named():
    with pytest.raises(KilnError) as caught:
        Ordinal("size", order=["S", "M", "L", "XL"]).fit(pd.DataFrame({"size": ["S", "XXL"]}))
    assert str(caught.value) == (
        'ordinal: column "size" has the level "XXL", which is not in order: [S, M, L, XL]. Add it to order.'
    )


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (Ordinal(order=["a"], map={"a": 1}), "Give only one"),
        (Ordinal(order=["a", "a"]), "a level twice"),
        (OneHot(levels=[7, "7.0"]), "a level twice"),
        (OneHot(coding="sum"), '"coding" cannot be'),
        (Hashing(hash="rot13"), '"hash" cannot be'),
        (Frequency("x", crossed_with=["z"]), 'there is no column "z"'),
    ],
)
def test_bad_options_are_refused(step, words):
    with pytest.raises(KilnError, match=words):
        step.fit(COLOURS)


@pytest.mark.parametrize(("coding", "drop"), [("one_hot", None), ("dummy", "first")])
def test_one_hot_equals_scikit_learn(coding, drop):
    table = shop()[["customer"]]
    theirs = OneHotEncoder(drop=drop, sparse_output=False).set_output(transform="pandas")
    pd.testing.assert_frame_equal(OneHot(coding=coding).fit_transform(table), theirs.fit_transform(table))


def test_effect_coding_has_the_published_values():
    step = OneHot(coding="effect").fit(COLOURS)
    found = step.transform(cells("blue", "green", "red", "pink", None))
    assert found.to_numpy().tolist() == [[1, 0], [0, 1], [-1, -1], [0, 0], [0, 0]]


def test_rare_and_unseen_levels_are_pooled_apart_from_missing_ones():
    step = OneHot(max_levels=2).fit(cells("z", "z", "z", "c", "b", None))
    found = step.transform(cells("b", "z", "c", "new", None))
    assert list(found) == ["x_b", "x_z", "x_other", "x_missing"]
    assert found.to_numpy().argmax(axis=1).tolist() == [0, 1, 2, 2, 3]
    assert (found.sum(axis=1) == 1).all()


def test_levels_whose_names_would_collide_each_keep_a_column():
    found = OneHot().fit_transform(cells("a b", "a_b", "missing", None))
    assert list(found) == ["x_a_b", "x_a_b_2", "x_missing", "x_missing_2"]
    assert_array_equal(found, np.eye(4))


def test_too_many_dense_columns_are_refused():
    with pytest.raises(KilnError, match="5,001 dense columns"):
        OneHot("x", max_levels=None).fit(cells(*range(5001)))


@pytest.mark.parametrize(("measure", "normalize"), [("share", True), ("count", False)])
def test_frequency_equals_category_encoders(measure, normalize):
    table = shop()[["city"]]
    found = Frequency(measure=measure).fit_transform(table)
    assert_allclose(found, ce.CountEncoder(normalize=normalize).fit_transform(table))


def test_an_unseen_level_counts_as_one_seen_once():
    step = Frequency(measure="count").fit(cells("a", "a", "b"))
    assert step.transform(cells("a", "b", "new", None))["x_count"].tolist() == [2, 1, 1, 1]


def test_a_cross_counts_combinations_and_keeps_its_columns():
    table = shop()[["city", "quantity", "size"]]
    found = Frequency("city", crossed_with=["quantity", "size"], measure="count").fit_transform(table)
    assert list(found) == [*table, "city_x_quantity_x_size_count"]
    assert_array_equal(found.iloc[:, -1], table.groupby(list(table), dropna=False)["size"].transform("size"))


def test_a_large_batch_finds_the_same_combinations_as_small_ones():
    step, new = Frequency("customer", crossed_with="city").fit(shop()), shop(2000, seed=1)
    in_parts = pd.concat(step.transform(new[start : start + 200]) for start in range(0, 2000, 200))
    pd.testing.assert_frame_equal(step.transform(new), in_parts)


def test_integer_codes_stay_the_same_keys_as_floats_or_text():
    step = Frequency("x", measure="count").fit(pd.DataFrame({"x": [7, 7, 7, 8, 8]}))
    assert step.transform(cells(7.0, "8", "007", "V57"))["x_count"].tolist() == [3, 2, 1, 1]


@pytest.mark.parametrize("name", ["md5", "sha1", "sha256", "sha512"])
def test_hashing_equals_category_encoders(name):
    table = shop()[["customer"]]
    theirs = ce.HashingEncoder(n_components=7, hash_method=name, max_process=1).fit_transform(table)
    assert_array_equal(
        Hashing(buckets=7, hash=name).fit(COLOURS.set_axis(table.columns, axis=1)).transform(table), theirs
    )


@pytest.mark.parametrize("signed", [False, True])
def test_murmur_hashing_equals_scikit_learn(signed):
    table = cells(*shop()["customer"], "Łódź")
    theirs = FeatureHasher(7, input_type="string", alternate_sign=signed).transform(table.to_numpy())
    assert_array_equal(Hashing(buckets=7, signed=signed).fit_transform(table), theirs.toarray())


def test_crc_hashing_marks_one_bucket_and_none_for_a_gap():
    found = Hashing(buckets=5, hash="crc32").fit_transform(cells("red", None))
    assert_array_equal(found, [np.eye(5)[zlib.crc32(b"red") % 5], np.zeros(5)])


@pytest.mark.parametrize("base", [2, 3, 40])
def test_base_n_equals_category_encoders(base):
    # Sorted, since category_encoders numbers the levels as it meets them.
    table, new = cells(*sorted(shop()["customer"]), None), cells("c7", "new", None, "c0")
    assert_array_equal(
        BaseN(base=base).fit(table).transform(new), ce.BaseNEncoder(base=base).fit(table).transform(new)
    )


def test_with_too_few_digits_the_rarest_levels_give_way():
    step = BaseN(digits=2).fit(cells("a", *"bbccdd"))
    assert step.transform(cells(*"abcd")).to_numpy().tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_multi_hot_equals_category_encoders_also_on_new_mixes():
    table, new = cells("a|b", "b | c|b", "c"), cells("c|a", "d|b", None)
    theirs = ce.MultiHotEncoder(use_cat_names=True).fit(table).transform(new)
    pd.testing.assert_frame_equal(MultiHot("x").fit(table).transform(new), theirs.astype(float))


def test_multi_hot_keeps_the_items_of_the_most_rows():
    assert list(MultiHot("x", max_items=1).fit_transform(cells("z", "z", "z", "a|b", "a|c"))) == ["x_z"]


def test_native_categories_are_the_sorted_training_levels():
    found = Native().fit(COLOURS).transform(cells("red", "pink", None))["x"].cat
    assert (list(found.categories), found.codes.tolist()) == (["blue", "green", "red"], [2, -1, -1])


def test_a_column_can_be_added_to_a_wide_output_without_a_warning_of_fragments():
    table = pd.DataFrame({"a": list("xyz"), "b": list("pqr")})
    wide = Hashing(["b"], buckets=60).fit_transform(Hashing(["a"], buckets=48).fit_transform(table))
    assert wide.assign(one=1).shape == (3, 109)
