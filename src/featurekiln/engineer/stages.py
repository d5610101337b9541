"""Running the stages: hand-written steps, then the automatic plan, then what the model still needs."""

from __future__ import annotations

from collections.abc import Callable

from featurekiln.engineer import plans, required
from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.settings import STAGES, Settings
from featurekiln.recipe.draft import Draft

AUTOMATIC: dict[str, Callable[[Draft, Dataset, Settings], Draft]] = {
    "creation": plans.create,
    "aggregation": plans.aggregate,
    "search": plans.search,
    "encoding": plans.encode,
    "scaling": plans.scale,
    "selection": plans.select,
}
REQUIRED = {"encoding": required.encode, "scaling": required.scale}


def start(dataset: Dataset, settings: Settings) -> Draft:
    """The raw columns of the choosing rows."""
    return Draft.start(dataset.rows.take(dataset.choosing), dataset.usable, dataset.context(settings))


def run_stage(
    stage: str, draft: Draft, dataset: Dataset, settings: Settings, automatic: bool = True
) -> Draft:
    draft = draft.add(stage, "user", settings.hand_written(stage))
    if automatic and chooses(dataset, settings) and settings.is_automatic(stage):
        draft = AUTOMATIC[stage](draft, dataset, settings)
    return _capped(REQUIRED[stage](draft, settings), settings) if stage in REQUIRED else draft


def _capped(draft: Draft, settings: Settings) -> Draft:
    """For a linear model, one automatic feature can become several: its levels, or a flag for its gaps."""
    added = [name for name in draft.recipe.output if draft.recipe.entries[name].origin == "automatic"]
    return draft.without(dict.fromkeys(added[settings.max_features :], "max_features left no room for it"))


def run_stages(
    dataset: Dataset, settings: Settings, until: str = STAGES[-1], automatic: bool = True
) -> Draft:
    draft = start(dataset, settings)
    for stage in STAGES[: STAGES.index(until) + 1]:
        draft = run_stage(stage, draft, dataset, settings, automatic)
    return draft


def chooses(dataset: Dataset, settings: Settings) -> bool:
    """Whether anything is chosen automatically."""
    return not dataset.is_tiny and any(map(settings.is_automatic, STAGES))
