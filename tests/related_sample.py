"""Made-up tables that belong to the shop of sample.py. The related steps' `examples` refer to them."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from featurekiln.steps.aggregation.linked import Linked, Timed
from tests.sample import START


def members():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "member": [f"c{number}" for number in range(36)],
            "points": rng.integers(0, 900, 36),
            "tier": rng.choice(["gold", "silver", None], 36),
        }
    )


def cards():
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "member": rng.choice(members()["member"], 90),
            "limit": rng.integers(1, 20, 90) * 500,
            "brand": rng.choice(["red", "blue", "plain"], 90),
        }
    )


def visits(n_rows=900):
    """The last ones are far in the future, so that this history is not stale for any of the tests' rows."""
    rng = np.random.default_rng(2)
    days = np.append(rng.uniform(0, 420, n_rows - 20), 30_000 + np.arange(20))
    return pd.DataFrame(
        {
            "member": rng.choice(members()["member"], n_rows),
            "town": rng.choice(["Oslo", "Lima", "Kyiv", "Pune"], n_rows),
            "seen": START + pd.to_timedelta((days * 24).round(), "h"),
            "minutes": rng.exponential(6, n_rows).round(1),
            "page": rng.choice(["home", "basket", "help"], n_rows),
        }
    )


@cache
def _card():
    """Paths, because options that hold DataFrames cannot be compared."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    card = {}
    for make in (members, cards, visits):
        make().to_parquet(folder / f"{make.__name__}.parquet")
        card[make.__name__] = {"table": str(folder / f"{make.__name__}.parquet")}
    card["visits"]["time"] = "seen"
    return card


def from_the_card(cls):
    """The options that a step needs alone, and otherwise gets from the data card."""
    if not issubclass(cls, Linked):
        return {}
    return {"related": _card()} | ({"time": "ordered"} if issubclass(cls, Timed) else {})


def card_for(options):
    """FeatureEngineer's arguments that take the place of those options."""
    if "related" not in options:
        return {}
    table = {options["table"]: options["related"][options["table"]] | {"by": options["by"]}}
    return {"related": table} | ({"time": options["time"], "horizon": "0"} if "time" in options else {})
