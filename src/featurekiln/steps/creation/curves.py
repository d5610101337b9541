"""Polynomials and splines, which let a linear model bend."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, combinations_with_replacement
from math import comb
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.interpolate import BSpline

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.fitted import MAX_STEP_WIDTH
from featurekiln.steps.scaling.moments import present
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.names import quoted

_FARTHEST_KNOT = 1e300  # the outer knots lie farther still, and must be finite
_POWER_NAMES = {1: "", 2: "_squared", 3: "_cubed"}


@step("polynomial")
class Polynomial(Transformer):
    """Adds every product of two or more columns up to a degree, powers included.

    Missing and unseen: a product with a missing value is missing, and so is one too large to hold.
    """

    jointly = True
    after_target = True
    examples = (
        {"columns": ["price", "age"]},
        {"columns": ["price", "quantity", "age"], "degree": 3, "interactions_only": True},
    )

    degree: Annotated[int, Field(ge=2, le=10)] = option(2, "The most factors in one product.")
    interactions_only: bool = option(False, "Leave out products that use a column twice.")

    def learn(self, frame: Frame, context: Context) -> State:
        n = len(self.names)
        width = sum(comb(n if self.interactions_only else n + k - 1, k) for k in range(2, self.degree + 1))
        if width == 0:
            raise KilnError(f'"{self.column}" has no other column to interact with. Give at least two.')
        if width > MAX_STEP_WIDTH:
            raise KilnError(
                f"{n:,} columns at degree {self.degree} make {width:,} products, and the limit for one step "
                f"is {MAX_STEP_WIDTH:,}. Give fewer columns or a lower degree."
            )
        return {}

    def features(self, state: State) -> list[Feature]:
        return [_product(Counter(self.names[place] for place in term)) for term in self._terms]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        products: dict[tuple[int, ...], np.ndarray] = {
            (place,): frame.array(name) for place, name in enumerate(self.names)
        }
        for term in self._terms:
            products[term] = products[term[:-1]] * products[term[-1:]]
        return list(products.values())[len(self.names) :]

    @property
    def _terms(self) -> list[tuple[int, ...]]:
        choose = combinations if self.interactions_only else combinations_with_replacement
        return [term for size in range(2, self.degree + 1) for term in choose(range(len(self.names)), size)]


def _product(powers: Counter[str]) -> Feature:
    words = [name + _POWER_NAMES.get(power, f"_power_{power}") for name, power in powers.items()]
    factors = [quoted(name) + (f" ** {power}" if power > 1 else "") for name, power in powers.items()]
    return Feature("_times_".join(words), " * ".join(factors), tuple(powers))


@step("splines")
class Splines(Transformer):
    """Adds a B-spline basis: knots + degree - 1 smooth bumps, which sum to 1 at every value.

    Where equal values make knots coincide, the knots are spread over the distinct values instead.

    Missing and unseen: a missing value is 0 in every column, which no other value is. A value beyond the
    training range is treated as the nearest end.
    """

    examples = (
        {"columns": ["age"], "knots": 4},
        {"columns": ["balance"], "knots": 3, "degree": 1, "spacing": "uniform"},
    )

    knots: Annotated[int, Field(ge=2, le=1000)] = option(5, "How many knots, both ends included.")
    degree: Annotated[int, Field(ge=1, le=5)] = option(3, "1 gives straight pieces, and 3 cubic ones.")
    spacing: Literal["quantile", "uniform"] = option("quantile", "Where the knots go in the training range.")

    def learn(self, frame: Frame, context: Context) -> State:
        inner = self._inner_knots(present(frame.array(self.column)).clip(-_FARTHEST_KNOT, _FARTHEST_KNOT))
        steps = np.arange(1, self.degree + 1)
        before, after = inner[0] - steps * (inner[1] - inner[0]), inner[-1] + steps * (inner[-1] - inner[-2])
        return {"knots": np.concatenate([before[::-1], inner, after])}

    def features(self, state: State) -> list[Feature]:
        knots, column = state["knots"], quoted(self.column)
        return [
            Feature(
                f"{self.column}_spline_{number}",
                f"B-spline of degree {self.degree} in {column}, above 0 from {low:.4g} to {high:.4g}",
            )
            for number, (low, high) in enumerate(zip(knots, knots[self.degree + 1 :], strict=False), 1)
        ]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        knots, values = state["knots"], frame.array(self.column)
        inside = np.fmin(np.fmax(values, knots[self.degree]), knots[-self.degree - 1])
        basis = _basis(knots.tobytes(), self.degree)(inside)
        basis[np.isnan(values)] = 0
        return list(np.ascontiguousarray(basis.T))

    def _inner_knots(self, values: np.ndarray) -> np.ndarray:
        shares = np.linspace(0, 1, self.knots)
        if len(values) == 0:
            return shares
        low, high = values.min(), values.max()
        if self.spacing == "quantile":
            knots = np.quantile(values, shares)
            knots = knots if _rising(knots) else np.quantile(np.unique(values), shares)
        else:
            knots = np.linspace(low, high, self.knots)
        return knots if _rising(knots) else low + shares * max(abs(low), 1)


def _rising(knots: np.ndarray) -> bool:
    return bool((np.diff(knots) > 0).all())


@lru_cache(maxsize=1024)
def _basis(knots: bytes, degree: int) -> BSpline:
    """Cached, because building it costs far more than one row does."""
    points = np.frombuffer(knots).copy()
    return BSpline(points, np.eye(len(points) - degree - 1), degree)
