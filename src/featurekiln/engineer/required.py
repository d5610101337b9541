"""The least preparation that each model needs. Raw columns get this and nothing else."""

from __future__ import annotations

from featurekiln.engineer.settings import Settings
from featurekiln.recipe.draft import Draft
from featurekiln.steps import Elapsed, Impute, Native, OneHot, Ordinal, Scale
from featurekiln.steps.contract import Step

MAX_ONE_HOT_LEVELS = 100


def encode(draft: Draft, settings: Settings) -> Draft:
    """Dates become days, and keys become whatever the model takes."""
    draft = draft.without(
        dict.fromkeys(draft.columns("identifier"), "an identifier: only its count can help")
    )
    done = changed_in(draft, "encoding")
    keys = [
        name for name in draft.columns("category", "text") if name not in done or settings.model != "lightgbm"
    ]
    encoder: Step = {
        "lightgbm": Native(keys),
        "random_forest": Ordinal(keys),
        "linear": OneHot(keys, max_levels=MAX_ONE_HOT_LEVELS),
    }[settings.model]
    return draft.add("encoding", "required", [Elapsed(draft.columns("date")), encoder])


def scale(draft: Draft, settings: Settings) -> Draft:
    """A linear model can take no gap, now or in a later batch, and its penalty needs one scale."""
    if settings.model != "linear":
        return draft
    filled = changed_in(draft, "scaling", "impute")
    scaled = changed_in(draft, "scaling", "scale", "power", "unit_rows")
    scaled |= changed_in(draft, "encoding", "one_hot")
    numbers = draft.columns("number")
    draft = draft.add("scaling", "required", [Impute([name for name in numbers if name not in filled])])
    # The missing flags are scaled too, as they would be when these steps are read back from steps.yml.
    return draft.add("scaling", "required", [Scale([n for n in draft.columns("number") if n not in scaled])])


def changed_in(draft: Draft, stage: str, *keys: str) -> set[str]:
    """The columns that this stage has written, with any step or with one of these."""
    return {
        feature.name
        for link in draft.recipe.links
        if link.stage == stage and (not keys or link.fitted.step.key in keys)
        for feature in link.fitted.features
    }
