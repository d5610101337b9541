"""The grid of experiments, as `conf/` spells it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from featurekiln.errors import KilnError, explained, within
from featurekiln.models.learner import ModelName
from featurekiln.steps.contract import Step, make_step
from featurekiln.steps.selector import Selector

FeatureSets = Literal["raw", "all", "each_stage", "without_each_family"]
SelectorSpec = str | dict[str, Any]
# `automatic` is the selection stage as the settings have it.
NOT_STEPS = ("none", "automatic")


@BeforeValidator
def _one_or_more(value: Any) -> Any:
    """Also as `--params` has lists: `experiments.models=lightgbm+linear`."""
    if isinstance(value, str):
        return value.split("+")
    return value if isinstance(value, list) else [value]


class Block(BaseModel):
    """Every feature set, with every selector, with every model. No models means the run's own."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    feature_sets: Annotated[list[FeatureSets], _one_or_more, Field(min_length=1)] = ["all"]
    selectors: Annotated[list[SelectorSpec], _one_or_more, Field(min_length=1)] = ["none"]
    models: Annotated[list[ModelName], _one_or_more] = []


class Grid(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    folds: int = Field(default=3, ge=2)
    max_rows: int = Field(default=20_000, ge=100)
    grid: list[Block] = Field(min_length=1)


def make_grid(given: Mapping[str, Any]) -> Grid:
    """A checked grid. A block's keys beside `grid` stand for all of it, which suits `--params`."""
    if block := {key: given[key] for key in Block.model_fields if key in given}:
        given = {key: given[key] for key in given if key not in block} | {"grid": [block]}
    with within("experiments"):
        try:
            grid = Grid.model_validate(given)
        except ValidationError as error:
            raise explained(error, [*Grid.model_fields, *Block.model_fields]) from None
        for selector in [selector for part in grid.grid for selector in part.selectors]:
            selector_steps(selector)
    return grid


def selector_steps(selector: SelectorSpec) -> list[Step]:
    if selector in NOT_STEPS:
        return []
    step = make_step({"step": selector} if isinstance(selector, str) else selector)
    if not isinstance(step, Selector):
        raise KilnError(f'"{step.key}" is not a selector. Move it to its own stage.')
    return [step]


def selector_name(selector: SelectorSpec) -> str:
    if isinstance(selector, str):
        return selector
    return " ".join([selector["step"], *(f"{key}={selector[key]}" for key in selector if key != "step")])
