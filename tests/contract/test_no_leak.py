"""Given the steps, no training feature depends on a label that its row may not know."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from featurekiln.steps import TargetMean
from tests.contract.subjects import LINEAR, TARGET_AWARE, TREES, StepSubject, assert_same, each
from tests.sample import START, labels, shop

SUBJECTS = [*TARGET_AWARE, TREES]
N_ROWS = 150
HORIZON = pd.Timedelta(days=6)
CHANCE = 0.6  # an AUC that 800 rows of pure chance stay well below


class SeesOwnLabel(TargetMean):
    def training_columns(self, fitted, frame, target, rule, context):
        return fitted.apply(frame, context)


class LeavesOneOut(TargetMean):
    def training_columns(self, fitted, frame, target, rule, context):
        y = pd.Series(target.values)
        levels = y.groupby(self.design(fitted.state, frame))
        return fitted.named([((levels.transform("sum") - y) / levels.transform("size")).to_numpy()])


class IgnoresGroups(TargetMean):
    def fit_transform(self, X, y, groups=None, **rule):
        return super().fit_transform(X, y, **rule)


class IgnoresHorizon(TargetMean):
    def fit_transform(self, X, y, horizon="0", **rule):
        return super().fit_transform(X, y, **rule)


def leaky(cls, column):
    return StepSubject(cls.__name__, cls, {"columns": [column], "smoothing": 1})


def changed(y, rows):
    """Every one of these labels becomes another."""
    if y.dtype.kind == "f":
        return y.mask(rows, 20 - 3 * y)
    classes = sorted(y.unique())
    return y.mask(rows, y.map(dict(zip(classes, np.roll(classes, 1), strict=True))))


def assert_unmoved(subject, task, trials, **rule):
    """Each trial gives the rows whose labels change, and the rows whose features must not."""
    table = shop(N_ROWS)
    y = labels(table, task)
    estimator, before = subject.train(table, y, **rule)
    fixed, moved = subject.fixed(estimator), False
    for relabelled, watched in trials:
        after = fixed.train(table, changed(y, relabelled), **rule)[1]
        assert_same(after[watched], before[watched])
        moved |= not after.equals(before)
    assert moved, "the labels changed no feature at all, so this proves nothing"


def some(values, count=2):
    return np.random.default_rng(0).choice(values, count, replace=False)


def households():
    return np.random.default_rng(1).integers(0, 25, N_ROWS)


def moments():
    """Unsorted, and with several rows on most days."""
    return START + pd.to_timedelta(np.random.default_rng(2).integers(0, 50, N_ROWS), "D")


def check_own_label(subject, task):
    alone = [np.arange(N_ROWS) == row for row in some(N_ROWS)]
    assert_unmoved(subject, task, [(row, row) for row in alone])


def check_groups(subject):
    groups = households()
    members = [groups == group for group in some(np.unique(groups))]
    assert_unmoved(subject, "multiclass", [(rows, rows) for rows in members], groups=groups)


def check_times(subject):
    times = moments()
    trials = [(times + HORIZON > now, times <= now) for now in START + pd.to_timedelta([19, 33], "D")]
    assert_unmoved(subject, "regression", trials, times=times, horizon="6d")


@each(SUBJECTS)
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_row_does_not_depend_on_its_own_label(subject, task):
    check_own_label(subject, task)


@each(SUBJECTS)
def test_a_row_does_not_depend_on_its_groups_labels(subject):
    check_groups(subject)


@each(SUBJECTS)
def test_a_row_does_not_depend_on_labels_unknown_at_its_time(subject):
    check_times(subject)


@each(SUBJECTS)
def test_groups_and_times_hold_together_and_the_same_moment_is_not_earlier(subject):
    groups, times, now = households(), moments(), START + pd.Timedelta(days=30)
    own = groups == groups[times == now][0]
    trial = (own | (times >= now), own & (times <= now))
    assert_unmoved(subject, "binary", [trial], groups=groups, times=times, horizon="0")


def test_for_a_linear_model_a_groups_labels_reach_it_only_through_the_columns_common_scale():
    table, groups = shop(N_ROWS), households()
    y, own = labels(table, "regression"), groups == groups[0]
    engineer, before = LINEAR.train(table, y, groups=groups)
    after = LINEAR.fixed(engineer).train(table, changed(y, own), groups=groups)[1]
    old, new = before["customer_target_mean"], after["customer_target_mean"]
    line = np.polynomial.Polynomial.fit(old[own], new[own], 1)
    assert old[own].nunique() > 2
    assert np.allclose(line(old[own]), new[own])
    assert not np.allclose(line(old), new)


@pytest.mark.parametrize(
    ("cls", "check"),
    [
        (SeesOwnLabel, lambda subject: check_own_label(subject, "binary")),
        (IgnoresGroups, check_groups),
        (IgnoresHorizon, check_times),
    ],
)
def test_changing_labels_exposes_a_leaky_step(cls, check):
    with pytest.raises(AssertionError, match="values are different"):
        check(leaky(cls, "city"))


def auc_on_a_random_target(subject, ids, in_order, n_rows=800):
    """What trees can read from the training features about labels that are pure chance."""
    rng, table = np.random.default_rng(3), shop(n_rows)
    if ids:
        for name in table.select_dtypes("str"):
            table[name] = [f"id{number}x" for number in rng.integers(0, n_rows, n_rows)]
    y = rng.integers(0, 2, n_rows)
    y = np.sort(y) if in_order else y
    features = subject.train(table, y)[1]
    made = features.drop(columns=table.columns, errors="ignore").select_dtypes("number").fillna(-9)
    trees = ExtraTreesClassifier(10, min_samples_leaf=3, max_features=None, random_state=0)
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    return cross_val_score(trees, made.to_numpy(), y, cv=folds, scoring="roc_auc").mean()


@each([*SUBJECTS, LINEAR])
@pytest.mark.parametrize(
    ("ids", "in_order"), [(True, False), (True, True), (False, True)], ids=["ids", "sorted ids", "few levels"]
)
def test_a_random_target_cannot_be_read_back(subject, ids, in_order):
    assert auc_on_a_random_target(subject, ids, in_order) < CHANCE


@pytest.mark.parametrize(("cls", "ids"), [(SeesOwnLabel, True), (LeavesOneOut, False)])
@pytest.mark.parametrize("in_order", [False, True])
def test_a_random_target_is_read_back_from_a_leaky_step(cls, ids, in_order):
    assert auc_on_a_random_target(leaky(cls, "city"), ids, in_order) > 0.8
