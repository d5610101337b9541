"""A small neural network that learns a vector for each level: embeddings, one hidden layer, Adam."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LEARNING_RATE = 0.03
# Each vector is drawn to zero as if by this many rows, which is what keeps a rare level's vector small.
VECTOR_PENALTY = 2.0
WEIGHT_PENALTY = 1e-3


@dataclass(frozen=True)
class Network:
    """`vectors` has a row for every level of every column. Training changes the arrays in place."""

    vectors: np.ndarray
    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray

    @property
    def parts(self) -> Sequence[np.ndarray]:
        return self.vectors, self.first, self.first_bias, self.second, self.second_bias

    def gradients(self, levels: np.ndarray, numbers: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
        """Of half the mean squared error, for each of `parts`. `levels` are rows of `vectors`."""
        n_levels, dimensions = self.vectors.shape
        inputs = np.hstack([self.vectors[levels].reshape(len(y), -1), numbers])
        hidden = np.tanh(inputs @ self.first + self.first_bias)
        error = (hidden @ self.second + self.second_bias - y) / len(y)
        at_hidden = (error @ self.second.T) * (1 - hidden**2)
        at_vectors = (at_hidden @ self.first[: levels.shape[1] * dimensions].T).reshape(-1, dimensions)
        by_level = np.column_stack([np.bincount(levels.ravel(), axis, n_levels) for axis in at_vectors.T])
        return [by_level, inputs.T @ at_hidden, at_hidden.sum(axis=0), hidden.T @ error, error.sum(axis=0)]


def untrained(vectors: tuple[int, int], inputs: int, hidden: int, outputs: int, seed: int) -> Network:
    """The same seed gives the same start in every fold. A level that training never meets stays at zero."""
    rng = np.random.default_rng(seed)
    return Network(
        np.zeros(vectors),
        rng.normal(0, inputs**-0.5, (inputs, hidden)),
        rng.normal(0, 0.5, hidden),
        rng.normal(0, hidden**-0.5, (hidden, outputs)),
        np.zeros(outputs),
    )


def train(
    network: Network, levels: np.ndarray, numbers: np.ndarray, y: np.ndarray, updates: int, seed: int
) -> None:
    """Adam on random batches, at a rate that falls to zero. Batches grow with the table."""
    rng, n_rows = np.random.default_rng(seed), len(y)
    batch = int(np.clip(n_rows // 40, 512, 8192))
    penalties = [VECTOR_PENALTY / n_rows, WEIGHT_PENALTY, 0, WEIGHT_PENALTY, 0]
    means = [np.zeros_like(part) for part in network.parts]
    squares = [np.zeros_like(part) for part in network.parts]
    for done in range(updates):
        rows = rng.integers(0, n_rows, batch) if n_rows > batch else slice(None)
        gradients = network.gradients(levels[rows], numbers[rows], y[rows])
        rate = (
            LEARNING_RATE * (1 - done / updates) * (1 - 0.99 ** (done + 1)) ** 0.5 / (1 - 0.9 ** (done + 1))
        )
        for part, gradient, penalty, mean, square in zip(
            network.parts, gradients, penalties, means, squares, strict=True
        ):
            gradient += penalty * part
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            part -= rate * mean / (np.sqrt(square) + 1e-8)
