"""Candidates that look at the other rows with the same key: counts, target means and group statistics."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from featurekiln.search.candidates import Candidate, Material, Scope, likeness_sample
from featurekiln.search.screen import Screen
from featurekiln.steps import Frequency, GroupStats, TargetMean
from featurekiln.steps.aggregation.groups import Stat
from featurekiln.tables.frame import Keys

Key = tuple[str, ...]

_MAX_DISTINCT_SHARE = 0.85  # beyond it, hardly a row shares its key
_MAX_GROUPING_SHARE = 0.05  # a number with more distinct values is a measurement, not a group
_LEAST_GROUP_ROWS = 10  # in smaller groups a training row sways its own statistic, which no new row does
_FEW_GROUPS = 20  # the means of fewer groups say no more than the key itself
_TARGET_FOLDS = 10


class Crosses:
    """Each key's rows as codes, and what the screen makes of them."""

    def __init__(self, material: Material, screen: Screen, scope: Scope) -> None:
        self.material, self.screen, self.scope = material, screen, scope
        self.codes: dict[Key, np.ndarray] = {}
        for name in [*material.keys[: 4 * scope.keys], *material.recorded_numbers[: 4 * scope.keys]]:
            column = material.frame[name]
            self._keep((name,), column.codes if isinstance(column, Keys) else column)
        singles = sorted(self.codes, key=lambda key: -material.finding.importance.get(key[0], 0))
        # Two columns can matter only together, so pairs reach further down than importance would go.
        self.paired = [name for (name,) in singles if self._groups_rows(name)][: scope.keys * 5 // 2]
        self.groupings = self.paired[: scope.keys]
        self.scores: dict[Key, float] = {}

    def cross(self) -> None:
        """Add every pair of groupings, and then a third column to the best pairs."""
        screen, scope = self.screen, self.scope
        for left, right in combinations(self.paired, 2):
            self._cross((left,), right)
        self.scores = {key: screen.of_keys(codes[screen.rows]) for key, codes in self.codes.items()}
        pairs = sorted((key for key in self.codes if len(key) == 2), key=lambda key: -self.scores[key])
        for pair in pairs[: scope.keys]:
            for name in self.groupings:
                if name not in pair:
                    self._cross(pair, name)
        self.scores |= {
            k: screen.of_keys(c[screen.rows]) for k, c in self.codes.items() if k not in self.scores
        }

    def target_means(self) -> Iterator[Candidate]:
        for key in self._free_keys():
            step = TargetMean([key[0]], crossed_with=list(key[1:]), folds=_TARGET_FOLDS)
            yield Candidate(step, self.scores[key])

    def counts(self) -> Iterator[Candidate]:
        for key in self._free_keys():
            codes = self.codes[key]
            values = np.log(np.bincount(codes))[codes[self.screen.rows]]
            step = Frequency([key[0]], crossed_with=list(key[1:]), measure=self.material.count_measure)
            yield Candidate(step, self.screen.of_numbers(values), likeness_sample(values))

    def group_statistics(self) -> Iterator[Candidate]:
        rows = self.screen.rows
        for by in self.groupings:
            codes = self.codes[by,]
            if np.quantile(np.bincount(codes)[codes], 0.1) < _LEAST_GROUP_ROWS:
                continue
            for name in self.material.plain_numbers[: self.scope.keys]:
                if name != by:
                    for stat, values in _about_group(self.material.frame.array(name), codes, rows).items():
                        step = GroupStats([name], by=[by], stats=[stat])
                        yield Candidate(step, self.screen.of_numbers(values), likeness_sample(values))

    def _free_keys(self) -> list[Key]:
        return [key for key in self.codes if key[1:] or key[0] not in self.scope.encoded_by_hand]

    def _groups_rows(self, name: str) -> bool:
        codes = self.codes[name,]
        return name in self.material.keys or codes.max() < _MAX_GROUPING_SHARE * len(codes)

    def _cross(self, key: Key, name: str) -> None:
        crossed, other = tuple(sorted((*key, name))), self.codes[name,]
        if crossed not in self.codes:
            finest = max(self.codes[key].max(), other.max())
            self._keep(
                crossed,
                self.codes[key].astype(np.int64) * (other.max() + 1) + other,
                more_than=int(finest * 1.02),
            )

    def _keep(self, key: Key, values: np.ndarray, more_than: int = 0) -> None:
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        if more_than < codes.max() < _MAX_DISTINCT_SHARE * len(codes):
            self.codes[key] = codes.astype(np.int32)


def _about_group(values: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> dict[Stat, np.ndarray]:
    """Quick stand-ins for what `group_stats` will compute for those that pass."""
    known = ~np.isnan(values)
    with np.errstate(all="ignore"):
        means = (np.bincount(codes, np.where(known, values, 0)) / np.bincount(codes, known))[codes[rows]]
        stats: dict[Stat, np.ndarray] = {"difference": values[rows] - means, "ratio": values[rows] / means}
    if codes.max() > _FEW_GROUPS:
        stats["mean"] = means
    return stats
