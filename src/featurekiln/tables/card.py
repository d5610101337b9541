"""The data card: facts about the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from featurekiln.errors import KilnError, explained, listed, within
from featurekiln.tables.arrow import in_pandas
from featurekiln.tables.durations import duration
from featurekiln.tables.names import folded
from featurekiln.tables.yaml_files import read_yaml

Metric = Literal["log_loss", "auc", "average_precision", "rmse", "mae", "rmsle"]


def _as_list(value: Any) -> Any:
    if isinstance(value, pd.Index | pd.Series | np.ndarray):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _checked_duration(text: str) -> str:
    duration(text)
    return text


def _keyword(value: Any) -> Any:
    return folded(value).replace(" ", "_") if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_as_list)]
Duration = Annotated[str, AfterValidator(_checked_duration)]
Link = str | list[str] | dict[str, str]
_AnyCase = BeforeValidator(_keyword)


class TableFacts(BaseModel):
    """What a card may say of any table."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, arbitrary_types_allowed=True, coerce_numbers_to_str=True
    )

    table: Annotated[Path | pd.DataFrame | None, BeforeValidator(in_pandas)] = None
    time: str | None = None
    drop: Names = []
    categorical: Names = []
    text: Names = []
    dates: Names = []
    numeric: Names = []
    decimal: Annotated[Literal["point", "comma"] | None, _AnyCase] = None
    date_order: Annotated[Literal["day_first", "month_first"] | None, _AnyCase] = None
    related: dict[str, RelatedCard] = {}

    @model_validator(mode="after")
    def _one_type_each(self) -> Self:
        lists = (self.categorical, self.text, self.dates, self.numeric)
        counts = Counter(name for names in lists for name in dict.fromkeys(names))
        twice = [name for name, count in counts.items() if count > 1]
        if twice:
            raise ValueError(
                f"{listed(twice)} is in more than one of categorical, text, dates and numeric. Keep one"
            )
        return self

    def link_keys(self) -> list[str]:
        """This table's columns that lead to related tables."""
        return [name for part in self.related.values() for link in part.by for name in link_columns(link)]

    def named_columns(self) -> list[str]:
        """Every column of this table that the card mentions."""
        typed = [*self.categorical, *self.text, *self.dates, *self.numeric]
        return [*filter(None, [self.time]), *self.link_keys(), *self.drop, *typed]


class RelatedCard(TableFacts):
    by: Annotated[list[Link], BeforeValidator(_as_list)] = []
    columns: Names | None = None  # all of them
    steps: list[dict[str, Any]] = []
    many: bool | None = None  # whether a table without times has several rows for a key

    def named_columns(self) -> list[str]:
        theirs = [name for link in self.by for name in link_columns(link).values()]
        return [*theirs, *super().named_columns(), *(self.columns or ())]


class Card(TableFacts):
    test: Path | pd.DataFrame | None = None
    target: str | None = None
    task: Annotated[Literal["binary", "multiclass", "regression"] | None, _AnyCase] = None
    metric: Annotated[Metric | None, _AnyCase] = None
    positive: str | bool | None = None
    id: Names = []
    horizon: Duration | None = None
    group: str | None = None
    allow: Names = []

    @model_validator(mode="after")
    def _target_stands_alone(self) -> Self:
        roles: dict[str, list[Any]]
        roles = {"id": self.id, "time": [self.time], "group": [self.group], "by": self.link_keys()}
        for role, names in roles.items():
            if self.target is not None and self.target in names:
                raise ValueError(f'"{self.target}" is both the target and under {role}. Choose one')
        return self

    def named_columns(self) -> list[str]:
        return [*filter(None, [self.target, self.group]), *self.id, *super().named_columns(), *self.allow]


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
    if not path.is_file():
        raise KilnError(f'there is no data card "{path}". Check the path.')
    with within(f'"{path}"'):
        facts = read_yaml(path)
        if not isinstance(facts, dict):
            raise KilnError('it has no keys. Start the data card with "table: FILE" and "target: COLUMN".')
        return make_card({**_anchored(facts, path.resolve().parent), **overrides})


def _anchored(facts: Any, folder: Path) -> Any:
    """Anything of the wrong shape passes through, for validation to name."""
    if not isinstance(facts, dict):
        return facts
    facts = {_keyword(key): value for key, value in facts.items() if value is not None}
    for key in ("table", "test"):
        if isinstance(facts.get(key), str):
            facts[key] = folder / Path(facts[key]).expanduser()
    if isinstance(facts.get("related"), dict):
        facts["related"] = {name: _anchored(part, folder) for name, part in facts["related"].items()}
    return facts
