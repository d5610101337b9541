"""A short vector for each level, learned by a neural network."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.utils.validation import check_is_fitted

from featurekiln.errors import KilnError, suggestion
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import Encoder, look_up
from featurekiln.steps.encoding.network import train, untrained
from featurekiln.steps.supervised import TargetStep
from featurekiln.tables.card import Names
from featurekiln.tables.frame import Frame
from featurekiln.tables.keys import UNSEEN, Levels


@step("embedding")
class Embedding(Encoder, TargetStep):
    """Entity embeddings: one neural network predicts the target from a short vector for each level of each
    column, and those vectors are the features. Levels that behave alike end up close. Every fold starts
    from the same weights, so the axes agree. In Python, `vectors(column)` exports them as a DataFrame.

    Missing and unseen: missing is a level of its own. An unseen level gets zeros, the vector at which
    every level starts.
    """

    jointly = True
    examples = (
        {"columns": ["customer", "city"], "dimensions": 2, "updates": 50},
        {"columns": ["city"], "alongside": ["price", "age"], "updates": 50},
    )

    dimensions: Annotated[int, Field(ge=1, le=256)] = option(4, "The length of each vector.")
    alongside: Names = option((), "Number columns that the network also sees. They stay as they are.")
    hidden: Annotated[int, Field(ge=1, le=1024)] = option(16, "The units in the hidden layer.")
    updates: Annotated[int, Field(ge=1)] = option(300, "How many batches to train on.")

    def also_reads(self) -> list[str]:
        return list(self.alongside)

    def key_columns(self) -> list[str]:
        return self.names

    def learn(self, frame: Frame, context: Context) -> State:
        if not self.names:
            raise KilnError("there is no category column to embed. Name one in `columns`.")
        for name in self.alongside:
            if frame.kind(name) != "number":
                raise KilnError(f'alongside takes numbers, and "{name}" is not one. Move it to `columns`.')
        numbers = pd.DataFrame(frame.matrix(self.alongside))
        return {
            "levels": [Levels.seen_in(frame[name]) for name in self.names],
            "centres": numbers.mean().to_numpy(float),
            "spreads": numbers.std().to_numpy(float),
        }

    def design(self, state: State, frame: Frame) -> Any:
        """Each column's places, then the standardised numbers."""
        places = [
            levels.locate(frame[name]) for name, levels in zip(self.names, state["levels"], strict=True)
        ]
        with np.errstate(all="ignore"):
            numbers = (frame.matrix(self.alongside) - state["centres"]) / state["spreads"]
        return np.column_stack([*places, np.nan_to_num(numbers).clip(-5, 5)])

    def learn_target(self, state: State, design: Any, y: np.ndarray, context: Context) -> State:
        sizes = np.array([len(levels) + 2 for levels in state["levels"]])
        starts = np.cumsum(sizes) - sizes
        levels, numbers = design[:, : len(sizes)].astype(np.intp) % sizes + starts, design[:, len(sizes) :]
        inputs = len(sizes) * self.dimensions + numbers.shape[1]
        shape = (int(sizes.sum()), self.dimensions)
        network = untrained(shape, inputs, self.hidden, y.shape[1], context.seed)
        spread = y.std(axis=0)
        standard = (y - y.mean(axis=0)) / np.where(spread > 0, spread, 1)
        train(network, levels, numbers, standard, self.updates, context.seed)
        return {"vectors": np.split(network.vectors, starts[1:])}

    def apply_target(self, state: State, learned: State, design: Any) -> np.ndarray:
        places = design[:, : len(self.names)].T.astype(np.intp)
        return np.hstack(list(map(look_up, learned["vectors"], places)))

    def features(self, state: State) -> list[Feature]:
        return [
            Feature(f"{name}_embedding_{axis}", f"axis {axis} of a neural network's vector for {name}")
            for name in self.names
            for axis in range(1, self.dimensions + 1)
        ]

    def vectors(self, column: str) -> pd.DataFrame:
        """A row for each training level of this column, with its vector."""
        check_is_fitted(self, "fitted_")
        names = self.fitted_[0].step.names if self.fitted_ else []
        if column not in names:
            raise KilnError(f'"{column}" was not embedded. {suggestion(column, names)}')
        fitted, place = self.fitted_[0], names.index(column)
        features = fitted.features[place * self.dimensions :][: self.dimensions]
        return pd.DataFrame(
            fitted.state["learned"]["vectors"][place][:UNSEEN],
            index=pd.Index(fitted.state["levels"][place].values, name=column),
            columns=[feature.name for feature in features],
        )
