"""What the stages hand on. Each file says which data and settings it came from, and holds no rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from kedro.io import AbstractDataset
from kedro_datasets._typing import TablePreview

from featurekiln.datasets.files import FileDataset, table_preview
from featurekiln.engineer.choice import Choice, Plan
from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.stages import start
from featurekiln.evaluation.findings import Finding
from featurekiln.evaluation.scores import Evaluation
from featurekiln.recipe.draft import Draft
from featurekiln.recipe.recipe import Placed
from featurekiln.recipe.storage import load_tree, save_tree
from featurekiln.running.job import Job, read_left
from featurekiln.steps.contract import make_step
from featurekiln.steps.selector import Selector

Tree = dict[str, Any]


class Checkpoint(FileDataset):
    """Subclasses write `stored`, `restored` and `listing`."""

    job: Job

    def __init__(self, filepath: str, stage: str, metadata: Tree | None = None) -> None:
        super().__init__(filepath, metadata)
        self.stage = stage

    def stored(self, value: Any) -> Tree:
        raise NotImplementedError

    def restored(self, tree: Tree) -> Any:
        raise NotImplementedError

    def listing(self, tree: Tree) -> Any:
        """The rows that kedro-viz shows."""
        raise NotImplementedError

    def save(self, value: Any) -> None:
        save_tree({"stamp": self.job.stamp(self.stage), "content": self.stored(value)}, self.path)

    def check(self) -> Tree:
        tree = read_left(self.path, self.stage)
        self.job.check(self.stage, tree["stamp"])
        return tree["content"]

    def load(self) -> Any:
        return self.restored(self.check())

    def preview(self) -> TablePreview:
        return table_preview(self.listing(load_tree(self.path)["content"]))


class IngestedDataset(Checkpoint):
    def stored(self, value: Dataset) -> Tree:
        columns = [
            {"column": name, "type": column.kind, "note": column.unused or column.doubt or ""}
            for name, column in value.schema.items()
        ]
        return {"source": self.job.source.model_dump(mode="json"), "columns": columns}

    def restored(self, tree: Tree) -> Dataset:
        return self.job.dataset

    def listing(self, tree: Tree) -> Any:
        return tree["columns"]


class DraftDataset(Checkpoint):
    """Only the steps are stored. Fitted again on the same rows, they give the same columns."""

    def stored(self, value: Draft) -> Tree:
        steps = [placed for placed in value.recipe.steps() if not isinstance(placed.step, Selector)]
        formulas = {name: value.recipe.entries[name].formula for name in value.recipe.output}
        return {"steps": _declared(steps), "output": formulas, "why": value.reasons, "found": value.evidence}

    def restored(self, tree: Tree) -> Draft:
        draft = start(self.job.dataset, self.job.settings).fit(_placed(tree["steps"]))
        recipe = replace(draft.recipe, output=tuple(tree["output"]))
        return replace(draft, recipe=recipe, reasons=tree["why"], evidence=tree["found"])

    def listing(self, tree: Tree) -> Any:
        newest_first = reversed(tree["output"].items())
        return [{"feature": name, "formula": formula} for name, formula in newest_first]


class ChoiceDataset(Checkpoint):
    _PLANS = ("plan", "raw")

    def stored(self, value: Choice) -> Tree:
        plans = {name: getattr(value, name) for name in self._PLANS}
        return vars(value) | {name: [_declared(plan.steps), plan.keep] for name, plan in plans.items()}

    def restored(self, tree: Tree) -> Choice:
        plans: Tree = {name: Plan(_placed(tree[name][0]), tuple(tree[name][1])) for name in self._PLANS}
        return Choice(**(tree | plans))

    def listing(self, tree: Tree) -> Any:
        return [{key: row[key] for key in ("name", "kept", "reason")} for row in tree["dictionary"]]


class FindingsDataset(Checkpoint):
    def stored(self, value: list[Finding]) -> Tree:
        return {"findings": [asdict(finding) for finding in value]}

    def restored(self, tree: Tree) -> list[Finding]:
        return [Finding(**finding) for finding in tree["findings"]]

    def listing(self, tree: Tree) -> Any:
        return {key: [finding[key] for finding in tree["findings"]] for key in ("kind", "message")}


class EvaluationDataset(Checkpoint):
    def stored(self, value: Evaluation) -> Tree:
        return value.stored()

    def restored(self, tree: Tree) -> Evaluation:
        return Evaluation.restored(tree)

    def listing(self, tree: Tree) -> Any:
        return tree["importance"]


def bind(datasets: Iterable[AbstractDataset | None], job: Job) -> None:
    for dataset in datasets:
        if isinstance(dataset, Checkpoint):
            dataset.job = job


def _declared(steps: Iterable[Placed]) -> list[Any]:
    return [[placed.stage, placed.origin, placed.step.declaration()] for placed in steps]


def _placed(steps: list[Any]) -> tuple[Placed, ...]:
    return tuple(Placed(stage, origin, make_step(declaration)) for stage, origin, declaration in steps)
