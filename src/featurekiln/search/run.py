"""The search: propose, screen, rank, and keep what cross-validation bears out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from featurekiln.search.candidates import Candidate, Material, Scope, best, likeness_sample
from featurekiln.search.contest import Contest, Trial
from featurekiln.search.formulas import row_wise
from featurekiln.search.keyed import Crosses
from featurekiln.search.promise import promise
from featurekiln.search.screen import Screen
from featurekiln.search.smooth import linear_scores, neighbour_means

_LEAST_SCORE = 2.0  # of a candidate that costs a fit; formulas are cheap enough to rank without one
_PROMISING = 3.0  # a family whose best candidate scores less is not worth a cross-validation
_LEAST_PROMISE = 0.02


import os

E = os.environ.get


def search_features(contest: Contest, scope: Scope) -> None:
    plain = Material.of(contest)
    if not scope.interpretable and E("O") == "first":
        try_smooth(contest, scope, plain)
    try_keys(contest, scope)
    fresh = None
    for _ in range(scope.rounds):
        if not (fresh := try_formulas(contest, scope, fresh)):
            break
    if not scope.interpretable and E("O") != "first":
        try_smooth(contest, scope, Material.of(contest) if E("O") == "fed" else plain)


def try_group_statistics(contest: Contest, scope: Scope) -> None:
    draft, material = contest.draft, Material.of(contest)
    # A statistic of later rows' windows would show a row its own future.
    later = {
        name for name, entry in draft.recipe.entries.items() if draft.context.holds_events(entry.sources)
    }
    numbers, keys = (
        [name for name in names if name not in later] for names in (material.numbers, material.keys)
    )
    crosses = Crosses(replace(material, numbers=numbers, keys=keys), _screen(contest), scope)
    _try(contest, scope, "group statistics", best(crosses.group_statistics(), scope.survivors, _LEAST_SCORE))


def try_keys(contest: Contest, scope: Scope) -> None:
    crosses = Crosses(Material.of(contest), _screen(contest), scope)
    crosses.cross()
    found = best(crosses.counts(), scope.survivors // 2, _LEAST_SCORE)
    if not scope.interpretable:
        found += best(crosses.target_means(), scope.survivors, _LEAST_SCORE)
    _try(contest, scope, "counts and target means", found)


def try_formulas(contest: Contest, scope: Scope, fresh: list[str] | None) -> list[str]:
    material, screen = Material.of(contest), _screen(contest)
    frame = material.frame.select(material.numbers).take(screen.rows)

    def screened() -> Iterator[Candidate]:
        for step in row_wise(material, scope, fresh):
            with np.errstate(all="ignore"):
                values = np.asarray(step.apply({}, frame, contest.draft.context)[0])
            yield Candidate(step, screen.of_numbers(values), likeness_sample(values))

    return _try(contest, scope, "formulas", best(screened(), 2 * scope.survivors, -np.inf))


def try_smooth(contest: Contest, scope: Scope, material: Material) -> None:
    rows, seed = contest.draft.rows, contest.draft.context.seed
    steps = [*neighbour_means(material, rows, seed), *linear_scores(material, rows)]
    promises = [promise(contest, step) for step in steps]
    contest.log = promises
    names = contest.make(step for step, share in zip(steps, promises) if share > _LEAST_PROMISE)
    contest.take_best([Trial("smooth " + " ".join(f"{100 * p:.0f}" for p in promises), names)])


def _screen(contest: Contest) -> Screen:
    return Screen(contest.finding.errors, contest.referee.scored)


def _try(contest: Contest, scope: Scope, label: str, candidates: Iterable[Candidate]) -> list[str]:
    candidates = list(candidates)
    if contest.room <= 0 or not any(candidate.score > _PROMISING for candidate in candidates):
        return []
    names = contest.make(candidate.step for candidate in candidates)
    most = int(np.clip(len(contest.draft.rows) // 800, 4, scope.block))
    return contest.take_best([Trial(label, contest.ranked(names, 2 * most if contest.is_linear else most))])
