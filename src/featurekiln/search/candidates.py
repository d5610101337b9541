"""What the search proposes from, and how it keeps the best of many proposals."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from featurekiln.recipe.draft import Draft
from featurekiln.search.contest import Contest
from featurekiln.search.referee import Finding, for_trees
from featurekiln.steps.contract import Step
from featurekiln.tables.frame import KEY_KINDS, Frame, Keys

_CLOCK_CORRELATION = 0.8
_LIKENESS_ROWS = 2000
_TOO_ALIKE = 0.97
# One column of these steps means little alone, so a formula on it could not be read.
_PIECES = {"splines", "cycles", "bins", "tfidf", "pca"}
_FOUND = {"formula", "row_stats", "group_stats", "frequency"}


@dataclass(frozen=True)
class Scope:
    """What the search may do. The bounds are counts, so that results repeat."""

    numbers: int  # columns that are paired in formulas
    keys: int  # columns that are crossed
    survivors: int  # candidates of each family that are ranked
    block: int  # features that one trial adds
    rounds: int  # of formulas, each on the winners of the last
    neighbour_rows: int  # a longer table gets no neighbours, which cost a search for every row
    topics: int = 0  # SVD components of each text
    interpretable: bool = False
    rows: int = 0  # that the chosen steps will be fitted on in the end
    encoded_by_hand: frozenset[str] = frozenset()


EFFORTS = {
    "low": Scope(numbers=8, keys=6, survivors=12, block=8, rounds=1, neighbour_rows=50_000),
    "normal": Scope(numbers=14, keys=10, survivors=24, block=12, rounds=2, neighbour_rows=300_000),
    "high": Scope(numbers=24, keys=16, survivors=60, block=16, rounds=4, neighbour_rows=2_000_000, topics=8),
}


@dataclass(frozen=True, eq=False)
class Candidate:
    step: Step
    score: float
    values: np.ndarray | None = None  # a sample, to tell near copies


@dataclass(frozen=True, eq=False)
class Material:
    """The label-free columns to build on, the most important first."""

    frame: Frame
    numbers: list[str]
    keys: list[str]
    made: dict[str, str]  # the step behind each automatic column
    finding: Finding
    count_measure: Literal["share", "others"]

    @classmethod
    def of(cls, contest: Contest) -> Material:
        draft, finding = contest.draft, contest.finding

        def ranked(*kinds: str) -> list[str]:
            return finding.by_importance(draft.columns(*kinds, label_free=True))

        made = {
            name: entry.family for name, entry in draft.recipe.entries.items() if entry.origin == "automatic"
        }
        numbers = [n for n in ranked("number") if made.get(n) not in _PIECES and not tracks_clock(draft, n)]
        keys = [name for name in ranked(*KEY_KINDS) if made.get(name) not in _PIECES]
        return cls(draft.rows.frame, numbers, keys, made, finding, count_measure(draft))

    @property
    def plain_numbers(self) -> list[str]:
        """The numbers that no search made."""
        return [name for name in self.numbers if self.made.get(name) not in _FOUND]

    @property
    def recorded_numbers(self) -> list[str]:
        """The numbers that can serve as keys: where computed amounts are equal, that is chance."""
        return [name for name in self.numbers if self.made.get(name, "lookup") in ("lookup", "date_parts")]

    def distinct(self, name: str) -> int:
        column = self.frame[name]
        return len(pd.unique(column.codes if isinstance(column, Keys) else column))


def count_measure(draft: Draft) -> Literal["share", "others"]:
    """With times, a row sees only earlier rows, so a count would grow with the clock."""
    return "others" if draft.rows.rule.times is None else "share"


def tracks_clock(draft: Draft, name: str) -> bool:
    """Whether later rows will have values that earlier rows never had."""
    if draft.rows.rule.times is None:
        return False
    sample = draft.rows.rule.sample(_LIKENESS_ROWS, 0)
    pair = for_trees(
        Frame({"a": draft.rows.frame[name][sample], "b": draft.rows.rule.times[sample]}, len(sample))
    )
    return bool(abs(unit_ranks(pair.array("a")) @ unit_ranks(pair.array("b"))) > _CLOCK_CORRELATION)


def likeness_sample(values: np.ndarray) -> np.ndarray:
    return values[:: max(1, len(values) // _LIKENESS_ROWS)].copy()


def unit_ranks(values: np.ndarray) -> np.ndarray:
    """The dot product of two of these is a rank correlation."""
    ranks = rankdata(np.where(np.isfinite(values), values, np.inf))
    ranks -= ranks.mean()
    return ranks / (np.linalg.norm(ranks) or 1)


def best(candidates: Iterable[Candidate], most: int, least_score: float) -> list[Candidate]:
    """The highest scores, without near copies of each other."""
    kept: list[Candidate] = []
    seen: list[np.ndarray] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        if candidate.score < least_score or len(kept) == most:
            break
        if candidate.values is not None:
            ranks = unit_ranks(candidate.values)
            if seen and np.abs(np.array(seen) @ ranks).max() > _TOO_ALIKE:
                continue
            seen.append(ranks)
        kept.append(candidate)
    return kept
