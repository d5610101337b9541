"""After fitting, a row's features depend on that row alone."""

from functools import cache

import numpy as np
import pandas as pd

from featurekiln import KilnError
from tests.contract.subjects import AUTOMATIC, ONE_OF_EACH, SUBJECTS, assert_same, each, trained
from tests.sample import shop

# Finding and reading the columns is the base class's work, whatever a step's options.
READERS = [*ONE_OF_EACH, *AUTOMATIC]


@cache
def new_rows():
    """Rows with levels, words, numbers and dates that training never had, and one with nothing at all."""
    rows = shop(40, seed=1)
    rows.loc[3, ["city", "size", "customer", "title", "review"]] = ["Łódź", "XXL", "007", "Pilot", "新 zebra"]
    rows.loc[4, ["price", "quantity", "age", "balance"]] = [0, 0, -5, 1e12]
    rows.loc[5, ["ordered", "shipped"]] = pd.Timestamp("2099-02-28")
    return rows.reindex(range(41))


def made(subject, rows):
    """Columns that a step only passes on keep the caller's dtype, and are left out here."""
    estimator = trained(subject)[0]
    return estimator.transform(rows)[subject.made(estimator)]


@cache
def expected(subject):
    return made(subject, new_rows())


@each(SUBJECTS)
def test_new_rows_have_the_columns_and_types_of_training(subject):
    estimator, training = trained(subject)
    assert list(estimator.transform(new_rows())) == list(training) == list(estimator.get_feature_names_out())
    assert_same(expected(subject)[:0], training[subject.made(estimator)][:0])
    assert not np.isinf(expected(subject).select_dtypes("number").to_numpy(float)).any()


@each(SUBJECTS)
def test_the_batch_has_no_effect(subject):
    rows = new_rows()
    for batch in (slice(0, 0), slice(0, 1), slice(3, 4), slice(4, 5), slice(40, 41), slice(6, 25)):
        assert_same(made(subject, rows[batch]), expected(subject)[batch])


@each(SUBJECTS)
def test_row_order_and_index_have_no_effect(subject):
    picks = np.random.default_rng(0).integers(0, 41, 60)
    index = pd.Index([f"row {pick % 7}" for pick in picks], name="label")
    found = made(subject, new_rows().iloc[picks].set_axis(index))
    assert_same(found, expected(subject).iloc[picks].set_axis(index))


@each(READERS)
def test_columns_are_matched_by_name(subject):
    estimator, rows = trained(subject)[0], new_rows()
    assert_same(estimator.transform(rows.assign(extra=1).iloc[:, ::-1]), estimator.transform(rows))


@each(READERS)
def test_an_absent_column_is_named_or_not_needed(subject):
    estimator, rows, refused = trained(subject)[0], new_rows()[:2], 0
    for name in rows:
        try:
            found = estimator.transform(rows.drop(columns=name))
        except KilnError as error:
            assert f'"{name}"' in str(error)
            refused += 1
        else:
            assert_same(found, estimator.transform(rows))
    assert refused


@cache
def in_other_dtypes():
    rows = new_rows()
    words, numbers = rows.select_dtypes("str").columns, rows.select_dtypes("number").columns
    dates = rows.select_dtypes("datetime").columns
    return [
        rows.astype(dict.fromkeys(words, "category") | dict.fromkeys(dates, "datetime64[s]")),
        rows.astype(dict.fromkeys(numbers, "Float64") | {"quantity": "Int16"}),
        rows.astype(object).where(rows.notna(), None),
        rows.astype("str").fillna(""),
    ]


@each(SUBJECTS)
def test_dtypes_have_no_effect(subject):
    for rows in in_other_dtypes():
        assert_same(made(subject, rows), expected(subject))


@each(READERS)
def test_a_column_with_nothing_in_it_is_missing_whatever_its_dtype(subject):
    blank, names = pd.concat([expected(subject)[40:]] * 3, ignore_index=True), list(shop())
    for nothing in (None, np.nan, pd.NA, pd.NaT):
        assert_same(made(subject, pd.DataFrame(dict.fromkeys(names, [nothing] * 3))), blank)
