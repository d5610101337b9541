"""From a user's new rows to their features."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from featurekiln.engineer.dataset import Dataset
from featurekiln.recipe.draft import Draft
from featurekiln.recipe.recipe import Recipe
from featurekiln.steps.aggregation.history import Newer, last_time, refreshed
from featurekiln.steps.aggregation.linked import check_histories, tables_read
from featurekiln.steps.aggregation.related import Related
from featurekiln.steps.contract import Context
from featurekiln.tables.column_types import ColumnType
from featurekiln.tables.frame import Frame
from featurekiln.tables.schema import Schema, to_frame


@dataclass(eq=False)
class Features:
    """A recipe with the types of the columns that it reads, and the related tables as last read."""

    schema: Schema
    recipe: Recipe
    context: Context
    table_names: list[str] = field(default_factory=list)  # of all the card's related tables, used or not

    @classmethod
    def of(cls, draft: Draft, dataset: Dataset) -> Features:
        schema = {name: dataset.schema[name] for name in draft.recipe.needs}
        used = tables_read((link.fitted.step for link in draft.recipe.links), dataset.related)
        return cls(schema, draft.recipe, replace(draft.context, related=used), list(dataset.related))

    def current(self, related: Newer = None) -> Context:
        """The context with the tables as their files are now. Those in `related` serve this call only."""
        context = replace(self.context, related=refreshed(self.context.related, related, self.table_names))
        unasked = {name: table for name, table in context.related.items() if name not in (related or ())}
        self.context = replace(context, related={**self.context.related, **unasked})
        return context

    def frame(self, table: pd.DataFrame, related: Newer = None) -> Frame:
        frame, context = to_frame(table, self.schema), self.current(related)
        check_histories((link.fitted.step for link in self.recipe.links), frame, context.related)
        return self.recipe.apply(frame, context)

    def transform(self, table: pd.DataFrame, related: Newer = None) -> pd.DataFrame:
        return self.recipe.to_pandas(self.frame(table, related), table.index)

    def history_ends(self, related: Newer = None) -> dict[str, pd.Timestamp]:
        return {name: last_time(table) for name, table in self.current(related).related.items() if table.time}

    def stored(self, with_history: bool = False) -> dict[str, Any]:
        schema = {name: asdict(column_type) for name, column_type in self.schema.items()}
        tables = (self.current() if with_history else self.context).related
        return {
            "schema": schema,
            "recipe": self.recipe.stored(),
            "seed": self.context.seed,
            "time": self.context.time,
            "related": {name: table.stored(with_history) for name, table in tables.items()},
            "table_names": self.table_names,
        }

    @classmethod
    def restored(cls, tree: dict[str, Any]) -> Features:
        schema = {name: ColumnType(**facts) for name, facts in tree["schema"].items()}
        related = {name: Related.restored(table) for name, table in tree["related"].items()}
        context = Context(seed=tree["seed"], time=tree["time"], related=related)
        return cls(schema, Recipe.restored(tree["recipe"]), context, tree["table_names"])
