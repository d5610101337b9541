"""The scalers against scikit-learn."""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    Normalizer,
    PowerTransformer,
    RobustScaler,
    StandardScaler,
)

from benchmarks.step_cases import NUMBERS, Case
from featurekiln import steps

WITHOUT_GAPS = ["price", "quantity", "balance"]


def pandas_clip(table, y):
    low, high = table.quantile([0.01, 0.99]).to_numpy()
    return table.clip(low, high, axis=1)


CASES = [
    Case(steps.Impute(NUMBERS), SimpleImputer(strategy="median", add_indicator=True)),
    Case(steps.Scale(NUMBERS), StandardScaler(), variant="standard"),
    Case(steps.Scale(NUMBERS, method="minmax"), MinMaxScaler(), variant="minmax"),
    Case(steps.Scale(NUMBERS, method="robust"), RobustScaler(), variant="robust"),
    Case(steps.UnitRows(WITHOUT_GAPS), Normalizer()),
    Case(steps.Clip(NUMBERS, quantiles=(0.01, 0.99)), pandas_clip, "quantile and clip"),
    Case(steps.Power(["balance"]), PowerTransformer(), variant="yeo_johnson"),
    Case(steps.Power(["price"], method="box_cox"), PowerTransformer("box-cox"), variant="box_cox"),
    Case(
        steps.Power(["price", "quantity"], method="log1p"),
        FunctionTransformer(np.log1p, validate=True),
        variant="log1p",
    ),
]
