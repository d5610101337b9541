"""The automatic plan for dates, texts and messy categories, and for the curves that a linear model lacks."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import pandas as pd

from featurekiln.search.candidates import Material, Scope, tracks_clock
from featurekiln.search.contest import Contest, Trial
from featurekiln.steps import Bins, Cycles, DateParts, Formula, Splines, TextScore, TextStats, Tfidf
from featurekiln.steps.contract import Step
from featurekiln.steps.creation.dates import Part
from featurekiln.tables.guesses import is_constant
from featurekiln.tables.keys import Levels
from featurekiln.tables.names import quoted, safe_name

_MOST_COLUMNS = 4  # of each kind
_CURVED_COLUMNS = 16
_BINS = 7
_COMPONENTS = 8
_MESSY_LEVELS = 25
_PARTS: tuple[Part, ...] = ("month", "day", "weekday", "hour", "day_of_year", "minute_of_day", "year")


def create_features(contest: Contest, scope: Scope) -> None:
    draft = contest.draft
    messy = [name for name in draft.columns("category") if _is_messy(contest, name)]
    if texts := draft.columns("text"):
        _try_texts(contest, scope, _foremost(contest, texts))
    if dates := draft.columns("date"):
        _try_date_differences(contest, _foremost(contest, dates))
        _try_dates(contest, _foremost(contest, dates))
    if messy and not scope.interpretable:
        _try_spellings(contest, _foremost(contest, [n for n in messy if n not in scope.encoded_by_hand]))
    if contest.is_linear:
        _try_curves(contest, scope)


def _foremost(contest: Contest, names: list[str]) -> list[str]:
    return contest.finding.by_importance(names)[: 2 * _MOST_COLUMNS]


def _try_texts(contest: Contest, scope: Scope, texts: list[str]) -> None:
    steps: list[Step] = [] if scope.interpretable else [TextScore(texts)]
    plain = contest.make([*steps, TextStats(texts[:_MOST_COLUMNS], stats=("length", "exclamations"))])
    trials = [Trial("text features", plain, removed=texts)]
    if scope.topics and not scope.interpretable:
        topics = contest.make([Tfidf(texts[:_MOST_COLUMNS], components=scope.topics, max_terms=3000)])
        trials.append(Trial("text features", [*plain, *topics], removed=texts))
    contest.take_best(trials)


def _try_date_differences(contest: Contest, dates: list[str]) -> None:
    made = contest.make(
        Formula(
            name=safe_name(f"days_from_{first}_to_{last}"), expression=f"{quoted(last)} - {quoted(first)}"
        )
        for first, last in combinations(sorted(dates), 2)
    )
    contest.take_best([Trial("date differences", contest.ranked(made, 8))])


def _try_dates(contest: Contest, dates: list[str]) -> None:
    steps: list[Step] = [DateParts(dates, parts=_PARTS), *([Cycles(dates)] if contest.is_linear else [])]
    made = contest.make(steps)
    varying = [name for name in made if not is_constant(contest.draft.rows.frame[name])]
    usable = [name for name in varying if not tracks_clock(contest.draft, name)]
    contest.take_best([Trial("date parts", contest.ranked(usable, 12))])


def _is_messy(contest: Contest, name: str) -> bool:
    """Whether it has many levels made of words, so that like spellings may mean like things."""
    levels = pd.Series(Levels.seen_in(contest.draft.rows.frame[name]).array, dtype="str")
    return len(levels) >= _MESSY_LEVELS and levels.str.count(r"[^\W\d_]").mean() >= 6


def _try_spellings(contest: Contest, names: list[str]) -> None:
    names = names[:_MOST_COLUMNS]
    score = contest.make([TextScore(names, analyzer="char", max_terms=5000, folds=8)])
    axes = contest.make([Tfidf(names, analyzer="char", components=_COMPONENTS, max_terms=3000)])
    label = "spelling features"
    contest.take_best([Trial(label, score), Trial(label, [*score, *contest.ranked(axes, 12)])])


def _try_curves(contest: Contest, scope: Scope) -> None:
    material = Material.of(contest)
    distinct = {name: material.distinct(name) for name in material.numbers}
    names = [name for name, count in distinct.items() if count > 3][:_CURVED_COLUMNS]
    if scope.interpretable:
        binned = contest.make(
            [Bins(names[: min(scope.keys, contest.room // (2 * _BINS))], bins=_BINS, output="category")]
        )
        contest.take_best([Trial("bins", binned)])
        return
    knots = {name: int(np.clip(distinct[name] - 1, 3, 12 if at < 2 else 6)) for at, name in enumerate(names)}
    pieces = contest.make(Splines([name], knots=count, degree=1) for name, count in knots.items())
    contest.take_best([Trial("splines", contest.ranked(pieces, contest.room * 2 // 5))])
