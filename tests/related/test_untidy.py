"""Related tables as people keep them: other spellings, slips, blank labels and short extracts."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from featurekiln import KilnError
from featurekiln.steps import Latest, Lookup, Window
from tests.related.reference import DAY, START
from tests.related.shop import SPEND, engineer, model, notes, products, related, rows, sales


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


def test_a_few_events_after_a_closure_are_history_and_a_stray_is_not_the_end():
    sold = sales()
    sold = pd.concat([sold[sold["sold"] < START + 105 * DAY], sold[sold["sold"] > START + 119.5 * DAY]])
    fitted = engineer(related(with_one_on(sold, "2042-01-05")), SPEND).fit(rows())
    assert spent(fitted, rows(1).assign(moment=START + 119 * DAY)) == [0]
    opened = model(related(with_one_on(sold, "2042-01-05")), SPEND)
    assert opened.history_ends() == {"sales": sold["sold"].max()}


def test_a_table_that_only_grew_is_never_cut_short():
    placeholders = sales(35).assign(sold=pd.Timestamp("1970-01-01"))
    count = {"step": "window", "stats": "count"}
    fitted = engineer(related(pd.concat([placeholders, sales()])), count).fit(rows())
    grown = pd.concat([placeholders, sales(), sales(1000, 10).assign(sold=lambda t: t["sold"] + 120 * DAY)])
    assert fitted.transform(rows(), related={"sales": grown}).equals(fitted.transform(rows()))


def test_a_table_that_holds_both_spellings_keeps_them_apart():
    members = pd.DataFrame({"code": ["007", "7", "008"], "points": [1, 2, 3]})
    step = Lookup(["points"], related={"members": {"table": members, "by": "code"}})
    assert step.fit_transform(pd.DataFrame({"code": ["007", "008"]}))["points_of_code"].tolist() == [1, 3]


def test_a_group_sees_none_of_its_labels_when_one_table_has_lost_its_zeros():
    past = {"past": {"table": rows(), "time": "moment", "by": "customer"}}
    step = {"step": "window", "columns": "y", "stats": "sum"}
    made = engineer(past, step, group="customer").fit_transform(with_zeros(rows()))
    assert made["y_sum_by_customer"].tolist() == [0] * 200


def test_a_link_on_the_time_needs_zones_on_both_sides_or_neither():
    days = pd.DataFrame({"moment": pd.date_range(START, periods=120, tz="Europe/Berlin"), "wind": range(120)})
    with pytest.raises(KilnError, match="has a time zone and .* has none"):
        engineer({"days": {"table": days, "by": "moment"}}, {"step": "lookup"}).fit(rows())


def test_a_link_on_the_time_can_be_told_to_match_as_codes():
    names = [*pd.date_range(START, periods=120).strftime("%F"), "unknown"]
    days = {"table": pd.DataFrame({"moment": names, "wind": np.arange(121) % 7}), "by": "moment"}
    made = engineer({"days": days | {"categorical": "moment"}}, {"step": "lookup"}).fit_transform(rows())
    assert made["wind_of_moment"].tolist() == ((rows()["moment"] - START).dt.days % 7).tolist()


def test_long_ids_in_a_polars_frame_survive_a_gap():
    ids = [10**17 + 1, 10**17 + 2, None]
    members = pl.DataFrame({"id": ids, "tier": pl.Series(list("abc"), dtype=pl.Categorical)})
    step = Lookup(["tier"], related={"members": {"table": members, "by": "id"}})
    assert step.fit_transform(pl.DataFrame({"id": ids}))["tier_of_id"].tolist()[:2] == ["a", "b"]
