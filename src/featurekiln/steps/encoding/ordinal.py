"""One number for each level."""

from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import FiniteFloat

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import Encoder, Level, in_order
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.keys import Levels


@step("ordinal")
class Ordinal(Encoder):
    """Numbers the levels from 0 in sorted order (label encoding) or in a given order, or gives each the
    number that a map names. The order of a pandas category is not read: give it as `order`.

    Missing and unseen: both are missing. A training level that `order` or `map` lacks is an error.
    """

    examples = (
        {"columns": ["size"], "order": ["S", "M", "L", "XL"]},
        {"columns": ["size"], "map": {"S": 36, "M": 38, "L": 42, "XL": 46}},
        {"columns": ["city"]},
    )

    order: list[Level] | None = option(None, "The levels from lowest to highest.")
    map: dict[Level, FiniteFloat] | None = option(None, "The number for each level.")

    def check(self) -> None:
        if self.order is not None and self.map is not None:
            raise KilnError("order and map both say what each level gets. Give only one.")
        if self.order and len(set(self.order)) < len(self.order):
            raise KilnError("order names a level twice. Give each once.")

    def learn(self, frame: Frame, context: Context) -> State:
        seen = Levels.seen_in(frame[self.column]).values
        numbers = self.map or {level: place for place, level in enumerate(self.order or in_order(seen))}
        for level in seen:
            if level not in numbers:
                setting = "map" if self.map else "order"
                raise KilnError(
                    f'column "{self.column}" has the level "{level}", which is not in '
                    f"{setting}: {_bracketed(numbers)}. Add it to {setting}."
                )
        return {"levels": Levels(numbers), "table": np.array([*numbers.values(), np.nan, np.nan])}

    def features(self, state: State) -> list[Feature]:
        if self.map:
            pairs = _bracketed(f"{level}: {number:g}" for level, number in self.map.items())
            return [Feature(self.column, f"{self.column} mapped by {pairs}")]
        return [Feature(self.column, f"place of {self.column} in {_bracketed(state['levels'].values)}")]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        return [state["table"][state["levels"].locate(frame[self.column])]]


def _bracketed(items: Iterable[str], most: int = 12) -> str:
    items = list(items)
    return f"[{', '.join(items[:most])}{', ...' if len(items) > most else ''}]"
