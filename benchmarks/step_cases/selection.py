"""The selectors. Where a step judges a sample of the rows, the library gets as many."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd
from boruta import BorutaPy
from lightgbm import LGBMClassifier
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold, f_regression
from sklearn.metrics import mutual_info_score

from benchmarks.step_cases import Case
from featurekiln import steps
from featurekiln.steps.selection.trees import forest_settings

WIDTH = 10


@lru_cache(maxsize=2)
def measurements(n_rows: int) -> pd.DataFrame:
    """Made up: columns of noise, of which the second nearly repeats the first."""
    values = np.random.default_rng(0).normal(size=(WIDTH, n_rows))
    values[1] = values[0] + values[1] / 10
    return pd.DataFrame(values.T).add_prefix("x")


def forest(trees: int) -> LGBMClassifier:
    settings = forest_settings(WIDTH, trees)
    return LGBMClassifier(n_estimators=trees, importance_type="gain", n_jobs=1, verbose=-1, **settings)


def on_sample(step, fit, against: str) -> Case:
    def library(table, y):
        rows = table.sample(min(len(table), step.max_rows), random_state=0)
        return fit(rows.to_numpy(), y[rows.index].to_numpy())

    return Case(step, library, f"{against}, same sample size", table=measurements)


def binned_information(matrix: np.ndarray, y: np.ndarray) -> list[float]:
    return [mutual_info_score(y, pd.qcut(column, 16, labels=False)) for column in matrix.T]


on_all_rows = partial(Case, table=measurements)

CASES = [
    on_all_rows(steps.Variance(), VarianceThreshold()),
    on_all_rows(steps.TargetCorrelation(top_k=5), SelectKBest(f_regression, k=5)),
    on_all_rows(steps.CorrelationPruning(), lambda table, y: table.assign(y=y).corr(), "DataFrame.corr"),
    on_sample(steps.MutualInformation(), binned_information, "qcut, mutual_info_score"),
    on_sample(steps.Importance(trees=40), forest(40).fit, "LightGBM forest"),
    on_sample(steps.RecursiveElimination(trees=20), RFE(forest(20), step=2).fit, "RFE, LightGBM forest"),
    on_sample(
        steps.Boruta(rounds=10, trees=20),
        BorutaPy(forest(20), 20, max_iter=11, random_state=0).fit,
        "BorutaPy, LightGBM forest",
    ),
]
