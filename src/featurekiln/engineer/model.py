"""The stored model: a recipe and a learner that together take raw rows."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.engineer.choice import Plan
from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.features import Features
from featurekiln.engineer.settings import Settings
from featurekiln.errors import KilnError
from featurekiln.models.learner import Learner, fit_learner
from featurekiln.models.metrics import class_shares, in_own_units
from featurekiln.recipe.storage import load_tree, save_tree
from featurekiln.steps.aggregation.history import Newer
from featurekiln.tables.card import link_columns
from featurekiln.tables.names import free_name, match_names
from featurekiln.tables.schema import as_table
from featurekiln.tables.target import Target

MANIFEST = "model.json"


@dataclass(frozen=True, eq=False)
class Model:
    features: Features
    learner: Learner
    target: Target  # with no rows: its classes and scale
    threshold: float
    carried: list[str]  # id, time and link keys, copied to the predictions where a table has them
    about: dict[str, Any]  # data, target and date, and whatever else describes the training

    def transform(self, table: pd.DataFrame, related: Newer = None, as_of: Any = None) -> pd.DataFrame:
        """The features of these rows. The arguments are those of `predict`."""
        return self.features.transform(self.timed(table, as_of), related)

    def predict(self, table: pd.DataFrame, related: Newer = None, as_of: Any = None) -> pd.DataFrame:
        """One row for each input row: `prediction` in the target's own labels, and `probability_<class>`.

        `related` gives newer tables, as {name: path or DataFrame}.
        `as_of` stands in for a missing time column.
        """
        table = self.timed(table, as_of)
        frame = self.features.frame(table, related)
        columns = self._outputs(self.learner.predict(frame, self.features.context.n_jobs))
        carried = {free_name(name, columns): table[name].array for name in self.carried if name in table}
        return pd.DataFrame(carried | columns, index=table.index)

    def timed(self, table: pd.DataFrame, as_of: Any) -> pd.DataFrame:
        """The table with `as_of` as its time column."""
        time = self.features.context.time
        table = match_names(as_table(table), self.carried)
        if as_of is None:
            return table
        if time is None or time in table:
            cause = "this model uses no time" if time is None else f'the table has its own times in "{time}"'
            raise KilnError(f"as_of is given, but {cause}. Leave as_of out.")
        try:
            return table.assign(**{time: pd.Timestamp(datetime.fromisoformat(str(as_of)))})
        except ValueError:
            raise KilnError(
                f'as_of is "{as_of}", which is not a time. Write it as 2024-06-30T14:00.'
            ) from None

    def history_ends(self, related: Newer = None) -> dict[str, pd.Timestamp]:
        """The last time in each event table that the features use."""
        return self.features.history_ends(related)

    @cached_property
    def _labels(self) -> Any:
        return pd.Index(self.target.classes).array

    def _outputs(self, predictions: np.ndarray) -> dict[str, Any]:
        if self.target.task == "regression":
            return {"prediction": in_own_units(self.target, predictions)}
        shares = class_shares(predictions)
        binary = self.target.task == "binary"
        chosen = (predictions >= self.threshold).astype(int) if binary else shares.argmax(axis=1)
        named = {
            f"probability_{label}": share for label, share in zip(self.target.classes, shares.T, strict=True)
        }
        return {"prediction": self._labels[chosen], **named}

    def save(self, folder: str | Path, with_history: bool = False) -> None:
        """`with_history` also stores the related columns that it uses, so that it needs no other file."""
        learner = {name: getattr(self.learner, name) for name in ("model", "task", "columns", "state")}
        target = {"task": self.target.task, "classes": self.target.classes, "logged": self.target.logged}
        parts = {"features": self.features.stored(with_history), "learner": learner, "target": target}
        rest = {"threshold": self.threshold, "carried": self.carried}
        save_tree({"about": self.about, **parts, **rest}, Path(folder) / MANIFEST)


def fit_model(plan: Plan, dataset: Dataset, settings: Settings) -> Model:
    """Refit a plan and its learner on all labelled rows."""
    draft, card = plan.refit(dataset, settings), dataset.card
    links = [name for part in card.related.values() for link in part.by for name in link_columns(link)]
    about = {
        "data": str(card.table) if isinstance(card.table, Path) else None,
        "target": card.target,
        "rows": len(dataset.rows),
        "trained": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    return Model(
        Features.of(draft, dataset),
        fit_learner(settings.model, draft.output, settings.random_state, settings.n_jobs),
        dataset.rows.target.take(np.arange(0)),
        settings.threshold,
        list(dict.fromkeys([*card.id, *filter(None, [card.time]), *links])),
        about,
    )


def load(folder: str | Path, related: Newer = None) -> Model:
    """Open a stored model. Nothing in the folder is run. `related` replaces its tables for every call."""
    manifest = Path(folder) / MANIFEST
    if not manifest.is_file():
        raise KilnError(f'there is no model in "{folder}". Train one with `kedro run`, or check the path.')
    tree = load_tree(manifest)
    target = Target(np.empty(0), **{**tree["target"], "classes": tuple(tree["target"]["classes"])})
    features, learner = Features.restored(tree["features"]), Learner(**tree["learner"])
    if related is not None:
        features.context = features.current(related)
    return Model(features, learner, target, tree["threshold"], tree["carried"], tree["about"])
