"""Naming a step and choosing its columns."""

import pytest

from featurekiln.errors import KilnError
from featurekiln.steps.contract import make_step
from tests.sample import shop


@pytest.mark.parametrize(
    ("columns", "sources"),
    [
        ("city", ["city"]),
        (["size", "quantity"], ["size", "quantity"]),
        ({"pattern": "c*"}, ["city", "customer"]),
        ({"type": "number"}, ["age", "balance", "price", "quantity"]),
        ({"pattern": "*ty", "type": "number"}, ["quantity"]),
        (None, ["city", "customer", "size", "title"]),
    ],
)
def test_columns_are_chosen_by_name_pattern_or_type(columns, sources):
    step = make_step({"step": "frequency", "columns": columns}).fit(shop())
    assert [source for (source,) in step.explain()["sources"]] == sources


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"step": "onehot"}, 'Did you mean "one_hot"'),
        ({"step": "minmax"}, "Write {step: scale, method: minmax}"),
        ({"step": "dummy"}, "Write {step: one_hot, coding: dummy}"),
        ({"step": "qqq"}, 'Choose from "base_n", .* "zscore".$'),
        ({"columns": "age"}, "Add `step: NAME`"),
        ({"step": "scale", "metod": "robust"}, 'Did you mean "method"'),
        ({"step": "scale", "columns": {"regex": "a.*"}}, 'cannot be chosen by "regex"'),
        ({"step": "scale", "columns": {"type": "numeric"}}, 'Did you mean "number"'),
        ({"step": "scale", "columns": {"pattern": "z*"}}, "no column that this step takes matches"),
    ],
)
def test_mistakes_are_explained(declaration, message):
    with pytest.raises(KilnError, match=message):
        make_step(declaration).fit(shop())
