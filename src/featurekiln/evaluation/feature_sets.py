"""The feature sets that experiments compare, all found from one fold's rows alone."""

from __future__ import annotations

from dataclasses import replace

from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.settings import STAGES, Settings
from featurekiln.engineer.stages import run_stage, start
from featurekiln.evaluation.grid import FeatureSets
from featurekiln.recipe.draft import Draft
from featurekiln.steps.transformer import unit_of

MAKING_STAGES = STAGES[:-1]


class FoldFeatures:
    """The drafts of a dataset's choosing rows, by name: `raw`, `to search`, `all`, `no formula`.

    The names are short because the parallel coordinates of MLflow show only ten letters.
    """

    def __init__(self, dataset: Dataset, settings: Settings, only_raw: bool = False) -> None:
        self.dataset, self.settings = dataset, settings
        draft = start(dataset, settings)
        self.drafts = {"raw": self._finished(draft)}
        self.active: list[str] = []  # the stages that did more than the model requires
        for stage in () if only_raw else MAKING_STAGES:
            draft = run_stage(stage, draft, dataset, settings)
            if any(link.stage == stage and link.origin != "required" for link in draft.recipe.links):
                self.active.append(stage)
            self.drafts[f"to {stage}"] = draft
        self.drafts["all"] = draft

    @property
    def families(self) -> set[str]:
        recipe = self.drafts["all"].recipe
        return {recipe.entries[name].family for name in recipe.output if _is_made(self.drafts["all"], name)}

    def draft(self, name: str) -> Draft:
        if name.startswith("no "):
            return self._finished(_without(self.drafts["all"], name.removeprefix("no ")))
        return self.drafts[name] if name in ("raw", "all") else self._finished(self.drafts[name])

    def _finished(self, draft: Draft) -> Draft:
        """With what the model still requires, and nothing else."""
        plain = Settings(model=self.settings.model)
        for stage in ("encoding", "scaling"):
            draft = run_stage(stage, draft, self.dataset, plain, automatic=False)
        return draft


def set_names(wanted: FeatureSets, folds: list[FoldFeatures]) -> list[str]:
    """A stage or family counts if any fold has it. The last stage's set is `all`."""
    if wanted == "each_stage":
        stages = [stage for stage in MAKING_STAGES if any(stage in fold.active for fold in folds)]
        return [*(f"to {stage}" for stage in stages[:-1]), "all"]
    if wanted == "without_each_family":
        return [f"no {family}" for family in sorted(set().union(*(fold.families for fold in folds)))]
    return [wanted]


def _is_made(draft: Draft, name: str) -> bool:
    return draft.recipe.entries[name].origin != "required"


def _without(draft: Draft, family: str) -> Draft:
    """The columns that the family replaced come back, so that only its own worth is measured."""
    recipe = draft.recipe
    gone = {
        name for name in recipe.entries if _is_made(draft, name) and recipe.entries[name].family == family
    }
    back = [
        name
        for link in recipe.links
        if link.origin != "required" and link.fitted.step.key == family
        for name in unit_of(link.fitted).leaves(link.fitted)
    ]
    output = tuple(name for name in dict.fromkeys([*recipe.output, *back]) if name not in gone)
    return replace(draft, recipe=replace(recipe, output=output))
