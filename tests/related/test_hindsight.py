"""Tables that would show a row its own future, though no time in them is wrong."""

import pandas as pd
import pytest

from featurekiln import FeatureEngineer, KilnError
from featurekiln.steps import Latest, Window
from tests.related.reference import DAY, START
from tests.related.shop import FACTS, engineer, notes, rows, sales


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Berlin", "America/Los_Angeles"])
def test_an_event_with_only_a_date_counts_from_the_next_day(zone):
    days = pd.date_range("2024-10-20", "2024-11-10", tz=zone)  # the clocks change in both cities
    log = {"log": {"table": pd.DataFrame({"day": days, "number": range(len(days))}), "time": "day"}}
    for hour in ("00:00", "00:30", "14:00", "23:30"):
        moments = pd.DataFrame({"at": pd.to_datetime(days[2:].strftime(f"%F {hour}")).tz_localize(zone)})
        latest = Latest(["number"], related=log, time="at").fit_transform(moments)
        assert latest["number_latest"].tolist() == list(range(1, len(days) - 1))
        last = Window(["number"], stats="max", windows="2d", related=log, time="at").fit_transform(moments)
        assert last["number_max_2d"].equals(latest["number_latest"])


def test_the_hour_of_a_row_changes_nothing_that_it_gets_from_dated_events():
    dated = sales().assign(sold=lambda table: table["sold"].dt.strftime("%F"))
    tables = {"sales": {"table": dated, "time": "sold", "by": "customer"}}
    steps = [
        {"step": "window", "stats": ["count"], "windows": ["1d", "all"], "per_day": True},
        {"step": "window", "columns": ["product"], "stats": ["since_last", "commonness"]},
    ]
    fitted, later = engineer(tables, *steps).fit(rows()), rows().assign(moment=rows()["moment"] + DAY * 0.6)
    assert fitted.transform(later).filter(like="_by_").equals(fitted.transform(rows()).filter(like="_by_"))
    assert "count from the next day" in notes(tables, later) and "next day" not in notes(tables)


def test_readings_every_twelve_hours_are_not_dates():
    log = pd.DataFrame({"at": pd.date_range(START, periods=21, freq="12h"), "number": range(21)})
    step = Latest(["number"], related={"log": {"table": log, "time": "at"}}, time="at")
    assert step.fit_transform(pd.DataFrame({"at": [START + DAY * 1.25]}))["number_latest"].tolist() == [2]


def customers():
    last = sales().groupby("customer")["sold"].max().rename("last_order").reset_index()
    return last.assign(joined=START - DAY * last["customer"])


@pytest.mark.parametrize(
    ("options", "facts", "wanted"),
    [
        ({}, {}, ["joined"]),
        ({}, {"allow": "last_order"}, ["joined", "last_order"]),
        ({"columns": ["last_order"]}, {}, ["last_order"]),
    ],
)
def test_a_looked_up_date_after_the_row_is_used_only_on_request(options, facts, wanted):
    tables = {"customers": {"table": customers(), "by": "customer"}}
    made = engineer(tables, {"step": "lookup", **options}, **facts).fit_transform(rows())
    assert sorted(made.filter(like="_of_")) == [f"{name}_of_customer_days" for name in wanted]


def test_the_automatic_plan_does_not_try_such_a_date_and_says_so():
    tables = {"customers": {"table": customers(), "by": "customer"}}
    fitted = FeatureEngineer(target="y", related=tables, effort="low", n_jobs=1, **FACTS).fit(rows(600))
    tried = " ".join(fitted.explain()["name"])
    assert "joined" in tried and "last_order" not in tried
    assert 'In "customers", "last_order" often lies after "moment"' in notes(tables)


def test_events_that_were_given_without_their_time_are_refused():
    tables, count = {"sales": {"table": sales(), "by": "customer"}}, {"step": "children", "stats": "count"}
    with pytest.raises(KilnError, match='"sold" often lies after "moment".*Set its `time`'):
        engineer(tables, count).fit(rows())
    assert "sales_count_by_customer" in engineer(tables, count, allow="sold").fit_transform(rows())
    earlier = {"sales": {"table": sales(days=19), "by": "customer"}}
    assert "sales_count_by_customer" in engineer(earlier, count).fit_transform(rows())


def test_a_child_table_is_checked_though_its_columns_leave_the_date_out():
    tables = {"sales": {"table": sales(), "by": "customer", "columns": ["quantity"]}}
    with pytest.raises(KilnError, match='"sold" often lies after "moment"'):
        engineer(tables, {"step": "children"}).fit(rows())


@pytest.mark.parametrize("nested", [False, True])
def test_what_is_made_from_a_late_date_is_left_out_too(nested):
    entry = {"table": customers(), "by": "customer"}
    if nested:
        entry = {"table": sales(), "time": "sold", "by": "customer", "related": {"customers": entry}}
    entry["steps"] = [{"step": "formula", "name": "tenure", "expression": "last_order - joined"}]
    step = {"step": "latest" if nested else "lookup"}
    made = " ".join(engineer({"table": entry}, step).fit_transform(rows()))
    assert "joined" in made and "last_order" not in made and "tenure" not in made
    assert "tenure" in " ".join(engineer({"table": entry}, step, allow="last_order").fit_transform(rows()))


@pytest.mark.parametrize(("share", "is_tried"), [(0.1, True), (0.9, False)])
def test_a_bare_date_that_is_mostly_the_rows_own_day_is_left_out(share, is_tried):
    table = rows().assign(order=range(200), moment=rows()["moment"] + DAY / 2)
    days = rows()["moment"].where(table.index < share * 200, START)
    tables = {"orders": {"table": pd.DataFrame({"order": range(200), "noted": days}), "by": "order"}}
    assert ("noted" not in notes(tables, table)) == is_tried


def test_a_newer_table_that_has_lost_its_times_of_day_counts_from_the_next_day():
    log = pd.DataFrame({"at": pd.date_range(START, periods=240, freq="h"), "number": range(240)})
    moments = pd.DataFrame({"at": [START + DAY * 5.5]})
    step = Latest(["number"], related={"log": {"table": log, "time": "at"}}, time="at").fit(moments)
    dated = log.assign(at=log["at"].dt.normalize())
    assert step.transform(moments, {"log": dated})["number_latest"].tolist() == [5 * 24 - 1]


@pytest.mark.parametrize(
    "dtype", ["datetime64[us, Europe/Berlin]", "timestamp[us, tz=Europe/Berlin][pyarrow]"]
)
def test_local_midnights_are_seen_beside_a_placeholder(dtype):
    days = pd.Series(pd.date_range(START, periods=200, tz="Europe/Berlin", unit="us")).dt.tz_convert("UTC")
    days[199] = pd.Timestamp("9999-12-31 23:59:59", tz="UTC")
    log = pd.DataFrame({"day": days.astype(dtype), "number": range(200)})
    step = Latest(["number"], related={"log": {"table": log, "time": "day"}}, time="at")
    assert step.fit_transform(pd.DataFrame({"at": [days[9] + DAY / 2]}))["number_latest"].tolist() == [8]
