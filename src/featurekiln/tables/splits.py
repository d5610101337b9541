"""The split rule: which rows' labels may inform which other rows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from featurekiln.errors import KilnError
from featurekiln.tables.frame import MISSING, Column, Frame
from featurekiln.tables.keys import Levels
from featurekiln.tables.target import Target

Fold = tuple[np.ndarray, np.ndarray]  # the rows to learn from, and the rows that they may inform

TIME_STRETCHES = 40


@dataclass(frozen=True, eq=False)
class SplitRule:
    """Each row's group number and time, where the card declares them."""

    n_rows: int
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    horizon: np.timedelta64 = field(default_factory=lambda: np.timedelta64(0, "us"))

    def take(self, rows: np.ndarray) -> SplitRule:
        groups, times = (None if part is None else part[rows] for part in (self.groups, self.times))
        return replace(self, n_rows=len(rows), groups=groups, times=times)

    def known_at(self, moment: np.datetime64) -> np.ndarray:
        """Which rows' labels are usable at this moment."""
        assert self.times is not None
        return (self.times < moment) & (self.times + self.horizon <= moment)

    def folds(self, count: int, seed: int) -> list[Fold]:
        """Shuffled folds, whole groups, or earlier rows only. Labels play no part in them.

        With times, the earliest rows have nothing to learn from and are in no fold's second half.
        """
        parts = self._parts(count, seed)
        if self.times is None:
            masks = [(parts != part, parts == part) for part in range(count)]
        elif self.groups is None:
            masks = self._forward(count)
        else:
            masks = [
                (known & (parts != part), block & (parts == part))
                for known, block in self._forward(count)
                for part in range(count)
            ]
        return [
            (np.flatnonzero(fit), np.flatnonzero(rest)) for fit, rest in masks if fit.any() and rest.any()
        ]

    def scoring_folds(self, count: int, seed: int) -> list[Fold]:
        """Folds on which to compare models. Rows that all lie within one horizon can still be compared."""
        return self.folds(count, seed) or replace(self, times=None).folds(count, seed)

    @property
    def is_snapshot(self) -> bool:
        """Whether all rows have one and the same time, which leaves no later rows to set aside."""
        return self.times is not None and bool((self.times == self.times[:1]).all())

    def hold_out(self, share: float, seed: int, target: Target | None = None) -> Fold:
        """The rows to learn from, and about `share` of the rows set aside. Rows between may be in neither."""
        if self.times is not None and not self.is_snapshot:
            kept, aside = self._hold_out_latest(share, seed)
        else:
            aside = self._hold_out_at_random(share, seed, target)
            kept = ~aside
        return np.flatnonzero(kept), np.flatnonzero(aside)

    def apart_from(self, aside: np.ndarray) -> np.ndarray:
        """The rows whose labels may inform all the rows of this mask."""
        kept = ~aside
        if self.times is not None and aside.any():
            kept &= self.known_at(self.times[aside].min())
        if self.groups is not None:
            kept &= ~np.isin(self.groups, self.groups[aside])
        return np.flatnonzero(kept)

    def sample(self, most: int, seed: int) -> np.ndarray:
        """At most `most` rows in their order, as whole groups where those are small enough."""
        if self.n_rows <= most:
            return np.arange(self.n_rows)
        order = np.random.default_rng(seed).permutation(self.n_rows)
        if self.groups is not None and np.bincount(self.groups).max() * 50 <= most:
            order = np.argsort(self._shuffled_units(seed), kind="stable")
            order = order[:most][self.groups[order[:most]] != self.groups[order[most]]]
        return np.sort(order[:most])

    def clusters(self) -> np.ndarray | None:
        """Numbers for the sets of rows whose errors go together: stretches of time, or else groups."""
        if self.times is None:
            return self.groups
        numbers = stretches(self.times, TIME_STRETCHES)
        return numbers if len(np.unique(numbers)) >= TIME_STRETCHES // 4 else self.groups

    def _shuffled_units(self, seed: int) -> np.ndarray:
        """For each row, the place of its group (or of itself) in a random order."""
        units = (
            np.arange(self.n_rows) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        )
        return np.random.default_rng(seed).permutation(units.max(initial=-1) + 1)[units]

    def _parts(self, count: int, seed: int) -> np.ndarray:
        return self._shuffled_units(seed) % count

    def _forward(self, count: int) -> list[Fold]:
        assert self.times is not None
        ordered = np.sort(self.times)
        starts = np.unique(ordered[np.arange(1, count + 1) * self.n_rows // (count + 1)])
        blocks = np.searchsorted(starts, self.times, side="right") - 1
        return [(self.known_at(start), blocks == block) for block, start in enumerate(starts)]

    def _hold_out_latest(self, share: float, seed: int) -> Fold:
        assert self.times is not None
        moments, counts = np.unique(self.times, return_counts=True)
        from_here = np.cumsum(counts[::-1])[::-1]
        start = moments[np.abs(from_here - share * self.n_rows).argmin()]
        kept, aside = self.known_at(start), self.times >= start
        if self.groups is not None:
            # A group on both sides of the cut keeps its rows on one side only.
            spans = np.isin(self.groups, np.intersect1d(self.groups[kept], self.groups[aside]))
            goes_late = self._parts(3, seed) == 0
            kept, aside = kept & ~(spans & goes_late), aside & ~(spans & ~goes_late)
        return kept, aside

    def _hold_out_at_random(self, share: float, seed: int, target: Target | None) -> np.ndarray:
        units = self._shuffled_units(seed)
        sizes = np.bincount(units)
        strata = np.zeros(len(sizes), dtype=int)
        if target is not None and target.task != "regression":
            strata = _rarest_class(units, target.values.astype(int))
        aside = np.zeros(len(sizes), dtype=bool)
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            midpoints = np.cumsum(sizes[members]) - sizes[members] / 2
            # The last member always stays, so that no class is lost to training.
            aside[members[:-1]] = midpoints[:-1] < share * sizes[members].sum()
        if self.groups is not None and not aside.any() and len(sizes) > 1:
            aside[sizes.argmin()] = True
        return aside[units]


def split_rule(
    n_rows: int, groups: Column | None, times: Column | None, horizon: np.timedelta64
) -> SplitRule:
    """The rule for these columns. A row without a group is a group of its own."""
    numbers = None
    if groups is not None:
        levels = Levels.seen_in(groups)
        numbers = levels.locate(groups)
        alone = numbers == MISSING
        numbers[alone] = len(levels) + np.arange(alone.sum())
    moments = None if times is None else np.asarray(times)
    if moments is not None and np.isnan(moments).any():
        raise KilnError(
            f"{np.isnan(moments).sum():,} rows have no time, so nothing says what they may know. "
            "Fill in their time or remove them."
        )
    return SplitRule(n_rows, numbers, moments, horizon)


def stretches(times: np.ndarray, count: int) -> np.ndarray:
    """Each row's stretch of time, among `count` of about as many rows. No moment is divided."""
    return np.searchsorted(np.sort(times), times) * count // max(len(times), 1)


def _rarest_class(units: np.ndarray, classes: np.ndarray) -> np.ndarray:
    rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    rarest = np.full(units.max() + 1, len(rarity))
    np.minimum.at(rarest, units, rarity[classes])
    return rarest


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows with their labels and their split rule."""

    frame: Frame
    target: Target
    rule: SplitRule

    def __len__(self) -> int:
        return self.frame.n_rows

    def take(self, rows: np.ndarray) -> Labelled:
        return Labelled(self.frame.take(rows), self.target.take(rows), self.rule.take(rows))

    def with_frame(self, frame: Frame) -> Labelled:
        return replace(self, frame=frame)
