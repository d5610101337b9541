"""Labels as history: they count only after the horizon, and never within a group."""

import numpy as np
import pytest

from featurekiln import FeatureEngineer
from tests.related.reference import DAY
from tests.related.shop import FACTS, by_hand, engineer, rows

LABELS = {"step": "window", "columns": ["y"], "stats": ["count", "sum"]}


def usable_labels(table, horizon, usable=lambda row, other: True):
    records = table.to_dict("records")
    return [
        sum(
            other["y"]
            for other in records
            if other["customer"] == row["customer"] and usable(row, other)
            if other["moment"] < row["moment"] and other["moment"] + horizon * DAY <= row["moment"]
        )
        for row in records
    ]


@pytest.mark.parametrize("horizon", [0, 7])
@pytest.mark.parametrize("history", [{}, {"table": rows(), "time": "moment"}], ids=["implied", "given"])
def test_a_label_counts_only_after_the_horizon_and_its_row_at_once(history, horizon):
    fitted = engineer({"past": history | {"by": "customer"}}, LABELS, horizon=f"{horizon}d")
    features = fitted.fit_transform(rows())
    assert features["y_sum_by_customer"].tolist() == usable_labels(rows(), horizon)
    assert features["past_count_by_customer"].tolist() == usable_labels(rows().assign(y=1), 0)
    assert fitted.explain().query("target_aware")["name"].tolist() == ["y_sum_by_customer"]


@pytest.mark.parametrize("way", ["formula", "dropped", "unnamed", "earlier time", "filter"])
def test_a_label_in_disguise_waits_for_the_horizon_too(way):
    table = rows().assign(z=rows()["y"], booked=rows()["moment"] - 30 * DAY)
    past, step = (
        {"table": table, "time": "moment", "by": "customer"},
        LABELS | {"stats": "sum", "columns": "z"},
    )
    X, y, facts = table[["customer", "moment"]], table["y"], {}
    if way == "formula":
        past |= {"table": rows(), "steps": [{"step": "formula", "name": "z", "expression": "1 * y"}]}
    elif way == "dropped":
        X, facts = X.assign(z=y), {"drop": "z"}
    elif way == "unnamed":
        y = y.to_numpy()
    elif way == "earlier time":
        past, step = past | {"time": "booked"}, step | {"columns": "y"}
    else:
        step = {"step": "window", "stats": "count", "where": "y == 1"}
    fitted = FeatureEngineer(related={"past": past}, settings=by_hand(step), n_jobs=1, **FACTS | facts)
    assert fitted.fit_transform(X, y).filter(like="_by_").iloc[:, 0].tolist() == usable_labels(table, 7)


def test_a_row_sees_no_label_of_its_own_group():
    table = rows().assign(home=np.arange(200) % 12)
    own = table["home"] == 3

    def sums(table):
        return engineer({"past": {"by": "customer"}}, LABELS, group="home").fit_transform(table)[
            "y_sum_by_customer"
        ]

    before, after = sums(table), sums(table.assign(y=table["y"].mask(own, 1 - table["y"])))
    assert after[own].equals(before[own]) and not after.equals(before)
    assert usable_labels(table, 7, lambda row, other: row["home"] == other["home"] == 3) != [0] * 200


def test_a_table_without_times_never_offers_the_target():
    table = rows().drop_duplicates("customer").assign(size=lambda table: table["customer"] * 1.5)
    features = engineer({"t": {"table": table, "by": "customer"}}, {"step": "lookup"}).fit_transform(rows())
    assert "size_of_customer" in features and "y_of_customer" not in features
