"""Boruta: keeping every column that beats shuffled copies of the columns."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from boruta import BorutaPy
from pydantic import Field, PositiveInt

from featurekiln.steps.contract import Context, option, step
from featurekiln.steps.selection.binning import binned
from featurekiln.steps.selection.trees import forest_settings, gain_shares, steadied
from featurekiln.steps.selector import Selector, Verdict
from featurekiln.tables.frame import Frame
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target

_BINS = 15
_ROW_SHARE = 0.632
_SHADOWS = 100


@step("boruta")
class Boruta(Selector):
    """Keeps every column that a random forest finds more useful than shuffled copies, round after round.

    The `boruta` package runs the rounds and the tests. The forest is LightGBM's, on columns cut into
    16 bins, and sees a new 63% of the rows in each round. A category with more levels than bins is judged
    by its cross-fitted target mean. Each column ends as confirmed, tentative or rejected.

    Missing and unseen: gaps form a bin of their own.
    """

    examples = ({"rounds": 10, "trees": 12}, {"rounds": 3, "trees": 12, "keep_tentative": False})

    rounds: PositiveInt = option(30, "The most rounds. Nothing is confirmed in fewer than 8.")
    keep_tentative: bool = option(True, "Keep undecided columns that beat the best copy in a typical round.")
    max_rows: PositiveInt = option(20_000, "Judge on a sample of at most this many rows.")
    trees: Annotated[int, Field(ge=4)] = option(40, "How many trees each round's forest has.")
    alpha: Annotated[float, Field(gt=0, lt=1)] = option(0.05, "The significance level of the tests.")

    def judge(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Verdict:
        assert target is not None
        rows = rule.sample(self.max_rows, context.seed)
        matrix = binned(frame, target, rule, rows, _BINS, context.seed)
        forest = _Forest(steadied(target.take(rows)), matrix, self.trees, context)
        search = BorutaPy(
            forest, self.trees, alpha=self.alpha, max_iter=self.rounds + 1, random_state=context.seed
        ).fit(matrix, forest.target.values)
        # Its `support_` also holds the tentative columns whenever none is rejected.
        statuses = np.select(
            [search.ranking_ == 1, search.support_weak_], ["confirmed", "tentative"], "rejected"
        )
        history = search.importance_history_[1:]
        widths = (~np.isnan(history)).sum(axis=1)
        shadow_max = [float(gains[width:].max()) for gains, width in zip(forest.rounds, widths, strict=True)]
        importance = {
            name: past[~np.isnan(past)].tolist() for name, past in zip(frame, history.T, strict=True)
        }
        return self._verdict(dict(zip(frame, statuses.tolist(), strict=True)), importance, shadow_max)

    def _verdict(
        self, status: dict[str, str], importance: dict[str, list[float]], shadow_max: list[float]
    ) -> Verdict:
        keeps = ("confirmed", "tentative") if self.keep_tentative else ("confirmed",)
        kept: dict[str, str] = {}
        dropped: dict[str, str] = {}
        for name, past in importance.items():
            hits = sum(ours > best for ours, best in zip(past, shadow_max, strict=False))
            reason = f"Boruta {status[name]}: beat every shuffled copy in {hits} of {len(past)} rounds"
            (kept if status[name] in keeps else dropped)[name] = reason
        return Verdict(kept, dropped, {"status": status, "importance": importance, "shadow_max": shadow_max})


@dataclass
class _Forest:
    """The estimator that BorutaPy drives. It is given the live columns and then their shuffled copies."""

    target: Target
    columns: np.ndarray
    trees: int
    context: Context
    rounds: list[np.ndarray] = field(default_factory=list)

    def set_params(self, **_: Any) -> Self:
        return self

    def fit(self, matrix: np.ndarray, _: np.ndarray) -> Self:
        rng = np.random.default_rng([self.context.seed, len(self.rounds)])
        rows = np.sort(rng.permutation(len(matrix))[: max(1, int(len(matrix) * _ROW_SHARE))])
        matrix = np.hstack([matrix[rows], self._more_shadows(matrix.shape[1] // 2, rows, rng)])
        # Shuffled, because LightGBM gives tied gains to the first column.
        order = rng.permutation(matrix.shape[1])
        seed = int(rng.integers(2**31))
        settings = forest_settings(len(order), self.trees)
        gains = gain_shares(
            matrix[:, order], self.target.take(rows), self.trees, seed, self.context.n_jobs, settings
        )
        self.rounds.append(gains[np.argsort(order)])
        return self

    @property
    def feature_importances_(self) -> np.ndarray:
        return self.rounds[-1]

    def _more_shadows(self, present: int, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """BorutaPy drops a rejected column's copy too. The bar then sinks, and lucky columns get over it."""
        width = self.columns.shape[1]
        picked = rng.permutation(width)[: max(0, min(width, _SHADOWS) - present)]
        return rng.permuted(self.columns[np.ix_(rows, picked)], axis=0)
