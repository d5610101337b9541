"""How often each level went with each outcome."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import Crossable, TargetTableEncoder, is_yes_or_no, sums, totals
from featurekiln.tables.frame import Frame

Stat = Literal["positives", "negatives", "odds_ratio", "log_odds_ratio"]

_FORMULAS = {
    "positives": "count of positive rows with the same {key}",
    "negatives": "count of negative rows with the same {key}",
    "odds_ratio": "odds of a positive row with the same {key}, over the odds in all other rows",
    "log_odds_ratio": "log of the odds of a positive row with the same {key}, over those in all other rows",
}


@step("bin_counts")
class BinCounts(Crossable, TargetTableEncoder):
    """Bin counting: the positive and negative rows of each level, and its odds ratio against all other rows,
    with 0.5 added to each of the four counts. For a numeric target, positive means above its mean.
    A fold's counts are scaled up to all training rows, so that they match those of new rows.

    Missing and unseen: missing is a level of its own. Rare and unseen levels share one back-off bin.
    """

    examples = (
        {"columns": ["customer"], "min_count": 5},
        {"columns": ["city"], "crossed_with": ["size"], "stats": ["odds_ratio"], "noise": 1.0},
    )

    stats: Annotated[list[Stat], Field(min_length=1)] = option(
        ("positives", "negatives", "log_odds_ratio"),
        "Any of `positives`, `negatives`, `odds_ratio`, `log_odds_ratio`.",
    )
    min_count: Annotated[int, Field(ge=1)] = option(2, "Levels with fewer rows go to the back-off bin.")
    noise: Annotated[float, Field(ge=0, allow_inf_nan=False)] = option(
        0.0, "The scale of Laplace noise on the counts of the training features. New rows get none."
    )

    def learn(self, frame: Frame, context: Context) -> State:
        return {**super().learn(frame, context), "rows": frame.n_rows}

    def features(self, state: State) -> list[Feature]:
        return [
            feature
            for stat in self.stats
            for feature in self.per_class(
                f"{self.key_name}_{stat}", _FORMULAS[stat].format(key=self.key_in_words)
            )
        ]

    def learn_target(self, state: State, design: Any, y: np.ndarray, context: Context) -> State:
        return self._table(*self._counts(state, design, y))

    def learn_fold(self, state: State, design: Any, y: np.ndarray, context: Context) -> State:
        bins, counts, overall = self._counts(state, design, y)
        if self.noise:
            # The fold's own keys are part of the seed, so that each fold draws other noise.
            rng = np.random.default_rng([context.seed, abs(int(design.sum()))])
            counts = np.maximum(counts + rng.laplace(0, self.noise, counts.shape), 0)
        return self._table(bins, counts, overall)

    def _counts(self, state: State, design: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each place's bin, each bin's positives and negatives, and those of all rows."""
        size, scale = state["index"]["size"], state["rows"] / len(y)
        # The place for unseen levels is the back-off bin.
        bins = np.where(totals(design, size) < self.min_count, size, np.arange(size + 2))
        binned = np.where(bins < size, bins, bins - size - 2)[design]
        positives = sums(binned, size, y if is_yes_or_no(y) else y > y.mean(axis=0))
        counts = np.stack([positives, totals(binned, size)[:, None] - positives]) * scale
        return bins, counts, counts.sum(axis=1, keepdims=True)

    def _table(self, bins: np.ndarray, counts: np.ndarray, overall: np.ndarray) -> State:
        inside, outside = counts + 0.5, np.maximum(overall - counts, 0) + 0.5
        ratio = (inside[0] / inside[1]) / (outside[0] / outside[1])
        # An empty bin says nothing either way.
        ratio[counts.sum(axis=0) == 0] = 1
        found = {
            "positives": counts[0],
            "negatives": counts[1],
            "odds_ratio": ratio,
            "log_odds_ratio": np.log(ratio),
        }
        return {"table": np.hstack([found[stat] for stat in self.stats])[bins]}
