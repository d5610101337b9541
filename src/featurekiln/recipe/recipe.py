"""The fitted chain of steps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from featurekiln.steps.contract import Context, Step, make_step
from featurekiln.steps.fitted import Fitted
from featurekiln.tables.frame import Frame
from featurekiln.tables.names import quoted, safe_names

# "required" steps are the least that the model needs, and so are part of the raw columns too.
Origin = Literal["user", "automatic", "required"]


@dataclass(frozen=True, eq=False)
class Placed:
    """A step, with the stage that it runs in and who asked for it."""

    stage: str
    origin: Origin
    step: Step


@dataclass(frozen=True, eq=False)
class Link:
    stage: str
    origin: Origin
    fitted: Fitted


@dataclass(frozen=True)
class Entry:
    """Where a column came from. `sources` are columns of the user's tables, and `family` is a step's name."""

    formula: str
    sources: tuple[str, ...]
    stage: str = "ingest"
    family: str = "raw"
    origin: Origin = "required"
    target_aware: bool = False


@dataclass(frozen=True, eq=False)
class Recipe:
    """`output` names the columns that go on to the model, among the raw ones and those that `links` make."""

    raw: tuple[str, ...]
    links: tuple[Link, ...]
    output: tuple[str, ...]

    def apply(self, frame: Frame, context: Context) -> Frame:
        """The output columns for new rows."""
        columns = dict(frame.columns)
        growing = Frame(columns, frame.n_rows)
        for link in self.links:
            columns |= link.fitted.apply(growing, context)
        return growing.select(self.output)

    @cached_property
    def public_names(self) -> dict[str, str]:
        """The name under which users get each column. Only raw columns' names can change."""
        return safe_names(self.entries)

    def to_pandas(self, frame: Frame, index: pd.Index | None = None) -> pd.DataFrame:
        named = {self.public_names[name]: frame[name] for name in self.output}
        return Frame(named, frame.n_rows).to_pandas(index)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Every column, raw or made, whether or not it is in the output."""
        entries = {name: Entry(quoted(name), (name,)) for name in self.raw}
        for link in self.links:
            entries |= describe(link, entries)
        return entries

    @cached_property
    def needs(self) -> list[str]:
        """The raw columns that new rows must have."""
        live = _live(self.links, self.output)[1]
        return [name for name in self.raw if name in live]

    def keeping(self, output: Iterable[str]) -> Recipe:
        """The recipe for these columns, without the steps that they do not need."""
        output = tuple(output)
        return Recipe(self.raw, _live(self.links, output)[0], output)

    def steps(self) -> list[Placed]:
        return [Placed(link.stage, link.origin, link.fitted.step) for link in self.links]

    def stored(self) -> dict[str, Any]:
        links = [
            {"stage": link.stage, "origin": link.origin, "step": link.fitted.step.declaration()}
            | {"state": link.fitted.state}
            for link in self.links
        ]
        return {"raw": self.raw, "links": links, "output": self.output}

    @classmethod
    def restored(cls, tree: dict[str, Any]) -> Recipe:
        links = [
            Link(link["stage"], link["origin"], Fitted(make_step(link["step"]), link["state"]))
            for link in tree["links"]
        ]
        return cls(tuple(tree["raw"]), tuple(links), tuple(tree["output"]))


def describe(link: Link, entries: dict[str, Entry]) -> dict[str, Entry]:
    """The entries of one link's features, given those of the columns before it."""
    step, made = link.fitted.step, {}
    for feature in link.fitted.features:
        parents = [entries.get(name, Entry(name, (name,))) for name in feature.sources]
        aware = step.target_aware or any(parent.target_aware for parent in parents)
        if earlier := entries.get(feature.name):
            # Changed in place: it is still the same feature, from the same family.
            formulas = [part for part in (earlier.formula, feature.formula) if part != quoted(feature.name)]
            formula = "; then ".join(formulas) or earlier.formula
            made[feature.name] = replace(earlier, formula=formula, target_aware=aware)
            continue
        sources = tuple(dict.fromkeys(source for parent in parents for source in parent.sources))
        entry = Entry(feature.formula, sources, link.stage, step.key, link.origin, aware)
        if link.origin == "required" and parents and parents[0].origin != "required":
            entry = replace(entry, stage=parents[0].stage, family=parents[0].family, origin=parents[0].origin)
        made[feature.name] = entry
    return made


def _live(links: Sequence[Link], output: Iterable[str]) -> tuple[tuple[Link, ...], set[str]]:
    live, kept = set(output), []
    for link in reversed(links):
        made = {feature.name for feature in link.fitted.features}
        if made & live:
            kept.append(link)
            live = (live - made) | set(link.fitted.step.inputs())
    return tuple(reversed(kept)), live
