"""The automatic plans on tables that are awkward but real."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

from featurekiln import FeatureEngineer, KilnError
from featurekiln.engineer.dataset import prepare
from featurekiln.engineer.settings import make_settings
from featurekiln.engineer.stages import run_stage, run_stages
from featurekiln.tables.card import Card
from tests.sample import shop

N = 180
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.normal(size=N), "b": RNG.normal(size=N), "c": RNG.lognormal(size=N)})
Y = TABLE.a * TABLE.b + RNG.normal(0, 0.1, N)
ROWS = np.arange(N)
LARGEST = np.finfo(float).max

CASES = {
    "huge and tiny": (TABLE * [1e300, 1, 1e-300], Y, {}),
    "sentinels": (TABLE.assign(a=TABLE.a.mask(ROWS == 3, LARGEST), d=-LARGEST * (ROWS % 9 == 3)), Y, {}),
    "empty, constant and boolean": (TABLE.assign(c=np.nan, d=1, e=TABLE.a > 0), Y > 0, {}),
    "two moments": (TABLE.assign(t=np.where(ROWS % 2, "2024-01-01", "2024-02-01")), Y, {"time": "t"}),
    "three groups": (TABLE.assign(g=ROWS % 3), Y > 0, {"group": "g"}),
    "lone classes": (TABLE, np.where(ROWS < 7, ROWS + 2, Y > 0), {"task": "multiclass"}),
    "nearly always 0": (TABLE, np.where(ROWS < 3, ROWS + 5.5, 0), {}),
    "odd and taken names": (TABLE.set_axis(["a `b", "class", "a_b_times_class"], axis=1), Y, {}),
}


def engineer(**settings):
    return FeatureEngineer(effort="low", n_jobs=1, **settings)


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
@pytest.mark.parametrize("case", CASES)
def test_gives_features_that_replay_and_do_not_depend_on_the_batch(case, model):
    table, y, card = CASES[case]
    first = engineer(model=model, **card)
    features = first.fit_transform(table, y)
    assert features.shape[1]
    assert model != "linear" or np.isfinite(features.to_numpy()).all()
    again = engineer(settings=yaml.safe_load(yaml.safe_dump(first.steps_)), **card)
    pd.testing.assert_frame_equal(again.fit_transform(table, y), features)
    pd.testing.assert_frame_equal(first.transform(table[7:8]), first.transform(table)[7:8])


def test_a_selection_that_keeps_nothing_gives_way_to_the_raw_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=240), "b": rng.normal(size=240), "c": rng.lognormal(size=240)})
    table["k"] = rng.choice([f"k{number}" for number in range(14)], 240)
    y = table.a * table.b + rng.normal(0, 0.1, 240) > 0
    fitted = engineer(group="g").fit(table.assign(g=y), y)
    assert list(fitted.get_feature_names_out()) == list(table)


def test_flags_for_gaps_count_towards_max_features():
    table = TABLE.assign(a=TABLE.a.mask(ROWS % 8 == 0))
    fitted = engineer(model="linear", max_features=1, settings={"selection": {"auto": False}}).fit(table, Y)
    assert len(fitted.explain().query("kept and origin == 'automatic'")) == 1


def test_a_stage_of_a_wide_table_chooses_the_same_when_it_is_run_alone():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 135))).add_prefix("x")
    table["made"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 900, 400), "D")
    y = 3 * (table.made.dt.day_of_week == 2) + table.x0 + table.x0 * table.x1
    settings = make_settings({"effort": "low", "n_jobs": 1})
    dataset = prepare(table, y, Card(), settings)
    before = run_stages(dataset, settings, until="aggregation")
    assert "made_weekday" in before.recipe.output
    alone, together = (run_stage("search", d, dataset, settings) for d in (replace(before, memo={}), before))
    assert (alone.recipe.output, alone.reasons) == (together.recipe.output, together.reasons)


def test_a_target_beyond_what_models_hold_is_refused():
    with pytest.raises(KilnError, match=r"the target reaches 3\.4e\+38"):
        engineer().fit(TABLE, Y.mask(ROWS == 3, 3.4e38))


def test_a_settings_file_that_is_absent_or_empty_is_named(tmp_path):
    with pytest.raises(KilnError, match=r"steps\.yml"):
        engineer(settings=tmp_path / "steps.yml").fit(TABLE, Y)
    (tmp_path / "steps.yml").touch()
    with pytest.raises(KilnError, match=r"steps\.yml"):
        engineer(settings=tmp_path / "steps.yml").fit(TABLE, Y)


def test_a_text_that_a_later_hand_written_step_picks_is_not_replaced_first():
    table = shop(N)[["review", "balance"]]
    settings = {"encoding": {"steps": [{"step": "hashing", "columns": {"type": "text"}}]}}
    fitted = engineer(text=["review"], settings=settings).fit(table, table.review.str.contains("good"))
    assert {"hashing", "text_score"} <= set(fitted.explain().query("kept").family)
