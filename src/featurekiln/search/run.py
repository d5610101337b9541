"""The search: propose, screen, rank, and keep what cross-validation bears out."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import numpy as np

from featurekiln.search.candidates import Candidate, Material, Scope, best, likeness_sample
from featurekiln.search.contest import Contest, Trial
from featurekiln.search.formulas import row_wise
from featurekiln.search.keyed import Crosses
from featurekiln.search.promise import promise
from featurekiln.search.screen import Gist, Screen
from featurekiln.search.smooth import linear_scores, neighbour_means
from featurekiln.steps import Pca
from featurekiln.steps.supervised import TargetStep

_LEAST_SCORE = 2.0  # of a candidate that costs a fit; formulas are cheap enough to rank without one
_PROMISING = 3.0  # a family whose best candidate scores less is not worth a cross-validation
_CHEAP_ROWS = 2000  # unless it is this cheap, and the screen this weak
_GIST_WEIGHT = 20  # telling 15% more of the prediction than either of its columns makes a formula promising
_LEAST_PROMISE = 0.02
_ROWS_PER_FEATURE = 800


def search_features(contest: Contest, scope: Scope) -> None:
    """Each family works on what the ones before it left unexplained, and may build on their winners."""
    _try_keys(contest, scope)
    fresh = None
    for _ in range(scope.rounds):
        if not (fresh := _try_formulas(contest, scope, fresh)):
            break
    if not scope.interpretable and contest.room > 0:
        _try_smooth(contest, scope)


def try_group_statistics(contest: Contest, scope: Scope) -> None:
    crosses = Crosses(Material.of(contest), _screen(contest), scope)
    _try(contest, scope, "group statistics", best(crosses.group_statistics(), scope.survivors, _LEAST_SCORE))


def _try_keys(contest: Contest, scope: Scope) -> None:
    crosses = Crosses(Material.of(contest), _screen(contest), scope)
    crosses.cross()
    found = best(crosses.counts(), scope.survivors // 2, _LEAST_SCORE)
    if not scope.interpretable:
        found += best(crosses.target_means(), scope.survivors, _LEAST_SCORE)
    _try(contest, scope, "counts and target means", found)


def _try_formulas(contest: Contest, scope: Scope, fresh: list[str] | None) -> list[str]:
    material, screen = Material.of(contest), _screen(contest)
    frame = material.frame.select(material.numbers).take(screen.rows)
    gist = Gist(contest.finding.margins)
    alone = cache(lambda name: gist.share(frame.array(name)))

    def screened() -> Iterator[Candidate]:
        for step in row_wise(material, scope, fresh):
            with np.errstate(all="ignore"):
                values = np.asarray(step.apply({}, frame, contest.draft.context)[0])
            summing_up = _GIST_WEIGHT * (gist.share(values) - max(map(alone, step.inputs())))
            yield Candidate(step, max(screen.of_numbers(values), summing_up), likeness_sample(values))

    found = best(screened(), 2 * scope.survivors, -np.inf)
    numbers = material.numbers[: scope.numbers]
    if fresh is None and len(numbers) > 2 and not (scope.interpretable or contest.is_linear):
        # Slanted directions, which are too many to screen one by one.
        found.append(Candidate(Pca(numbers, components=len(numbers)), 0))
    return _try(contest, scope, "formulas", found, afresh=2)


def _try_smooth(contest: Contest, scope: Scope) -> None:
    material, rows = Material.of(contest), contest.draft.rows
    steps: list[TargetStep] = [*linear_scores(material, rows)]
    if scope.rows <= scope.neighbour_rows:
        steps += neighbour_means(material, rows, contest.draft.context.seed)
    names = contest.make([step for step in steps if promise(contest, step) > _LEAST_PROMISE])
    contest.take_best([Trial("linear scores and neighbours' targets", names)])


def _screen(contest: Contest) -> Screen:
    return Screen(contest.finding.errors, contest.referee.scored)


def _try(
    contest: Contest, scope: Scope, label: str, candidates: list[Candidate], afresh: int = 0
) -> list[str]:
    """`afresh` of the block are ranked by what they give a new model, and the rest by what they add."""
    is_cheap = len(contest.draft.rows) < _CHEAP_ROWS
    if contest.room <= 0 or not any(is_cheap or candidate.score > _PROMISING for candidate in candidates):
        return []
    names = contest.make(candidate.step for candidate in candidates)
    most = int(np.clip(len(contest.draft.rows) // _ROWS_PER_FEATURE, 4, scope.block))
    leading = contest.ranked(names, afresh, afresh=True) if afresh and not contest.is_linear else []
    block = list(dict.fromkeys([*leading, *contest.ranked(names, most)]))[:most]
    return contest.take_best([Trial(label, block)])
