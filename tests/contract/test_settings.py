"""Every step works as one line of settings, and the steps of that run give the same features again."""

import numpy as np

from docs.make_steps_page import stage_of
from featurekiln import FeatureEngineer
from tests.contract.subjects import (
    FIRST_EXAMPLES,
    NOTHING_AUTOMATIC,
    SELECTORS,
    assert_same,
    each,
    through_yaml,
    trained,
)
from tests.related_sample import card_for
from tests.sample import labels, shop


def fitted(subject, model):
    options = {name: value for name, value in subject.options.items() if name not in card(subject)}
    stage = {"auto": False, "steps": [{"step": subject.cls.key, **options}]}
    settings = through_yaml(NOTHING_AUTOMATIC | {stage_of(subject.cls): stage})
    engineer = FeatureEngineer(model=model, settings=settings, drop=drop(subject), n_jobs=1, **card(subject))
    return engineer, engineer.fit_transform(shop(), labels(shop()))


def card(subject):
    return card_for(subject.options)


def drop(subject):
    """These only cost time, unless the step reads them."""
    read = {name for unit in trained(subject)[0].fitted_ for name in unit.step.inputs()}
    return sorted({"review", "customer", "title", "size", "shipped"} - read)


@each([subject for subject in FIRST_EXAMPLES if subject not in SELECTORS])
def test_settings_give_the_values_that_the_transformer_gives(subject):
    step, expected = trained(subject)
    numbers = list(expected[subject.made(step)].select_dtypes("number"))
    features = fitted(subject, "lightgbm")[1]
    assert set(subject.made(step)) <= set(features)
    assert_same(features[numbers], expected[numbers])


@each(FIRST_EXAMPLES)
def test_a_linear_model_gets_numbers_without_gaps_and_the_run_can_be_replayed(subject):
    engineer, features = fitted(subject, "linear")
    assert np.isfinite(features.to_numpy(float)).all()
    again = FeatureEngineer(
        settings=through_yaml(engineer.steps_), drop=drop(subject), n_jobs=1, **card(subject)
    )
    assert_same(again.fit_transform(shop(), labels(shop())), features)
