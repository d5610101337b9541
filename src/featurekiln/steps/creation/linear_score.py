"""A linear model's score on numbers and categories."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import Positive, described
from featurekiln.steps.creation.penalised import Problem, Terms
from featurekiln.steps.creation.ranked import learn_quantiles, ranked_matrix
from featurekiln.steps.fitted import Fitted
from featurekiln.steps.scaling.moments import mean_and_spread, present
from featurekiln.steps.supervised import TargetStep
from featurekiln.tables.frame import KEY_KINDS, Frame, Rows
from featurekiln.tables.keys import UNSEEN, learn_index, locate
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target, logged
from featurekiln.threads import one_thread

MAX_FITTING_ROWS = 60_000
_BATCH_ROWS = 8192


@dataclass(frozen=True, eq=False)
class _Rows:
    """Some rows of a frame. Their terms are many times wider, and so are made only when needed."""

    frame: Frame
    positions: np.ndarray

    def __getitem__(self, rows: Rows) -> _Rows:
        return replace(self, positions=self.positions[rows])


@step("linear_score")
class LinearScore(TargetStep):
    """Predicts the target with one linear model, cross-fitted. It gives trees the slanted, smooth direction
    that they would need many splits for.

    Numbers enter standardised, and categories one-hot. A binary target gives a logistic regression's log
    odds; others give a ridge regression's prediction.

    Missing and unseen: a missing number counts as the median, and one far outside the training range as its
    end. A missing level is a level of its own, and an unseen one adds nothing.
    """

    takes = ("number", *KEY_KINDS)
    finds = ("number", "category")
    jointly = True
    examples = (
        {"columns": ["price", "age", "city"]},
        {
            "columns": ["price", "quantity", "size"],
            "knots": 3,
            "pairs": [["price", "quantity"], ["size", "price"]],
        },
    )

    knots: Annotated[int, Field(ge=0, le=50)] = option(
        0, "Let each number's line bend at this many quantiles."
    )
    pairs: tuple[tuple[str, str], ...] = option(
        (), "Columns that interact: the product of two numbers, or else the cross of their values."
    )
    crosses: tuple[tuple[str, ...], ...] = option(
        (), "Lists of one or more columns. Each combination of their values gets a weight, for numbers too."
    )
    penalty: Positive = option(3.0, "The L2 penalty; more is smoother.")
    link: Literal["identity", "log"] = option(
        "identity", "`log` fits log(1 + target), for skewed amounts, and converts back."
    )

    def also_reads(self) -> list[str]:
        return [name for names in (*self.pairs, *self.crosses) for name in names]

    def fit_unit(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Fitted:
        # The task picks the model. A fold's labels alone could pass for another task's.
        unit = self if target is None else replace(self, task=target.task)
        return TargetStep.fit_unit(unit, frame, target, rule, context)

    def learn(self, frame: Frame, context: Context) -> State:
        sloped = dict.fromkeys([*self.names, *(name for pair in self.pairs for name in pair)])
        numbers = [name for name in sloped if frame.kind(name) == "number"]
        products = [pair for pair in self.pairs if set(pair) <= set(numbers)]
        keys = [[name] for name in self.names if name not in numbers]
        keys += [list(pair) for pair in self.pairs if pair not in products] + [
            list(by) for by in self.crosses
        ]
        quantiles = learn_quantiles(frame, numbers)
        scores = ranked_matrix(quantiles, frame, numbers)
        shares = np.arange(1, self.knots + 1) / (self.knots + 1)
        return {
            "numbers": numbers,
            "quantiles": quantiles,
            "ranges": np.array([_range(present(frame.array(name))) for name in numbers]).reshape(-1, 4),
            "knots": [_inner_knots(column, shares) for column in scores.T],
            "products": np.array([[numbers.index(name) for name in pair] for pair in products], int).reshape(
                -1, 2
            ),
            "keys": [{"by": by, "index": learn_index([frame[name] for name in by])} for by in keys],
        }

    def features(self, state: State) -> list[Feature]:
        interactions = len(self.pairs) + sum(len(by) > 1 for by in self.crosses)
        shape = "pairwise" if interactions else "additive" if self.knots else "linear"
        of = "log(1 + target)" if self.link == "log" else "the target"
        extras = [f", bent at {self.knots} knots"] * bool(self.knots)
        extras += [f", with {interactions} interactions"] * bool(interactions)
        formula = f"linear score for {of} on {described(self.inputs())}{''.join(extras)}"
        return self.per_class(f"{shape}_score_of_{'_'.join(self.inputs()[:3])}", formula)

    def design(self, state: State, frame: Frame) -> _Rows:
        return _Rows(frame.select(self.inputs()), np.arange(frame.n_rows))

    def _terms(self, state: State, rows: _Rows) -> Terms:
        frame = rows.frame.take(rows.positions)
        low, high, median, spread = state["ranges"].T
        plain = (frame.matrix(state["numbers"]).clip(low, high) - median) / spread
        terms = [np.nan_to_num(plain, copy=False)]
        if self.knots or len(state["products"]):
            scores = ranked_matrix(state["quantiles"], frame, state["numbers"])
            terms += [np.maximum(scores[:, [at]] - knots, 0) for at, knots in enumerate(state["knots"])]
            terms.append(scores[:, state["products"][:, 0]] * scores[:, state["products"][:, 1]] / 2)
        places, n_levels = np.empty((frame.n_rows, len(state["keys"])), np.int32), 0
        for at, key in enumerate(state["keys"]):
            places[:, at] = locate(key["index"], [frame[name] for name in key["by"]]) - UNSEEN + n_levels
            n_levels += key["index"]["size"] + 2
        return Terms(np.hstack(terms), places, n_levels)

    def learn_target(self, state: State, design: _Rows, y: np.ndarray, context: Context) -> State:
        if len(y) > MAX_FITTING_ROWS:
            sample = np.random.default_rng(context.seed).choice(len(y), MAX_FITTING_ROWS, replace=False)
            design, y = design[sample], y[sample]
        with one_thread():
            problem = Problem(self._terms(state, design), self.penalty)
            if self.task == "binary":
                return {"slopes": problem.logistic(y[:, 0])[:, None]}
            return {"slopes": problem.ridge(logged(y) if self.link == "log" else y)}

    def apply_target(self, state: State, learned: State, design: _Rows) -> np.ndarray:
        starts = range(0, max(len(design.positions), 1), _BATCH_ROWS)
        batches = (self._terms(state, design[at : at + _BATCH_ROWS]) for at in starts)
        scores = np.vstack([terms.scores(learned["slopes"]) for terms in batches])
        return np.expm1(scores) if self.link == "log" and self.task != "binary" else scores


def _range(values: np.ndarray) -> tuple[float, float, float, float]:
    """The ends beyond which values are clipped, the median and the spread."""
    if len(values) == 0:
        return 0.0, 0.0, 0.0, 1.0
    low, median, high = np.quantile(values, [0.001, 0.5, 0.999])
    return low, high, median, mean_and_spread(values.clip(low, high))[1] or 1.0


def _inner_knots(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    knots = np.unique(np.quantile(scores, shares, method="lower"))
    return knots[(knots > scores.min()) & (knots < scores.max())]
