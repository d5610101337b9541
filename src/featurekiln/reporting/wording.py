"""Numbers and sentences that the summary, the chart and the page share."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

_METRIC_NAMES = {"auc": "AUC", "rmse": "RMSE", "mae": "MAE", "rmsle": "RMSLE", "r2": "R²"}
MODEL_NAMES = {"lightgbm": "LightGBM", "random_forest": "a random forest", "linear": "a linear model"}
UNRELIABLE = "There are too few rows or groups for this score to be reliable."


def metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric.replace("_", " "))


def number(value: float | None, digits: int = 4, sign: str = "") -> str:
    """A few significant digits, with no exponent unless the value is extreme."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if value == 0:
        return "0"
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:{sign}.{digits - 1}e}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:{sign},.{decimals}f}"


def percent(share: float, sign: str = "") -> str:
    if not math.isfinite(share):
        return "n/a"
    return ">999%" if share >= 10 else f"{share:{sign}z.{1 if share < 1 else 0}%}"


def outcome(metrics: Mapping[str, Any]) -> str:
    """`better` or `worse` where the interval leaves out zero, `same` for the raw columns, else `unclear`."""
    low, high = metrics["interval"] or (0, 0)
    if metrics["difference"] == 0 and (metrics["variant"] == "raw" or _is_each_row_alike(metrics)):
        return "same"
    if low <= 0 <= high:
        return "unclear"
    return "better" if (low > 0) == metrics["higher_is_better"] else "worse"


def _is_each_row_alike(metrics: Mapping[str, Any]) -> bool:
    return metrics["interval"] is not None and not any(metrics["interval"])


def headline(metrics: Mapping[str, Any]) -> str:
    name, result = metric_name(metrics["metric"]), outcome(metrics)
    if result == "same":
        return "The raw columns were kept" if metrics["variant"] == "raw" else "The features add nothing"
    if metrics["lift"] is None:
        return f"The test rows give no figure for the change in {name}"
    verb = "raise" if metrics["difference"] > 0 else "cut"
    ending = {"better": "", "worse": ", which is a loss", "unclear": ", which could be chance"}[result]
    return f"The features {verb} {name} by {abs(metrics['lift']):.1%}{ending}"


def comparison(metrics: Mapping[str, Any]) -> str:
    """What stands behind the headline."""
    if outcome(metrics) == "same":
        verdict = metrics["verdict"] if metrics["variant"] == "raw" else "they score as the raw columns do"
        return sentence(verdict.removeprefix("no automatic features: "))
    difference = f"The difference is {number(metrics['difference'], 3, '+')}"
    if metrics["interval"] is None:
        return f"{difference}."
    low, high = (number(end, 3, "+") for end in metrics["interval"])
    return f"{difference} ({metrics['confidence']:.0%} interval {low} to {high})."


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def shortened(text: str, most: int) -> str:
    """On one line. The middle goes, because made names differ at both ends."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in text)
