"""Fifty features for new rows: a stored model against a scikit-learn and category_encoders pipeline.

python benchmarks/new_rows.py
"""

import tempfile
import timeit

import numpy as np
from category_encoders import CountEncoder, OrdinalEncoder, TargetEncoder
from lift import print_row
from lightgbm import LGBMClassifier
from orders import AMOUNTS, COUNTS, KINDS, orders
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PowerTransformer, StandardScaler

from featurekiln import load
from featurekiln.engineer.confirmation import choose
from featurekiln.engineer.dataset import prepare
from featurekiln.engineer.model import fit_model
from featurekiln.engineer.settings import STAGES, make_settings
from featurekiln.tables.card import Card

STEPS = {
    "creation": [{"step": "formula", "name": "ratio", "expression": "amount0 / amount1"}],
    "encoding": [
        {"step": "ordinal", "columns": KINDS[:3]},
        {"step": "frequency", "columns": KINDS[3:6]},
        {"step": "target", "columns": KINDS[6:]},
    ],
    "scaling": [
        {"step": "impute", "columns": AMOUNTS, "flag": False},
        {"step": "scale", "columns": AMOUNTS},
        {"step": "power", "columns": COUNTS},
    ],
}


def stored_model(X, y, folder):
    settings = make_settings({stage: {"auto": False, "steps": STEPS.get(stage)} for stage in STAGES})
    dataset = prepare(X, y, Card(), settings)
    fit_model(choose(dataset, settings).plan, dataset, settings).save(folder)
    return load(folder)


def pipeline(X, y, n_trees):
    columns = make_column_transformer(
        (FunctionTransformer(lambda rows: (rows.amount0 / rows.amount1).to_frame()), AMOUNTS[:2]),
        (OrdinalEncoder(), KINDS[:3]),
        (CountEncoder(normalize=True), KINDS[3:6]),
        (TargetEncoder(), KINDS[6:]),
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), AMOUNTS),
        (PowerTransformer(), COUNTS),
    )
    return make_pipeline(columns, LGBMClassifier(n_estimators=n_trees, verbose=-1)).fit(X, y)


def compare(label, ours, theirs, rows):
    repeats = 200 if len(rows) <= 1000 else 5
    times = [np.median(timeit.repeat(lambda f=f: f(rows), number=1, repeat=repeats)) for f in (ours, theirs)]
    print_row(label, f"{len(rows):,}", *(f"{1000 * t:,.1f}" for t in times), f"{times[1] / times[0]:.1f}")


if __name__ == "__main__":
    X = orders(50_000).drop(columns="seen")
    y, new = X.pop("returned"), orders(1_000_000, seed=1)[X.columns]
    with tempfile.TemporaryDirectory() as scratch:
        model = stored_model(X, y, scratch)
    peer = pipeline(X, y, model.learner.booster.num_trees())
    assert model.transform(new[:5]).shape == peer[0].transform(new[:5]).shape == (5, 50)
    print_row("call", "rows", "featurekiln, ms", "pipeline, ms", "times as fast")
    print_row("---", *["---:"] * 4)
    for n_rows in (1000, 100_000, 1_000_000):
        compare("`transform`", model.transform, peer[0].transform, new[:n_rows])
    for n_rows in (1, 100_000):
        compare("`predict`", model.predict, peer.predict_proba, new[:n_rows])
