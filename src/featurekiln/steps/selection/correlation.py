"""Pruning columns that say the same thing."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from featurekiln.errors import KilnError, suggestion
from featurekiln.steps.contract import Context, option, step
from featurekiln.steps.selection.association import ranks, strength, target_vectors, unit_vector
from featurekiln.steps.selection.ranking import best_first
from featurekiln.steps.selector import Selector, Verdict
from featurekiln.tables.frame import Frame
from featurekiln.tables.splits import SplitRule
from featurekiln.tables.target import Target

_SKETCH = 1024
# Five standard errors of a sketched correlation, on Fisher's scale.
_MARGIN = 5 / np.sqrt(_SKETCH)
_LEAST_OVERLAP = 0.5


@step("correlation")
class CorrelationPruning(Selector):
    """Of columns that are correlated above a threshold, keeps the one most correlated with the target.

    No two kept columns are above the threshold, unless both are protected. Pairs are screened on a
    short random projection of the rows and then measured on all rows, so thousands of columns are quick.
    Categories are kept.

    Missing and unseen: a pair is measured on the rows that have both values, if those are at least half.
    """

    examples = (
        {},
        {"method": "spearman", "threshold": 0.05, "protect": ["age"]},
        {"threshold": 0.05, "keep": "first"},
    )

    threshold: Annotated[float, Field(gt=0, lt=1)] = option(0.95, "The largest correlation that may stay.")
    method: Literal["pearson", "spearman"] = option("pearson", "Correlate the values, or their ranks.")
    protect: list[str] | None = option(None, "Columns that are never dropped.")
    keep: Literal["useful", "first"] = option("useful", "`first` goes by name, and needs no labels.")

    def needs_labels(self) -> bool:
        return self.keep == "useful"

    def split(self, frame: Frame, offered: Sequence[str], context: Context) -> list[Self]:
        for name in self.protect or ():
            if name not in frame:
                raise KilnError(f'there is no column "{name}". {suggestion(name, frame)}')
        return super().split(frame, offered, context)

    def judge(self, frame: Frame, target: Target | None, rule: SplitRule, context: Context) -> Verdict:
        numbers = {name: frame.array(name) for name in frame if frame.kind(name) == "number"}
        if self.method == "spearman":
            numbers = {name: ranks(values) for name, values in numbers.items()}
        groups: dict[str, dict[str, float]] = {}
        dropped = {}
        for name, twin, r in self._pruned(numbers, target, context.seed) if numbers else ():
            groups.setdefault(twin, {})[name] = r
            dropped[name] = f'correlation {r:.3f} with "{twin}", which is kept'
        kept = {name: self._why_kept(name, name in numbers) for name in frame if name not in dropped}
        evidence = {"groups": [{"kept": name, "dropped": twins} for name, twins in groups.items()]}
        return Verdict(kept, dropped, evidence)

    def _why_kept(self, name: str, is_number: bool) -> str:
        if name in (self.protect or ()):
            return "protected"
        return f"no correlation above {self.threshold:g} with a kept column" if is_number else "a category"

    def _pruned(
        self, numbers: dict[str, np.ndarray], target: Target | None, seed: int
    ) -> Iterator[tuple[str, str, float]]:
        """Each dropped column, the kept one that stands for it, and their correlation."""
        names, columns = list(numbers), list(numbers.values())
        places = {name: place for place, name in enumerate(names)}
        sketches, usefulness = _sketched(columns, target if self.needs_labels() else None, seed)
        likely = _likely_correlations(sketches, columns, seed)
        bar = np.tanh(np.arctanh(self.threshold) - min(_MARGIN, np.arctanh(self.threshold)))
        protected = set(self.protect or ())
        kept = np.array([name in protected for name in names])
        for name in best_first(dict(zip(names, usefulness, strict=True))):
            place = places[name]
            if kept[place]:
                continue
            suspects = np.flatnonzero(kept & (likely[place] > bar))
            for other in suspects[np.argsort(-likely[place, suspects].round(3), kind="stable")]:
                r = _correlation(columns[place], columns[other])
                if abs(r) > self.threshold:
                    yield name, names[other], r
                    break
            else:
                kept[place] = True


def _sketched(columns: list[np.ndarray], target: Target | None, seed: int) -> tuple[np.ndarray, list[float]]:
    """Each column folded to a short vector with about the same correlations, and its use to the target.

    Unlike a sample of rows, this cannot miss the few outliers that decide a correlation.
    """
    n_rows = len(columns[0])
    width = min(n_rows, _SKETCH)
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], n_rows)
    targets = None if target is None else target_vectors(target)
    padded = np.zeros(-(-n_rows // width) * width)
    sketches, usefulness = np.empty((len(columns), width), np.float32), []
    for place, column in enumerate(columns):
        vector = unit_vector(column)
        usefulness.append(0.0 if targets is None else strength(vector, targets))
        np.multiply(vector, signs, out=padded[:n_rows])
        folded = padded.reshape(-1, width).sum(axis=0)
        sketches[place] = folded / (np.linalg.norm(folded) or 1.0)
    return sketches, usefulness


def _likely_correlations(sketches: np.ndarray, columns: list[np.ndarray], seed: int) -> np.ndarray:
    """A generous estimate of the size of each pair's correlation."""
    likely = np.abs(sketches @ sketches.T)
    rows = np.random.default_rng(seed).permutation(len(columns[0]))[:_SKETCH]
    known = np.array([~np.isnan(column[rows]) for column in columns], np.float32)
    if known.all():
        return likely
    # Gaps count as zeros in a sketch, which shrinks a correlation by about the share of rows in common.
    known /= np.sqrt(known.sum(axis=1, keepdims=True).clip(min=1))
    return likely / (known @ known.T).clip(min=_LEAST_OVERLAP) ** 2


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    has_first, has_second = ~np.isnan(first), ~np.isnan(second)
    both = has_first & has_second
    if both.sum() < max(3, _LEAST_OVERLAP * np.sqrt(float(has_first.sum()) * has_second.sum())):
        return 0.0
    return float(np.clip(unit_vector(first[both]) @ unit_vector(second[both]), -1, 1))
