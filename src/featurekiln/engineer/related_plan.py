"""The automatic plan for related tables: propose within bounds, keep what helps, and vary the winners."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from featurekiln.engineer.related_profile import profile_steps
from featurekiln.engineer.related_proposals import (
    MANY_LEVELS,
    ages,
    first_proposals,
    independent_values,
    variants,
)
from featurekiln.engineer.settings import Settings
from featurekiln.recipe.draft import Draft
from featurekiln.search.candidates import tracks_clock
from featurekiln.search.contest import Contest, Trial, discarded
from featurekiln.search.steady import period_share, steady_picks
from featurekiln.steps import Formula, Window
from featurekiln.steps.aggregation.linked import Linked
from featurekiln.tables.guesses import is_constant
from featurekiln.tables.keys import Levels

STAGE = "aggregation"
MAX_CELLS = 60_000_000  # of all candidates together: about half a gigabyte
_SLOW = 0.4  # the share of a column's spread that may lie between periods
_FEW_VALUES = 250
_LEAST_SLOW_GAIN = 0.03
_LOOKED_AT_ROWS = 3000
_PROFILE = "features of a key's profile"
_LEAST_PROFILE = 12  # features; fewer compete one by one


@dataclass(frozen=True)
class Bounds:
    candidates: int
    varied: int  # winners that get variants
    block: int  # features that one trial adds at most


BOUNDS = {"low": Bounds(200, 4, 16), "normal": Bounds(600, 16, 48), "high": Bounds(1500, 24, 64)}


def plan_related(draft: Draft, settings: Settings) -> Draft:
    if not draft.context.related:
        return draft
    contest, bounds = settings.contest(draft, STAGE), BOUNDS[settings.effort]
    if not contest.referee.folds or contest.room <= 0:
        return draft
    most = min(bounds.candidates, MAX_CELLS // len(draft.rows))
    dates, keys = _superseded(contest)
    parts = _date_parts(draft, dates)
    old = [*dates, *parts, *keys]
    # Half the room stays free for the other tables and stages.
    profile, slow_profile = _make(contest, profile_steps(draft), min(bounds.block, contest.room // 2))
    won = contest.take_best([Trial(_PROFILE, profile, old)]) if len(profile) >= _LEAST_PROFILE else []
    names, slow = _make(contest, first_proposals(draft), most * 3 // 4)
    names += [name for name in profile if name not in won]
    names += contest.make(ages(contest.draft, [*names, *draft.columns("date")]))
    won += _first_round(contest, [*names, *parts], old, bounds)
    if won:
        contest.take_best([Trial("keys of related tables", keys)])
    won += _slow_round(contest, [*slow, *slow_profile], bounds)
    if won:
        fresh, _ = _make(contest, variants(_foremost(contest, won)[: bounds.varied], draft), most // 4)
        others = [*fresh, *(name for name in names if name not in won)]
        pick = contest.ranked if contest.is_linear else partial(_steady, contest)
        contest.take_best([Trial("variants of the best related features", pick(others, bounds.block // 2))])
    return _narrowed(draft, contest.draft)


def _date_parts(draft: Draft, dates: list[str]) -> list[str]:
    """These were chosen before there was any history, and must earn their place again."""
    entries = draft.recipe.entries
    return [
        name
        for name in draft.recipe.output
        if entries[name].origin == "automatic" and set(entries[name].sources) <= set(dates)
    ]


def _first_round(contest: Contest, names: list[str], old: list[str], bounds: Bounds) -> list[str]:
    """Steady picks suit labels that come in waves, and a ranking by gain finds what only works in pairs."""
    choices = [contest.ranked(names, bounds.block, afresh=True)]
    if not contest.is_linear:
        choices.append(_steady(contest, names, bounds.block // 2))
    return contest.take_best(
        Trial("features from related tables", added, [name for name in old if name not in added])
        for added in choices
    )


def _slow_round(contest: Contest, names: list[str], bounds: Bounds) -> list[str]:
    """A period's rows share these values, so a small gain is luck. A series' own lags gain much."""
    picks = contest.ranked(names, bounds.block // 4)
    if not picks:
        return []
    dates, _ = _superseded(contest)
    columns = [name for name in [*contest.draft.recipe.output, *picks] if name not in dates]
    finding = contest.referee.examine(contest.draft.rows.frame.select(columns))
    if contest.referee.lead(finding, contest.finding)[0] < _LEAST_SLOW_GAIN:
        return []
    return contest.take_best([Trial("slowly changing features", picks, dates)])


def _foremost(contest: Contest, names: list[str]) -> list[Linked]:
    singles = _singles(contest.draft)
    return [singles[name] for name in contest.finding.by_importance(sorted(singles.keys() & names))]


def _steady(contest: Contest, names: list[str], most: int) -> list[str]:
    """Up to `most` that say more than the present columns, and as many that mend the present model."""
    picks = [_picks(contest, names, most, afresh) for afresh in (True, False)]
    return list(dict.fromkeys([*picks[0], *picks[1]]))


def _picks(contest: Contest, names: list[str], most: int, afresh: bool) -> list[str]:
    """By what they say of the present model's errors, or else of the labels, beside the present columns."""
    rows, referee = contest.draft.rows, contest.referee
    if afresh:
        errors, rivals = referee.target.matrix(), contest.draft.columns("number", "category")
        rivals = [name for name in rivals if name not in names]
    else:
        rows, errors, rivals = rows.take(referee.scored), contest.finding.errors, []
    picks = steady_picks(rows.frame.select([*names, *rivals]), errors, rows.rule.times, most)
    return [name for name in picks if name not in rivals]


def _superseded(contest: Contest) -> tuple[list[str], list[str]]:
    """Raw dates and keys by which trees learn labels by heart. The history says more."""
    draft = contest.draft
    links = [link for table in draft.context.related.values() if table.time for link in table.links]
    if contest.is_linear or not links:
        return [], []
    dates = [name for name in draft.columns("date") if name in draft.recipe.raw and tracks_clock(draft, name)]
    keys = [name for name in draft.columns("category") if any(name in link for link in links)]
    return dates, [name for name in keys if len(Levels.seen_in(draft.rows.frame[name])) > MANY_LEVELS]


def _make(contest: Contest, steps: Iterable[Linked], most: int) -> tuple[list[str], list[str]]:
    """Fit the first steps, up to this many features. Names those that vary quickly, and slowly."""
    draft = contest.draft
    made: list[Linked] = []
    known = {entry.formula for entry in draft.recipe.entries.values()}
    for step in steps:
        for unit in step.split(draft.rows.frame, (), draft.context):
            formulas = {feature.formula for feature in unit.features({})}
            if len(formulas) <= most and not formulas <= known:
                new = (one for one in unit.singles() if one.features({})[0].formula not in known)
                made += new if formulas & known else [unit]
                most, known = most - len(formulas), known | formulas
    names = contest.make(made)
    constant = [name for name in names if is_constant(contest.draft.rows.frame[name])]
    singles = _singles(contest.draft)
    slow = [name for name in names if name not in constant and _is_slow(contest.draft, name, singles[name])]
    why = "it changes slowly for many rows at once, and did too little to outweigh the risk of a chance match"
    contest.draft = contest.draft.noting(dict.fromkeys(constant, "constant") | dict.fromkeys(slow, why))
    return [name for name in names if name not in {*constant, *slow}], slow


def _is_slow(draft: Draft, name: str, unit: Linked) -> bool:
    times, every = draft.rows.rule.times, 1 + len(draft.rows) // _LOOKED_AT_ROWS
    if times is None or draft.rows.frame.kind(name) != "number":
        return False
    if isinstance(unit, Window) and independent_values(unit, draft, every) < _FEW_VALUES:
        return True
    return period_share(draft.rows.frame.array(name)[::every], times[::every]) > _SLOW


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
    new = {name: entry for name, entry in tried.recipe.entries.items() if name not in start.rows.frame}
    won, singles = [name for name in tried.recipe.output if name in new], _singles(tried)
    formulas = [
        placed.step
        for placed in tried.recipe.keeping(won).steps()
        if isinstance(placed.step, Formula) and placed.step.name in won
    ]
    needed = {*won, *(name for formula in formulas for name in formula.inputs())}
    steps = [singles[name].named(name) for name in new if name in needed and name in singles]
    kept = start.add(STAGE, "automatic", [*steps, *formulas])
    lost = discarded(tried, [name for name in new if name not in needed])
    return replace(
        kept,
        recipe=replace(kept.recipe, output=tried.recipe.output),
        evidence={**tried.evidence, "discarded": [*kept.evidence.get("discarded", []), *lost]},
    ).noting({name: why for name, why in tried.reasons.items() if name in won or name not in new})
