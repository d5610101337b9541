"""Combinations of categories as a new category."""

from collections.abc import Sequence

import numpy as np

from featurekiln.errors import KilnError
from featurekiln.steps.contract import Context, Feature, State, step
from featurekiln.steps.creation.options import described
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.frame import KEY_KINDS, Column, Frame, Keys
from featurekiln.tables.keys import Levels, as_keys, learn_index, locate

UNSEEN_LEVEL = "(unseen)"
_MISSING_PART = "(missing)"
_ESCAPES = str.maketrans({"&": r"\&", "\\": "\\\\", "(": r"\("})


@step("cross")
class Cross(Transformer):
    """Joins two or more categories into one, with levels such as `Oslo & XL`, ready to be encoded.

    Missing and unseen: a missing part is a value like any other, as in `(missing) & XL`. Every combination
    not seen in training gets the level `(unseen)`.
    """

    takes = (*KEY_KINDS, "number")
    finds = ("category",)
    jointly = True
    examples = ({"columns": ["city", "size"]}, {"columns": ["city", "size", "quantity"]})

    def key_columns(self) -> list[str]:
        return self.names

    def learn(self, frame: Frame, context: Context) -> State:
        if len(self.names) < 2:
            raise KilnError(f'"{self.column}" has no other column to be crossed with. Give at least two.')
        columns = [as_keys(frame[name]) for name in self.names]
        index = learn_index(columns)
        samples = np.empty(index["size"], np.intp)
        samples[locate(index, columns)] = np.arange(frame.n_rows)
        parts = [_escaped(column)[column.codes[samples]].tolist() for column in columns]
        return {"index": index, "levels": Levels([*map(" & ".join, zip(*parts, strict=True)), UNSEEN_LEVEL])}

    def features(self, state: State) -> list[Feature]:
        return [Feature("_and_".join(self.names), f"combination of {described(self.names)}")]

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        places, levels = locate(state["index"], [frame[name] for name in self.names]), state["levels"]
        return [Keys(np.where(places < 0, len(levels) - 1, places).astype(np.int32), levels.array)]


def _escaped(keys: Keys) -> np.ndarray:
    """The levels and then the missing value, spelled so that no two combinations read alike."""
    return np.array([*(level.translate(_ESCAPES) for level in keys.levels), _MISSING_PART], dtype=object)
