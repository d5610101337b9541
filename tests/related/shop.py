"""A shop with sales and products, and engineers for it."""

import numpy as np
import pandas as pd

from featurekiln import FeatureEngineer
from featurekiln.engineer.confirmation import choose
from featurekiln.engineer.dataset import prepare
from featurekiln.engineer.model import fit_model
from featurekiln.engineer.settings import STAGES, make_settings
from featurekiln.tables.card import make_card
from tests.related.reference import DAY, START

FACTS = {"time": "moment", "horizon": "7d"}
SPEND = {"step": "window", "table": "sales", "columns": ["amount"], "stats": ["sum"], "windows": ["14d"]}


def sales(n_rows=3000, days=120):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "customer": rng.integers(0, 30, n_rows),
            "sold": START + pd.to_timedelta(rng.integers(0, days * 24, n_rows), "h"),
            "product": rng.choice(["tea", "jam", "rye"], n_rows),
            "quantity": rng.integers(1, 5, n_rows),
            "remark": "none",
        }
    )


def products():
    return pd.DataFrame({"product": ["tea", "jam", "rye"], "price": [4.0, 2.5, 3.0], "aisle": list("aab")})


def rows(n_rows=200):
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "customer": rng.integers(0, 30, n_rows),
            "moment": START + DAY * rng.integers(20, 100, n_rows),
            "y": rng.integers(0, 2, n_rows),
        }
    )


def related(sold=None, priced=None):
    amount = {"step": "formula", "name": "amount", "expression": "quantity * price"}
    lookup = {"table": products() if priced is None else priced, "by": ["product"]}
    table = sales() if sold is None else sold
    facts = {"time": "sold", "by": ["customer"], "steps": [amount], "related": {"products": lookup}}
    return {"sales": {"table": table, **facts}}


def by_hand(*steps):
    return {stage: {"auto": False} for stage in STAGES} | {
        "aggregation": {"auto": False, "steps": list(steps)}
    }


def engineer(tables, *steps, **facts):
    return FeatureEngineer(target="y", related=tables, settings=by_hand(*steps), n_jobs=1, **FACTS | facts)


def model(tables, *steps):
    card, settings = make_card({"target": "y", "related": tables, **FACTS}), make_settings(by_hand(*steps))
    dataset = prepare(rows(), rows()["y"], card, settings)
    return fit_model(choose(dataset, settings).plan, dataset, settings)


def notes(tables, table=None):
    table, card = rows() if table is None else table, make_card({"target": "y", "related": tables, **FACTS})
    return " ".join(prepare(table, table["y"], card, make_settings({})).notes)
