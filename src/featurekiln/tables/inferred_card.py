"""The data card as it was inferred, written so that it can be edited and passed back."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from featurekiln.tables.card import Card, TableFacts
from featurekiln.tables.schema import Schema

_LISTS = {"numeric": "number", "categorical": "category", "dates": "date", "text": "text"}
_HEADING = (
    "# The data card, with every column's type. Edit it and pass it back with data=.\n"
    '# To change a type, move the column to another list. Look first at the lines marked "check".\n'
)


def inferred_card(card: Card, schema: Schema) -> str:
    """The text of `dataset.yml`. Passed back unchanged, it gives the same types."""
    facts = {key: value for key, value in _plain(card).items() if key not in ("drop", *_LISTS)}
    related = {"related": facts.pop("related")} if "related" in facts else {}
    roles = {*card.id, card.group}
    dropped = dict.fromkeys(card.drop, "")
    dropped |= {
        name: column.unused
        for name, column in schema.items()
        if column.unused and name not in roles and name not in dropped
    }
    usable = {name: column for name, column in schema.items() if not column.unused}
    sections = [_dumped(facts), _listed("drop", dropped)]
    for key, kind in _LISTS.items():
        of_kind = {name: column.doubt for name, column in usable.items() if column.kind == kind}
        sections.append(_listed(key, {name: doubt and f"check: {doubt}" for name, doubt in of_kind.items()}))
    identifiers = [_scalar(name) for name, column in usable.items() if column.kind == "identifier"]
    if identifiers:
        sections.append(
            "# check: these look like identifiers, so only their counts are used. List one under id\n"
            "# to copy it to the outputs instead, or under categorical to encode it.\n"
            + "".join(f"#   {name}\n" for name in identifiers)
        )
    return "\n".join(filter(None, [_HEADING, *sections, _dumped(related)]))


def _plain(facts: TableFacts) -> dict[str, Any]:
    """What the card says, with paths that hold wherever it is saved. A table in memory has no path."""
    plain = {}
    for key, value in facts:
        if isinstance(value, pd.DataFrame) or value == type(facts).model_fields[key].default:
            continue
        if key == "related":
            value = {name: _plain(part) for name, part in value.items()}
        plain[key] = str(value.absolute()) if isinstance(value, Path) else value
    return dict(sorted(plain.items(), key=lambda item: item[0] not in ("table", "test", "target")))


def _dumped(facts: dict[str, Any]) -> str:
    return yaml.safe_dump(facts, sort_keys=False, allow_unicode=True, width=10_000) if facts else ""


def _listed(key: str, comments: dict[str, str | None] | dict[str, str]) -> str:
    lines = [
        f"- {_scalar(name)}" + (f"  # {_one_line(comment)}" if comment else "")
        for name, comment in comments.items()
    ]
    return "\n".join([f"{key}:", *lines, ""]) if lines else ""


def _scalar(name: str) -> str:
    """The name on one line, quoted where YAML would read it as something else."""
    style = None if name.isprintable() else '"'
    return yaml.safe_dump([name], default_style=style, allow_unicode=True, width=10_000)[2:].rstrip("\n")


def _one_line(comment: str) -> str:
    return "".join(char if char.isprintable() else " " for char in comment)
