"""From a user's new rows to their features."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from featurekiln.engineer.dataset import Dataset
from featurekiln.recipe.draft import Draft
from featurekiln.recipe.recipe import Recipe
from featurekiln.steps.contract import Context
from featurekiln.tables.column_types import ColumnType
from featurekiln.tables.frame import Frame
from featurekiln.tables.schema import Schema, to_frame


@dataclass(frozen=True, eq=False)
class Features:
    """A recipe with the types of the columns that it reads."""

    schema: Schema
    recipe: Recipe
    context: Context

    @classmethod
    def of(cls, draft: Draft, dataset: Dataset) -> Features:
        return cls({name: dataset.schema[name] for name in draft.recipe.needs}, draft.recipe, draft.context)

    def frame(self, table: pd.DataFrame) -> Frame:
        return self.recipe.apply(to_frame(table, self.schema), self.context)

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.recipe.to_pandas(self.frame(table), table.index)

    def stored(self) -> dict[str, Any]:
        schema = {name: asdict(column_type) for name, column_type in self.schema.items()}
        return {
            "schema": schema,
            "recipe": self.recipe.stored(),
            "seed": self.context.seed,
            "time": self.context.time,
        }

    @classmethod
    def restored(cls, tree: dict[str, Any]) -> Features:
        schema = {name: ColumnType(**facts) for name, facts in tree["schema"].items()}
        return cls(schema, Recipe.restored(tree["recipe"]), Context(seed=tree["seed"], time=tree["time"]))
