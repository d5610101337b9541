"""A draft that changes only where cross-validation says that the change helps."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from featurekiln.models.learner import ModelName
from featurekiln.recipe.draft import Draft
from featurekiln.search.linear_referee import LinearReferee
from featurekiln.search.referee import Finding, Referee
from featurekiln.steps.contract import Step
from featurekiln.tables.frame import Frame

STANDARD_ERRORS = 1.0
LEAST_GAIN = 0.004  # of the loss; less is not worth more columns
MAX_JUDGED_COLUMNS = 120


@dataclass(frozen=True)
class Trial:
    """A change to the output. `label` names the added columns in plural, for the feature dictionary."""

    label: str
    added: Sequence[str]
    removed: Sequence[str] = ()


class Contest:
    """Call `make` for candidates, `take_best` to try them, and `finish` for the resulting draft.

    `max_features` bounds the automatic columns in the output, those of earlier stages included.
    No trial removes the `awaited` columns, which hand-written steps of later stages will pick.
    """

    def __init__(
        self,
        draft: Draft,
        stage: str,
        model: ModelName = "lightgbm",
        max_features: int = 100,
        awaited: Container[str] = (),
    ) -> None:
        self.start, self.draft, self.stage, self.max_features = draft, draft, stage, max_features
        self.is_linear, self.awaited = model == "linear", awaited
        self.referee = LinearReferee(draft) if self.is_linear else Referee(draft)

    @property
    def finding(self) -> Finding:
        """What the referee makes of the present output."""
        frame, memo = self._judged(self.draft.recipe.output), self.draft.memo
        if "finding" not in memo or _arrays(frame) != _arrays(memo["examined"]):
            memo.update(finding=self.referee.examine(frame), examined=frame)
        return memo["finding"]

    @property
    def room(self) -> int:
        """How many more columns may be added."""
        recipe = self.draft.recipe
        return self.max_features - sum(recipe.entries[name].origin == "automatic" for name in recipe.output)

    def examine(self, other: Draft) -> Finding:
        """What the referee makes of another draft of the same rows."""
        idle = self._idle()
        return self.referee.examine(other.rows.frame.select(n for n in other.recipe.output if n not in idle))

    def make(self, steps: Iterable[Step]) -> list[str]:
        """Fit these steps, and name their features. Nothing enters or leaves the output yet."""
        before = self.draft
        known = {_identity(link.fitted.step) for link in before.recipe.links}
        grown = before.add(self.stage, "automatic", [step for step in steps if _identity(step) not in known])
        recipe = replace(grown.recipe, output=before.recipe.output)
        names = [name for name in grown.rows.frame if name not in before.rows.frame]
        reasons = dict.fromkeys(names, "other candidates promised more")
        self.draft = replace(grown, recipe=recipe, reasons={**before.reasons, **reasons})
        return names

    def ranked(self, names: Sequence[str], most: int, afresh: bool = False) -> list[str]:
        """The best of these candidates, by what they add to the present model or else to a new one."""
        if not names:
            return []
        finding = self.finding
        frame = self._judged([*self.draft.recipe.output, *names])
        return self.referee.rank(frame, names, None if afresh else finding)[: max(0, min(most, self.room))]

    def take_best(self, trials: Iterable[Trial]) -> list[str]:
        """Adopt the best of these if it is clearly ahead, and name what it adds."""
        room = max(0, self.room)
        trials = [
            Trial(trial.label, trial.added[:room], [n for n in trial.removed if n not in self.awaited])
            for trial in trials
            if room and trial.added
        ]
        if not trials:
            return []
        before = self.finding
        findings = [self.referee.examine(self._judged(self._output(trial))) for trial in trials]
        for trial in trials:
            self._note(trial.added, f"tried among the {trial.label}, which did not help enough")
        trial, finding = min(zip(trials, findings, strict=True), key=lambda pair: pair[1].losses.mean())
        share, sureness = self.referee.lead(finding, before)
        if sureness < STANDARD_ERRORS or share < LEAST_GAIN:
            return []
        gain = f"cut the cross-validated loss by {share:.1%}"
        self._note(trial.added, f"one of the {trial.label}, which {gain}")
        self._note(trial.removed, f"replaced by {trial.label}, which {gain}")
        self.draft = replace(self.draft, recipe=replace(self.draft.recipe, output=self._output(trial)))
        self.draft.memo.update(finding=finding, examined=self._judged(self.draft.recipe.output))
        return list(trial.added)

    def finish(self) -> Draft:
        """The draft without the steps that lost. Their features are listed in `evidence["discarded"]`."""
        output = self.draft.recipe.output
        kept = self.draft.keeping([*self.start.rows.frame, *output])
        lost = discarded(
            self.draft, [name for name in self.draft.recipe.entries if name not in kept.rows.frame]
        )
        return replace(
            kept,
            recipe=replace(kept.recipe, output=output),
            reasons={name: why for name, why in kept.reasons.items() if name in kept.rows.frame},
            evidence={**kept.evidence, "discarded": [*kept.evidence.get("discarded", []), *lost]},
        )

    def _note(self, names: Iterable[str], reason: str) -> None:
        self.draft = self.draft.noting(dict.fromkeys(names, reason))

    def _output(self, trial: Trial) -> tuple[str, ...]:
        names = dict.fromkeys([*self.draft.recipe.output, *trial.added])
        return tuple(name for name in names if name not in trial.removed)

    def _judged(self, names: Iterable[str]) -> Frame:
        idle = self._idle()
        return self.draft.rows.frame.select(name for name in dict.fromkeys(names) if name not in idle)

    def _idle(self) -> set[str]:
        """In a wide table, all but the most important columns. Trials are judged without them.

        They are kept in `evidence`, so that a stage that is run alone leaves out the same ones.
        """
        draft = self.draft
        given = sum(draft.recipe.entries[name].origin != "automatic" for name in draft.recipe.output)
        if given > MAX_JUDGED_COLUMNS and "idle" not in draft.evidence:
            finding = self.referee.examine(draft.output.frame)
            idle = finding.by_importance(finding.importance)[MAX_JUDGED_COLUMNS:]
            self.draft = replace(draft, evidence={**draft.evidence, "idle": idle})
        return set(self.draft.evidence.get("idle", ()))


def discarded(draft: Draft, names: Iterable[str]) -> list[dict[str, Any]]:
    """What the feature dictionary needs to know of these candidates once their steps are gone."""
    entries = {name: draft.recipe.entries[name] for name in names}
    return [
        {"name": name, "reason": draft.reasons[name], **asdict(entry), "sources": list(entry.sources)}
        for name, entry in entries.items()
    ]


def _arrays(frame: Frame) -> dict[str, int]:
    return {name: id(frame[name]) for name in frame}


def _identity(step: Step) -> str:
    """What a step computes, without the options that fitting fills in."""
    return repr({key: part for key, part in step.declaration().items() if key not in ("rename", "classes")})
