"""A linear model's score on numbers and categories."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import Positive, described
from featurekiln.steps.creation.ranked import learn_quantiles, ranked_matrix
from featurekiln.steps.creation.standardised import known
from featurekiln.steps.fitted import Fitted
from featurekiln.steps.supervised import TargetStep
from featurekiln.tables.frame import KEY_KINDS, Frame
from featurekiln.tables.keys import UNSEEN, learn_index, locate
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target, logged
from featurekiln.threads import one_thread

MAX_FITTING_ROWS = 100_000
_NEWTON_STEPS = 6
_SOLVER_STEPS = 60


@dataclass(frozen=True, eq=False)
class _Terms:
    """Numbers' terms, and for each key column the place of each row's level among all levels."""

    numbers: np.ndarray
    places: np.ndarray
    n_levels: int

    def __getitem__(self, rows: np.ndarray) -> _Terms:
        return replace(self, numbers=self.numbers[rows], places=self.places[rows])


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
    link: Literal["identity", "log"] = option("identity", "`log` fits log(1 + target), for skewed amounts, and converts back.")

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
        keys += [list(pair) for pair in self.pairs if pair not in products] + [list(by) for by in self.crosses]
        quantiles = learn_quantiles(frame, numbers)
        scores = ranked_matrix(quantiles, frame, numbers)
        shares = np.arange(1, self.knots + 1) / (self.knots + 1)
        return {
            "numbers": numbers,
            "quantiles": quantiles,
            "ranges": np.array([_range(known(frame.array(name))) for name in numbers]).reshape(-1, 4),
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

    def design(self, state: State, frame: Frame) -> _Terms:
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
        return _Terms(np.hstack(terms), places, n_levels)

    def learn_target(self, state: State, design: _Terms, y: np.ndarray, context: Context) -> State:
        if len(y) > MAX_FITTING_ROWS:
            sample = np.random.default_rng(context.seed).choice(len(y), MAX_FITTING_ROWS, replace=False)
            design, y = design[sample], y[sample]
        with one_thread():
            problem = _Problem(design, self.penalty)
            if self.task == "binary":
                return {"slopes": problem.logistic(y[:, 0])[:, None]}
            return {"slopes": problem.ridge(logged(y) if self.link == "log" else y)}

    def apply_target(self, state: State, learned: State, design: _Terms) -> np.ndarray:
        intercept, slopes, by_level = np.split(learned["slopes"], [1, 1 + design.numbers.shape[1]])
        scores = intercept + design.numbers @ slopes
        for places in design.places.T:
            scores += by_level[places]
        return np.expm1(scores) if self.link == "log" and self.task != "binary" else scores


class _Problem:
    """Penalised least squares on an intercept, dense terms and one-hot levels.

    The dense block is solved exactly and preconditions conjugate gradients over the levels. That stays quick
    with near-collinear terms and with thousands of levels; scikit-learn's solvers manage one or the other.
    """

    def __init__(self, terms: _Terms, penalty: float) -> None:
        n_rows, n_keys = terms.places.shape
        self.dense = np.column_stack([np.ones(n_rows), terms.numbers])
        self.width = self.dense.shape[1]
        ones = (np.ones(terms.places.size), terms.places.ravel(), np.arange(n_rows + 1) * n_keys)
        self.levels = csr_array(ones, shape=(n_rows, terms.n_levels))
        self.penalties = np.full(self.width + terms.n_levels, penalty)
        self.penalties[0] = 1e-6

    def scores(self, slopes: np.ndarray) -> np.ndarray:
        return self.dense @ slopes[: self.width] + self.levels @ slopes[self.width :]

    def gathered(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([self.dense.T @ values, self.levels.T @ values])

    def ridge(self, y: np.ndarray) -> np.ndarray:
        slopes = self._solved(np.ones(len(y)), self.gathered(y - y.mean(axis=0)), 1e-4)
        slopes[0] += y.mean(axis=0)
        return slopes

    def logistic(self, y: np.ndarray) -> np.ndarray:
        slopes = np.zeros(len(self.penalties))
        slopes[0] = np.log((y.sum() + 1) / (len(y) - y.sum() + 1))
        scores, loss = self._logistic_loss(slopes, y)
        for _ in range(_NEWTON_STEPS):
            shares = expit(scores)
            descent = self.gathered(y - shares) - self.penalties * slopes
            change = self._solved(shares * (1 - shares), descent[:, None], 0.05)[:, 0]
            for length in (1, 0.5, 0.2, 0.05, 0):
                scores, lower = self._logistic_loss(slopes + length * change, y)
                if lower <= loss:
                    break
            slopes, gain, loss = slopes + length * change, loss - lower, lower
            if gain < 3e-3 * loss:
                break
        return slopes

    def _logistic_loss(self, slopes: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
        scores = self.scores(slopes)
        return scores, (np.logaddexp(0, scores) - y * scores).sum() + self.penalties @ slopes**2 / 2

    def _solved(self, weights: np.ndarray, sides: np.ndarray, tolerance: float) -> np.ndarray:
        weighted = self.dense * np.sqrt(weights)[:, None]
        gram = weighted.T @ weighted + np.diag(self.penalties[: self.width])
        inverse = np.linalg.inv(gram)
        if not self.levels.shape[1]:
            return inverse @ sides
        # With the dense slopes eliminated, each step touches only the sparse levels.
        shared = self.levels.T @ (self.dense * weights[:, None])
        penalties, transposed = self.penalties[self.width :], self.levels.T.tocsr()
        diagonal = transposed @ weights + penalties

        def times(slopes: np.ndarray) -> np.ndarray:
            own = transposed @ (weights * (self.levels @ slopes)) + penalties * slopes
            return own - shared @ (inverse @ (slopes @ shared))

        shape = (len(diagonal),) * 2
        system, guess = LinearOperator(shape, times), LinearOperator(shape, lambda side: side / diagonal)
        rest = sides[self.width :] - shared @ (inverse @ sides[: self.width])
        solved = [cg(system, side, rtol=tolerance, maxiter=_SOLVER_STEPS, M=guess)[0] for side in rest.T]
        by_level = np.column_stack(solved)
        return np.vstack([inverse @ (sides[: self.width] - shared.T @ by_level), by_level])


def _range(values: np.ndarray) -> tuple[float, float, float, float]:
    """The ends beyond which values are clipped, the median and the spread."""
    if len(values) == 0:
        return 0.0, 0.0, 0.0, 1.0
    low, median, high = np.quantile(values, [0.001, 0.5, 0.999])
    return low, high, median, values.clip(low, high).std() if high > low else 1.0


def _inner_knots(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    knots = np.unique(np.quantile(scores, shares, method="lower"))
    return knots[(knots > scores.min()) & (knots < scores.max())]
