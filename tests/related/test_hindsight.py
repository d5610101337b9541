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
