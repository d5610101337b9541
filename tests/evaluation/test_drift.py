import json
from dataclasses import replace

import numpy as np
import pytest

from featurekiln.engineer.model import fit_model
from featurekiln.evaluation.drift import compare, profile
from tests.evaluation.runs import usual_run
from tests.sample import shop


@pytest.fixture(scope="module")
def model():
    run = usual_run()
    stored = json.loads(json.dumps(profile(run.dataset), allow_nan=False))
    return replace(fit_model(run.choice.plan, run.dataset, run.settings), about={"profile": stored})


@pytest.mark.parametrize("n_rows", [0, 1, 30, 100, 3000])
def test_rows_like_the_training_rows_raise_nothing(model, n_rows):
    assert [compare(model, shop(3000, seed)[:n_rows]) for seed in range(1, 4)] == [[], [], []]


@pytest.mark.parametrize(
    "change",
    [{"price": lambda t: t["price"] * 100}, {"quantity": 9}, {"age": np.nan}, {"city": "Oslo"}],
    ids=["other units", "beyond the largest", "all missing", "one level"],
)
def test_a_changed_column_is_named(model, change):
    (finding,) = compare(model, shop(300, 1).assign(**change))
    assert (finding.kind, finding.columns) == ("drift", list(change))


def test_an_unseen_level_is_named_even_in_one_row(model):
    (finding,) = compare(model, shop(300, 1)[:1].assign(city="Rome", title="not read by the model"))
    assert finding.message == '"city" has levels not seen in training, in 1 of 1 rows: "Rome".'
