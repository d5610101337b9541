"""Every step, and FeatureEngineer, is an ordinary scikit-learn transformer."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from tests.contract.subjects import (
    AUTOMATIC,
    FIRST_EXAMPLES,
    NOTHING_AUTOMATIC,
    ONE_OF_EACH,
    SUBJECTS,
    EngineerSubject,
    assert_same,
    each,
    trained,
)
from tests.sample import labels, shop

PLAIN = EngineerSubject("engineer", {"settings": NOTHING_AUTOMATIC})


def pipeline(estimator):
    # A selector may keep nothing, and a tree needs one column.
    numbers = FunctionTransformer(lambda table: table.select_dtypes("number").assign(one=1).to_numpy(float))
    return make_pipeline(estimator, numbers, DecisionTreeClassifier(max_depth=3, random_state=0))


@each(SUBJECTS)
def test_a_clone_has_the_options_and_nothing_learned(subject):
    twin = clone(trained(subject)[0])
    assert twin.get_params() == subject.make().get_params()
    assert repr(twin).startswith(type(twin).__name__)
    with pytest.raises(NotFittedError):
        twin.transform(shop())


@each(ONE_OF_EACH)
def test_fitting_again_forgets_the_first_fit(subject):
    first, table, rows = shop(60, seed=3), shop(), shop(40, seed=1)
    estimator = subject.make().fit(first, labels(first, "multiclass")).fit(table, labels(table))
    assert_same(estimator.transform(rows), trained(subject)[0].transform(rows))


@each([*ONE_OF_EACH, *AUTOMATIC])
def test_it_is_cross_validated_in_a_pipeline(subject):
    table = shop(120)
    scores = cross_val_score(pipeline(subject.make()), table, labels(table), cv=2, error_score="raise")
    assert np.isfinite(scores).all()


def by_position(value, names):
    """The options with each column called as it is in an array."""
    if isinstance(value, dict):
        return {by_position(key, names): part for key, part in value.items()}
    if isinstance(value, list):
        return [by_position(part, names) for part in value]
    return str(names.index(value)) if isinstance(value, str) and value in names else value


# A formula spells its columns inside an expression.
@each([subject for subject in [*FIRST_EXAMPLES, PLAIN] if "expression" not in subject.options])
def test_an_array_gives_the_values_that_a_table_gives(subject):
    table = shop()
    names, options = list(table), dict(subject.options)
    digits = table.set_axis([str(place) for place in range(len(names))], axis=1)
    options = {name: by_position(value, names) for name, value in options.items()}
    from_table, from_array = (subject.make().set_params(**options) for _ in range(2))
    expected = from_table.fit_transform(digits, labels(table))
    found = from_array.fit_transform(table.to_numpy(), labels(table).to_numpy())
    made = subject.made(from_table)
    assert list(found) == list(expected)
    assert_same(found[made], expected[made])
    assert_same(from_array.transform(table.to_numpy())[made], from_table.transform(digits)[made])
