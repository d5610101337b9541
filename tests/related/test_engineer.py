"""Related tables from the card to a stored model: newer and stale history, and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
import yaml

from featurekiln import FeatureEngineer, KilnError, load
from featurekiln.steps.aggregation import timeline
from tests.related.reference import DAY, START
from tests.related.shop import FACTS, SPEND, engineer, model, products, related, rows, sales


def spend(table, sold, priced):
    events = sold.merge(priced)
    return [
        events[(events["customer"] == who) & events["sold"].between(now - 14 * DAY, now, "left")]
        .eval("quantity * price")
        .sum()
        for who, now in zip(table["customer"], table["moment"], strict=True)
    ]


def spent(fitted, table, **options):
    return fitted.transform(table, **options)["amount_sum_14d_by_customer"].tolist()


@pytest.fixture
def files(tmp_path):
    sales().to_csv(tmp_path / "sales.csv", index=False)
    products().to_parquet(tmp_path / "products.parquet")
    model(related(tmp_path / "sales.csv", tmp_path / "products.parquet"), SPEND).save(tmp_path / "model")
    return tmp_path


def test_further_lookups_and_row_wise_steps_come_before_the_window():
    fitted, few = engineer(related(), SPEND).fit(rows()), rows(4)
    assert spent(fitted, few) == spend(few, sales(), products())
    assert spent(pickle.loads(pickle.dumps(fitted)), few) == spent(fitted, few)


def test_two_rows_of_one_entity_and_time_are_both_kept_with_the_same_history():
    fitted, few = engineer(related(), SPEND).fit(rows()), rows(4)
    assert spent(fitted, pd.concat([few, few])) == 2 * spend(few, sales(), products())


def test_newer_tables_serve_one_call_and_need_only_the_columns_in_use():
    fitted, few = engineer(related(), SPEND).fit(rows()), rows(3)
    sold, priced = sales(2000).drop(columns="remark"), products().assign(price=1.0).drop(columns="aisle")
    assert spent(fitted, few, related={"sales": sold}) == spend(few, sold, products())
    nested = {"sales": {"related": {"products": priced}}}
    assert spent(fitted, few, related=nested) == spend(few, sales(), priced)
    assert spent(fitted, few) == spend(few, sales(), products())
    with pytest.raises(KilnError, match='no related table "sale". Did you mean "sales"'):
        fitted.transform(few, related={"sale": sold})
    with pytest.raises(KilnError, match='no setting "tabel"'):
        fitted.transform(few, related={"sales": {"tabel": sold}})
    with pytest.raises(KilnError, match="which table is which"):
        fitted.transform(few, related=sold)


def test_a_stored_model_reads_its_files_again_when_they_change(files):
    opened, few = load(files / "model"), rows(3)
    assert spent(opened, few) == spend(few, sales(), products())
    assert opened.history_ends() == {"sales": sales()["sold"].max()}
    sales(days=150).to_csv(files / "sales.csv", index=False)
    products().assign(price=9.0).to_parquet(files / "products.parquet")
    assert spent(opened, few) == spend(few, sales(days=150), products().assign(price=9.0))
    assert opened.history_ends() == {"sales": sales(days=150)["sold"].max()}


def test_a_model_saved_with_its_history_needs_no_other_file(files):
    before = load(files / "model").predict(rows())
    load(files / "model").save(files / "served", with_history=True)
    (files / "sales.csv").unlink()
    served = load(files / "served")
    pd.testing.assert_frame_equal(served.predict(rows()), before)
    assert set(served.features.context.related["sales"].cells) == {"customer", "sold", "product", "quantity"}
    with pytest.raises(KilnError, match="sales.csv.*is gone"):
        load(files / "model").predict(rows())
    pd.testing.assert_frame_equal(load(files / "model", related={"sales": sales()}).predict(rows()), before)


def test_a_table_that_was_a_data_frame_must_be_given_again(tmp_path):
    model(related(), SPEND).save(tmp_path)
    with pytest.raises(KilnError, match="was a DataFrame in training"):
        load(tmp_path).predict(rows())


def test_history_that_ends_too_early_or_starts_too_late_is_refused_with_both_dates(files):
    opened, untimed = load(files / "model"), rows(3).drop(columns="moment")
    last = sales()["sold"].max()
    soon = opened.predict(untimed, as_of=last + DAY)
    pd.testing.assert_frame_equal(soon, opened.predict(untimed.assign(moment=last + DAY)))
    with pytest.raises(KilnError, match=f"ends at {last}, but a row is to be predicted at 2024-09-01"):
        opened.predict(untimed, as_of="2024-09-01")
    newer = sales(days=160)
    assert len(opened.predict(untimed, {"sales": newer[newer["sold"] > "2024-08-10"]}, "2024-09-01")) == 3
    with pytest.raises(KilnError, match="starts at 2024-08-28.*look back to 2024-08-18"):
        opened.predict(untimed, {"sales": newer[newer["sold"] > "2024-08-28"]}, "2024-09-01")
    with pytest.raises(KilnError, match="has its own times"):
        opened.predict(rows(3), as_of="2024-06-01")


def test_many_steps_on_one_link_share_one_sort_and_one_search(monkeypatch):
    steps = [SPEND | {"windows": [f"{days}d"]} for days in (1, 2, 3)] + [
        {"step": "latest", "columns": "amount"}
    ]
    fitted, built = engineer(related(), *steps).fit(rows()), []
    for cls in (timeline.Timeline, timeline.Search):

        def counted(self, *given, build=cls.__init__):
            built.append(type(self).__name__)
            build(self, *given)

        monkeypatch.setattr(cls, "__init__", counted)
    fitted.transform(rows())
    assert sorted(built) == ["Search", "Search", "Timeline", "Timeline"]  # the products, and the sales
    built.clear()
    fitted.transform(rows(1))
    assert built == ["Search"]


def test_later_events_do_not_reach_a_row_through_later_rows_windows():
    grouped = {"step": "group_stats", "columns": ["amount_sum_14d_by_customer"], "by": ["customer"]}
    now, sold = START + 70 * DAY, sales()
    changed = sold.assign(quantity=sold["quantity"].mask(sold["sold"] >= now, 99))
    before, after = (engineer(related(t), SPEND, grouped).fit_transform(rows()) for t in (sold, changed))
    early = rows()["moment"] <= now
    assert after[early].equals(before[early]) and not after.equals(before)


TWICE = pd.concat([products(), products()[1:2]])
ZONED = sales().assign(sold=lambda table: table["sold"].dt.tz_localize("UTC"))


@pytest.mark.parametrize(
    ("tables", "steps", "facts", "message"),
    [
        (related(priced=TWICE), [], {}, '"products" has several rows for product "jam"'),
        (related(sales().assign(customer="c1")), [], {}, 'no key matches.*customer "c1"'),
        (related(), [SPEND | {"by": {"customer": "product"}}], {}, "no key matches"),
        (related(), [], {"horizon": None}, "Add `horizon`"),
        (related(), [], {"time": None, "horizon": None}, "Set `time`"),
        (related(ZONED), [], {}, '"sold" has a time zone and "moment" has none'),
        (related(sales()[:0]), [], {}, "it has no rows"),
        (related(), [SPEND | {"columns": ["amont"]}], {}, 'Did you mean "amount"'),
        (related(), [SPEND | {"columns": ["aisle"]}], {}, '"aisle" is of type category'),
        (related(), [SPEND | {"stats": ["ewm"]}], {}, "Add `half_lives`"),
        (related(), [SPEND | {"windows": ["0d"]}], {}, "longer than 0"),
        (related(), [SPEND | {"related": {"sales": "other.csv"}}], {}, "Put its tables in the data card"),
        (related(), [{"step": "lookup"}], {}, "Use latest or window"),
        ({"sales": related()["sales"] | {"steps": [{"step": "zscore"}]}}, [], {}, "learns from other rows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tables, steps, facts, message):
    with pytest.raises(KilnError, match=message):
        engineer(tables, *steps, **facts).fit(rows())


def test_a_duplicate_in_a_newer_lookup_is_refused_too():
    fitted = engineer(related(), SPEND).fit(rows())
    with pytest.raises(KilnError, match='product "jam"'):
        fitted.transform(rows(), related={"sales": {"related": {"products": TWICE}}})


def test_the_steps_of_a_run_give_the_same_features_again():
    steps = [SPEND | {"columns": ["aisle"], "stats": ["share", "count"]}, SPEND | {"over": "all"}]
    first = engineer(related(), *steps)
    features = first.fit_transform(rows())
    again = FeatureEngineer(
        target="y", related=related(), settings=yaml.safe_load(yaml.safe_dump(first.steps_)), **FACTS
    )
    pd.testing.assert_frame_equal(again.fit_transform(rows()), features)
    assert "aisle_share_b_14d_by_customer" in features


def test_a_newer_table_with_respelled_keys_is_refused_but_new_customers_are_not():
    fitted, few = engineer(related(), SPEND).fit(rows()), rows(4)
    assert spent(fitted, few.assign(customer=999), related={"sales": sales()}) == [0] * 4
    padded = sales().assign(customer=lambda sold: "C" + sold["customer"].astype(str))
    with pytest.raises(KilnError, match="no key matches"):
        fitted.transform(few, related={"sales": padded})
    shouted = products().assign(product=["TEA", "JAM", "RYE"])
    with pytest.raises(KilnError, match="no key matches"):
        fitted.transform(few, related={"sales": {"related": {"products": shouted}}})


def test_rows_with_one_cutoff_still_get_features_from_their_history():
    rng = np.random.default_rng(0)
    visits = rng.integers(1, 12, 400)
    days = rng.uniform(0, 60, visits.sum())
    log = pd.DataFrame({"customer": np.repeat(np.arange(400), visits), "seen": START + DAY * days})
    table = pd.DataFrame({"customer": np.arange(400), "moment": START + 60 * DAY})
    tables = {"visits": {"table": log, "time": "seen", "by": "customer"}}
    fitted = FeatureEngineer(related=tables, effort="low", n_jobs=1, **FACTS).fit(table, visits > 5)
    kept = fitted.explain().query("kept")
    assert "window" in set(kept.family)
    assert not kept.target_aware.any()


@pytest.mark.parametrize(("columns", "wanted"), [(None, ["quantity_mean"]), ([], [])])
def test_an_empty_list_of_columns_offers_none(columns, wanted):
    table = sales().drop(columns=["product", "remark"])
    tables = {"sales": {"table": table, "time": "sold", "by": "customer", "columns": columns}}
    made = engineer(tables, {"step": "window", "stats": ["count", "mean"]}).fit_transform(rows())
    assert list(made.filter(like="_by_")) == [f"{name}_by_customer" for name in ["sales_count", *wanted]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["quantity"]}, 'the `columns` of "sales" leave out "quantity"'),
        ({"stats": ["count"], "where": "quantity > 1"}, 'the `columns` of "sales" leave out "quantity"'),
        ({"columns": ["weight"]}, 'no usable column "weight"'),
    ],
)
def test_a_column_that_the_card_leaves_out_is_told_from_one_that_the_table_lacks(options, message):
    tables = {"sales": {"table": sales(), "time": "sold", "by": "customer", "columns": []}}
    with pytest.raises(KilnError, match=message):
        engineer(tables, {"step": "window", **options}).fit(rows())
