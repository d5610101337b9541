"""Selecting by what a tree model makes of the columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from featurekiln.steps.contract import Context, option, step
from featurekiln.steps.selection.binning import binned
from featurekiln.steps.selection.ranking import Ranker, best_first
from featurekiln.steps.selection.trees import forest_settings, gain_shares, steadied
from featurekiln.steps.selector import Verdict
from featurekiln.tables.frame import Frame
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target

_BINS = 32
_MEASURE = "share of the gain"

Scorer = Callable[[list[str]], dict[str, float]]


@dataclass(eq=False, repr=False, kw_only=True)
class _ByGain(Ranker):
    model: Literal["forest", "boosting"] = option("forest", "LightGBM as a random forest, or boosted.")
    trees: Annotated[int, Field(ge=4)] = option(100, "How many trees each model has.")
    max_rows: PositiveInt = option(50_000, "Judge on a sample of at most this many rows.")

    def scorer(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Scorer:
        """A function that fits the model on the named columns. They are binned only once."""
        assert target is not None
        rows = rule.sample(self.max_rows, context.seed)
        matrix = binned(frame, target, rule, rows, _BINS, context.seed)
        labels = steadied(target.take(rows))
        places = {name: place for place, name in enumerate(frame)}

        def score(names: list[str]) -> dict[str, float]:
            settings = (
                forest_settings(len(names), self.trees) if self.model == "forest" else {"num_leaves": 15}
            )
            columns = matrix[:, [places[name] for name in names]]
            shares = gain_shares(columns, labels, self.trees, context.seed, context.n_jobs, settings)
            return dict(zip(names, shares.tolist(), strict=True))

        return score


@step("importance")
class Importance(_ByGain):
    """Keeps the columns from which a random forest or a boosted model gains the most.

    The score is a column's share of the total gain. A category with many levels is judged by its
    cross-fitted target mean, so that it cannot win by memorising rows.

    Missing and unseen: gaps form a bin of their own.
    """

    examples = ({"top_k": 3, "trees": 20}, {"model": "boosting", "threshold": 0.05, "trees": 20})

    def judge(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Verdict:
        return self.verdict(self.scorer(frame, target, rule, context)(list(frame)), _MEASURE)


@step("recursive_elimination")
class RecursiveElimination(_ByGain):
    """Fits a tree model, drops the columns that it gains least from, and repeats.

    It stops when at most `top_k` columns are left and each has a share of the gain above `threshold`.
    At least one column stays.

    Missing and unseen: gaps form a bin of their own.
    """

    examples = ({"top_k": 3, "trees": 12}, {"model": "boosting", "threshold": 0.05, "trees": 12})

    share: Annotated[float, Field(gt=0, lt=1)] = option(0.2, "The share of columns dropped in each round.")

    def judge(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Verdict:
        score = self.scorer(frame, target, rule, context)
        most = self.most_kept(len(frame.columns))
        scores, dropped = score(list(frame)), {}
        while weakest := self._weakest(scores, most):
            for name in weakest:
                dropped[name] = f"{_MEASURE} {scores[name]:.3g}: among the weakest of {len(scores)} left"
            scores = score([name for name in scores if name not in dropped])
        kept = {
            name: f"{_MEASURE} {value:.3g} among the last {len(scores)}" for name, value in scores.items()
        }
        return Verdict(kept, dropped, {"scores": scores})

    def _weakest(self, scores: dict[str, float], most: int) -> list[str]:
        passing = sum(self.threshold is None or value > self.threshold for value in scores.values())
        floor = max(1, min(most, passing))
        return best_first(scores)[max(floor, len(scores) - max(1, int(self.share * len(scores)))) :]
