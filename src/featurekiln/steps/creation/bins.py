"""Numbers cut into ranges."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.creation.options import Positive
from featurekiln.steps.scaling.moments import present
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import MISSING, Column, Frame, Keys
from featurekiln.tables.keys import key_text
from featurekiln.tables.names import quoted

Method = Literal["quantile", "equal_width", "fixed_width", "powers_of_ten", "edges"]

DEFAULT_BINS = 10
_OPTION_OF = {"quantile": "bins", "equal_width": "bins", "fixed_width": "width", "edges": "edges"}
_POWERS = np.array([float(f"1e{power}") for power in range(309)])


@step("bins")
class Bins(Transformer):
    """Cuts a number into ranges, and adds the range's number or its label.

    `quantile` bins hold about equal numbers of rows and never divide equal values, so there may be fewer than
    asked. `equal_width` divides the training range. `fixed_width` is floor(value / width), as for age by
    decade. `powers_of_ten` counts the digits before the point: 0 below 1, 1 below 10, 2 below 100, with the
    value's sign. `edges` uses the ranges given.

    Missing and unseen: missing stays missing. A value beyond the training range joins the outermost learned
    bin. One outside the given edges is missing; start with `-.inf` or end with `.inf` to include it.
    """

    examples = (
        {"columns": ["price"], "bins": 4},
        {"columns": ["balance"], "method": "equal_width", "bins": 5, "output": "category"},
        {"columns": ["age"], "width": 10},
        {"columns": ["price"], "method": "powers_of_ten"},
        {"columns": ["age"], "edges": [0, 30, 60, 120], "labels": ["young", "middle", "old"]},
    )

    method: Method | None = option(
        None, "How to cut. Default: `edges` or `fixed_width` where their option is given, else `quantile`."
    )
    bins: Annotated[int, Field(ge=2, le=10_000)] | None = option(
        None, f"How many quantile or equal-width bins. Default: {DEFAULT_BINS}."
    )
    width: Positive | None = option(None, "The width of a fixed-width bin.")
    edges: tuple[float, ...] | None = option(
        None, "Rising edges, one more than there are bins. The first and the last are both included."
    )
    labels: tuple[str, ...] | None = option(None, "A name for each bin between the edges.")
    closed: Literal["left", "right"] = option(
        "left",
        "For given edges: a value on an edge starts the upper bin, or ends the lower as in pandas.cut.",
    )
    output: Literal["number", "category"] | None = option(
        None, "A category can be encoded afterwards. Default: a number from 0, or a category with `labels`."
    )

    def check(self) -> None:
        method = self._method
        for name in ("bins", "width", "edges"):
            given, needed = getattr(self, name) is not None, name == _OPTION_OF.get(method)
            if given and not needed:
                raise KilnError(f"`{name}` does not go with the method {method}. Leave one of them out.")
            if needed and not given and name != "bins":
                raise KilnError(f"the method {method} needs `{name}`. Add it.")
        if self.edges is not None:
            self._check_edges(self.edges)
        elif self.labels is not None or self.closed == "right":
            raise KilnError("`labels` and `closed` describe given edges. Add `edges`.")

    def learn(self, frame: Frame, context: Context) -> State:
        if self.edges is not None:
            return {"cuts": np.array(self.edges[1:-1])}
        if self._method not in ("quantile", "equal_width"):
            return {}
        values, count = present(frame.array(self.column)), self.bins or DEFAULT_BINS
        if len(values) == 0 or values.min() == values.max():
            return {"cuts": np.empty(0)}
        if self._method == "quantile":
            return {"cuts": quantile_cuts(np.sort(values), count)}
        return {"cuts": np.linspace(values.min(), values.max(), count + 1)[1:-1]}

    def features(self, state: State) -> list[Feature]:
        column = quoted(self.column)
        if self._method == "fixed_width":
            formula = f"floor({column} / {self.width:g})"
        elif self._method == "powers_of_ten":
            formula = f"digits before the point in {column}, with its sign"
        elif self.edges is not None:
            formula = f"bin of {column} between the edges {_numbers(self.edges)}"
        else:
            cuts = (
                f"cut at {_numbers(state['cuts'].tolist())}" if len(state["cuts"]) else "which was constant"
            )
            formula = f"{self._method.replace('_', '-')} bin of {column}, {cuts}"
        return [Feature(f"{self.column}_bin", formula)]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        numbers = self._bin_numbers(state, frame.array(self.column))
        if self.output == "number" or not (self.output or self.labels):
            return [numbers]
        if self.labels:
            return [_keys(numbers, list(map(key_text, self.labels)))]
        if "cuts" in state:
            return [_keys(numbers, list(map(str, range(len(state["cuts"]) + 1))))]
        seen = np.unique(numbers[np.isfinite(numbers)])
        return [
            _keys(np.where(np.isfinite(numbers), seen.searchsorted(numbers), np.nan), [*map(key_text, seen)])
        ]

    @property
    def _method(self) -> Method:
        return self.method or (
            "edges" if self.edges is not None else "fixed_width" if self.width else "quantile"
        )

    def _bin_numbers(self, state: State, values: np.ndarray) -> np.ndarray:
        if self.width:
            # 0.3 / 0.1 falls just short of 3, yet 0.3 starts that bin.
            return np.floor((values / self.width).round(9))
        if self._method == "powers_of_ten":
            return np.sign(values) * _POWERS.searchsorted(np.abs(values), side="right") + 0.0
        numbers = state["cuts"].searchsorted(values, side="right" if self.closed == "left" else "left")
        lowest, highest = (self.edges[0], self.edges[-1]) if self.edges else (-np.inf, np.inf)
        return np.where((values >= lowest) & (values <= highest), numbers, np.nan)

    def _check_edges(self, edges: tuple[float, ...]) -> None:
        if len(edges) < 3 or not all(low < high for low, high in pairwise(edges)):
            raise KilnError("`edges` must be at least three rising numbers, such as [0, 18, 65, 120].")
        names = {key_text(label) for label in self.labels or ()} - {""}
        if self.labels is not None and not len(self.labels) == len(names) == len(edges) - 1:
            raise KilnError(f"{len(edges)} edges make {len(edges) - 1} bins. Give each its own label.")


def quantile_cuts(ordered: np.ndarray, count: int) -> np.ndarray:
    """Cuts in the gaps between distinct values. A quantile among equal values moves to their nearer end."""
    wanted = np.arange(1, count) * len(ordered) / count
    values = ordered[wanted.astype(int)]
    starts, ends = ordered.searchsorted(values, side="left"), ordered.searchsorted(values, side="right")
    use_start = (starts > 0) & ((wanted - starts <= ends - wanted) | (ends == len(ordered)))
    gaps = np.unique(np.where(use_start, starts, ends))
    middles = ordered[gaps - 1] / 2 + ordered[gaps] / 2
    return np.where(middles > ordered[gaps - 1], middles, ordered[gaps])


def _keys(places: np.ndarray, levels: list[str]) -> Keys:
    return Keys(np.where(np.isnan(places), MISSING, places).astype(np.int32), np.array(levels, dtype=object))


def _numbers(values: Sequence[float], most: int = 12) -> str:
    shown = [f"{value:.6g}" for value in values]
    return ", ".join(shown if len(shown) <= most else [*shown[: most - 2], "...", shown[-1]])
