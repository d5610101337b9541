"""The method: what `conf/` and FeatureEngineer's arguments may say."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

import featurekiln.steps  # noqa: F401  (registers the steps)
from featurekiln.errors import KilnError, explained, within
from featurekiln.models.learner import ModelName
from featurekiln.recipe.draft import Draft
from featurekiln.search.contest import Contest
from featurekiln.steps.contract import Step, make_step

STAGES = ("creation", "aggregation", "search", "encoding", "scaling", "selection")


class StageSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    auto: bool = True
    steps: Annotated[list[Any], BeforeValidator(lambda steps: steps or [])] = []


class SelectionSettings(StageSettings):
    keep: list[str] | None = None


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: ModelName = "lightgbm"
    effort: Literal["low", "normal", "high"] = "normal"
    max_features: int = Field(default=100, ge=0)
    interpretable: bool = False
    test_size: float = Field(default=0.2, gt=0, lt=1)
    threshold: float = Field(default=0.5, gt=0, lt=1)
    random_state: int = Field(default=0, ge=0, lt=2**31)
    n_jobs: int = -1

    creation: StageSettings = StageSettings()
    aggregation: StageSettings = StageSettings()
    search: StageSettings = StageSettings()
    encoding: StageSettings = StageSettings()
    scaling: StageSettings = StageSettings()
    selection: SelectionSettings = SelectionSettings()

    def is_automatic(self, stage: str) -> bool:
        return getattr(self, stage).auto

    def named_columns(self) -> list[str]:
        """The columns that hand-written steps read, apart from those that such a step names itself."""
        steps = [step for stage in STAGES for step in self.hand_written(stage)]
        made = {
            name for step in steps for name in (getattr(step, "name", None), *(step.rename or {}).values())
        }
        listing = [step.columns for step in steps if isinstance(step.columns, str | list)]
        read = [name for names in listing for name in ([names] if isinstance(names, str) else names)]
        return [
            name for name in (*read, *(n for step in steps for n in step.also_reads())) if name not in made
        ]

    def picked_by_hand(self, draft: Draft, *stages: str) -> set[str]:
        """The columns of this draft that the hand-written steps of these stages will pick."""
        names: set[str] = set()
        for step in (step for stage in stages for step in self.hand_written(stage)):
            with suppress(KilnError):  # its pattern may match only columns that are yet to come
                names.update(step.chosen(draft.rows.frame, draft.recipe.output))
        return names

    def contest(self, draft: Draft, stage: str) -> Contest:
        awaited = self.picked_by_hand(draft, *STAGES[STAGES.index(stage) + 1 : -1])
        return Contest(draft, stage, self.model, self.max_features, awaited)

    def hand_written(self, stage: str) -> list[Step]:
        with within(stage):
            return [make_step(declaration) for declaration in getattr(self, stage).steps]


def read_settings(path: Path) -> Mapping[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise KilnError(f'cannot read the settings in "{path}". {error}') from None
    if not isinstance(content, Mapping) or not content.keys() <= Settings.model_fields.keys():
        raise KilnError(f'"{path}" holds more than settings. Give a file like the steps.yml of a run.')
    return content


def make_settings(given: Mapping[str, Any]) -> Settings:
    """Checked settings. A misspelt step fails here, before any work."""
    try:
        settings = Settings.model_validate(given)
    except ValidationError as error:
        raise explained(error, [*Settings.model_fields, *SelectionSettings.model_fields]) from None
    for stage in STAGES:
        settings.hand_written(stage)
    return settings
