"""Every feature equals the row-by-row reference, and knows nothing of the future."""

import numpy as np
import pandas as pd
import pytest

from featurekiln.steps import Children, Latest, Lookup, Window
from featurekiln.steps.aggregation.statistics import STATISTICS
from tests.related.reference import DAY, START, expected, random_tables, visible

WINDOWS = ["6h", "48h", "all"]
LINKS = [["key"], ["key", "side"], []]
DETAILS = {"levels": ["q"], "lags": [3], "half_lives": ["18h"]}
CASES = [(stat, "tag" if stat == "share" else "x") for stat in STATISTICS] + [
    (stat, "tag") for stat in ("distinct", "last", "lag", "commonness")
]


def made(step, rows):
    return step.fit_transform(rows).drop(columns=list(rows))


def window(events, stat, column="x", keys=("key",), windows=WINDOWS, **options):
    return Window(
        [column] if STATISTICS[stat].takes else [],
        related={"log": {"table": events, "time": "at"}},
        by=[list(keys)] if keys else [],
        time="at",
        stats=[stat],
        windows=windows,
        **DETAILS | options,
    )


def everything(rows, events):
    related = {"log": {"table": events, "time": "at", "by": ["key", ["key", "side"]]}}
    steps = [
        Window(["x"], stats=list(STATISTICS), windows=WINDOWS, **DETAILS | {"levels": [1]}),
        Window(["tag"], stats=["distinct", "last", "share", "commonness"], where="x > 0", levels=["q"]),
        Window(["x"], stats=["count", "sum"], windows=WINDOWS, per_day=True, over="all_keys"),
        Window(["x"], stats=["count", "mean"], windows=WINDOWS, versus_earlier="6h", compare="difference"),
        Latest(["x", "tag"]),
    ]
    return pd.concat([made(step.set_params(related=related, time="at"), rows) for step in steps], axis=1)


def assert_values(found, wanted):
    if found.dtype == float:
        np.testing.assert_allclose(found, np.array(wanted, float), rtol=1e-10, atol=1e-12)
    else:
        assert found.fillna("").tolist() == pd.Series(wanted, dtype=object).fillna("").tolist()


@pytest.mark.parametrize(("stat", "column"), CASES)
def test_a_window_equals_the_reference(stat, column):
    for seed, keys in enumerate(LINKS):
        rows, events = random_tables(seed)
        found = made(window(events, stat, column, keys), rows)
        for length, name in zip(WINDOWS, found, strict=True):
            assert_values(found[name], expected(rows, events, stat, column, keys, length))
        assert found.stack().nunique() > 1


@pytest.mark.parametrize("stat", ["count", "sum", "mean", "std", "min", "max", "median", "distinct", "share"])
def test_children_equal_the_reference(stat):
    rows, events = random_tables(3)
    column = "tag" if stat == "share" else "x"
    step = Children(
        [column] * (stat != "count"), related={"log": events}, by=[LINKS[1]], stats=stat, levels="q"
    )
    assert_values(made(step, rows).iloc[:, 0], expected(rows, events, stat, column, LINKS[1], timed=False))


@pytest.mark.parametrize("within", [None, "6h"])
def test_the_latest_row_equals_the_reference(within):
    rows, events = random_tables(4)
    step = Latest(
        ["x", "tag"], related={"log": {"table": events, "time": "at"}}, by="key", time="at", within=within
    )
    seen = [
        visible(row, events.to_dict("records"), ["key"], within or "all") for row in rows.to_dict("records")
    ]
    for column, (_, found) in zip(["x", "tag"], made(step, rows).items(), strict=True):
        assert_values(found, [some[-1][column] if some else np.nan for some in seen])


def test_a_lookup_equals_a_left_join_in_which_gaps_match_nothing():
    rows, events = random_tables(5)
    table = events.drop_duplicates(["key", "side"]).rename(columns={"key": "theirs"})
    found = made(Lookup(["x", "tag"], related={"t": table}, by={"key": "theirs", "side": "side"}), rows)
    whole = table.dropna(subset=["theirs", "side"])
    joined = rows.merge(whole, "left", left_on=["key", "side"], right_on=["theirs", "side"])
    assert_values(found["x_of_key_side"], joined["x"])
    assert_values(found["tag_of_key_side"], joined["tag"])


@pytest.mark.parametrize("stat", ["count", "mean", "since_last", "distinct"])
def test_a_filter_equals_a_table_of_only_those_rows(stat):
    rows, events = random_tables(6)
    found = made(window(events, stat, windows=["48h"], where='tag in ("p", "q") and x >= 0'), rows)
    kept = events[events["tag"].isin(["p", "q"]) & (events["x"] >= 0)]
    assert_values(found.iloc[:, 0], expected(rows, kept, stat, "x", ["key"], "48h"))


def test_combined_features_equal_the_two_references_combined():
    rows, events = random_tables(7)

    def plain(stat, keys, length):
        return pd.Series(expected(rows, events, stat, "x", keys, length), dtype=float)

    short = made(window(events, "count", windows=["6h"], over="48h"), rows)["log_count_6h_over_48h_by_key"]
    assert_values(short, plain("count", ["key"], "6h") / plain("count", ["key"], "48h"))
    own = made(window(events, "mean", windows=["48h"], over="all_keys", compare="difference"), rows)
    assert_values(
        own["x_mean_48h_minus_all_keys_by_key"], plain("mean", ["key"], "48h") - plain("mean", [], "48h")
    )


@pytest.mark.parametrize("stat", ["count", "mean"])
@pytest.mark.parametrize("seed", range(3))
def test_a_window_against_its_earlier_self(stat, seed):
    rows, events = random_tables(seed)
    then = rows["at"] - DAY
    earlier = rows.assign(at=then.where(then > events["at"].min()))
    now, before = (
        pd.Series(expected(part, events, stat, "x", ["key"], "48h"), dtype=float) for part in (rows, earlier)
    )
    step = window(events, stat, windows=["48h"], versus_earlier="1d", compare="difference")
    found = made(step, rows).iloc[:, 0]
    assert_values(found, now - before)
    assert found.name.endswith("_48h_minus_1d_earlier_by_key") and found.nunique() > 2
    assert step.reach() == 3 * DAY // pd.Timedelta(1, "us")


@pytest.mark.parametrize("stat", ["count", "decayed_count"])
def test_a_steady_rate_is_the_same_per_day_however_short_the_history(stat):
    events = pd.DataFrame({"key": "a", "at": pd.date_range(START, periods=14_400, freq="min")})
    rows = pd.DataFrame({"key": "a", "at": START + DAY * np.array([0, 1, 3, 9])})
    found = made(window(events, stat, per_day=True), rows)
    assert found.iloc[0].isna().all()
    np.testing.assert_allclose(found[1:], 1440, rtol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_events_at_or_after_a_rows_time_have_no_effect_on_it(seed):
    rows, events = random_tables(seed)
    now = rows["at"].dropna().sort_values().iloc[20]
    later, watched = events["at"] >= now, rows["at"] <= now
    assert (events["at"] == now).any()
    changed = events.copy()
    changed.loc[later, ["key", "x", "tag"]] = ["e", 1e15, "q"]
    before = everything(rows, events)
    for other in (changed, events[~later]):
        after = everything(rows, other)
        pd.testing.assert_frame_equal(after[watched], before[watched], check_exact=True)
        assert not after.equals(before)


def test_one_row_gets_exactly_what_it_gets_in_a_batch():
    rows, events = random_tables(8)
    events["x"] = np.random.default_rng(0).normal(size=len(events))
    related = {"log": {"table": events, "time": "at"}}
    step = Window(
        "x", related=related, by="key", time="at", stats=list(STATISTICS), windows=WINDOWS, **DETAILS
    )
    batch = step.fit_transform(rows)
    singly = pd.concat([step.transform(rows[place : place + 1]) for place in range(12)])
    pd.testing.assert_frame_equal(singly, batch[:12], check_exact=True)


def test_time_zones_have_no_effect():
    rows, events = random_tables(9)

    def in_zone(table, zone):
        return table.assign(at=table["at"].dt.tz_localize("UTC").dt.tz_convert(zone))

    zoned = everything(in_zone(rows, "Asia/Tokyo"), in_zone(events, "Europe/Oslo"))
    pd.testing.assert_frame_equal(zoned, everything(rows, events))


def test_a_huge_value_spoils_no_window_that_it_is_not_in():
    values = [1e18, 1e9 + 0.25, 1e9 + 0.5, 1e9 + 0.75]
    events = pd.DataFrame({"key": "a", "at": START + DAY * np.arange(4), "x": values})
    rows = pd.DataFrame({"key": ["a"], "at": [START + 4 * DAY]})
    found = [made(window(events, stat, windows=["3d"]), rows).iloc[0, 0] for stat in ("sum", "std")]
    assert found == [3e9 + 1.5, 0.25]


def test_keys_match_whatever_their_dtype():
    table = pd.DataFrame({"key": ["7", "007", "8"], "x": [1.5, 2.5, 3.5]})
    step = Lookup("x", related={"t": table}, by="key").fit(pd.DataFrame({"key": [7, 8]}))
    assert_values(step.transform(pd.DataFrame({"key": [8.0, None, 7.0]}))["x_of_key"], [3.5, np.nan, 1.5])
    assert step.transform(pd.DataFrame({"key": ["007"]}))["x_of_key"].tolist() == [2.5]


def test_a_feature_reads_as_what_it_is():
    rows, events = random_tables(0)
    step = window(events, "mean", windows=["2h"]).fit(rows)
    assert step.explain().iloc[0].tolist() == [
        "x_mean_2h_by_key",
        "mean of log.x by key, last 2 hours",
        ("log.x", "key", "at"),
    ]
