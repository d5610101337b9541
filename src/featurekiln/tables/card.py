"""The data card: facts about the data."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from featurekiln.errors import KilnError, explained, within
from featurekiln.tables.durations import duration

Metric = Literal["log_loss", "auc", "average_precision", "rmse", "mae", "rmsle"]


def _as_list(value: Any) -> Any:
    return [] if value is None else list(value) if isinstance(value, list | tuple | pd.Index) else [value]


def _checked_duration(text: str) -> str:
    duration(text)
    return text


Names = Annotated[list[str], BeforeValidator(_as_list)]
Duration = Annotated[str, AfterValidator(_checked_duration)]
Link = str | list[str] | dict[str, str]


class TableFacts(BaseModel):
    """What a card may say of any table."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, arbitrary_types_allowed=True, coerce_numbers_to_str=True
    )

    table: Path | pd.DataFrame | None = None
    time: str | None = None
    drop: Names = []
    categorical: Names = []
    text: Names = []
    dates: Names = []
    numeric: Names = []
    related: dict[str, RelatedCard] = {}


class RelatedCard(TableFacts):
    by: Annotated[list[Link], BeforeValidator(_as_list)] = []
    columns: Names = []
    steps: list[dict[str, Any]] = []
    many: bool | None = None  # whether a table without times has several rows for a key


class Card(TableFacts):
    test: Path | pd.DataFrame | None = None
    target: str | None = None
    task: Literal["binary", "multiclass", "regression"] | None = None
    metric: Metric | None = None
    positive: str | bool | None = None
    id: Names = []
    horizon: Duration | None = None
    group: str | None = None
    allow: Names = []


def link_columns(link: Link) -> dict[str, str]:
    """One entry of `by`, as {our column: their column}."""
    if isinstance(link, dict):
        return link
    return {name: name for name in _as_list(link)}


def make_card(facts: Mapping[str, Any]) -> Card:
    try:
        return Card.model_validate(facts)
    except ValidationError as error:
        raise explained(error, [*Card.model_fields, *RelatedCard.model_fields]) from None


def read_card(path: Path, overrides: Mapping[str, Any]) -> Card:
    """A card from YAML, with its paths taken from its own folder. `overrides` win."""
    with within(str(path)):
        try:
            facts = yaml.safe_load(path.read_bytes())
        except (OSError, yaml.YAMLError) as error:
            raise KilnError(f"cannot read the data card. {error}") from None
        return make_card({**_anchored(facts, path.resolve().parent), **overrides})


def _anchored(facts: dict[str, Any], folder: Path) -> dict[str, Any]:
    paths = {key: folder / facts[key] for key in ("table", "test") if facts.get(key)}
    related = {name: _anchored(part, folder) for name, part in (facts.get("related") or {}).items()}
    return {**facts, **paths, "related": related}
