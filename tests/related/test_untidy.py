"""Related tables as people keep them: other spellings, slips, blank labels and short extracts."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from featurekiln import KilnError
from featurekiln.steps import Latest, Lookup, Window
from tests.related.reference import DAY, START
from tests.related.shop import SPEND, engineer, notes, products, related, rows, sales


def with_zeros(table):
    return table.assign(customer=table["customer"].map("{:02d}".format))


def spent(fitted, table, **options):
    return fitted.transform(table, **options)["amount_sum_14d_by_customer"].tolist()


@pytest.mark.parametrize(("ours", "theirs"), [(rows(), with_zeros(sales())), (with_zeros(rows()), sales())])
def test_codes_match_when_one_table_has_lost_their_zeros(ours, theirs):
    wanted = spent(engineer(related(), SPEND).fit(rows()), rows())
    fitted = engineer(related(theirs), SPEND).fit(ours)
    for table in (rows(), with_zeros(rows())):
        for sold in (sales(), with_zeros(sales())):
            assert spent(fitted, table, related={"sales": sold}) == wanted


@pytest.mark.parametrize("form", ["%F %T", "%FT%T", "%d.%m.%Y %H:%M"])
def test_a_link_on_the_time_matches_however_the_table_writes_it(form):
    hours = pd.date_range(START, periods=480, freq="h")
    forecasts = pd.DataFrame({"moment": hours.strftime(form), "wind": np.arange(480) % 7})
    table = pd.DataFrame({"moment": hours, "y": np.arange(480) % 2})
    fitted = engineer({"forecasts": {"table": forecasts, "by": "moment"}}, {"step": "lookup"})
    assert fitted.fit_transform(table)["wind_of_moment"].tolist() == forecasts["wind"].tolist()


def test_midnight_is_one_key_as_text_and_as_a_time():
    hours = pd.date_range(START, periods=480, freq="h")
    forecasts = pd.DataFrame({"hour": hours.strftime("%F %T"), "wind": np.arange(480) % 7})
    step = Lookup(["wind"], related={"forecasts": {"table": forecasts, "by": "hour"}})
    assert step.fit_transform(pd.DataFrame({"hour": hours}))["wind_of_hour"].notna().all()


def test_a_stray_word_among_a_related_tables_numbers_is_reported():
    priced = pd.DataFrame({"product": [*products()["product"], *"abcdefg"], "price": range(10, 0, -1)})
    tables = related(priced=priced.assign(weight=["tbc", *map(str, range(9))]))
    assert 'In "products": Read as codes: "weight"' in notes(tables)


def test_polars_frames_serve_as_related_tables():
    wanted = spent(engineer(related(), SPEND).fit(rows()), rows())
    fitted = engineer(related(pl.from_pandas(sales())), SPEND).fit(rows())
    assert spent(fitted, rows(), related={"sales": pl.from_pandas(sales())}) == wanted


def with_one_on(table, day):
    return pd.concat([table, table[:1].assign(sold=pd.Timestamp(day), customer=99)], ignore_index=True)


def test_one_mistyped_date_hides_neither_stale_nor_short_history():
    fitted, sold = engineer(related(), SPEND).fit(rows()), sales()
    old, recent = sold[sold["sold"] < START + 60 * DAY], sold[sold["sold"] > START + 60 * DAY]
    with pytest.raises(KilnError, match=f"ends at {old['sold'].max()}"):
        fitted.transform(rows(), related={"sales": with_one_on(old, "2042-01-05")})
    with pytest.raises(KilnError, match=f"starts at {recent['sold'].min()}"):
        fitted.transform(rows(), related={"sales": with_one_on(recent, "1970-01-01")})


def test_a_placeholder_date_in_training_is_not_the_start_of_the_history():
    rate = {"step": "window", "stats": "count", "per_day": True}
    wanted = engineer(related(), rate).fit_transform(rows())
    fitted = engineer(related(with_one_on(sales(), "1970-01-01")), rate)
    assert fitted.fit_transform(rows()).equals(wanted)
    assert fitted.transform(rows(), related={"sales": sales()}).equals(wanted)


def test_latest_refuses_a_short_extract_only_if_a_row_finds_nothing_in_it():
    step = Latest(["quantity"], related={"sales": {"table": sales(), "time": "sold"}}, time="moment")
    today = pd.DataFrame({"customer": range(30), "moment": START + 120 * DAY})
    extract = {"sales": sales()[sales()["sold"] > START + 119 * DAY]}
    assert step.fit(rows()).transform(rows().assign(**today.loc[0]), extract)["quantity_latest"].notna().all()
    with pytest.raises(KilnError, match="starts at .* look back to"):
        step.set_params(by="customer").fit(today).transform(today, extract)


def test_rows_with_blank_labels_are_no_fresh_history_of_labels():
    days = pd.DataFrame({"moment": START + DAY * np.arange(100), "customer": 1, "y": np.arange(100.0) % 9})
    blank = days.assign(y=days["y"].where(days.index < 60))
    step = {"step": "window", "columns": "y", "stats": "last"}
    fitted = engineer({"past": {"by": "customer"}}, step, horizon="1d", task="regression").fit(blank)
    assert fitted.transform(days[60:61])["y_last_by_customer"].tolist() == [59 % 9]
    with pytest.raises(KilnError, match=f"last label .* became known at {START + 60 * DAY}"):
        fitted.transform(days[99:])


def test_a_silence_that_later_history_follows_is_not_stale():
    sold = sales()[~sales()["sold"].between(START + 105 * DAY, START + 115 * DAY)]
    step = Window(stats="count", windows="2d", related={"s": {"table": sold, "time": "sold"}}, time="moment")
    closed = rows(1).assign(moment=START + 111 * DAY)
    assert step.fit(rows()).transform(closed)["s_count_2d"].tolist() == [0]
