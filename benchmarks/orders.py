"""A made-up table of fifty columns, with a target that depends on ratios, crosses and rare levels."""

import numpy as np
import pandas as pd
from scipy.special import expit

AMOUNTS = [f"amount{number}" for number in range(28)]
COUNTS = [f"count{number}" for number in range(11)]
KINDS = [f"kind{number}" for number in range(10)]


def orders(n_rows, seed=0):
    rng, effects = np.random.default_rng(seed), np.random.default_rng(99).normal(size=(3, 4096))
    codes = [rng.integers(0, 4 * 2**number, n_rows) for number in range(len(KINDS))]
    table = pd.DataFrame(
        {name: rng.lognormal(3, 0.7, n_rows).round(2) for name in AMOUNTS}
        | {name: rng.poisson(20, n_rows) for name in COUNTS}
        | {name: "k" + pd.Series(code).astype("str") for name, code in zip(KINDS, codes, strict=True)}
    )
    table["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 500_000, n_rows), "min")
    score = np.sin(3 * np.log(table.amount0 / table.amount1)) + (table.count0 - table.count1) / 8
    score += effects[0, codes[9]] / 2 + effects[1, codes[3] * 64 + codes[4]] + (table.seen.dt.weekday > 4)
    table["amount2"] = table["amount2"].mask(rng.random(n_rows) < 0.1)
    return table.assign(returned=(rng.random(n_rows) < expit(score)).astype(int))
