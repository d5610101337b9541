"""What encoders share: each row's place among the training keys, and tables with a row for each place.

A table's last two rows answer for unseen and for missing keys, so `table[places]` is the whole look-up.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator

from featurekiln.steps.contract import Context, State, option
from featurekiln.steps.fitted import Fitted
from featurekiln.steps.supervised import TargetStep
from featurekiln.steps.transformer import Transformer
from featurekiln.tables.card import Names
from featurekiln.tables.frame import KEY_KINDS, Column, Frame, Kind
from featurekiln.tables.keys import UNSEEN, key_text, learn_index, locate

# A level as settings give it, spelled as the data's keys are.
Level = Annotated[str, BeforeValidator(key_text)]


def totals(places: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The table of the rows, or of the sum of their weights, at each place."""
    return np.roll(np.bincount(places - UNSEEN, weights, size + 2), UNSEEN)


def sums(places: np.ndarray, size: int, y: np.ndarray) -> np.ndarray:
    """`totals` for each column of `y`."""
    return np.column_stack([totals(places, size, column) for column in y.T])


def look_up(table: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`table[places]`, with each column in one piece."""
    return np.ascontiguousarray(table.T, dtype=float).take(places, axis=1).T


def in_order(levels: list[str]) -> list[str]:
    """Sorted levels stay as they are, unless all are numbers: 2 comes before 10."""
    try:
        return sorted(levels, key=float)
    except ValueError:
        return levels


def is_yes_or_no(y: np.ndarray) -> bool:
    return bool(((y == 0) | (y == 1)).all())


class Encoder(Transformer):
    """A step that replaces a column of keys. Numbers are keys too, when they are named."""

    takes: ClassVar[tuple[Kind, ...]] = (*KEY_KINDS, "number")
    finds: ClassVar[tuple[Kind, ...] | None] = ("category",)
    replaces = True

    def key_columns(self) -> list[str]:
        return self.inputs()

    def learn(self, frame: Frame, context: Context) -> State:
        return {"index": learn_index([frame[name] for name in self.inputs()])}

    def design(self, state: State, frame: Frame) -> Any:
        """Each row's place."""
        return locate(state["index"], [frame[name] for name in self.inputs()])


class TableEncoder(Encoder):
    """An encoder that learns `table` without labels."""

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        return list(look_up(state["table"], self.design(state, frame)).T)


class TargetTableEncoder(Encoder, TargetStep):
    """An encoder whose `learn_target` gives `table`."""

    def apply_target(self, state: State, learned: State, design: Any) -> np.ndarray:
        return look_up(learned["table"], design)


@dataclass(eq=False, repr=False, kw_only=True)
class Crossable(Encoder):
    """An encoder whose key may be several columns. A cross adds to its columns and replaces none."""

    crossed_with: Names = option((), "Further columns that are part of the key. All of them then stay.")

    def also_reads(self) -> list[str]:
        return list(self.crossed_with)

    def leaves(self, fitted: Fitted) -> list[str]:
        return [] if self.crossed_with else self.names

    @property
    def key_name(self) -> str:
        return "_x_".join(self.inputs())

    @property
    def key_in_words(self) -> str:
        return " and ".join(self.inputs())
