"""A recipe being fitted, together with the cross-fitted features of the rows that it learns from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from featurekiln.errors import KilnError, listed, within
from featurekiln.recipe.recipe import Link, Origin, Placed, Recipe, describe
from featurekiln.steps.contract import Context, Step
from featurekiln.steps.fitted import Fitted, settle
from featurekiln.steps.selector import Selector
from featurekiln.steps.transformer import Transformer, unit_of
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.splits import Labelled
from featurekiln.threads import in_parallel


@dataclass(frozen=True, eq=False)
class Draft:
    """`reasons` says why columns were kept or dropped; `evidence` holds the selectors' findings by step."""

    recipe: Recipe
    rows: Labelled
    context: Context
    reasons: Mapping[str, str] = field(default_factory=dict)
    evidence: Mapping[str, Any] = field(default_factory=dict)
    memo: dict[str, Any] = field(default_factory=dict)  # results that later stages can reuse; never stored

    @classmethod
    def start(cls, rows: Labelled, usable: Iterable[str], context: Context) -> Draft:
        return cls(Recipe(tuple(rows.frame), (), tuple(usable)), rows, context)

    @property
    def output(self) -> Labelled:
        return self.rows.with_frame(self.rows.frame.select(self.recipe.output))

    def columns(self, *kinds: str, label_free: bool = False) -> list[str]:
        """The output columns of these kinds, sorted."""
        return sorted(
            name
            for name in self.recipe.output
            if self.rows.frame.kind(name) in kinds
            and not (label_free and self.recipe.entries[name].target_aware)
        )

    def add(self, stage: str, origin: Origin, steps: Iterable[Step]) -> Draft:
        return self.fit(Placed(stage, origin, step) for step in steps)

    def fit(self, steps: Iterable[Placed]) -> Draft:
        """Fit these steps in order. Those that cannot depend on each other share the cores."""
        growth = _Growth(self)
        for placed in steps:
            growth.queue(placed)
        return growth.finish()

    def without(self, reasons: Mapping[str, str]) -> Draft:
        """Take these columns out of the output."""
        output = tuple(name for name in self.recipe.output if name not in reasons)
        return replace(self, recipe=replace(self.recipe, output=output)).noting(reasons)

    def noting(self, reasons: Mapping[str, str]) -> Draft:
        return replace(self, reasons={**self.reasons, **reasons})

    def keeping(self, output: Iterable[str]) -> Draft:
        """Only these columns, and only the steps and columns that they need."""
        recipe = self.recipe.keeping(output)
        return replace(self, recipe=recipe, rows=self.rows.with_frame(self.rows.frame.select(recipe.entries)))

    def transformed(self, rows: Labelled) -> Labelled:
        """The output for rows that it did not learn from."""
        return rows.with_frame(self.recipe.apply(rows.frame, self.context))


class _Growth:
    """The changing state behind `Draft.fit`."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.columns = dict(draft.rows.frame.columns)
        self.frame = Frame(self.columns, len(draft.rows))
        self.links, self.output = list(draft.recipe.links), dict.fromkeys(draft.recipe.output)
        self.entries = dict(draft.recipe.entries)
        self.reasons, self.evidence = dict(draft.reasons), dict(draft.evidence)
        self.waiting: list[Placed] = []
        self.changing: set[str] = set()

    def queue(self, placed: Placed) -> None:
        # In the form that settings and storage will give it, so that a replay computes the same.
        with within(f"{placed.stage}: {placed.step.key}"):
            step = placed.step.validated()
        named = isinstance(step.columns, list) and not isinstance(step, Selector)
        if not named or any(name not in self.frame or name in self.changing for name in step.inputs()):
            self._fit_waiting()
        with within(f"{placed.stage}: {step.key}"):
            offered = [
                name for name in self.output if step.after_target or not self.entries[name].target_aware
            ]
            for unit in step.split(self.frame, offered, self.draft.context):
                self._refuse_label_carriers(unit)
                self.waiting.append(replace(placed, step=unit))
                self.changing.update(unit.names if unit.replaces else ())

    def finish(self) -> Draft:
        self._fit_waiting()
        recipe = Recipe(self.draft.recipe.raw, tuple(self.links), tuple(self.output))
        rows = self.draft.rows.with_frame(self.frame)
        return replace(self.draft, recipe=recipe, rows=rows, reasons=self.reasons, evidence=self.evidence)

    def _refuse_label_carriers(self, unit: Step) -> None:
        carriers = [name for name in unit.inputs() if self.entries[name].target_aware]
        if carriers and not unit.after_target:
            raise KilnError(
                f"{listed(carriers)} comes from labels, and this step would carry a row's own label "
                "back to it. Only formulas and scalers may read such a column."
            )

    def _fit_waiting(self) -> None:
        waiting, self.waiting, self.changing = self.waiting, [], set()
        context = self.draft.context
        inner = replace(context, n_jobs=1) if len(waiting) > 1 else context
        results = in_parallel(lambda placed: self._fit_unit(placed, inner), waiting, context.n_jobs)
        for placed, (fitted, columns) in zip(waiting, results, strict=True):
            # Settled again, because a unit fitted beside it may have taken one of its names.
            if any(feature.name in self.frame for feature in fitted.features):
                fitted = settle(fitted.step, fitted.state, self.frame)
            self._record(Link(placed.stage, placed.origin, fitted), columns)

    def _fit_unit(self, placed: Placed, context: Context) -> tuple[Fitted, list[Column]]:
        assert isinstance(placed.step, Transformer)
        known = (self.frame, self.draft.rows.target, self.draft.rows.rule, context)
        with within(f"{placed.stage}: {placed.step.key}"):
            fitted = placed.step.fit_unit(*known)
            return fitted, list(unit_of(fitted).training_columns(fitted, *known).values())

    def _record(self, link: Link, columns: list[Column]) -> None:
        fitted, unit = link.fitted, unit_of(link.fitted)
        made = dict(zip((feature.name for feature in fitted.features), columns, strict=True))
        self.links.append(link)
        self.entries |= describe(link, self.entries)
        self.columns |= made
        for name in unit.leaves(fitted):
            if name not in made and name in self.output:
                del self.output[name]
                self.reasons[name] = f"replaced by its {unit.key} features"
        self.output |= dict.fromkeys(made)
        if isinstance(unit, Selector):
            self.reasons |= fitted.state["dropped"]
            for name, reason in fitted.state["kept"].items():
                self.reasons[name] = "; ".join(filter(None, [self.reasons.get(name), reason]))
            self.evidence[unit.key] = fitted.state["evidence"]
