"""The flat keys of `conf/` and `--params`, checked and sorted into the groups that nodes take."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from featurekiln.engineer.settings import Settings, make_settings, read_settings
from featurekiln.errors import KilnError, explained, suggestion
from featurekiln.evaluation.findings import Rerun
from featurekiln.home import EXAMPLE
from featurekiln.tables.card import Card, make_card, read_card
from featurekiln.tables.read import file_and_part
from featurekiln.tracking.names import flat

_PATHS = ("data", "output", "settings", "table", "test")
_LISTS = ("id", "drop", "allow", "categorical", "text", "dates", "numeric", "keep", "by", "columns")


class Source(BaseModel):
    """`data` is a table or a data card, and `facts` are the card's keys that were given beside it."""

    data: Path | None = None
    facts: dict[str, Any] = {}
    max_rows: int = Field(default=1_000_000, ge=1000)

    def card(self) -> Card:
        if self.data is None and "table" in self.facts:
            return make_card(self.facts)
        data = self.data or EXAMPLE / "dataset.yml"
        if not file_and_part(data)[0].exists():
            raise KilnError(f'there is no file "{data}". Check the path after data=.')
        if data.suffix.lower() in (".yml", ".yaml"):
            card = read_card(data, self.facts)
            if card.table is None:
                raise KilnError(f'"{data}" names no table. Add a line such as `table: sales.csv`.')
            return card
        return make_card({"table": data, **self.facts})


class Scoring(BaseModel):
    """What only `predict` and `transform` read."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    format: Literal["parquet", "csv"] = "parquet"
    as_of: str | None = None
    scheduler: str | None = None
    worker_memory: str = "auto"
    n_jobs: int = -1


def read_parameters(
    conf: Mapping[str, Any], typed: Mapping[str, Any], root: Path, command: str
) -> dict[str, Any]:
    """`typed` (from --params) wins over the file that `settings` names, and that over `conf`."""
    overrides = _anchored(_with_lists(typed), Path.cwd())
    given = merged(_anchored({"output": "data", **conf}, root), overrides)
    if path := given.pop("settings", None):
        given = merged(merged(given, read_settings(Path(path))), overrides)
        del given["settings"]
    known = ["data", "output", "settings", "max_rows", "experiments"]
    known += [*Card.model_fields, *Settings.model_fields, *Scoring.model_fields]
    for key in given:
        if key not in known:
            raise KilnError(f'there is no setting "{key}". {suggestion(str(key), known)}')
    # An empty key in conf says nothing, while `time=` in --params takes back what a card says.
    facts = {key: given[key] for key in Card.model_fields if given.get(key) is not None or key in typed}
    return {
        "source": _checked(Source, {**given, "facts": facts}),
        "settings": make_settings(_part(given, Settings)),
        "scoring": _checked(Scoring, given),
        "experiments": given.get("experiments") or {},
        "output": Path(given["output"] or root / "data"),
        "rerun": Rerun(command, {key: "" if value is None else value for key, value in flat(typed).items()}),
    }


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = {key for key in over if isinstance(over[key], Mapping) and isinstance(under.get(key), Mapping)}
    return {**under, **over, **{key: merged(under[key], over[key]) for key in both}}


def _with_lists(typed: Mapping[str, Any]) -> dict[str, Any]:
    def read(key: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return _with_lists(value)
        return (
            [item.strip() for item in value.split("+")] if key in _LISTS and isinstance(value, str) else value
        )

    return {key: read(key, value) for key, value in typed.items()}


def _anchored(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With absolute paths, which mean the same to a later run from another folder."""
    paths = {
        key: str((folder / Path(str(given[key])).expanduser()).resolve())
        for key in _PATHS
        if isinstance(given.get(key), str | int)
    }
    related = given.get("related")
    if isinstance(related, Mapping) and all(isinstance(part, Mapping) for part in related.values()):
        return {
            **given,
            **paths,
            "related": {name: _anchored(part, folder) for name, part in related.items()},
        }
    return {**given, **paths}


def _part(given: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    return {key: given[key] for key in model.model_fields if given.get(key) is not None}


def _checked(model: type[BaseModel], given: Mapping[str, Any]) -> BaseModel:
    try:
        return model.model_validate(_part(given, model))
    except ValidationError as error:
        raise explained(error, model.model_fields) from None
