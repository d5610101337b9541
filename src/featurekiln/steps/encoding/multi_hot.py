"""Cells that hold several items, such as `drama|comedy`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import Encoder, Level
from featurekiln.tables.frame import Column, Frame, Keys
from featurekiln.tables.keys import as_keys, key_text


@step("multi_hot")
class MultiHot(Encoder):
    """Splits each cell into items, such as the tags in `drama|comedy`, and makes a 0/1 column for each item.

    Missing and unseen: unseen items are ignored, and a new mix of known items is marked as usual.
    A missing value is 0 throughout.
    """

    examples = ({"columns": ["title"], "delimiter": " ", "max_items": 4},)

    delimiter: Annotated[str, Field(min_length=1)] = option("|", "What stands between the items.")
    max_items: Annotated[int, Field(ge=1)] = option(100, "The commonest items get columns.")
    items: list[Level] | None = option(None, "The items that get columns. Default: learned.")

    def learn(self, frame: Frame, context: Context) -> State:
        if self.items is not None:
            return {"items": list(dict.fromkeys(self.items))}
        keys, rows = as_keys(frame[self.column]), Counter[str]()
        counts = keys.counts().tolist()
        for place, item in self._items_in(keys):
            rows[item] += counts[place]
        return {"items": sorted(sorted(rows, key=lambda item: (-rows[item], item))[: self.max_items])}

    def pinned(self, state: State) -> Self:
        return replace(self, items=state["items"])

    def features(self, state: State) -> list[Feature]:
        return [Feature(f"{self.column}_{item}", f'{self.column} has "{item}"') for item in state["items"]]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        keys = as_keys(frame[self.column])
        marks = {item: np.zeros(len(keys.levels) + 1) for item in state["items"]}
        for place, item in self._items_in(keys):
            if item in marks:
                marks[item][place] = 1
        return [table[keys.codes] for table in marks.values()]

    def _items_in(self, keys: Keys) -> list[tuple[int, str]]:
        """Each level in use, with each of its distinct items."""
        return [
            (place, item)
            for place in np.flatnonzero(keys.counts()).tolist()
            for item in set(map(key_text, keys.levels[place].split(self.delimiter)))
            if item
        ]
