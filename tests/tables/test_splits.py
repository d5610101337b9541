"""Seeded property tests of the split rule."""

import numpy as np
import pandas as pd
import pytest

from featurekiln import KilnError
from featurekiln.tables.keys import keys_from
from featurekiln.tables.splits import SplitRule, split_rule
from featurekiln.tables.target import read_target

DAY = np.timedelta64(1, "D").astype("m8[us]")
START = np.datetime64("2024-01-01", "us")
SEEDS = range(12)
every_rule = pytest.mark.parametrize("declared", ["", "groups", "times", "groups and times"])


def random_rule(declared, seed):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.integers(200, 500))
    groups = rng.integers(0, rng.integers(20, 200), n_rows) if "groups" in declared else None
    times = START + rng.integers(0, rng.integers(30, 90), n_rows) * DAY if "times" in declared else None
    return SplitRule(n_rows, groups, times, rng.integers(0, 4) * DAY)


def assert_may_inform(rule, source, informed):
    assert len(source) and len(informed)
    assert not set(source) & set(informed)
    if rule.groups is not None:
        assert not set(rule.groups[source]) & set(rule.groups[informed])
    if rule.times is not None:
        gap = rule.times[informed].min() - rule.times[source].max()
        assert gap > 0 * DAY and gap >= rule.horizon


@every_rule
def test_no_split_divides_a_group_or_a_timestamp_or_skips_the_horizon(declared):
    for seed in SEEDS:
        rule = random_rule(declared, seed)
        kept, aside = rule.hold_out(0.25, seed)
        given = np.isin(np.arange(rule.n_rows), aside)
        for source, informed in [(kept, aside), (rule.apart_from(given), aside), *rule.folds(4, seed)]:
            assert_may_inform(rule, source, informed)


@every_rule
def test_a_row_is_in_one_fold_unless_nothing_came_before_it(declared):
    for seed in SEEDS:
        rule = random_rule(declared, seed)
        counts = np.bincount(np.concatenate([rest for _, rest in rule.folds(4, seed)]), minlength=rule.n_rows)
        late = slice(None) if rule.times is None else rule.times >= np.sort(rule.times)[rule.n_rows // 2]
        assert counts.max() == 1 and counts[late].all()


@pytest.mark.parametrize("declared", ["", "groups", "times"])
def test_about_the_share_is_set_aside_and_only_the_horizon_is_lost(declared):
    for seed in SEEDS:
        rule = random_rule(declared, seed)
        kept, aside = rule.hold_out(0.25, seed)
        assert len(aside) / rule.n_rows == pytest.approx(0.25, abs=0.05)
        lost = np.setdiff1d(np.arange(rule.n_rows), [*kept, *aside])
        assert len(lost) == 0 or (rule.times[aside].min() - rule.times[lost] < rule.horizon).all()


def test_a_label_is_known_exactly_a_horizon_later_but_never_at_its_own_time():
    times = START + np.arange(3) * DAY
    assert SplitRule(3, times=times).known_at(times[1]).tolist() == [True, False, False]
    assert SplitRule(3, times=times, horizon=2 * DAY).known_at(times[2]).tolist() == [True, False, False]


def test_every_class_keeps_its_share():
    for seed in SEEDS:
        labels = pd.Series(
            np.sort(np.random.default_rng(seed).choice(list("abc"), 400, p=[0.85, 0.12, 0.03]))
        )
        aside = SplitRule(400).hold_out(0.25, seed, read_target(labels))[1]
        excess = labels[aside].value_counts().sub(0.25 * labels.value_counts(), fill_value=0)
        assert excess.abs().max() <= 0.5


@pytest.mark.parametrize("declared", ["", "groups"])
def test_a_class_with_one_row_stays_in_training(declared):
    for seed in SEEDS:
        rule = random_rule(declared, seed)
        labels = np.random.default_rng(seed).choice(list("ab"), rule.n_rows)
        labels[:5] = list("vwxyz")
        assert {0, 1, 2, 3, 4} <= set(rule.hold_out(0.5, seed, read_target(pd.Series(labels)))[0])


def test_a_rare_class_in_few_groups_is_on_both_sides():
    groups = np.arange(400) // 4
    labels = pd.Series((groups < 8) & (np.arange(400) % 4 == 0))
    for seed in SEEDS:
        assert labels[SplitRule(400, groups).hold_out(0.25, seed, read_target(labels))[1]].sum() == 2


@pytest.mark.parametrize("declared", ["", "groups"])
def test_the_seed_alone_decides(declared):
    rule = random_rule(declared, 0)
    first, again, other = (rule.hold_out(0.25, seed)[1].tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_groups_are_split_alike_in_any_row_order():
    names = np.array([f"p{n % 30}" for n in range(120)])
    sides = [
        set(order[split_rule(120, keys_from(order), None, 0 * DAY).hold_out(0.25, 0)[1]])
        for order in (names, names[::-1])
    ]
    assert sides[0] == sides[1]


def test_a_sample_keeps_order_and_whole_groups():
    for seed in SEEDS:
        groups = np.random.default_rng(seed).permutation(np.arange(900) // 3)
        rows = SplitRule(900, groups).sample(200, seed)
        assert len(rows) == 198 and (np.diff(rows) > 0).all()
        assert set(np.bincount(groups[rows])) == {0, 3}


def test_rows_without_a_group_stand_alone_and_rows_without_a_time_are_refused():
    assert split_rule(4, keys_from(pd.Series(["a", None, "a", ""])), None, DAY).groups.tolist() == [
        0,
        1,
        0,
        2,
    ]
    with pytest.raises(KilnError, match="1 rows have no time"):
        split_rule(2, None, np.array([START, "NaT"], "datetime64[us]"), DAY)
