"""How much of the gap between a plain linear pipeline and LightGBM the product's linear model closes.

python benchmarks/linear_gap.py DATA
"""

import argparse
from pathlib import Path

import judge
import numpy as np
from lift import SETS, print_row
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from featurekiln.engineer.confirmation import choose
from featurekiln.engineer.dataset import prepare
from featurekiln.engineer.model import fit_model
from featurekiln.engineer.settings import make_settings
from featurekiln.tables.card import make_card


def loss_of(task, predictions):
    truth = task.y_test.to_numpy()
    if task.meta["task"] == "regression":
        return judge.loss(task, (predictions.ravel() - truth) ** 2)
    return judge.loss(task, -np.log(predictions[np.arange(len(truth)), truth].clip(1e-15)))


def plain_linear(task):
    train, test = judge.raw(task)
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    levels = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=100)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (levels, make_column_selector(dtype_exclude="number")),
        sparse_threshold=0,
    )
    if task.meta["task"] == "regression":
        return make_pipeline(columns, RidgeCV()).fit(train, task.y_train).predict(test)
    model = make_pipeline(columns, LogisticRegression(max_iter=2000))
    return model.fit(train, task.y_train).predict_proba(test)


def our_linear(task):
    X, told = judge.hints(task)
    settings = make_settings({"model": "linear", "n_jobs": 1})
    dataset = prepare(X, task.y_train, make_card(told), settings)
    predictions = fit_model(choose(dataset, settings).plan, dataset, settings).predict(task.X_test)
    return predictions.filter(regex="^prediction" if told["task"] == "regression" else "^probab").to_numpy()


def main(data, sets, seed):
    print_row("set", "plain linear", "LightGBM", "featurekiln, linear", "gap closed")
    print_row("---", *["---:"] * 4)
    closed = []
    for name in sets:
        task = judge.load(data / name, seed)
        trees = judge.loss(task, judge.errors(task, *judge.raw(task), threads=1))
        plain, ours = loss_of(task, plain_linear(task)), loss_of(task, our_linear(task))
        if trees < plain:
            closed.append((plain - ours) / (plain - trees))
        share = f"{closed[-1]:.0%}" if trees < plain else "no gap"
        print_row(
            name, *(f"{loss:.4g}" if loss < 1e4 else f"{loss:.0f}" for loss in (plain, trees, ours)), share
        )
    print_row("**median**", "", "", "", f"{np.median(closed):.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with threadpool_limits(1):
        main(args.data, args.sets, args.seed)
