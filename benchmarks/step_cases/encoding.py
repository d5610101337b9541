"""Encoders against category_encoders and scikit-learn."""

import category_encoders as ce
import numpy as np
import pandas as pd
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.step_cases import Case
from featurekiln import steps

CITY, CUSTOMER = ["city"], ["customer"]


def tags(n_rows):
    rng = np.random.default_rng(0)
    mixes = ["|".join(rng.choice(list("abcdefghij"), 3)) for _ in range(500)]
    return pd.DataFrame({"tags": rng.choice(np.array(mixes, dtype=object), n_rows)})


def same_network(table, y):
    """The embedding's layers, batch size and number of updates."""
    batch = min(max(len(table) // 40, 512), len(table))
    epochs = max(1, 300 * batch // len(table))
    network = MLPRegressor(
        hidden_layer_sizes=(4, 16),
        activation="tanh",
        batch_size=batch,
        max_iter=epochs,
        n_iter_no_change=epochs,
    )
    return make_pipeline(OneHotEncoder(), network).fit(table, y)


CASES = [
    Case(steps.Native(CUSTOMER), lambda table, y: table.astype("category"), "astype(category)"),
    Case(steps.OneHot(CITY), ce.OneHotEncoder(), look_up=True),
    Case(steps.OneHot(CITY, coding="effect"), ce.SumEncoder(), variant="effect", look_up=True),
    Case(steps.Ordinal(CUSTOMER), ce.OrdinalEncoder(), look_up=True),
    Case(steps.Frequency(CUSTOMER), ce.CountEncoder(normalize=True), look_up=True),
    Case(steps.Hashing(CUSTOMER, buckets=8, hash="md5"), ce.HashingEncoder(max_process=1), look_up=True),
    Case(steps.BaseN(CUSTOMER), ce.BinaryEncoder(), look_up=True),
    Case(steps.MultiHot(["tags"]), ce.MultiHotEncoder(), look_up=True, table=tags),
    Case(steps.TargetMean(CUSTOMER), ce.MEstimateEncoder(), look_up=True),
    Case(steps.CatBoost(CUSTOMER), ce.CatBoostEncoder(), look_up=True),
    Case(steps.BinCounts(CUSTOMER), ce.WOEEncoder(), look_up=True),
    Case(steps.CategoryEncoder(CUSTOMER), ce.JamesSteinEncoder(), variant="james_stein", look_up=True),
    Case(
        steps.CategoryEncoder(CITY, encoder="helmert"), ce.HelmertEncoder(), variant="helmert", look_up=True
    ),
    Case(steps.Embedding(CUSTOMER), same_network, "MLPRegressor", large=100_000),
]
