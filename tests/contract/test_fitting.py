"""Fitting is repeatable, leaves its inputs alone, and can be stored and replayed."""

from functools import partial

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from featurekiln import KilnError
from featurekiln.steps import transformer
from featurekiln.steps.contract import Context
from tests.contract.subjects import (
    AUTOMATIC,
    FIXED,
    LINEAR,
    SELECTORS,
    STEPS,
    SUBJECTS,
    TARGET_AWARE,
    TREES,
    assert_same,
    each,
    labels_for,
    trained,
)
from tests.sample import labels, shop

POOLS = ThreadpoolController()
MAKERS = [subject for subject in SUBJECTS if subject not in SELECTORS]


def hardest_task(subject):
    """Multiclass, unless the task makes no difference or a second search would be needed."""
    return "multiclass" if subject in [*TARGET_AWARE, *SELECTORS, TREES, LINEAR] else "binary"


@each(FIXED)
def test_index_and_column_order_have_no_effect_and_the_inputs_stay_as_they_were(subject):
    table = shop()
    index = np.random.default_rng(0).integers(0, 50, len(table))
    given, y = table.iloc[:, ::-1].set_axis(index), labels(table).set_axis(index[::-1])
    estimator, features = subject.train(given, y)
    assert_same(features.sort_index(axis=1), trained(subject)[1].sort_index(axis=1).set_axis(index))
    for output in (features, estimator.transform(given)):
        output.iloc[:1] = output.iloc[1:2]
    assert given.equals(shop().iloc[:, ::-1].set_axis(index))
    assert y.equals(labels(shop()).set_axis(index[::-1]))


@each(STEPS)
def test_a_step_gives_the_same_at_any_thread_count(subject, monkeypatch):
    table, results = shop(600), []  # libraries leave smaller tables to one thread
    for threads in (1, 2):
        monkeypatch.setattr(transformer, "Context", partial(Context, n_jobs=threads))
        with POOLS.limit(limits=threads):
            results.append(subject.train(table, labels(table))[1])
    assert_same(*results)


@each(AUTOMATIC)
def test_the_engineer_chooses_the_same_whatever_the_threads_the_index_and_the_column_order(subject):
    (first, before), table, engineer = trained(subject), shop(), subject.make(n_jobs=2)
    index = np.random.default_rng(0).integers(0, 50, len(table))
    given = table.iloc[:, ::-1].set_axis(index)
    with POOLS.limit(limits=2):
        after = engineer.fit_transform(given, labels_for(subject))
    assert_same(after.sort_index(axis=1), before.sort_index(axis=1).set_axis(index))
    assert given.equals(shop().iloc[:, ::-1].set_axis(index))
    assert first.choice_.variant != "raw", "nothing automatic was kept, so this proves little"


@each(SUBJECTS)
def test_what_is_stored_gives_the_same_features(subject, tmp_path):
    estimator, rows = trained(subject, hardest_task(subject))[0], shop(40, seed=1)
    assert_same(subject.reopened(estimator, tmp_path)(rows), estimator.transform(rows))
    (arrays,) = set(tmp_path.iterdir()) - {tmp_path / "stored.json"}
    with np.load(arrays, allow_pickle=False) as stored:
        assert not any(array.dtype.hasobject for array in stored.values())


@each(MAKERS)
def test_the_pinned_steps_give_the_same_features_again(subject):
    (estimator, features), table = trained(subject), shop()
    assert_same(subject.replayed(estimator, table, labels_for(subject)), features[subject.made(estimator)])


@each(MAKERS)
def test_a_refit_on_other_rows_has_the_same_columns(subject):
    """Fewer rows, with other levels, words and gaps, and without one of the classes."""
    table = shop(60, seed=2).replace({"city": {"Lima": "Rome"}}).fillna({"age": 40, "city": "Oslo"})
    table["review"] = table["review"].str.replace("r", "l")
    table.loc[:5, ["price", "size"]] = None
    estimator = trained(subject, hardest_task(subject))[0]
    y = labels(shop(60, seed=2), hardest_task(subject)).replace("mid", "other")
    assert list(subject.replayed(estimator, table, y)) == subject.made(estimator)


@each([subject for subject in STEPS if subject not in SELECTORS])
def test_every_feature_explains_itself(subject):
    step = trained(subject)[0]
    explained = step.explain()
    assert len(explained) > 0
    assert explained["name"].is_unique
    assert explained["formula"].is_unique
    for name, formula, sources in explained.itertuples(index=False):
        assert name.replace("_", "").isalnum() and formula and sources


@each(SELECTORS)
def test_a_selector_gives_a_reason_for_each_column_that_it_keeps_or_drops(subject):
    step, features = trained(subject)
    explained = step.explain().set_index("name")
    assert sorted(explained.index) == sorted(step.fitted_[0].step.names)
    assert explained["kept"].tolist() == [name in features for name in explained.index]
    assert (explained["reason"] != "").all()


@each(STEPS)
@pytest.mark.parametrize("shape", ["three rows", "constant", "empty columns"])
def test_poor_training_rows_work_or_are_refused_in_words(subject, shape):
    table = shop(30)
    y = labels(table)
    if shape == "three rows":
        table, y = table[:3], ["no", "yes", "no"]
    else:
        table = table.iloc[[0] * 30] if shape == "constant" else table.mask(np.ones(table.shape, bool))
    try:
        step, features = subject.train(table, y)
        new = step.transform(shop(5, seed=1))
    except KilnError as error:
        assert str(error).startswith(f"{subject.cls.key}: ")
    else:
        assert list(new) == list(features)


@each(TARGET_AWARE)
def test_a_step_that_needs_labels_says_so(subject):
    with pytest.raises(KilnError, match="needs labels. Pass y"):
        subject.make().fit(shop())
