"""The feature dictionary: every column that was considered, and what became of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from featurekiln.engineer.dataset import Dataset
from featurekiln.recipe.draft import Draft
from featurekiln.recipe.recipe import Entry
from featurekiln.tables.names import quoted

COLUMNS = ["name", "kept", "reason", "formula", "sources", "stage", "family", "origin", "target_aware"]

_KEPT_BECAUSE = {
    "user": "written by hand",
    "required": "a column of the table",
    "automatic": "part of the set that beat the raw columns",
}


def dictionary(chosen: Draft, tried: Draft, verdict: str, dataset: Dataset) -> list[dict[str, Any]]:
    """Kept features come first. `tried` holds the automatic features, whether or not they were chosen."""
    recipe = chosen.recipe.keeping(chosen.recipe.output)
    kept = [
        _row(recipe.public_names[name], recipe.entries[name], True, _why_kept(name, chosen))
        for name in recipe.output
    ]
    read = {name for link in recipe.links for name in link.fitted.step.inputs()}
    reasons = {name: kind.unused for name, kind in dataset.schema.items() if kind.unused}
    reasons |= dict.fromkeys(dataset.card.drop, "dropped by the card")
    entries = {name: Entry(quoted(name), (name,)) for name in reasons} | tried.recipe.entries | recipe.entries
    dropped = [
        _row(name, entry, False, reasons.get(name) or _why_dropped(name, chosen, tried, read, verdict))
        for name, entry in entries.items()
        if name not in recipe.output
    ]
    listed = {row["name"] for row in kept + dropped}
    lost = {row["name"]: row for row in tried.evidence.get("discarded", ()) if row["name"] not in listed}
    return (
        kept
        + dropped
        + [{column: (row | {"kept": False})[column] for column in COLUMNS} for row in lost.values()]
    )


def _why_kept(name: str, draft: Draft) -> str:
    return draft.reasons.get(name) or _KEPT_BECAUSE[draft.recipe.entries[name].origin]


def _why_dropped(name: str, chosen: Draft, tried: Draft, read: set[str], verdict: str) -> str:
    for draft in (chosen, tried):
        if name not in draft.recipe.output and name in draft.reasons:
            return draft.reasons[name]
    return "only an input of other features" if name in read else verdict


def _row(name: str, entry: Entry, kept: bool, reason: str) -> dict[str, Any]:
    facts: Mapping[str, Any] = {**vars(entry), "name": name, "kept": kept, "reason": reason}
    return {column: facts[column] for column in COLUMNS} | {"sources": list(entry.sources)}
