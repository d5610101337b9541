"""The automatic choices of encoding and scaling."""

import numpy as np
import pandas as pd

from featurekiln import FeatureEngineer
from featurekiln.engineer.dataset import prepare
from featurekiln.engineer.settings import make_settings
from featurekiln.engineer.stages import run_stage, start
from featurekiln.tables.card import Card

N = 2000


def automatic_steps(stage, table, y, model):
    """For each column, what the stage's plan does with it."""
    settings = make_settings({"model": model, "n_jobs": 1})
    dataset = prepare(table, pd.Series(y), Card(), settings)
    steps = {name: [] for name in table}
    for placed in run_stage(stage, start(dataset, settings), dataset, settings).recipe.steps():
        if placed.origin == "automatic":
            steps[placed.step.column].append(getattr(placed.step, "method", placed.step.key))
    return steps


def test_many_levels_get_target_means_and_counts_and_few_do_not():
    rng = np.random.default_rng(0)
    many, few = rng.integers(0, 200, N), rng.integers(0, 10, N)
    table = pd.DataFrame({"many": [f"m{n}" for n in many], "few": [f"f{n}" for n in few]})
    y = rng.normal(size=200)[many] + few / 5 + rng.normal(0, 0.3, N)
    assert automatic_steps("encoding", table, y, "linear") == {"many": ["target", "frequency"], "few": []}


def shapes():
    rng = np.random.default_rng(0)
    tails = rng.standard_t(3, N // 2)
    columns = {"skewed": rng.lognormal(3, 1, N), "tails": np.r_[tails, -tails], "plain": rng.normal(size=N)}
    return pd.DataFrame(columns | {"flag": rng.choice([3, 7], N)}), rng.normal(0, 0.1, N)


def test_scaling_follows_each_columns_shape_and_leaves_trees_alone():
    table, noise = shapes()
    y = np.log(table.skewed) + noise
    assert automatic_steps("scaling", table, y, "linear") == {
        "skewed": ["clip", "yeo_johnson"],
        "tails": ["clip", "robust"],
        "plain": ["clip"],
        "flag": ["minmax"],
    }
    assert not any(automatic_steps("scaling", table, y, "lightgbm").values())


def test_a_skewed_column_with_a_straight_effect_is_not_bent():
    table, noise = shapes()
    assert automatic_steps("scaling", table, table.skewed + noise, "linear")["skewed"] == ["clip", "robust"]


def test_long_names_that_collide_survive_a_refit():
    table = pd.DataFrame({"a": np.arange(50.0) ** 2, "b": np.arange(50.0) % 7})
    steps = [
        {"step": "formula", "name": "x" * 130 + end, "expression": f"a {sign} b"}
        for end, sign in ("1+", "2-")
    ]
    features = FeatureEngineer(settings={"creation": {"steps": steps}}).fit_transform(
        table, np.arange(50) % 2
    )
    assert list(features) == ["a", "b", "x" * 120, "x" * 118 + "_2"]


def test_a_long_table_keeps_a_weak_effect_that_a_small_sample_would_hide():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80_000, 9))).add_prefix("x")
    y = table["x0"] + 0.12 * table.iloc[:, 1:5].sum(axis=1) + rng.normal(0, 2, len(table))
    settings = make_settings({"n_jobs": 1})
    dataset = prepare(table, y, Card(), settings)
    kept = run_stage("selection", start(dataset, settings), dataset, settings).recipe.output
    assert {"x0", "x1", "x2", "x3", "x4"} <= set(kept) < set(table)
