"""A small made-up shop, with a column of every kind. Steps' `examples` refer to it."""

from functools import cache

import numpy as np
import pandas as pd

from featurekiln.tables.column_types import read_column
from featurekiln.tables.schema import to_frame
from featurekiln.tables.splits import Labelled, SplitRule
from featurekiln.tables.target import read_target

WORDS = [
    "good",
    "great",
    "bad",
    "broken",
    "fast",
    "slow",
    "parcel",
    "price",
    "colour",
    "size",
    "again",
    "never",
]
TITLES = ["Senior Engineer", "Sr. Engineer", "Engineer II", "Office Manager", "Manager, Office", "Nurse"]
START = pd.Timestamp("2024-01-01")


def shop(n_rows=240, seed=0):
    return _shop(n_rows, seed).copy()


@cache
def _shop(n_rows, seed):
    rng = np.random.default_rng(seed)
    ordered = START + pd.to_timedelta(rng.integers(24 * 30, 24 * 400, n_rows), "h")
    table = pd.DataFrame(
        {
            "price": rng.lognormal(3, 1, n_rows).round(2),
            "quantity": rng.integers(1, 9, n_rows),
            "age": rng.integers(18, 80, n_rows).astype(float),
            "balance": rng.normal(0, 100, n_rows),
            "city": rng.choice(["Oslo", "Lima", "Kyiv", "Pune"], n_rows),
            "size": rng.choice(["S", "M", "L", "XL"], n_rows),
            "customer": [f"c{number}" for number in rng.integers(0, 40, n_rows)],
            "title": rng.choice(TITLES, n_rows),
            "review": [" ".join(rng.choice(WORDS, rng.integers(3, 9))).capitalize() for _ in range(n_rows)],
            "ordered": ordered,
            "shipped": ordered + pd.to_timedelta(rng.integers(1, 200, n_rows), "h"),
        }
    )
    for name in ("age", "city", "review", "shipped"):
        table[name] = table[name].mask(rng.random(n_rows) < 0.08)
    return table


def labels(table, task="binary", seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.5, len(table))
    score = np.log(table["price"] * table["quantity"]) + (table["city"] == "Oslo") + noise
    if task == "regression":
        return score.rename("y")
    names = ["no", "yes"] if task == "binary" else ["low", "mid", "top"]
    return pd.qcut(score, len(names), labels=names).astype(str).rename("y")


def labelled(table, y):
    """The typed rows that recipes and learners take."""
    frame = to_frame(table, {name: read_column(table[name])[0] for name in table})
    return Labelled(frame, read_target(y), SplitRule(len(table)))
