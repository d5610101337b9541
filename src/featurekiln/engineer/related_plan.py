"""The automatic plan for related tables: propose within bounds, keep what helps, and vary the winners."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace

import pandas as pd

from featurekiln.engineer.related_proposals import first_proposals, variants
from featurekiln.engineer.settings import Settings
from featurekiln.recipe.draft import Draft
from featurekiln.recipe.recipe import Placed
from featurekiln.search.candidates import tracks_clock
from featurekiln.search.contest import Contest, Trial
from featurekiln.steps.aggregation.linked import Linked
from featurekiln.tables.frame import Keys

STAGE = "aggregation"
MAX_CELLS = 60_000_000  # of all candidates together: about half a gigabyte


@dataclass(frozen=True)
class Bounds:
    candidates: int
    varied: int  # winners that get variants
    block: int  # features that one trial adds at most


BOUNDS = {"low": Bounds(120, 4, 16), "normal": Bounds(360, 10, 32), "high": Bounds(1000, 24, 48)}


def plan_related(draft: Draft, settings: Settings) -> Draft:
    if not draft.context.related:
        return draft
    contest = Contest(draft, STAGE, settings.model, settings.max_features)
    bounds = BOUNDS[settings.effort]
    most = min(bounds.candidates, MAX_CELLS // len(draft.rows))
    names = _make(contest, first_proposals(draft), most * 3 // 4)
    ranked = contest.ranked(names, bounds.block, afresh=True)
    won = contest.take_best(Trial("features from related tables", ranked[:size]) for size in _sizes(ranked))
    log(contest, len(names), won)
    if won:
        importance = contest.finding.importance
        singles = _singles(contest.draft)
        best = sorted(won, key=lambda name: -importance.get(name, 0))[: bounds.varied]
        fresh = _make(contest, variants([singles[name] for name in best], draft), most // 4)
        ranked = contest.ranked([*fresh, *(name for name in names if name not in won)], bounds.block // 2)
        won = contest.take_best(
            Trial("variants of the best related features", ranked[:size]) for size in _sizes(ranked)
        )
        log(contest, len(fresh), won)
    return _narrowed(draft, contest.draft)


def log(contest, n, won):
    if os.environ.get("RV"):
        print(n, round(contest.finding.losses.mean(), 4), won)


def _sizes(ranked: Sequence[str]) -> list[int]:
    return sorted({len(ranked), max(1, len(ranked) // 3)})


def _make(contest: Contest, steps: Iterable[Linked], most: int) -> list[str]:
    """Fit the first steps that make at most this many features, and name those that are worth ranking."""
    draft, made = contest.draft, []
    known = {entry.formula for entry in draft.recipe.entries.values()}
    for step in steps:
        for unit in step.split(draft.rows.frame, (), draft.context):
            formulas = {feature.formula for feature in unit.features({})}
            if len(formulas) <= most and not formulas <= known:
                made.append(unit)
                most, known = most - len(formulas), known | formulas
    names = contest.make(made)
    idle = {name: why for name in names if (why := _useless(contest.draft, name))}
    contest.draft = contest.draft.noting(idle)
    return [name for name in names if name not in idle]


def _useless(draft: Draft, name: str) -> str | None:
    column = draft.rows.frame[name]
    if len(pd.unique(column.codes if isinstance(column, Keys) else column)) < 2:
        return "constant"
    if draft.rows.frame.kind(name) == "number" and tracks_clock(draft, name):
        return "it only follows the clock, so later rows would have values that training never had"
    return None


def _singles(draft: Draft) -> dict[str, Linked]:
    """For each feature of a related table, a step that makes it and nothing else."""
    return {
        feature.name: single
        for link in draft.recipe.links
        if isinstance(unit := link.fitted.step, Linked)
        for feature, single in zip(link.fitted.features, unit.singles(), strict=True)
    }


def _narrowed(start: Draft, tried: Draft) -> Draft:
    """Candidates are made many to a step, which is quick. Only the winners' work belongs in the recipe."""
    singles, output = _singles(tried), tried.recipe.output
    new = [name for name in tried.rows.frame if name not in start.rows.frame]
    steps = [singles[name].named(name) for name in new if name in output]
    kept = start.fit(Placed(STAGE, "automatic", step) for step in steps)
    entries = tried.recipe.entries
    lost = [
        {"name": name, "reason": tried.reasons[name], **asdict(entries[name])}
        | {"sources": list(entries[name].sources)}
        for name in new
        if name not in output
    ]
    evidence = {**kept.evidence, "discarded": [*kept.evidence.get("discarded", []), *lost]}
    return replace(kept, evidence=evidence).noting(
        {name: tried.reasons[name] for name in new if name in output}
    )
