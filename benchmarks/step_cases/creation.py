"""The creation steps."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import cluster
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
)

from benchmarks.step_cases import NUMBERS, Case
from featurekiln import steps

PARTS = ["year", "quarter", "month", "day", "weekday", "hour"]


@lru_cache(maxsize=2)
def reviews(n_rows: int) -> pd.DataFrame:
    """Made up: texts of 30 words, from 20,000 words with the frequencies of a natural language."""
    rng = np.random.default_rng(0)
    letters = list("etaoinshrdlucmfw")
    words = np.array(["".join(rng.choice(letters, size)) for size in rng.integers(2, 9, 20_000)], object)
    chances = 1 / np.arange(1, len(words) + 1)
    drawn = rng.choice(words, (n_rows, 30), p=chances / chances.sum())
    return pd.DataFrame({"review": [" ".join(row).capitalize() for row in drawn]})


def on_text(step, variant, against, *parts) -> Case:
    library = make_pipeline(FunctionTransformer(lambda table: table["review"]), *parts)
    return Case(step, library, against, variant, large=100_000, table=reviews)


def on_standardised(step, estimator, variant="") -> Case:
    library = make_pipeline(SimpleImputer(), StandardScaler(), estimator)
    return Case(step, library, f"imputer, scaler, {type(estimator).__name__}", variant)


def pandas_text_stats(table: pd.DataFrame, y: pd.Series) -> list[pd.Series]:
    text = table["review"].str
    words = text.count(r"\S+")
    return [text.len(), words, text.count(r"[A-Z]"), text.count("!"), text.count(r"\S") / words]


def pandas_cycle(table: pd.DataFrame, y: pd.Series) -> list[pd.Series]:
    at = table["ordered"].dt
    angle = 2 * np.pi * (at.day_of_week + at.hour / 24 + at.minute / 1440) / 7
    return [np.sin(angle), np.cos(angle)]


def one_fold_of_neighbours(table: pd.DataFrame, y: pd.Series) -> np.ndarray:
    """The search is the work, so it counts: a fifth of the rows, among as many others as the step samples."""
    asked, points = len(table) // 5, StandardScaler().fit_transform(table)
    known = slice(asked, asked + steps.Neighbours().max_rows)
    return KNeighborsRegressor(10).fit(points[known], y[known]).predict(points[:asked])


CASES = [
    Case(
        steps.Formula(name="result", expression="log(price) * quantity / age"),
        lambda table, y: table.eval("result = log(price) * quantity / age"),
        "DataFrame.eval",
    ),
    Case(
        steps.DateParts(columns=["ordered"], parts=PARTS),
        lambda table, y: [
            getattr(table["ordered"].dt, part.replace("weekday", "day_of_week")) for part in PARTS
        ],
        "Series.dt",
    ),
    Case(steps.Cycles(columns=["ordered"], periods=["week"]), pandas_cycle, "Series.dt, sin, cos"),
    Case(
        steps.Elapsed(columns=["ordered"]),
        lambda table, y: (table["ordered"] - table["ordered"].min()) / pd.Timedelta(days=1),
        "pandas arithmetic",
    ),
    Case(steps.ZScore(columns=NUMBERS), StandardScaler()),
    Case(
        steps.PercentileRank(columns=["balance"]),
        lambda table, y: stats.rankdata(table["balance"], "max") / len(table),
        "rankdata",
    ),
    Case(steps.Bins(columns=["price", "balance"]), KBinsDiscretizer(10, encode="ordinal", subsample=None)),
    Case(steps.Polynomial(columns=["price", "quantity", "balance"], degree=3), PolynomialFeatures(3)),
    Case(steps.Splines(columns=["balance"]), SplineTransformer(knots="quantile")),
    Case(
        steps.RowStats(columns=NUMBERS),
        lambda table, y: [getattr(table, name)(axis=1) for name in ("mean", "std", "min", "max")],
        "pandas, axis=1",
    ),
    Case(
        steps.Cross(columns=["city", "customer"]),
        lambda table, y: (table["city"] + " & " + table["customer"]).astype("category"),
        "joined strings",
    ),
    on_standardised(steps.Pca(columns=NUMBERS, components=3), PCA(3)),
    on_standardised(steps.Zca(columns=NUMBERS), PCA(whiten=True)),
    on_standardised(steps.KMeans(columns=NUMBERS), cluster.KMeans(random_state=0)),
    on_standardised(steps.KMeans(columns=NUMBERS, target_hint=1), cluster.KMeans(random_state=0), "hinted"),
    Case(steps.Neighbours(columns=["price", "balance"]), one_fold_of_neighbours, "KNeighborsRegressor"),
    on_standardised(steps.LinearScore(columns=NUMBERS), LogisticRegression()),
    Case(steps.TextStats(columns=["review"]), pandas_text_stats, "Series.str", large=100_000, table=reviews),
    on_text(steps.Tfidf(columns=["review"]), "words", "TfidfVectorizer", TfidfVectorizer(max_features=100)),
    on_text(
        steps.Tfidf(columns=["review"], analyzer="char", components=16),
        "characters, SVD",
        "TfidfVectorizer, TruncatedSVD",
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), max_features=20_000),
        TruncatedSVD(16),
    ),
    on_text(
        steps.TextScore(columns=["review"]),
        "",
        "TfidfVectorizer, LogisticRegression",
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, max_features=100_000, sublinear_tf=True),
        LogisticRegression(solver="newton-cg"),
    ),
]
