"""The look-up tables give what category_encoders itself gives."""

import sys

import category_encoders as ce
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from featurekiln import KilnError
from featurekiln.steps import CategoryEncoder
from featurekiln.steps.contract import REGISTRY
from featurekiln.steps.encoding.by_name import LABEL_FREE, OWN_STEPS, SUPERVISED
from tests.sample import labels, shop

TABLE = shop()[["city"]].astype(object)
NEW = pd.DataFrame({"city": ["Pune", "Oslo", "Lima", "Rome", np.nan]}, dtype=object)
WITH_TARGET = sorted(set(SUPERVISED.values()) - {"GLMMEncoder"})  # which needs statsmodels


def test_every_encoder_of_the_library_is_offered_or_has_a_step():
    others = set(ce.__all__) - {*SUPERVISED.values(), *LABEL_FREE.values()}
    assert {name.lower().removesuffix("encoder") for name in others} == set(OWN_STEPS)
    assert set(OWN_STEPS.values()) <= set(REGISTRY)


@pytest.mark.parametrize("name", WITH_TARGET)
def test_encoders_with_a_target(name):
    y = (labels(shop()) == "yes").astype(int)
    found = CategoryEncoder(encoder=name).fit(TABLE, y).transform(NEW)
    assert_allclose(found, getattr(ce, name)().fit(TABLE, y).transform(NEW).to_numpy(float))


@pytest.mark.parametrize("name", LABEL_FREE.values())
def test_encoders_without_a_target(name):
    table = TABLE.dropna().sort_values("city")
    found = CategoryEncoder(encoder=name).fit(table[::-1]).transform(NEW)
    assert_allclose(found, getattr(ce, name)().fit(table).transform(NEW).to_numpy(float), atol=1e-12)


def test_multiclass_is_each_class_against_the_rest():
    y, options = labels(shop(), "multiclass"), {"quantiles": [0.3, 0.7], "m": 4}
    found = CategoryEncoder(encoder="summary", options=options).fit(TABLE, y).transform(NEW)
    for label in ("low", "mid", "top"):
        theirs = ce.SummaryEncoder(**options).fit(TABLE, (y == label).astype(float)).transform(NEW)
        assert_allclose(found[[f"city_summary_1_{label}", f"city_summary_2_{label}"]], theirs)


def test_levels_set_the_order():
    step = CategoryEncoder(encoder="rank_hot", levels=["S", "M", "L"])
    assert step.fit_transform(pd.DataFrame({"x": ["L", "S", "M"]})).sum(axis=1).tolist() == [3, 1, 2]


@pytest.mark.parametrize("encoder", ["woe", "summary", "count_target"])
def test_a_class_with_one_row_leaves_a_fold_with_a_constant_target(encoder):
    found = CategoryEncoder(encoder=encoder).fit_transform(TABLE[:20], [1] + [0] * 19)
    assert found.notna().all(axis=None)
    assert (found.iloc[0] == 0).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"encoder": "helmet"}, 'Did you mean "helmert"'),
        ({"encoder": "HashingEncoder"}, "Use `step: hashing`"),
        ({"encoder": "woe"}, "woe needs classes"),
        ({"encoder": "m_estimate", "options": {"k": 1}}, "m_estimate refuses its options"),
        ({"options": {"model": "nonsense"}}, 'james_stein failed on column "city"'),
        ({"options": {"handle_unknown": "error"}}, "cannot set handle_unknown"),
        ({"encoder": "sum", "options": {"min_group_size": 3}}, "cannot set min_group_size"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(KilnError, match=words):
        CategoryEncoder(**options).fit(TABLE, labels(shop(), "regression"))


def test_an_encoder_that_needs_another_package_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "category_encoders.glmm", None)
    with pytest.raises(KilnError, match="pip install statsmodels"):
        CategoryEncoder(encoder="glmm").fit(TABLE, labels(shop()))
