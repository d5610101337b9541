"""Where the marks of the page's plots go, in percent of each plot. The browser draws them.

That is far quicker than a plotting library, fits any width, and leaves every name as text.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.reporting.wording import number

View = dict[str, Any]

_SHADES = 5
_MAX_DOTS = 400
_MAX_LEVELS = 8
_LEAST_LEVEL_ROWS = 5
_STRONGEST = 5
_CONTESTED = 6  # on each side of the shadow


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float] | np.ndarray, margin: float = 0.04) -> Axis:
        known = np.fromiter(values, float)
        known = known[np.isfinite(known)]
        low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
        room = (high - low) * margin if high > low else abs(high) or 1.0
        return cls(float(low - room), float(high + room))

    def place(self, values: Any) -> Any:
        return np.round(
            np.clip((np.asarray(values, float) - self.low) / (self.high - self.low), 0, 1) * 100, 1
        )

    def ticks(self) -> list[tuple[float, str]]:
        """A few round values, with their places."""
        rough = (self.high - self.low) / 5
        power = 10 ** np.floor(np.log10(rough))
        step = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= rough * 0.999)
        values = np.arange(np.ceil(self.low / step), np.floor(self.high / step + 1e-9) + 1) * step + 0.0
        return [(self.place(value), f"{value:,.9g}") for value in values]


def gain_bar(metrics: Mapping[str, Any]) -> View | None:
    """The difference and its interval, against zero."""
    if metrics["interval"] is None:
        return None
    axis = Axis.around([0, *metrics["interval"]], 0.15)
    low, high, centre, zero = axis.place([*metrics["interval"], metrics["difference"], 0])
    return {"low": low, "high": high, "centre": centre, "zero": zero, "ticks": axis.ticks()}


def stage_steps(stages: Mapping[str, Any], higher_is_better: bool) -> list[View]:
    """Each stage as a bar from the score before it to the score after it."""
    scores = stages.get("scores", [])
    # At least a tenth of the score wide, so that a small change looks small.
    axis = Axis.around([*scores, *(score * (1.1 if higher_is_better else 0.9) for score in scores[:1])])
    return [
        {
            "name": name,
            "score": after,
            "change": after - before,
            "helps": (after > before) == higher_is_better,
            "left": min(axis.place([before, after])),
            "right": max(axis.place([before, after])),
        }
        for name, before, after in zip(stages.get("names", []), scores[:1] + scores, scores, strict=False)
    ]


def swarms(effects: Sequence[View]) -> View:
    """Each feature's SHAP values on one axis, shaded by the rank of the feature's own value."""
    axis = Axis.around(np.concatenate([[0.0], *(effect["shap"][:_MAX_DOTS] for effect in effects)]))
    rows = [effect | {"dots": _swarm(effect, axis)} for effect in effects]
    return {"rows": rows, "zero": axis.place(0), "ticks": axis.ticks()}


def _swarm(effect: View, axis: Axis) -> dict[str, str]:
    values, x = effect["values"][:_MAX_DOTS], axis.place(effect["shap"][:_MAX_DOTS])
    crowd = pd.Series(x // 2).groupby(x // 2).transform("size").to_numpy()
    y = 50 + np.random.default_rng(0).uniform(-38, 38, len(x)) * np.sqrt(crowd / crowd.max())
    shades = np.full(len(x), np.nan)
    if isinstance(values, np.ndarray):
        ranks = pd.Series(values).rank()
        shades = np.round((ranks - ranks.min()) / (ranks.max() - ranks.min()) * (_SHADES - 1)).to_numpy()
    names = np.array(["none" if np.isnan(shade) else f"{shade:.0f}" for shade in shades])
    return {name: _dots(x[names == name], y[names == name]) for name in sorted(set(names), reverse=True)}


def effect_plot(effect: View) -> View | None:
    """SHAP against the feature's value, or for a category the mean of each of its commonest levels."""
    values, shap = effect["values"], effect["shap"]
    if not isinstance(values, np.ndarray):
        levels = pd.Series(shap).groupby(pd.Series(values)).agg(["size", "mean"])
        common = levels[levels["size"] >= _LEAST_LEVEL_ROWS].nlargest(_MAX_LEVELS, "size")
        if len(common) < 2:
            return None
        means = common["mean"].sort_values(ascending=False)
        axis = Axis.around([0, *means])
        bars = [(level, mean, *sorted(axis.place([0, mean]))) for level, mean in means.items()]
        return effect | {"levels": bars, "zero": axis.place(0)}
    known = ~np.isnan(values)
    # A few outliers would squeeze all the rest into a corner, so they are left out.
    ends = np.quantile(values[known], [0.01, 0.99]) if known.any() else values[:0]
    across, up = Axis.around(ends if len(set(ends)) > 1 else values), Axis.around([0, *shap[known]], 0.08)
    drawn = np.flatnonzero((values >= across.low) & (values <= across.high))[:_MAX_DOTS]
    return effect | {
        "dots": _dots(across.place(values[drawn]), 100 - up.place(shap[drawn])),
        "across": across.ticks(),
        "up": up.ticks(),
        "missing": None if known.all() else number(shap[~known].mean(), 2, "+"),
    }


def threshold_plot(curve: Mapping[str, np.ndarray]) -> View:
    unit = Axis(0, 1)
    lines = {}
    for name in ("precision", "recall"):
        known = ~np.isnan(curve[name])
        points = zip(unit.place(curve["threshold"][known]), 100 - unit.place(curve[name][known]), strict=True)
        lines[name] = " ".join(f"{x:g},{y:.1f}" for x, y in points)
    rows = list(zip(curve["threshold"], curve["precision"], curve["recall"], strict=True))[9::10]
    return {"lines": lines, "ticks": unit.ticks(), "rows": rows}


def boruta_plot(evidence: Mapping[str, Any]) -> View:
    """The spread over rounds of the best shadow, the columns closest to it, and the strongest."""
    shadow, pasts = evidence["shadow_max"], evidence["importance"]
    names = sorted(pasts, key=lambda name: (-np.median(pasts[name]), name))
    above = sum(np.median(pasts[name]) > np.median(shadow) for name in names)
    winners = dict.fromkeys(names[:above][:_STRONGEST] + names[:above][-_CONTESTED:])
    shown = [
        (name, evidence["status"][name], pasts[name]) for name in [*winners, *names[above:][:_CONTESTED]]
    ]
    shown.insert(len(winners), ("best shuffled copy", "shadow", shadow))
    # On a square-root scale, or one strong column would hide the contest among the weak ones.
    spreads = [np.sqrt(np.quantile(past, [0.1, 0.5, 0.9])) for *_, past in shown]
    axis = Axis.around([0, *np.concatenate(spreads)])
    rows = [
        {"name": name, "status": status, "places": axis.place(spread), "median": spread[1] ** 2}
        for (name, status, _), spread in zip(shown, spreads, strict=True)
    ]
    counts = pd.Series(evidence["status"]).value_counts().sort_index().to_dict()
    return {"rows": rows, "bar": rows[len(winners)]["places"][1], "counts": counts, "total": len(names)}


def _dots(x: np.ndarray, y: np.ndarray) -> str:
    """A path of strokes of no length, whose round caps stay round however the plot is stretched."""
    return "".join(f"M{left:g} {top:.1f}h0" for left, top in zip(x, y, strict=True))
