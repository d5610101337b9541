"""Each stage's automatic plan."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from featurekiln.engineer.creation_plan import create_features
from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.related_plan import plan_related
from featurekiln.engineer.scaling_plan import scale_for_linear
from featurekiln.engineer.settings import Settings
from featurekiln.recipe.draft import Draft
from featurekiln.search.candidates import EFFORTS, Scope, count_measure
from featurekiln.search.contest import Contest, Trial
from featurekiln.search.run import search_features, try_group_statistics
from featurekiln.steps import Boruta, CorrelationPruning, Frequency, TargetMean, Variance
from featurekiln.steps.contract import Step
from featurekiln.tables.frame import KEY_KINDS
from featurekiln.tables.keys import Levels

_MANY_LEVELS = 10
_NEAR_COPY = 0.995
_BORUTA = {
    "low": Boruta(rounds=8, trees=8, max_rows=4_000),
    "normal": Boruta(rounds=9, trees=12, max_rows=8_000),
    "high": Boruta(),
}


def create(draft: Draft, dataset: Dataset, settings: Settings) -> Draft:
    return _contested("creation", create_features, draft, dataset, settings)


def aggregate(draft: Draft, dataset: Dataset, settings: Settings) -> Draft:
    draft = plan_related(draft, settings)
    return _contested("aggregation", try_group_statistics, draft, dataset, settings)


def search(draft: Draft, dataset: Dataset, settings: Settings) -> Draft:
    return _contested("search", search_features, draft, dataset, settings)


def encode(draft: Draft, dataset: Dataset, settings: Settings) -> Draft:
    return _contested("encoding", _try_encodings, draft, dataset, settings)


def scale(draft: Draft, dataset: Dataset, settings: Settings) -> Draft:
    """Trees need no scaling."""
    if settings.model != "linear":
        return draft
    by_hand = _written_by_hand(draft, "scaling") | _written_by_hand(draft, "encoding")
    return scale_for_linear(
        draft, [name for name in draft.columns("number") if name not in by_hand], settings
    )


def select(draft: Draft, dataset: Dataset, settings: Settings) -> Draft:
    """Hand-written features stay, whatever these selectors make of them."""
    wanted = [name for name in draft.recipe.output if draft.recipe.entries[name].origin == "user"]
    # Only label-free columns are compared, so that a score cannot push out the plain formula that it follows.
    copies = CorrelationPruning(
        draft.columns("number", label_free=True),
        threshold=_NEAR_COPY,
        method="pearson" if settings.model == "linear" else "spearman",
        protect=wanted,
    )
    pruned = draft.add("selection", "automatic", [Variance(), copies])
    # Being neither constant nor a copy is no reason worth giving.
    pruned = pruned.noting({name: draft.reasons.get(name, "") for name in pruned.recipe.output})
    pruned = pruned.add("selection", "automatic", [boruta_for(len(draft.rows), settings.effort)])
    staying = {*wanted, *pruned.recipe.output}
    output = tuple(name for name in draft.recipe.output if name in staying)
    pruned = replace(pruned, recipe=replace(pruned.recipe, output=output))
    return pruned.noting(dict.fromkeys(wanted, "written by hand"))


def boruta_for(n_rows: int, effort: str) -> Boruta:
    """A small sample of a long table hides effects that the model, with all its rows, can use."""
    boruta = _BORUTA[effort]
    return replace(boruta, max_rows=max(boruta.max_rows, n_rows // 2))


def _contested(
    stage: str, plan: Callable[[Contest, Scope], None], draft: Draft, dataset: Dataset, settings: Settings
) -> Draft:
    contest = settings.contest(draft, stage)
    if not contest.referee.folds or contest.room <= 0:
        return draft
    by_hand = _written_by_hand(draft, "encoding") | settings.picked_by_hand(draft, "encoding")
    scope = replace(
        EFFORTS[settings.effort],
        interpretable=settings.interpretable,
        rows=len(dataset.rows),
        encoded_by_hand=frozenset(by_hand),
    )
    plan(contest, scope)
    return contest.finish()


def _try_encodings(contest: Contest, scope: Scope) -> None:
    """Categories with many levels: a model overfits them as they are, and can use their means and counts."""
    draft = contest.draft
    names = [
        name
        for name in draft.columns(*KEY_KINDS)
        if name not in scope.encoded_by_hand and len(Levels.seen_in(draft.rows.frame[name])) > _MANY_LEVELS
    ]
    if not names:
        return
    names = contest.finding.by_importance(names)[: contest.room // 2]
    coded = [name for name in names if draft.rows.frame.kind(name) != "identifier"]
    steps: list[Step] = [] if scope.interpretable else [TargetMean([name], folds=10) for name in coded]
    steps += [Frequency([name], measure=count_measure(draft)) for name in names]
    made = contest.make(steps)
    removed = () if contest.is_linear or scope.interpretable else coded
    contest.take_best([Trial("encodings of categories with many levels", made, removed)])


def _written_by_hand(draft: Draft, stage: str) -> set[str]:
    links = [link for link in draft.recipe.links if (link.stage, link.origin) == (stage, "user")]
    return {feature.name for link in links for feature in link.fitted.features}
