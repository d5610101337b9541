"""What `benchmarks/steps.py` times. Each module here lists its `CASES`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.steps.transformer import Transformer

NUMBERS = ["price", "quantity", "age", "balance"]


@lru_cache(maxsize=2)
def orders(n_rows: int) -> pd.DataFrame:
    """Made up: four numbers (`age` has gaps), `city` (10 levels), `customer` (to 10,000) and a date."""
    rng = np.random.default_rng(0)
    customers = np.array([f"c{number}" for number in range(min(n_rows // 10, 10_000))], dtype=object)
    cities = np.array([f"city {letter}" for letter in "abcdefghij"], dtype=object)
    return pd.DataFrame(
        {
            "price": rng.lognormal(3, 1, n_rows).round(2),
            "quantity": rng.integers(1, 9, n_rows),
            "age": np.where(rng.random(n_rows) < 0.05, np.nan, rng.integers(18, 80, n_rows)),
            "balance": rng.normal(0, 100, n_rows),
            "city": rng.choice(cities, n_rows),
            "customer": rng.choice(customers, n_rows),
            "ordered": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 10**6, n_rows), "m"),
        }
    )


def coin(table: pd.DataFrame) -> pd.Series:
    """A 0/1 target, which follows the first column where that holds numbers."""
    first, chance = table.iloc[:, 0], np.random.default_rng(1).random(len(table))
    odds = first.rank(pct=True).fillna(0.5) if first.dtype.kind in "fi" else 0.3
    return pd.Series(chance < odds, index=table.index, name="y").astype(int)


@dataclass(frozen=True)
class Case:
    """A step, and the library call that does the same job on the same DataFrame.

    Both get only the columns that the step names, or the whole table if it names none.
    """

    step: Transformer
    library: Any = None  # an unfitted scikit-learn estimator, or a function of (table, y)
    against: str = ""  # the library call's name. Default: the estimator's class
    variant: str = ""  # tells cases of one step apart
    large: int = 1_000_000
    look_up: bool = False  # its transform must be at least twice as fast as the library's
    table: Callable[[int], pd.DataFrame] = orders
    target: Callable[[pd.DataFrame], pd.Series] = coin
