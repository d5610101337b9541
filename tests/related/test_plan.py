"""The automatic plan finds a planted effect from the card alone, and nothing in noise."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from featurekiln.engineer.choice import Plan
from featurekiln.engineer.dataset import prepare
from featurekiln.engineer.related_plan import BOUNDS, plan_related
from featurekiln.engineer.related_profile import profile_steps
from featurekiln.engineer.related_proposals import time_scales
from featurekiln.engineer.settings import Settings
from featurekiln.engineer.stages import start
from featurekiln.search.screen import Screen
from featurekiln.search.steady import period_share, steady_picks
from featurekiln.steps import Window
from featurekiln.steps.contract import make_step
from featurekiln.tables.card import make_card
from featurekiln.tables.frame import Frame
from tests.related.reference import DAY, START

SETTINGS = Settings(effort="low", n_jobs=1)
N_ROWS = 1200


def tables(unit=DAY, snapshot=False):
    """A shop's label is its last reading, plus its size, its number of staff and its age."""
    rng = np.random.default_rng(0)
    shops = pd.DataFrame(
        {"shop": range(300), "size": rng.normal(size=300), "colour": rng.choice(list("abc"), 300)}
    )
    shops["opened"] = START - unit * rng.integers(0, 100, 300)
    staff = pd.DataFrame({"shop": rng.integers(0, 300, 900), "pay": rng.normal(size=900)})
    log = pd.DataFrame(
        {"shop": rng.integers(0, 300, 9000), "at": START + unit * np.sort(rng.uniform(0, 100, 9000))}
    )
    log = log.assign(reading=rng.normal(size=9000), noise=rng.normal(size=9000))
    days = np.full(N_ROWS, 90.0) if snapshot else np.sort(rng.uniform(30, 100, N_ROWS))
    rows = pd.DataFrame({"shop": rng.integers(0, 300, N_ROWS), "at": START + unit * days})
    known = pd.merge_asof(rows, log, on="at", by="shop", allow_exact_matches=False).merge(shops, "left")
    y = (
        known["reading"].fillna(0)
        + known["size"]
        + rows["shop"].map(staff["shop"].value_counts()).fillna(0) / 2
    )
    related = {"log": {"table": log, "time": "at"}, "shops": {"table": shops}, "staff": {"table": staff}}
    return (
        rows,
        y + (known["at"] - known["opened"]) / unit / 30,
        {name: part | {"by": "shop"} for name, part in related.items()},
    )


def dataset_of(rows, y, related):
    return prepare(
        rows, y.rename("y"), make_card({"time": "at", "horizon": "0", "related": related}), SETTINGS
    )


@cache
def planned(model="lightgbm", snapshot=False):
    dataset, settings = dataset_of(*tables(snapshot=snapshot)), SETTINGS.model_copy(update={"model": model})
    return dataset, plan_related(start(dataset, settings), settings)


@pytest.mark.parametrize(("model", "snapshot"), [("lightgbm", False), ("linear", False), ("lightgbm", True)])
def test_it_finds_what_was_planted_in_each_kind_of_table(model, snapshot):
    output = set(planned(model, snapshot)[1].recipe.output)
    assert {"reading_latest_by_shop", "size_of_shop", "staff_count_by_shop"} <= output
    assert any("opened" in name for name in output)


def test_the_recipe_holds_only_the_winners_and_every_candidate_has_a_reason():
    dataset, draft = planned()
    assert all(len(link.fitted.features) == 1 for link in draft.recipe.links)
    lost = draft.evidence["discarded"]
    assert 20 < len(lost) <= BOUNDS["low"].candidates and all(row["reason"] for row in lost)
    assert "cut the cross-validated loss" in draft.reasons["size_of_shop"]
    plan = Plan.of(draft.recipe)
    declared = yaml.safe_load(yaml.safe_dump([placed.step.declaration() for placed in plan.steps]))
    steps = [replace(placed, step=make_step(step)) for placed, step in zip(plan.steps, declared, strict=True)]
    again = Plan(tuple(steps), plan.keep).refit(dataset, SETTINGS)
    pd.testing.assert_frame_equal(again.output.frame.to_pandas(), draft.output.frame.to_pandas())


def test_a_single_slow_series_gets_its_own_lags():
    rng, hours = np.random.default_rng(0), np.arange(900)
    y = pd.Series(np.sin(hours / 55) + rng.normal(0, 0.05, 900))
    dataset = dataset_of(pd.DataFrame({"at": START + DAY / 24 * hours}), y, {"past": {}})
    draft = plan_related(start(dataset, SETTINGS), SETTINGS)
    lags = [name for name in draft.recipe.output if "slowly changing" in draft.reasons[name]]
    assert max(draft.output.frame.to_pandas()[lags].corrwith(y)) > 0.98


def events_and_rows(rng, n_events, **n_keys):
    def table(count, first):
        keys = {name: rng.integers(0, size, count) for name, size in n_keys.items()}
        return pd.DataFrame(keys | {"at": START + DAY * np.sort(rng.uniform(first, 100, count))})

    return table(n_events, 0), table(2000, 30)


def test_refunds_are_not_counted_as_activity():
    rng = np.random.default_rng(0)
    log, rows = events_and_rows(rng, 3000, shop=300)
    log["amount"] = np.where(rng.random(len(log)) < 0.09, -5, 5)
    sales = log[log["amount"] > 0].assign(sold=lambda table: table["at"])
    y = (rows["at"] - pd.merge_asof(rows, sales, on="at", by="shop")["sold"].fillna(START)) / DAY
    dataset = dataset_of(rows, y.clip(upper=30), {"log": {"table": log, "time": "at", "by": "shop"}})
    output = plan_related(start(dataset, SETTINGS), SETTINGS).recipe.output
    assert "log_since_last_by_shop_if_amount_over_0" in output


def test_a_busy_keys_count_is_tried_against_last_weeks():
    dataset = dataset_of(*busy_shops(np.random.default_rng(0)))
    output = plan_related(start(dataset, SETTINGS), SETTINGS).recipe.output
    assert any("7d_earlier_by_shop" in name for name in output)


def busy_shops(rng):
    """Each shop has its own weekly rhythm, and the label is whether it has just lost half its trade."""
    usual, is_down = rng.integers(1, 15, (12, 42)) * 2, rng.random((12, 420)) < 0.1
    counts = np.tile(usual, 10) // np.where(is_down, 2, 1)  # for each four hours
    shop, slot = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), 420)
    log = pd.DataFrame({"shop": shop, "at": START + DAY / 6 * (slot + rng.random(len(slot)))})
    shop, slot = rng.integers(0, 12, 2000), np.sort(rng.integers(60, 420, 2000))
    rows = pd.DataFrame({"shop": shop, "at": START + DAY / 6 * (slot + 1)})
    return rows, pd.Series(is_down[shop, slot]), {"log": {"table": log, "time": "at", "by": "shop"}}


def test_two_links_are_tried_together():
    rng = np.random.default_rng(0)
    log, rows = events_and_rows(rng, 20_000, shop=25, item=25)
    usual = rng.normal(size=(25, 25))
    log["wait"] = usual[log["shop"], log["item"]] + rng.normal(0, 0.3, len(log))
    y = pd.Series(usual[rows["shop"], rows["item"]])
    dataset = dataset_of(rows, y, {"log": {"table": log, "time": "at", "by": ["shop", "item"]}})
    made = plan_related(start(dataset, SETTINGS), SETTINGS).output.frame.to_pandas()
    assert made.filter(regex="by_shop_item$").corrwith(y).max() > 0.95


def customers(days=(120, 150, 180, 210)):
    """Each has a steady rate of visits, and the label is the number of visits in the next 30 days."""
    rng = np.random.default_rng(0)
    rates = rng.gamma(1, 1 / 20, 500)
    who = np.repeat(np.arange(500), rng.poisson(rates * 210) + 1)
    log = pd.DataFrame({"who": who, "at": START + DAY * rng.uniform(0, 210, len(who))})
    log = log.assign(paid=rng.gamma(2, 9, len(log)), item=rng.integers(0, 400, len(log)))
    rows = pd.DataFrame(
        [(key, START + DAY * day) for day in days for key in range(500)], columns=["who", "at"]
    )
    related = {"log": {"table": log, "time": "at", "by": "who", "categorical": ["item"]}}
    return rows, pd.Series(rng.poisson(rates[rows["who"]] * 30)), related


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_keys_listed_at_a_few_moments_get_a_whole_profile(model):
    settings = Settings(model=model, n_jobs=1)
    draft = plan_related(start(dataset_of(*customers()), settings), settings)
    profile = {name for name in draft.recipe.output if "profile" in draft.reasons.get(name, "")}
    assert {"log_since_last_by_who", "paid_median_by_who", "item_commonness_by_who"} <= profile
    formulas = [draft.recipe.entries[name].formula for name in draft.recipe.output]
    formulas += [row["formula"] for row in draft.evidence["discarded"]]
    assert len(set(formulas)) == len(formulas)


@pytest.mark.parametrize("days", [range(120, 210, 2), (120, 120, 150, 150, 180, 180)])
def test_many_moments_or_repeated_keys_get_no_profile(days):
    assert profile_steps(start(dataset_of(*customers(days)), SETTINGS)) == []


def test_a_stray_duplicate_row_does_not_rule_out_a_profile():
    rows, y, related = customers()
    rows.loc[1] = rows.loc[0]
    assert profile_steps(start(dataset_of(rows, y, related), SETTINGS))


@pytest.mark.parametrize("most", [5, 30])
def test_a_profile_leaves_room_for_other_tables(most):
    rows, y, related = customers()
    rng, settings = np.random.default_rng(1), Settings(max_features=most, n_jobs=1)
    shops = pd.DataFrame({"shop": range(2000), "size": rng.normal(size=2000)})
    rows["shop"], related["shops"] = rng.permutation(2000), {"table": shops, "by": "shop"}
    dataset = dataset_of(rows, y + 2 * shops["size"].to_numpy()[rows["shop"]], related)
    assert "size_of_shop" in plan_related(start(dataset, settings), settings).recipe.output


def test_a_key_that_still_helps_stays_beside_its_profile():
    rng, settings = np.random.default_rng(0), Settings(n_jobs=1)
    log = events_and_rows(rng, 9000, who=300)[0].assign(paid=rng.gamma(2, 9, 9000))
    listed = [(key, START + DAY * day) for day in range(20, 100, 4) for key in range(300)]
    rows, related = (
        pd.DataFrame(listed, columns=["who", "at"]),
        {"log": {"table": log, "time": "at", "by": "who"}},
    )
    last = Window([], stats="since_last", time="at", related=related).fit_transform(rows).iloc[:, -1]
    dataset = dataset_of(rows, last.fillna(9).clip(upper=9) + rng.normal(size=300)[rows["who"]], related)
    draft = plan_related(start(dataset, settings), settings)
    assert "profile" in draft.reasons["log_since_last_by_who"] and "who" in draft.recipe.output


def test_a_profiles_slow_features_are_tried_apart(monkeypatch):
    offered = []
    monkeypatch.setattr(
        "featurekiln.engineer.related_plan._slow_round", lambda _, names, __: offered.extend(names) or []
    )
    settings = Settings(n_jobs=1)
    plan_related(start(dataset_of(*customers(range(40, 210, 10))), settings), settings)
    assert "log_since_first_by_who" in offered


def test_a_profile_that_says_nothing_is_not_kept():
    rows, y, related = customers()
    draft = start(dataset_of(rows, y.sample(frac=1, random_state=0, ignore_index=True), related), SETTINGS)
    assert profile_steps(draft) and plan_related(draft, SETTINGS).recipe.output == draft.recipe.output


def test_it_keeps_nothing_for_a_random_target():
    rows, _, related = tables()
    draft = start(
        dataset_of(rows, pd.Series(np.random.default_rng(1).normal(size=N_ROWS)), related), SETTINGS
    )
    assert plan_related(draft, SETTINGS).recipe.output == draft.recipe.output


@pytest.mark.parametrize(
    ("unit", "wanted"), [(DAY, ["7d", "14d", "28d", "56d"]), (DAY / 1440, ["5m", "15m", "30m", "1h"])]
)
def test_windows_follow_the_datas_own_time_scale(unit, wanted):
    dataset = dataset_of(*tables(unit))
    assert time_scales(dataset.related["log"], {"shop": "shop"}, dataset.rows.frame, "at") == wanted


def test_columns_that_only_tell_the_day_lose_to_a_weaker_true_cause():
    rng, days = np.random.default_rng(0), np.repeat(np.arange(60), 50)
    columns = {f"daily_{number}": rng.normal(size=60)[days] for number in range(8)}
    columns["cause"] = rng.normal(size=len(days))
    errors = rng.normal(size=60)[days] + 0.3 * columns["cause"]
    screen = Screen(errors[:, None], np.arange(len(days)))
    assert max(columns, key=lambda name: screen.of_numbers(columns[name])) != "cause"
    assert steady_picks(Frame(columns, len(days)), errors[:, None], days, 1) == ["cause"]
    assert period_share(np.cos(days / 10), days) > 0.8 and period_share(columns["cause"], days) < 0.02


def test_the_manuals_examples_are_valid():
    page = (Path(__file__).parents[2] / "docs" / "related.md").read_text(encoding="utf-8")
    card, settings, own = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", page, flags=re.DOTALL))
    assert (
        list(make_card(card).related) == ["purchases", "profiles"]
        and make_card(own).related["past"].table is None
    )
    assert {make_step(step).key for step in settings["aggregation"]["steps"]} == {
        "lookup",
        "latest",
        "window",
    }
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, flags=re.DOTALL)[1], names)
    assert names["features"].filter(like="amount").to_numpy().tolist() == [[7, 12]]
